//! The pure decision: given the events found so far, how does a wait end?
//!
//! Events may be offered in any order and any number of times. The result depends only on their stamps.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;
use waitpoint_validation::matching::{Candidate, Combine};
use waitpoint_validation::wait::{NewWait, WaitStatus};

use super::Wait;
use crate::deliveries::Cause;
use crate::events::Event;
use crate::storage::Position;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Window {
    pub opens: Stamp,
    /// The moment that the skip rule calls `createdAt`.
    pub begins: Stamp,
    pub closes: Stamp,
}

impl Window {
    pub fn of(wait: &Wait) -> Self {
        let begins = wait.body.step.as_ref().map_or(wait.created_at, |step| step.opens);
        let opens = begins - Duration::from_secs(wait.body.request.lookback_seconds);
        Self { opens, begins, closes: wait.deadline.unwrap_or(Stamp::NEVER) }
    }

    pub fn holds(&self, at: Stamp) -> bool {
        (self.opens..=self.closes).contains(&at)
    }
}

/// The earliest event seen for each source, and the earliest skip event. Each is stored once.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Findings {
    taken: Vec<Taken>,
    /// Which of them closed the wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    closing: Option<usize>,
    /// The events' causes as one, which goes to the closing event. Eleven could overfill the item.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<Cause>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Taken {
    /// Bit `n` for source `n`, and `SKIP`.
    roles: u16,
    event: Event,
}

const SKIP: u16 = 1 << 15;

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.taken.is_empty()
    }

    pub fn of_source(&self, source: usize) -> Option<&Event> {
        self.in_role(1 << source)
    }

    pub fn closing(&self) -> Option<&Event> {
        Some(&self.taken.get(self.closing?)?.event)
    }

    fn in_role(&self, role: u16) -> Option<&Event> {
        self.taken.iter().find(|taken| taken.roles & role != 0).map(|taken| &taken.event)
    }

    /// Takes the event for every role in which it is the earliest so far. Says whether there was one.
    pub fn offer(&mut self, request: &NewWait, event: &Event) -> bool {
        self.take(event, self.roles_for(request, event, |holder| event.precedes(holder)))
    }

    /// Takes the event only for the roles that are empty.
    pub fn fill(&mut self, request: &NewWait, event: &Event) -> bool {
        self.take(event, self.roles_for(request, event, |_| false))
    }

    pub fn lacks(&self, request: &NewWait, event: &Event) -> bool {
        self.roles_for(request, event, |_| false) != 0
    }

    /// Takes a claimed event, whose source has already judged it.
    pub fn claim(&mut self, event: &Event) {
        self.take(event, 1);
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.taken.iter().map(|taken| &taken.event)
    }

    pub fn events_mut(&mut self) -> impl Iterator<Item = &mut Event> {
        self.taken.iter_mut().map(|taken| &mut taken.event)
    }

    fn roles_for(
        &self,
        request: &NewWait,
        event: &Event,
        displaces: impl Fn(&Event) -> bool,
    ) -> u16 {
        let candidate = Candidate::new(&event.request);
        let vacant = |role| self.in_role(role).is_none_or(&displaces);
        let sources =
            request.sources.iter().enumerate().map(|(source, wanted)| (1 << source, wanted));
        let matches = sources.chain(request.skip_on.iter().map(|wanted| (SKIP, wanted)));
        let won = matches.filter(|(role, wanted)| vacant(*role) && wanted.accepts(&candidate));
        won.fold(0, |roles, (role, _)| roles | role)
    }

    fn take(&mut self, event: &Event, roles: u16) -> bool {
        if roles == 0 {
            return false;
        }
        self.taken.iter_mut().for_each(|taken| taken.roles &= !roles);
        self.taken.retain(|taken| taken.roles != 0);
        let mut event = event.kept();
        self.cause = Cause::deepest([self.cause.take(), event.cause.take()]);
        self.taken.push(Taken { roles, event });
        true
    }

    /// The event with which the sources were complete.
    fn completing(&self, request: &NewWait) -> Option<&Event> {
        let each = (0..request.sources.len()).map(|source| self.of_source(source));
        let order = |event: &&Event| (event.received_at, event.id.clone());
        match request.combine {
            Some(Combine::All) => each.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(order),
            _ => each.flatten().min_by_key(order),
        }
    }

    /// How the events found so far would close the wait, and which of them would do it.
    pub fn verdict(&self, request: &NewWait, window: &Window) -> Option<(WaitStatus, &Event)> {
        match (self.completing(request), self.in_role(SKIP)) {
            (Some(complete), Some(skip))
                if complete.precedes(skip) && skip.received_at > window.begins =>
            {
                Some((WaitStatus::Resumed, complete))
            }
            (_, Some(skip)) => Some((WaitStatus::Skipped, skip)),
            (complete, None) => complete.map(|complete| (WaitStatus::Resumed, complete)),
        }
    }

    /// For each match of the request, in order: the place in the log from which on nothing that
    /// it accepts can change the outcome.
    pub fn horizons(&self, request: &NewWait, window: &Window) -> Vec<Position> {
        let verdict = self.verdict(request, window);
        let end =
            verdict.map_or_else(|| Position::after(window.closes), |(_, event)| event.position());
        let source = |source| {
            self.of_source(source)
                .map_or_else(|| end.clone(), |found| found.position().min(end.clone()))
        };
        let skip = match verdict {
            // A skip event from before the wait began wins even if the sources were complete first.
            Some((WaitStatus::Resumed, _)) => end.clone().max(Position::after(window.begins)),
            _ => end.clone(),
        };
        (0..request.sources.len())
            .map(source)
            .chain(request.skip_on.iter().map(|_| skip.clone()))
            .collect()
    }

    /// Fixes the outcome, and forgets the events that came too late to be part of it.
    pub fn conclude(&mut self, request: &NewWait, window: &Window) -> Option<WaitStatus> {
        let (status, closing) = self.verdict(request, window)?;
        let last = (closing.received_at, closing.id.clone());
        self.taken.retain(|taken| (taken.event.received_at, &taken.event.id) <= (last.0, &last.1));
        self.closing = self.taken.iter().position(|taken| taken.event.id == last.1);
        if let Some(closing) = self.closing {
            self.taken[closing].event.cause = self.cause.take();
        }
        Some(status)
    }
}
