//! Remembers stretches of keys that are known to hold nothing.
//!
//! A log-structured tree steps over each deleted key until it has compacted it away. Queues, such
//! as a channel's subscriptions or what is due, leave long runs of those, so without this a read
//! would cost as much as the queue's recent history.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::time::Duration;

use fjall::Slice;

const REMEMBERED: usize = 4096;
/// A gap that took this long to cross is worth keeping when the cheap ones are forgotten.
pub const COSTLY: Duration = Duration::from_micros(200);

/// From each start, up to but not including its end. They never overlap.
#[derive(Default)]
pub struct Gaps(BTreeMap<Slice, Gap>);

struct Gap {
    end: Slice,
    cost: Duration,
}

impl Gaps {
    /// The first key from `from` on that is not known to be absent, if that is further on.
    pub fn skip(&self, from: &Slice) -> Option<Slice> {
        let (_, gap) = self.0.range::<Slice, _>((Unbounded, Included(from))).next_back()?;
        (gap.end > *from).then(|| gap.end.clone())
    }

    pub fn note(&mut self, mut start: Slice, mut end: Slice, mut cost: Duration) {
        if start >= end {
            return;
        }
        while let Some((other, gap)) =
            self.0.range::<Slice, _>((Unbounded, Included(&end))).next_back()
            && gap.end >= start
        {
            let other = other.clone();
            (end, cost) = (end.max(gap.end.clone()), COSTLY.min(cost + gap.cost));
            self.0.remove(&other);
            start = start.min(other);
        }
        if self.0.len() >= REMEMBERED {
            let mut room = REMEMBERED / 2;
            self.0.retain(|_, gap| {
                gap.cost >= COSTLY && room.checked_sub(1).inspect(|left| room = *left).is_some()
            });
        }
        self.0.insert(start, Gap { end, cost });
    }

    /// Splits the gap that a new key falls into.
    pub fn fill(&mut self, key: &Slice) {
        let Some((_, gap)) = self.0.range_mut::<Slice, _>((Unbounded, Included(key))).next_back()
        else {
            return;
        };
        if gap.end > *key {
            let rest = Gap { end: std::mem::replace(&mut gap.end, key.clone()), cost: gap.cost };
            let start = just_after(key);
            if rest.cost >= COSTLY && start < rest.end && self.0.len() < 2 * REMEMBERED {
                self.0.insert(start, rest);
            }
        }
    }
}

/// The smallest key that is greater than this one.
pub fn just_after(key: &[u8]) -> Slice {
    [key, b"\0"].concat().into()
}
