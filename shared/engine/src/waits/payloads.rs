//! A closed wait leaves a large payload with its event, if that is sure to be kept for as long.

use waitpoint_validation::Json;

use super::Wait;
use crate::events::Event;
use crate::{Engine, Error, Result};

/// A kilobyte, less its keys, plus a loan that it can drop. Up to this, a copy costs no more to
/// write, and spares every reader a read.
const ONE_WRITE_BYTES: usize = 940;

impl Engine {
    /// For a wait that is about to be saved.
    pub(super) fn leave_payloads(&self, wait: &mut Wait) {
        if wait.is_open() {
            return;
        }
        // A run reads its step's events, and one that still owes work has no expiry yet.
        let needed = wait
            .kept_from()
            .filter(|_| wait.parent.is_none())
            .map(|from| from + self.settings.retention);
        let is_lent = |needed: &_| wait.body.found.events().any(|event| event.lends_until(*needed));
        let needed =
            needed.filter(is_lent).filter(|_| Json::of(wait).text().len() > ONE_WRITE_BYTES);
        for copy in wait.body.found.events_mut() {
            copy.borrow_payload(needed.is_some_and(|needed| copy.lends_until(needed)));
        }
    }

    pub(super) async fn fetch_payloads(&self, wait: &mut Wait) -> Result<()> {
        let copies: Vec<_> =
            wait.body.found.events_mut().filter(|event| event.bytes_left() > 0).collect();
        let ids: Vec<_> = copies.iter().map(|copy| copy.id.clone()).collect();
        for (copy, stored) in copies.into_iter().zip(self.load_many::<Event>(&ids).await?) {
            // The wait expires no later than the event, so it has done so since it was read.
            let expired = || Error::NotFound(format!("the wait {} has just expired", wait.id));
            let stored = stored.filter(|stored| stored.position() == copy.position());
            copy.request.payload = stored.ok_or_else(expired)?.record.request.payload;
        }
        Ok(())
    }
}
