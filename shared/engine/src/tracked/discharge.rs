//! What follows a record's closing. Every step can be repeated, and the record stays due until all are done.

use waitpoint_validation::action::Action;

use super::{Body, Tracked};
use crate::deliveries::{Author, Cause, Delivery, Letter, Message, delivery_id};
use crate::ports::Key;
use crate::storage::{Stored, Wake};
use crate::{Engine, Id, Result};

impl<B: Body> Tracked<B> {
    pub(super) fn delivery_id(&self, number: usize, action: &Action) -> Id {
        delivery_id(&action.target, &[self.position().as_str(), &number.to_string()])
    }

    pub(crate) fn subscription_keys(&self, engine: &Engine) -> Vec<Key> {
        B::subscriptions(self, engine).into_iter().map(|pointer| pointer.key).collect()
    }

    /// What it passes on to whatever it causes.
    pub(crate) fn lineage(&self) -> Cause {
        let by_event = self.body.event().map(|event| event.cause());
        Cause::deepest([self.cause.clone(), by_event]).unwrap_or_else(|| Cause::root(&self.id))
    }

    fn author(&self, action: usize) -> Author {
        let by_definition = self.parent.is_some() || action < self.body.inherited().len();
        if by_definition {
            Author::Definition(self.created_by.clone())
        } else {
            Author::Account(self.created_by.clone())
        }
    }
}

impl Engine {
    pub(crate) async fn discharge<B: Body>(&self, mut closed: Stored<Tracked<B>>) -> Result<()> {
        B::unsubscribe(&closed, self).await?;
        if !closed.owes {
            return Ok(());
        }
        self.put_all(self.aliases(&closed)).await?;
        B::tidy(&closed, self).await?;
        let mut deliveries = Vec::new();
        let unpaid = closed.actions().filter(|(number, _)| *number >= closed.paid.unwrap_or(0));
        for (number, action) in unpaid.collect::<Vec<_>>() {
            let author = closed.author(number);
            let data = B::message_data(&closed, self, &author).await?;
            let message = Message::new(B::message_kind(closed.status), closed.closed_at(), data);
            let letter =
                Letter { source: closed.id.clone(), message, author, cause: closed.lineage() };
            deliveries.push(Delivery::new(
                closed.delivery_id(number, action),
                &action.target,
                &letter,
                self.now(),
            ));
        }
        self.start_deliveries(deliveries).await?;
        if let Some(parent) = &closed.parent {
            self.advance_run(parent).await?;
        }
        closed.owes = false;
        // A write that gets in first has added a callback, and brings its own wake-up.
        self.replace(&mut closed, Wake::No).await.map(drop)
    }
}
