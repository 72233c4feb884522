//! Telling each approver, through their own `notify` actions, that they are being asked.

use waitpoint_validation::Json;

use super::Approval;
use crate::deliveries::{Author, Delivery, Letter, Message, delivery_id};
use crate::storage::{Stored, Wake};
use crate::{Engine, Result};

impl Engine {
    /// Does whatever an open approval is due for.
    pub(crate) async fn tend_approval(
        &self,
        approval: Stored<Approval>,
    ) -> Result<Stored<Approval>> {
        let mut approval = self.expire_approval(approval).await?;
        while approval.is_open() && approval.body.unannounced {
            let deliveries = self.announcements(&approval).await?;
            approval.body.announcements =
                deliveries.iter().map(|delivery| delivery.id.clone()).collect();
            approval.body.unannounced = false;
            self.start_deliveries(deliveries).await?;
            if !self.replace(&mut approval, Wake::No).await? {
                approval = self.find(&approval.id).await?;
            }
        }
        Ok(approval)
    }

    async fn announcements(&self, approval: &Approval) -> Result<Vec<Delivery>> {
        let eligible: Vec<_> = approval.eligible().cloned().collect();
        let message = Message::new(
            "approval.requested".to_owned(),
            approval.created_at,
            Json::of(&approval.data()),
        );
        let mut deliveries = Vec::new();
        for account in self.accounts_named(&eligible).await?.into_iter().flatten() {
            let author = Author::Approver(account.name.clone());
            let letter = Letter {
                source: approval.id.clone(),
                message: message.clone(),
                author,
                cause: approval.lineage(),
            };
            for (number, action) in account.spec.notify.iter().enumerate() {
                let id = delivery_id(
                    &action.target,
                    &[approval.position().as_str(), &account.name, &number.to_string()],
                );
                deliveries.push(Delivery::new(id, &action.target, &letter, self.now()));
            }
        }
        Ok(deliveries)
    }
}
