//! Creating a tracked record: pointers first, the record last, and once per idempotency key.

use waitpoint_validation::action::Action;
use waitpoint_validation::json::{equal, first_difference, to_value};
use waitpoint_validation::limits::{ACTIONS, ADDED_CALLBACK_BYTES};
use waitpoint_validation::{Choice, Json, Name};

use super::{Body, Tracked};
use crate::ports::{Item, Key};
use crate::storage::{Position, Stored, Wake};
use crate::{Engine, Error, Id, Result};

impl<B: Body> Tracked<B> {
    /// What must be stored before the record is.
    pub(crate) fn pointers(&self, engine: &Engine) -> Vec<Item> {
        let subscriptions =
            if self.is_open() { B::subscriptions(self, engine) } else { Vec::new() };
        [subscriptions, engine.aliases(self)].concat()
    }
}

impl Engine {
    /// An open record, stamped now and not yet stored. Without an `id` it gets a fresh one.
    pub(crate) fn draft<B: Body>(&self, by: &Name, id: Option<Id>, body: B) -> Tracked<B> {
        let (created_at, nonce) = (self.now(), self.random());
        Tracked {
            id: id.unwrap_or_else(|| Id::fresh(B::KIND, created_at, nonce)),
            nonce,
            created_at,
            created_by: by.clone(),
            status: B::Status::ALL[0],
            deadline: None,
            resolved_at: None,
            cause: None,
            parent: None,
            unowned: false,
            added: Vec::new(),
            owes: false,
            paid: None,
            body,
        }
    }

    /// An index holds a record under one label. Each further label needs an item of its own.
    pub(super) fn aliases<B: Body>(&self, record: &Tracked<B>) -> Vec<Item> {
        let alias = |(number, label)| {
            let key = Key {
                partition: record.id.to_string(),
                sort: format!("alias#{:x}#{number}", record.nonce),
            };
            let place = self.place(&label, &Position::new(record.created_at, &record.id));
            Item { indexed: [None, None, Some(place)], ..self.pointer(key, &0, record.resolved_at) }
        };
        record.body.labels().into_iter().enumerate().skip(1).map(alias).collect()
    }

    /// Stores a draft unless its id is taken. Gives the stored record, and whether it is the draft.
    pub(crate) async fn store_once<B: Body>(
        &self,
        draft: Tracked<B>,
    ) -> Result<(Stored<Tracked<B>>, bool)> {
        let pointers = draft.pointers(self);
        let written: Vec<_> = pointers.iter().map(|pointer| pointer.key.clone()).collect();
        self.put_all(pointers).await?;
        let nonce = draft.nonce;
        let stored = self.insert(draft, Wake::Yes).await?;
        let is_new = stored.nonce == nonce;
        if !is_new {
            // Any that stay are litter, which a reader removes after a day.
            self.delete_all(written).await.ok();
        }
        Ok((stored, is_new))
    }

    /// Stores a caller's draft. If `refusal` is set, only a repeat of an earlier request succeeds:
    /// what was true then (a deadline ahead, an approver enabled) need not be true now.
    pub(crate) async fn create<B: Body>(
        &self,
        draft: Tracked<B>,
        refusal: Option<Error>,
    ) -> Result<(Stored<Tracked<B>>, bool)> {
        let body = draft.body.clone();
        let first = match refusal {
            Some(refusal) => self.load(&draft.id).await?.ok_or(refusal)?,
            None => match self.store_once(draft).await? {
                (created, true) => return Ok((created, true)),
                (first, false) => first,
            },
        };
        Ok((self.repeat(first, &body).await?, false))
    }

    async fn repeat<B: Body>(
        &self,
        mut first: Stored<Tracked<B>>,
        again: &B,
    ) -> Result<Stored<Tracked<B>>> {
        let conflict = |id: &Id, field: &str| Error::IdempotencyConflict {
            id: id.to_string(),
            field: field.to_owned(),
        };
        if let Some(field) = first_difference(&first.body.request(), &again.request()) {
            return Err(conflict(&first.id, field));
        }
        let fixed = |body: &B| {
            to_value(
                &body
                    .notify()
                    .iter()
                    .filter(|action| !action.target.is_callback())
                    .collect::<Vec<_>>(),
            )
        };
        if !equal(&fixed(&first.body), &fixed(again)) {
            return Err(conflict(&first.id, "notify"));
        }
        // A Step Functions retry sends the same request with a new token, and wants the same outcome.
        loop {
            let known: Vec<_> =
                first.body.notify().iter().chain(&first.added).map(to_value).collect();
            let is_new = |action: &&Action| {
                action.target.is_callback() && !known.contains(&to_value(action))
            };
            let new: Vec<_> = again.notify().iter().filter(is_new).cloned().collect();
            if new.is_empty() {
                return Ok(first);
            }
            if first.kept_from().is_some() {
                first.paid = Some(first.body.inherited().len() + known.len());
                // What the new callback's message needs must not expire before it is written.
                B::tidy(&first, self).await?;
            }
            first.added.extend(new);
            if first.added.len() > 2 * ACTIONS
                || Json::of(&first.added).text().len() > ADDED_CALLBACK_BYTES
            {
                return Err(Error::Conflict(format!(
                    "{} can take no more callbacks; use a new idempotencyKey",
                    first.id
                )));
            }
            B::make_whole(&mut first, self).await?;
            first.owes = !first.is_open();
            if self.replace(&mut first, Wake::Yes).await? {
                return Ok(first);
            }
            first = self.find(&first.id).await?;
        }
    }
}
