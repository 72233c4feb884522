//! Who may do what. Every question of authority is decided here.

use waitpoint_validation::Name;
use waitpoint_validation::account::{Account, Role};
use waitpoint_validation::action::{Action, Target};
use waitpoint_validation::address::is_refused;
use waitpoint_validation::template::has_expression;

use crate::approvals::Approval;
use crate::waits::Wait;
use crate::{Error, Result, Settings};

/// An account that has proved who it is.
#[derive(Debug, Clone)]
pub struct Caller {
    pub id: Name,
    pub account: Account,
    /// The key or link that it used.
    pub via: String,
}

#[derive(Debug, Clone, Copy)]
pub enum Permission<'a> {
    /// Anything that any account may attempt. What it then sees is decided record by record.
    SignIn,
    /// Publishing, waiting, asking and running, in general.
    Operate,
    /// Definitions, deliveries and operations.
    Administer,
    /// Publishing, waiting for or reading events with this code.
    UseCode(&'a str),
    /// Having the service's own credentials used on this destination.
    UseTarget(&'a str),
    ReadWait(&'a Wait),
    ReadApproval(&'a Approval),
    /// Cancelling a record that this account created.
    Cancel {
        created_by: &'a Name,
    },
    Decide(&'a Approval),
}

impl Caller {
    pub fn may(&self, permission: Permission) -> bool {
        self.refusal(permission).is_none()
    }

    pub fn require(&self, permission: Permission) -> Result<()> {
        self.refusal(permission).map_or(Ok(()), |reason| {
            Err(Error::Forbidden(format!("the account {} {reason}", self.id)))
        })
    }

    fn refusal(&self, permission: Permission) -> Option<String> {
        use Permission::{
            Administer, Cancel, Decide, Operate, ReadApproval, ReadWait, SignIn, UseCode, UseTarget,
        };
        let Account { role, allow, .. } = &self.account;
        let unless = |granted: bool, reason: &dyn Fn() -> String| (!granted).then(reason);
        match (permission, role) {
            (Decide(approval), _) => self.bar_from_deciding(approval).map(str::to_owned),
            (SignIn, _) | (_, Role::Admin) | (Operate | ReadApproval(_), Role::Operator) => None,
            (ReadApproval(approval), Role::Approver) => {
                unless(approval.body.lists(&self.id), &|| {
                    "is not listed on this approval".to_owned()
                })
            }
            (Administer, _) => Some(format!("is an {role}; this needs an ADMIN's key")),
            (_, Role::Approver) => {
                Some("is an APPROVER, and may only read and decide its approvals".to_owned())
            }
            (UseCode(code), Role::Operator) => unless(allow.event_codes.covers(code), &|| {
                format!("may not use the code {code}; add it to allow.eventCodes")
            }),
            (UseTarget(target), Role::Operator) => unless(allow.targets.covers(target), &|| {
                format!("may not send to {target}; add it to allow.targets")
            }),
            (ReadWait(wait), Role::Operator) => {
                let covered = wait
                    .body
                    .request
                    .matches()
                    .all(|wanted| allow.event_codes.covers(&wanted.event_code));
                unless(covered, &|| {
                    "may not use this wait's codes; add them to allow.eventCodes".to_owned()
                })
            }
            (Cancel { created_by }, Role::Operator) => {
                unless(*created_by == self.id, &|| "may only cancel what it created".to_owned())
            }
        }
    }

    fn bar_from_deciding(&self, approval: &Approval) -> Option<&'static str> {
        if !approval.body.lists(&self.id) {
            Some("is not listed on this approval")
        } else if !self.account.enabled {
            Some("is disabled")
        } else if !self.account.can_approve {
            Some("does not have canApprove")
        } else if approval.excludes(&self.id) {
            Some("asked for this approval, which excludes its requester")
        } else {
            None
        }
    }

    /// Checks the actions that this caller wants run. `field` is where the request holds them.
    pub(crate) fn vet_actions(
        &self,
        settings: &Settings,
        field: &str,
        actions: &[Action],
    ) -> Result<()> {
        for (index, Action { target, .. }) in actions.iter().enumerate() {
            let refuse = |part: &str, message: &str| {
                Err(Error::invalid(format!("{field}[{index}]{part}"), message))
            };
            for destination in target.credentialed_destinations() {
                self.require(Permission::UseTarget(&destination))?;
            }
            if target
                .aws_resource_name()
                .is_some_and(|name| settings.reserved_targets.iter().any(|own| own == name))
            {
                return refuse("", "names one of Waitpoint's own queues or functions");
            }
            match target {
                Target::Webhook(webhook)
                    if is_refused(&webhook.origin(), &settings.allowed_hosts) =>
                {
                    return refuse(
                        ".url",
                        "is not a public address; an operator can allow its host with --allow-host",
                    );
                }
                // A code that comes from an expression is checked when the action runs.
                Target::Publish(event) => {
                    let code = event.get("eventCode").map(waitpoint_validation::template::as_text);
                    code.filter(|code| !has_expression(code))
                        .map_or(Ok(()), |code| self.require(Permission::UseCode(&code)))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
