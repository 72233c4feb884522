//! Who may do what. Every question of authority is decided here.

use waitpoint_validation::Name;
use waitpoint_validation::account::{Account, Role};
use waitpoint_validation::action::{Action, Sink, Target};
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
    UseEveryCode,
    /// Having the service's own credentials used on this destination.
    UseTarget(&'a str),
    /// Running this task or Conductor workflow, or reading the runs of any definition of this name.
    UseTask(&'a str),
    /// A run's input, output and log.
    SeeInsideRuns,
    ReadWait(&'a Wait),
    ReadApproval(&'a Approval),
    /// Cancelling a record that this account created, or that no account did.
    Cancel {
        owner: Option<&'a Name>,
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
            Administer, Cancel, Decide, Operate, ReadApproval, ReadWait, SeeInsideRuns, SignIn,
            UseCode, UseEveryCode, UseTarget, UseTask,
        };
        let Account { role, allow, .. } = &self.account;
        let unless = |granted: bool, reason: &dyn Fn() -> String| (!granted).then(reason);
        match (permission, role) {
            (Decide(approval), _) => self.bar_from_deciding(approval).map(str::to_owned),
            (SignIn, _) | (_, Role::Admin) | (Operate, Role::Operator) => None,
            (ReadApproval(approval), Role::Operator) => {
                let covered =
                    approval.body.task.as_ref().is_none_or(|task| allow.tasks.covers(task));
                let own = approval.body.lists(&self.id) || approval.owner() == Some(&self.id);
                unless(covered || own, &|| {
                    "may not use this approval's task; add it to allow.tasks".to_owned()
                })
            }
            (ReadApproval(approval), Role::Approver) => {
                unless(approval.body.lists(&self.id), &|| {
                    "is not listed on this approval".to_owned()
                })
            }
            (Administer | SeeInsideRuns, _) => {
                Some(format!("is an {role}; this needs an ADMIN's key"))
            }
            (_, Role::Approver) => {
                Some("is an APPROVER, and may only read and decide its approvals".to_owned())
            }
            (UseCode(code), Role::Operator) => unless(allow.event_codes.covers(code), &|| {
                format!("may not use the code {code}; add it to allow.eventCodes")
            }),
            (UseEveryCode, Role::Operator) => unless(allow.event_codes.cover_everything(), &|| {
                "may use only some codes".to_owned()
            }),
            (UseTask(task), Role::Operator) => unless(allow.tasks.covers(task), &|| {
                format!("may not use the task {task}; add it to allow.tasks")
            }),
            (UseTarget(target), Role::Operator) => unless(allow.targets.covers(target), &|| {
                format!("may not send to {target}; add it to allow.targets")
            }),
            (ReadWait(wait), Role::Operator) => {
                // A wait on an event source may have claimed an event of a code that the source got later.
                let claimed = wait.body.closing_event().map(|event| &event.request.event_code);
                let mut codes =
                    wait.body.request.matches().map(|wanted| &wanted.event_code).chain(claimed);
                let covered = codes.all(|code| allow.event_codes.covers(code));
                unless(covered, &|| {
                    "may not use this wait's codes; add them to allow.eventCodes".to_owned()
                })
            }
            (Cancel { owner }, Role::Operator) => {
                unless(owner == Some(&self.id), &|| "may only cancel what it created".to_owned())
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

    /// Checks a sink that this caller has chosen for a Conductor task.
    pub(crate) fn vet_sink(&self, settings: &Settings, sink: &Sink) -> Result<()> {
        self.require(Permission::UseTarget(&sink.to_string()))?;
        settings.refuse_own("sink", sink.queue_name())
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
            settings.refuse_own(&format!("{field}[{index}]"), target.aws_resource_name())?;
            match target {
                Target::Webhook(webhook)
                    if is_refused(&webhook.origin(), &settings.allowed_hosts) =>
                {
                    return refuse(
                        ".url",
                        "is not a public address; an operator can allow its host with --allow-host",
                    );
                }
                Target::RunTask { task, .. } => self.require(Permission::UseTask(task))?,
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

impl Settings {
    pub(crate) fn refuse_own(&self, field: &str, resource: Option<&str>) -> Result<()> {
        if resource.is_some_and(|name| self.reserved_targets.iter().any(|own| own == name)) {
            return Err(Error::invalid(field, "names one of Waitpoint's own queues or functions"));
        }
        Ok(())
    }
}
