//! Admitting an event to a workflow: it starts a run, or joins one whose first step is missing it.
//!
//! Which of the two depends on the events before it. So where a first step gathers several, publish
//! leaves each event in a queue for its workflow and key, and they are admitted from there in the
//! order of their stamps, one transaction each, whatever order the stream brings them in.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;
use waitpoint_validation::matching::Candidate;
use waitpoint_validation::task::NewRun;
use waitpoint_validation::workflow::CorrelateBy;

use super::{Admission, key_kind};
use crate::events::{Event, Intake};
use crate::ports::{Condition, Item, Outcome, Write};
use crate::runs::{Anchor, Links, Plan, Run};
use crate::storage::{Channel, Filing, Record, Span, Stored, Strand, Wake, as_read, identified};
use crate::tracked::distinct;
use crate::waits::Wait;
use crate::{Engine, Error, Id, Kind, Result};

const ENTRIES_PER_READ: usize = 16;
/// A transaction's items are all readable well within this.
const TRANSACTION_SETTLES: Duration = Duration::from_secs(60);

/// What makes a wait a first step's: events do not wake it, they are admitted to it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Gathering {
    queue: Channel,
    plan: Id,
}

impl Gathering {
    /// The waits that are missing one source. Each also stands in the strand after the last, for skip events.
    pub fn missing(&self, source: usize) -> Strand {
        self.queue.section(&format!("{}.{source}", self.plan))
    }
}

/// Every admission from one queue rewrites its head, so no two are decided at once.
#[derive(Serialize, Deserialize)]
struct Head {
    id: Id,
    at: Stamp,
    /// The wait that the last admission made.
    made: Option<Id>,
}

impl Record for Head {
    identified!(Kind::Marker);

    fn filing(&self) -> Filing {
        Filing::kept_from(self.at)
    }
}

/// Says that a workflow has had an event, against replays.
#[derive(Serialize, Deserialize)]
struct Admitted {
    id: Id,
    at: Stamp,
}

impl Record for Admitted {
    identified!(Kind::Marker);

    fn filing(&self) -> Filing {
        Filing::kept_from(self.at)
    }
}

fn key_of(event: &Event, by: CorrelateBy) -> Option<&str> {
    key_kind(by)?.of(&event.request)
}

impl Admission {
    fn gathering(&self, event: &Event) -> Option<Gathering> {
        let by = self.gathers_by?;
        let queue = Channel::of_definition(
            &format!("%{}", self.workflow),
            key_kind(by).zip(key_of(event, by)),
        );
        Some(Gathering { queue, plan: self.plan.clone() })
    }

    /// The entry that publish writes before the event.
    pub(crate) fn queue_entry(&self, engine: &Engine, event: &Event) -> Option<Item> {
        Some(engine.pointer(
            self.gathering(event)?.queue.section("in").key(&event.position()),
            &0,
            Some(event.received_at),
        ))
    }
}

fn admissions<'a>(event: &'a Event, workflow: &'a str) -> impl Iterator<Item = &'a Admission> {
    event.intakes.iter().filter_map(move |intake| match intake {
        Intake::Workflow(admission) if *admission.workflow == *workflow => Some(admission),
        _ => None,
    })
}

impl Engine {
    /// Says whether it is done; if not, a long queue remains and it must be called again.
    pub(crate) async fn admit(&self, event: &Event, admission: &Admission) -> Result<bool> {
        // While an old version gathers, even an event that only a new one wants must take its turn.
        match admissions(event, &admission.workflow).find_map(|any| any.gathering(event)) {
            Some(gathering) => self.admit_until(&gathering, event.received_at).await,
            // Two channels may have been read on either side of an edit; the run's id makes that one run.
            None => self
                .store_once(self.draft_workflow_run(&*self.plan(&admission.plan).await?, event)?)
                .await
                .map(|_| true),
        }
    }

    /// Admits the queue's events up to a stamp, or a slice of them. Says whether it got there.
    pub(crate) async fn admit_until(&self, gathering: &Gathering, until: Stamp) -> Result<bool> {
        let (entries, mut span) =
            (gathering.queue.section("in"), Span::oldest_first(Stamp(0), until));
        let workflow = gathering.queue.definition_name();
        let mut admitted = 0;
        while admitted < 8 * ENTRIES_PER_READ {
            let began = self.now();
            let positions =
                self.positions(std::slice::from_ref(&entries), &span, ENTRIES_PER_READ).await?;
            let events = self.logged_events(&positions).await?;
            let Some(first) = events.first() else {
                if span.goes_on_after(&positions, ENTRIES_PER_READ) {
                    continue;
                }
                return Ok(true);
            };
            // Reads are no snapshot. If an event came during this one, another that was sent before
            // it may have been stepped over; so it waits for the next read.
            self.outlast(first.received_at).await;
            for event in
                events.iter().take_while(|event| self.surely_after(event.received_at) <= began)
            {
                while !self.admit_one(&gathering.queue, workflow, event).await? {}
                self.delete_all(vec![entries.key(&event.position())]).await?;
                admitted += 1;
            }
        }
        Ok(false)
    }

    /// `false` if another admission got in first.
    async fn admit_one(&self, queue: &Channel, workflow: &str, event: &Event) -> Result<bool> {
        let marker = Admitted {
            id: Id::derived(Kind::Marker, &[workflow, event.position().as_str()]),
            at: self.now(),
        };
        let entries = queue.section("in");
        let head_id = Id::derived(Kind::Marker, &["head", &entries.partition, &entries.prefix]);
        let head = self.load::<Head>(&head_id).await?;
        if self.live_item(&marker.id).await?.is_some() || event.is_too_old_to_take_in(self) {
            return Ok(true);
        }
        if let Some(Head { at, made: Some(made), .. }) = head.as_deref()
            && self.now().since(*at) < TRANSACTION_SETTLES.min(self.settings.retention)
            && self.live_item(made).await?.is_none()
        {
            return Err(Error::Unavailable(
                "the run that the last event started is not readable yet".to_owned(),
            ));
        }
        let at = head.as_ref().map_or(marker.at, |head| marker.at.max(head.at + Stamp::TICK));
        let (mut writes, made, spent) = match self.oldest_missing(workflow, event).await? {
            Some(mut wait) => {
                let before = wait.pointers(self);
                wait.take(event, self.now());
                let after = wait.pointers(self);
                let spent = before
                    .into_iter()
                    .filter(|old| !wait.is_open() || after.iter().all(|kept| kept.key != old.key));
                (
                    vec![self.put(&wait.record, Wake::Yes, Condition::Tagged(wait.tag))],
                    None,
                    spent.map(|item| item.key).collect(),
                )
            }
            None => {
                let (writes, made) = self.start_from(workflow, event, at).await?;
                (writes, made, Vec::new())
            }
        };
        let unchanged = as_read(head.as_ref());
        writes.push(self.put(&Head { id: head_id, at, made }, Wake::No, unchanged));
        writes.push(self.put(&marker, Wake::No, Condition::Absent));
        let done = self.commit(writes).await? == Outcome::Done;
        if done {
            self.delete_all(spent).await?;
        }
        Ok(done)
    }

    async fn oldest_missing(&self, workflow: &str, event: &Event) -> Result<Option<Stored<Wait>>> {
        let mut strands = Vec::new();
        for gathering in
            admissions(event, workflow).filter_map(|admission| admission.gathering(event))
        {
            let plan = self.plan(&gathering.plan).await?;
            let (first, candidate) =
                (plan.workflow()?.first_step(), Candidate::new(&event.request));
            let skips = first.skip_on.iter().any(|wanted| wanted.accepts(&candidate));
            let wanted =
                first.sources.iter().map(|wanted| wanted.accepts(&candidate)).chain([skips]);
            strands.extend(
                wanted
                    .enumerate()
                    .filter(|(_, wanted)| *wanted)
                    .map(|(source, _)| gathering.missing(source)),
            );
        }
        self.oldest_wait(&distinct(strands), Stamp::NEVER, |wait| wait.is_missing(event)).await
    }

    /// The writes that start a run, and the id of its first step's wait if it has one.
    async fn start_from(
        &self,
        workflow: &str,
        event: &Event,
        at: Stamp,
    ) -> Result<(Vec<Write>, Option<Id>)> {
        let Some(admission) = admissions(event, workflow).find(|admission| !admission.retired)
        else {
            return Ok((Vec::new(), None));
        };
        let plan = self.plan(&admission.plan).await?;
        let mut run = self.draft_workflow_run(&plan, event)?;
        let (mut writes, mut pointers, mut made) = (Vec::new(), run.pointers(self), None);
        if let Some(gathering) = admission.gathering(event) {
            let mut wait =
                self.draft_step_wait(&run, plan.workflow()?, plan.workflow()?.first_step());
            // The queues hold waits in the order of their admission, whatever the admitters' clocks say.
            wait.created_at = at;
            wait.take(event, at);
            self.look_back(&mut wait, event.received_at).await?;
            wait.body.gather(gathering);
            run.body.steps[0].links = Links::to(&wait.id);
            pointers.extend(wait.pointers(self));
            writes.push(self.put(&wait, Wake::Yes, Condition::Always));
            made = Some(wait.id);
        }
        self.put_all(pointers).await?;
        writes.push(self.put(&run, Wake::Yes, Condition::Always));
        Ok((writes, made))
    }

    fn draft_workflow_run(&self, plan: &Plan, event: &Event) -> Result<Run> {
        let workflow = plan.workflow()?;
        let id = Run::id_from(&[&plan.definition, event.position().as_str()]);
        let mut run = self.draft_run(&event.published_by, Some(id), plan, NewRun::default());
        (run.cause, run.unowned) = (Some(event.cause().via(&plan.definition)), true);
        run.deadline = Some(event.received_at + Duration::from_secs(workflow.timeout_seconds));
        run.body.keys =
            key_of(event, workflow.correlate_by).map(str::to_owned).into_iter().collect();
        (run.body.anchor, run.body.event) = (Anchor::at(event.received_at), Some(event.kept()));
        Ok(run)
    }
}
