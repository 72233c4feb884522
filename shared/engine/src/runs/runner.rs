//! The one runner. Each step's work has an id that follows from the run, so after a crash at any
//! point the runner finds what was done rather than doing it again.

use futures::FutureExt;
use futures::future::BoxFuture;
use waitpoint_validation::task::NewRun;
use waitpoint_validation::{Name, Stamp};

use super::{Anchor, Ending, Output, Plan, Progress, Run, Running};
use crate::ports::Condition;
use crate::storage::{Stored, Wake};
use crate::tracked::{Body, Tracked};
use crate::waits::{Prompt, Wait};
use crate::{Engine, Id, Kind, Result};

impl Run {
    /// What the ids of the current attempt's records are derived from.
    pub(crate) fn attempt_name(&self) -> String {
        format!("{} {} {}", self.position().as_str(), self.body.current, self.body.step().retried)
    }

    pub(crate) fn child_id(&self, kind: Kind) -> Id {
        Id::derived(kind, &[&self.attempt_name()])
    }
}

impl Engine {
    /// A record for the run's current attempt, not yet stored. When it closes, it moves the run on.
    pub(crate) fn draft_child<B: Body>(&self, run: &Run, body: B) -> Tracked<B> {
        let mut child = self.draft(&run.created_by, Some(run.child_id(B::KIND)), body);
        (child.parent, child.cause, child.unowned) =
            (Some(run.id.clone()), Some(run.lineage()), run.unowned);
        child
    }

    pub(crate) async fn child<B: Body>(&self, run: &Run) -> Result<Option<Stored<Tracked<B>>>> {
        self.load(&run.child_id(B::KIND)).await
    }

    /// Stores a step's wait. One that its own late events have closed still owes what its `notify` asks.
    pub(crate) async fn begin_wait(&self, draft: Wait) -> Result<Wait> {
        Ok(self.settle(self.store_once(draft).await?.0, Prompt::Look).await?.record)
    }

    /// A run that is not yet stored.
    pub(crate) fn draft_run(&self, by: &Name, id: Option<Id>, plan: &Plan, request: NewRun) -> Run {
        let mut run = self.draft(by, id, Running::new(plan, request, Stamp(0)));
        (run.body.anchor, run.body.due) = (Anchor::at(run.created_at), Some(run.created_at));
        run
    }

    pub(crate) async fn advance_run(&self, id: &Id) -> Result<()> {
        match self.load(id).await? {
            Some(run) => self.advance(run).await.map(drop),
            None => Ok(()),
        }
    }

    /// Takes steps until one has to wait. Boxed, because a step may be a run itself.
    pub(crate) fn advance(&self, mut run: Stored<Run>) -> BoxFuture<'_, Result<Stored<Run>>> {
        async move {
            while run.is_open() {
                let starts = run.body.anchor.starts;
                let progress = if run.body.step().retried > 0 && self.now() < starts {
                    Progress::Pending { links: run.body.step().links.clone(), due: Some(starts) }
                } else {
                    self.plan(&run.body.plan).await?.work(self, &run).await?
                };
                let saved = match progress {
                    Progress::Ended(ending) => self.end_step(&mut run, *ending).await?,
                    Progress::Pending { links, due }
                        if (&links, due) == (&run.body.step().links, run.body.due) =>
                    {
                        break;
                    }
                    Progress::Pending { links, due } => {
                        let current = run.body.current;
                        (run.body.steps[current].links, run.body.due) = (links, due);
                        if self.replace(&mut run, Wake::Yes).await? {
                            break;
                        }
                        false
                    }
                };
                if !saved {
                    run = self.find(&run.id).await?;
                }
            }
            Ok(run)
        }
        .boxed()
    }

    /// Says whether the ending was saved; it is not if the run has been written since it was read.
    pub(super) async fn end_step(&self, run: &mut Stored<Run>, mut ending: Ending) -> Result<bool> {
        let retries = self.plan(&run.body.plan).await?.steps.retries();
        let output = match ending.output.take() {
            Some(json) if !run.retries_after(&ending, retries.0) => {
                Some(self.keep_output(run, json).await?)
            }
            _ => None,
        };
        run.end_step(&ending, output.clone(), retries, self.now());
        let start = |delivery| self.put(delivery, Wake::Yes, Condition::Always);
        let starts = ending.deliveries.iter().map(start).collect();
        let saved = self.replace_with(run, Wake::Yes, starts).await?;
        // While the run is open, another worker may be about to save the very same part.
        if !saved
            && output.as_ref().is_some_and(Output::is_apart)
            && !self.find::<Run>(&run.id).await?.is_open()
        {
            self.release_output(output.as_ref()).await?;
        }
        Ok(saved)
    }
}
