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
use crate::storage::channel::Channel;
use crate::storage::records::{Stored, Wake};
use crate::storage::sequence::{Position, Span};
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
    Event(&'a Event),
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

impl Engine {
    /// Gives the wait as it stands afterwards.
    pub(crate) async fn settle(
        &self,
        mut wait: Stored<Wait>,
        prompt: Prompt<'_>,
    ) -> Result<Stored<Wait>> {
        while wait.is_open() {
            if !self.decide(&mut wait, prompt).await? {
                break;
            }
            let goes_on = !wait.is_open() || wait.body.scan.is_some();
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
            Prompt::Event(event) if !wait.body.found.offer(&wait.body.request, &window, event) => {
                return Ok(false);
            }
            Prompt::Event(event) => {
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
            let overdue =
                |now| wait.deadline.is_some_and(|deadline| now >= self.surely_after(deadline));
            // Reads are no snapshot. If an event came during the pass, one that was sent before it
            // may have been stored just behind the place that was being read.
            let may_have_missed =
                decided && scan.newest.is_some_and(|newest| self.surely_after(newest) > scan.began);
            let outlived = resumed && !decided && !overdue(scan.began) && overdue(self.now());
            if may_have_missed || outlived {
                (scan, resumed) = (Scan::begin(self.now(), &window, scan.cancelling), false);
                continue;
            }
            let otherwise = overdue(scan.began)
                .then_some(WaitStatus::TimedOut)
                .or(scan.cancelling.then_some(WaitStatus::Cancelled));
            let Some(status) = wait.body.found.conclude(&wait.body.request, &window).or(otherwise)
            else {
                return Ok(changed);
            };
            wait.close(status, self.now());
            return Ok(true);
        }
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
            let strands: Vec<_> =
                distinct(channels).into_iter().flat_map(|channel| self.log_of(channel)).collect();
            let span = Span { after: scan.after.clone(), before, descending: false };
            let mut entries = self.positions(&strands, &span, limit).await?;
            if read >= ENTRIES_PER_SLICE && !entries.is_empty() {
                return Ok(false);
            }
            for event in self.logged_events(&entries).await? {
                if body.found.offer(&body.request, window, &event) {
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
