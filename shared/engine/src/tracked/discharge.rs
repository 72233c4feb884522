//! What follows a record's closing. Every step can be repeated, and the record stays due until all are done.

use waitpoint_validation::action::Action;
use waitpoint_validation::{Choice, Json};

use super::{Body, Tracked};
use crate::deliveries::{Author, Cause, Delivery, Letter, Message, delivery_id};
use crate::storage::records::{Stored, Wake};
use crate::{Engine, Id, Result};

impl<B: Body> Tracked<B> {
    pub(super) fn delivery_id(&self, number: usize, action: &Action) -> Id {
        delivery_id(&action.target, &[self.position().as_str(), &number.to_string()])
    }

    /// What it passes on to whatever it causes.
    pub(crate) fn lineage(&self) -> Cause {
        let by_event = self.body.event().map(|event| event.cause());
        let deepest =
            [self.cause.clone(), by_event].into_iter().flatten().max_by_key(|cause| cause.depth);
        deepest.unwrap_or_else(|| Cause::root(&self.id))
    }

    fn letter(&self) -> Letter {
        let kind = format!("{}.{}", B::KIND.noun(), self.status.word().to_ascii_lowercase());
        Letter {
            source: self.id.clone(),
            message: Message { kind, at: self.closed_at(), data: Json::of(&self.data()) },
            author: Author::Account(self.created_by.clone()),
            cause: self.lineage(),
        }
    }
}

impl Engine {
    pub(crate) async fn discharge<B: Body>(&self, mut closed: Stored<Tracked<B>>) -> Result<()> {
        self.delete_all(
            B::subscriptions(&closed, self).into_iter().map(|pointer| pointer.key).collect(),
        )
        .await?;
        if !closed.owes {
            return Ok(());
        }
        self.put_all(self.aliases(&closed)).await?;
        let letter = closed.letter();
        let delivery = |(number, action)| {
            Delivery::new(closed.delivery_id(number, action), &action.target, &letter, self.now())
        };
        self.start_deliveries(closed.actions().map(delivery).collect()).await?;
        closed.owes = false;
        // A write that gets in first has added a callback, and brings its own wake-up.
        self.replace(&mut closed, Wake::No).await.map(drop)
    }
}
