//! A task's id. It spells out the run and the step, so that it needs no record to be found by.

use waitpoint_validation::action::Sink;

use crate::deliveries::{id_in_lane, lane_of};
use crate::runs::Run;
use crate::{Id, Kind};

/// Two digits of the step's number, then eight of the run's nonce.
const TAIL_CHARS: usize = 10;

fn tail(run: &Run, number: usize) -> String {
    format!("{number:02}{:08x}", run.nonce as u32)
}

/// An EVENT task's id is its delivery's, and so its message's at the broker.
pub(super) fn of(run: &Run, number: usize, sink: Option<&Sink>) -> Id {
    let name = format!("{}{}", run.id.name(), tail(run, number));
    match sink {
        Some(sink) => id_in_lane(Kind::Delivery, &sink.to_string(), &name),
        None => Id::named(Kind::Step, &name),
    }
}

pub(super) fn run_of(task: &str) -> Option<Id> {
    let id = Id::parse(task)?;
    let name = match id.kind()? {
        Kind::Delivery => id.name().strip_prefix(lane_of(&id))?,
        Kind::Step => id.name(),
        _ => return None,
    };
    Some(Id::named(Kind::Run, name.get(..name.len().checked_sub(TAIL_CHARS)?)?))
}

pub(super) fn number_in(run: &Run, task: &str) -> Option<usize> {
    (0..run.body.steps.len()).find(|number| task.ends_with(&tail(run, *number)))
}
