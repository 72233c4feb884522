//! Stopping a run. Its step's own record goes first: an event or a decision may have won it already.

use futures::FutureExt;
use futures::future::BoxFuture;
use waitpoint_validation::approval::ApprovalStatus;

use super::{Ending, Run, StepStatus};
use crate::approvals::Approval;
use crate::storage::{Stored, stored};
use crate::waits::{Prompt, Wait};
use crate::{Engine, Id, Kind, Result};

/// What cancelling a step's record has left.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Left {
    Nothing,
    Closed,
    /// A wait that is still reading a long window. It goes on by itself, and then moves its run on.
    Reading,
}

impl Engine {
    /// Cancels a run, unless what is already stored ends it another way. The run stays open while
    /// its wait has more of a long window to read.
    pub(crate) async fn stop(&self, mut run: Stored<Run>, reason: &str) -> Result<Stored<Run>> {
        loop {
            run = self.advance(run).await?;
            if !run.is_open() {
                return Ok(run);
            }
            match self.stop_children(&run, reason).await? {
                Left::Reading => return Ok(run),
                Left::Closed => continue,
                Left::Nothing => {}
            }
            let ending = Ending::unsuccessful(StepStatus::Cancelled, self.now(), reason);
            if self.end_step(&mut run, ending).await? {
                return Ok(run);
            }
            run = self.find(&run.id).await?;
        }
    }

    /// Cancels whatever the current attempt has open.
    pub(super) fn stop_children<'a>(
        &'a self,
        run: &'a Run,
        reason: &'a str,
    ) -> BoxFuture<'a, Result<Left>> {
        async move {
            self.abandon_probe(&run.child_id(Kind::Probe), StepStatus::Cancelled, reason).await?;
            let mut left = Left::Nothing;
            for kind in [Kind::Wait, Kind::Approval, Kind::Run] {
                left = left.max(self.cancel_child(&run.child_id(kind)).await?);
            }
            Ok(left)
        }
        .boxed()
    }

    /// A record that was made just as its run was stopped has nobody else to cancel it.
    pub(crate) async fn cancel_if_orphan(&self, id: &Id, parent: &Id) -> Result<bool> {
        // A first step's wait is stored in one transaction with its run, and may be readable first.
        match self.load::<Run>(parent).await? {
            Some(run) if !run.is_open() => Ok(self.cancel_child(id).await? == Left::Closed),
            _ => Ok(false),
        }
    }

    async fn cancel_child(&self, id: &Id) -> Result<Left> {
        let Some(item) = self.live_item(id).await? else { return Ok(Left::Nothing) };
        let open = match id.kind() {
            Some(Kind::Wait) => {
                self.settle(stored::<Wait>(&item)?, Prompt::Cancel).await?.is_open()
            }
            Some(Kind::Approval) => {
                let cancelled = Some(ApprovalStatus::Cancelled);
                self.end_approval(stored::<Approval>(&item)?, cancelled).await?.is_open()
            }
            _ => self.stop(stored(&item)?, "the run that it belongs to has ended").await?.is_open(),
        };
        Ok(if open { Left::Reading } else { Left::Closed })
    }
}
