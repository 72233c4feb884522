//! What can go wrong, and how much of it one run gets.

use std::collections::BTreeMap;
use std::time::Duration;

use waitpoint_engine::Settings;

use crate::dice::Dice;
use crate::ports::Rule;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// An invocation is dropped before, during or after a call. In one process, all of them are.
    Crash,
    /// A call fails and has no effect.
    Throttle,
    /// A write fails, and takes effect all the same, perhaps after the caller has moved on.
    UnansweredWrite,
    /// A write's answer is lost, and the SDK sends it again.
    RepeatedWrite,
    /// Only some of an `apply` takes effect.
    PartialApply,
    /// A write meets a transaction on one of its keys, and the adapter gives up trying.
    Conflict,
    /// A page of a query holds nothing, and comes with a key from which to go on.
    EmptyQueryPage,
    /// A step that takes a millisecond takes up to two seconds.
    Stall,
    /// A client never gets the answer to a request that was served.
    LostAnswer,
    DuplicateChange,
    /// A change record comes up to ten minutes late, and so after later ones.
    LateChange,
    /// The stream gives up on a record, and sends a notice of that.
    AbandonedChange,
    LostTimer,
    DuplicateTimer,
    LateTimer,
    IndexLag,
    RefusedSend,
    /// The destination takes a message, and the sender never hears so.
    UnconfirmedSend,
    /// A page of a listing holds nothing, and is not the last.
    EmptyListingPage,
    /// A page takes up to 30 seconds, which is longer than a slice of a scan.
    SlowListing,
    FailedListing,
    /// A handler's queue hands one message over twice.
    DuplicateMessage,
}

impl Fault {
    /// Each fault, with the highest chance that a run gives it at one opportunity.
    pub const ALL: [(Self, f64); 22] = [
        (Self::Crash, 0.03),
        (Self::Throttle, 0.1),
        (Self::UnansweredWrite, 0.1),
        (Self::RepeatedWrite, 0.3),
        (Self::PartialApply, 0.1),
        (Self::Conflict, 1.0),
        (Self::EmptyQueryPage, 0.3),
        (Self::Stall, 0.3),
        (Self::LostAnswer, 0.2),
        (Self::DuplicateChange, 0.3),
        (Self::LateChange, 1.0),
        (Self::AbandonedChange, 0.01),
        (Self::LostTimer, 0.5),
        (Self::DuplicateTimer, 0.5),
        (Self::LateTimer, 0.5),
        (Self::IndexLag, 1.0),
        (Self::RefusedSend, 0.4),
        (Self::UnconfirmedSend, 0.3),
        (Self::EmptyListingPage, 0.5),
        (Self::SlowListing, 0.5),
        (Self::FailedListing, 0.05),
        (Self::DuplicateMessage, 0.5),
    ];

    fn needs_a_network(self) -> bool {
        matches!(
            self,
            Self::RepeatedWrite
                | Self::Conflict
                | Self::EmptyQueryPage
                | Self::AbandonedChange
                | Self::IndexLag
        )
    }
}

#[derive(Debug, Clone)]
pub struct Profile {
    pub settings: Settings,
    pub shards: u8,
    /// The setting that some instances are restarted with, once the definitions are saved.
    pub more_shards: Option<u8>,
    pub rates: BTreeMap<Fault, f64>,
    /// Every step takes the same time, so that two like requests do like work.
    pub steady: bool,
    pub broken: Option<Rule>,
}

impl Profile {
    /// Each run leaves out some faults altogether: one kind often hides what another would show.
    pub fn draw(dice: &Dice) -> Self {
        let mut settings =
            if dice.chance(0.25) { Settings::single_process() } else { Settings::distributed() };
        settings.settle_on_publish = dice.chance(0.5);
        if settings.shared_store {
            // The wide one makes skew matter as often as the other faults do.
            settings.clock_skew = Duration::from_millis(dice.pick(&[5, 5, 100]));
        }
        let mut rates = BTreeMap::new();
        for (fault, highest) in Fault::ALL {
            if dice.chance(0.6) && (settings.shared_store || !fault.needs_a_network()) {
                rates.insert(fault, highest * dice.pick(&[0.1, 0.3, 1.0]));
            }
        }
        // One process loses all its work in a crash, and would otherwise finish none.
        if !settings.shared_store {
            rates.entry(Fault::Crash).and_modify(|rate| *rate /= 3.0);
        }
        let shards = if settings.shared_store { dice.pick(&[1, 2, 3]) } else { 1 };
        let more_shards = (settings.shared_store && dice.chance(0.25)).then_some(shards + 2);
        Self { settings, shards, more_shards, rates, steady: false, broken: None }
    }

    pub fn is_single_process(&self) -> bool {
        !self.settings.shared_store
    }
}
