//! Settling: the only code that closes a wait.
//!
//! A pass reads the clock first and the log after it, so that it has seen every event that was
//! acknowledged before that reading. It then writes on condition that the wait is unchanged.

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;
use waitpoint_validation::wait::WaitStatus;

use super::Wait;
use super::findings::Window;
use crate::events::Event;
use crate::storage::{Channel, Position, Span, Stored, Wake};
use crate::tracked::distinct;
use crate::{Engine, Result};

/// A longer pass saves its place in the wait, and goes on through the stream.
const ENTRIES_PER_SLICE: usize = 1000;
const ENTRIES_PER_READ: usize = 128;

/// Why a wait is being settled.
#[derive(Clone, Copy)]
pub(crate) enum Prompt<'a> {
    /// It was created or written, or its time may be up.
    Look,
    /// This stored event may close it. It may lie behind a saved place, so it is offered directly.
    Event {
        event: &'a Event,
        /// No other wait was subscribed to the channel.
        alone: bool,
    },
    /// An event's wake-up failed to reach it. That event may lie behind a saved place.
    Afresh,
    Cancel,
}

/// One pass over a wait's window of the log.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Scan {
    began: Stamp,
    after: Position,
    /// The latest stamp among the events that were found after the pass began.
    newest: Option<Stamp>,
    cancelling: bool,
}

impl Scan {
    fn begin(now: Stamp, window: &Window, cancelling: bool) -> Self {
        Self { began: now, after: Position::before(window.opens), newest: None, cancelling }
    }
}

impl Wait {
    /// Counts an event that was given to this wait and no other, and closes it if that was the last.
    pub(crate) fn take(&mut self, event: &Event, now: Stamp) {
        self.body.found.fill(&self.body.request, event);
        self.conclude(now);
    }

    pub(crate) fn resume_with(&mut self, claimed: &Event, now: Stamp) {
        self.body.found.claim(claimed);
        self.conclude(now);
    }

    fn conclude(&mut self, now: Stamp) {
        let window = Window::of(self);
        if let Some(status) = self.body.found.conclude(&self.body.request, &window) {
            self.body.scan = None;
            self.close(status, now);
        }
    }
}

impl Engine {
    /// Gives the wait as it stands afterwards.
    pub(crate) async fn settle(
        &self,
        mut wait: Stored<Wait>,
        prompt: Prompt<'_>,
    ) -> Result<Stored<Wait>> {
        while wait.is_open() {
            let competes =
                wait.body.request.event_source.is_some() || wait.body.gathering.is_some();
            let changed = if competes {
                Box::pin(self.compete(&mut wait, prompt)).await?
            } else {
                self.decide(&mut wait, prompt).await?
            };
            if !changed {
                break;
            }
            wait.body.rests = wait.body.self_listed
                && matches!(prompt, Prompt::Event { alone: true, .. })
                && wait.status == WaitStatus::Resumed
                && wait.resolved_at <= wait.deadline;
            self.leave_payloads(&mut wait);
            let at_rest = wait.body.rests && wait.kept_from().is_some();
            let goes_on = (!wait.is_open() && !at_rest) || wait.body.scan.is_some();
            if self.replace(&mut wait, if goes_on { Wake::Yes } else { Wake::No }).await? {
                break;
            }
            wait = self.find(&wait.id).await?;
        }
        Ok(wait)
    }

    /// Reads the log and changes the wait in memory. Says whether there is anything to save.
    async fn decide(&self, wait: &mut Wait, prompt: Prompt<'_>) -> Result<bool> {
        let window = Window::of(wait);
        let mut saved = wait.body.scan.clone();
        let mut changed = saved.is_some();
        match prompt {
            Prompt::Event { event, .. } if !wait.body.offer(&window, event) => {
                return Ok(false);
            }
            Prompt::Event { event, .. } => {
                changed = true;
                saved
                    .iter_mut()
                    .for_each(|scan| scan.newest = scan.newest.max(Some(event.received_at)));
            }
            // A cancel must see every event that was stored before it was asked for.
            Prompt::Cancel => saved = saved.filter(|scan| scan.cancelling),
            Prompt::Afresh => {
                saved = saved.map(|scan| Scan::begin(self.now(), &window, scan.cancelling));
            }
            Prompt::Look => {}
        }
        let mut resumed = saved.is_some();
        let mut scan = saved
            .unwrap_or_else(|| Scan::begin(self.now(), &window, matches!(prompt, Prompt::Cancel)));
        wait.body.scan = None;
        loop {
            if !self.read_log(wait, &window, &mut scan).await? {
                wait.body.scan = Some(scan);
                return Ok(true);
            }
            changed |= scan.newest.is_some();
            let decided = wait.body.found.verdict(&wait.body.request, &window).is_some();
            let overdue = |now| wait.is_overdue(self, now);
            // Reads are no snapshot. If an event came during the pass, one that was sent before it
            // may have been stored just behind the place that was being read.
            let may_have_missed =
                decided && scan.newest.is_some_and(|newest| self.surely_after(newest) > scan.began);
            let outlived = resumed && !decided && !overdue(scan.began) && overdue(self.now());
            if may_have_missed || outlived {
                (scan, resumed) = (Scan::begin(self.now(), &window, scan.cancelling), false);
                continue;
            }
            let otherwise = self.without_event(wait, &scan);
            let Some(status) = wait.body.found.conclude(&wait.body.request, &window).or(otherwise)
            else {
                return Ok(changed);
            };
            wait.close(status, self.now());
            return Ok(true);
        }
    }

    /// For a wait that shares its events with no other: a claim, or a workflow's first step. Each
    /// event comes to it in a transaction, and it gives up only once none is left for it.
    async fn compete(&self, wait: &mut Stored<Wait>, prompt: Prompt<'_>) -> Result<bool> {
        let cancelling = matches!(prompt, Prompt::Cancel)
            || wait.body.scan.as_ref().is_some_and(|scan| scan.cancelling);
        let scan = Scan::begin(self.now(), &Window::of(wait), cancelling);
        let otherwise = self.without_event(wait, &scan);
        let finished = match wait.body.gathering.clone() {
            None => self.claim(wait).await?,
            Some(_) if otherwise.is_none() => true,
            Some(gathering) => {
                let until = self.surely_after(scan.began).min(Window::of(wait).closes);
                let finished = self.admit_until(&gathering, until).await?;
                *wait = self.find(&wait.id).await?;
                finished
            }
        };
        if !wait.is_open() {
            return Ok(false);
        }
        let was_busy =
            std::mem::replace(&mut wait.body.scan, (!finished).then_some(scan)).is_some();
        if let Some(status) = otherwise.filter(|_| finished) {
            wait.close(status, self.now());
        }
        Ok(was_busy || !finished || otherwise.is_some())
    }

    /// How a wait ends if a whole pass found nothing for it.
    fn without_event(&self, wait: &Wait, scan: &Scan) -> Option<WaitStatus> {
        let overdue = wait.is_overdue(self, scan.began);
        overdue.then_some(WaitStatus::TimedOut).or(scan.cancelling.then_some(WaitStatus::Cancelled))
    }

    /// Gives a first step that is not yet stored the events of its lookback, up to the one that started it.
    pub(crate) async fn look_back(&self, wait: &mut Wait, until: Stamp) -> Result<()> {
        if !wait.is_open() || wait.body.request.lookback_seconds == 0 {
            return Ok(());
        }
        let (window, mut earlier) = (Window { closes: until, ..Window::of(wait) }, wait.clone());
        self.read_log(&mut earlier, &window, &mut Scan::begin(self.now(), &window, false)).await?;
        for event in earlier.body.found.events() {
            wait.body.found.fill(&wait.body.request, event);
        }
        wait.conclude(self.now());
        Ok(())
    }

    /// Offers the wait its log's events in order, until no later one matters. Says whether it got there.
    async fn read_log(&self, wait: &mut Wait, window: &Window, scan: &mut Scan) -> Result<bool> {
        let body = &mut wait.body;
        let channels: Vec<_> = body.request.matches().map(Channel::of_match).collect();
        // Most waits take the first entry that they meet, so reads begin small and grow.
        let (mut limit, mut read) = (1, 0);
        loop {
            let open = channels
                .iter()
                .zip(body.found.horizons(&body.request, window))
                .filter(|(_, end)| *end > scan.after);
            let (channels, ends): (Vec<_>, Vec<_>) = open.unzip();
            let Some(before) = ends.into_iter().max() else { return Ok(true) };
            let strands: Vec<_> = distinct(channels).into_iter().map(Channel::log).collect();
            let span = Span { after: scan.after.clone(), before, descending: false };
            let mut entries = self.positions(&strands, &span, limit).await?;
            if read >= ENTRIES_PER_SLICE && !entries.is_empty() {
                return Ok(false);
            }
            for event in self.logged_events(&entries).await? {
                if body.offer(window, &event) {
                    scan.newest = scan.newest.max(Some(event.received_at));
                }
            }
            if entries.len() < limit {
                return Ok(true);
            }
            read += entries.len();
            scan.after = entries.swap_remove(limit - 1);
            limit = ENTRIES_PER_READ.min(limit * 4);
        }
    }
}
