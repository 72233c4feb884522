//! Records whose wake-up failed. Each is noted durably and retried, so that the feed can move on.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;

use crate::storage::{Filing, Record, Stored, Wake, identified};
use crate::waits::Prompt;
use crate::{Engine, Error, Id, Kind, Result};

const SLOWEST_RETRY: Duration = Duration::from_secs(900);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SetAside {
    id: Id,
    pub target: Id,
    pub error: String,
    pub attempts: u32,
    retry_at: Stamp,
}

impl Record for SetAside {
    identified!(Kind::SetAside);

    fn filing(&self) -> Filing {
        Filing::due(self.retry_at)
    }
}

impl Engine {
    pub(crate) async fn set_aside(&self, target: &Id, error: &Error) -> Result<()> {
        tracing::error!(record = %target, %error, "set a record aside");
        let id = Id::derived(Kind::SetAside, &[target]);
        let retry_at = self.now() + Duration::from_secs(1);
        // Unconditional: a retry that is under way must not delete the note of this later failure.
        let note = SetAside {
            id,
            target: target.clone(),
            error: error.to_string(),
            attempts: 0,
            retry_at,
        };
        self.put_all(vec![self.item(&note, Wake::Yes)]).await
    }

    pub(super) async fn retry_set_aside(&self, mut note: Stored<SetAside>) -> Result<()> {
        let retry = async {
            if note.target.kind() == Some(Kind::Wait)
                && let Some(wait) = self.load(&note.target).await?
            {
                self.settle(wait, Prompt::Afresh).await?;
            }
            self.wake_by_id(&note.target).await
        };
        let Err(error) = super::contained(retry).await else {
            return self.remove(&note).await.map(drop);
        };
        tracing::error!(record = %note.target, %error, "a record that was set aside failed again");
        note.attempts += 1;
        note.error = error.to_string();
        note.retry_at =
            self.now() + SLOWEST_RETRY.min(Duration::from_secs(1 << note.attempts.min(10)));
        self.replace(&mut note, Wake::Yes).await.map(drop)
    }
}
