//! The loop limit. Whatever an action causes carries its root and depth, so that a cycle ends.

use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;
use waitpoint_validation::limits::{CHAIN_DEPTH, RETURNS_PER_ROOT};

use crate::storage::{Filing, Record, Wake, identified};
use crate::{Engine, Id, Kind, Result};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cause {
    root: Id,
    pub depth: u32,
    /// The definitions that the chain has come through.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    through: Vec<Id>,
    /// It has come through one of them a second time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    returned: bool,
}

impl Cause {
    pub fn root(id: &Id) -> Self {
        Self { root: id.clone(), depth: 0, through: Vec::new(), returned: false }
    }

    /// The same chain, having come through one more definition.
    pub fn via(mut self, definition: &Id) -> Self {
        let again = self.through.contains(definition);
        self.returned |= again;
        self.through.extend(
            (!again && self.through.len() < 2 * CHAIN_DEPTH as usize).then(|| definition.clone()),
        );
        self
    }

    /// Where two chains meet, the longer goes on, and remembers the definitions of both.
    pub fn deepest(causes: [Option<Self>; 2]) -> Option<Self> {
        causes.into_iter().flatten().reduce(|one, other| {
            let (long, short) = if other.depth > one.depth { (other, one) } else { (one, other) };
            let unseen: Vec<_> = short
                .through
                .iter()
                .filter(|definition| !long.through.contains(definition))
                .collect();
            unseen.into_iter().fold(long, Self::via)
        })
    }

    pub fn deeper(&self) -> Self {
        Self { depth: self.depth + 1, ..self.clone() }
    }
}

#[derive(Serialize, Deserialize)]
struct Returns {
    id: Id,
    since: Stamp,
    count: u32,
}

impl Record for Returns {
    identified!(Kind::Marker);

    fn filing(&self) -> Filing {
        Filing::kept_from(self.since)
    }
}

impl Engine {
    /// Why a delivery with this cause must not go out, if it must not. It counts the delivery.
    pub(crate) async fn loop_limit(&self, cause: &Cause) -> Result<Option<String>> {
        let root = &cause.root;
        if cause.depth > CHAIN_DEPTH {
            return Ok(Some(format!(
                "LOOP_LIMIT: more than {CHAIN_DEPTH} actions in a row have followed from {root}"
            )));
        }
        if !cause.returned {
            return Ok(None);
        }
        loop {
            let id = Id::derived(Kind::Marker, &["returns", root]);
            let mut returns = match self.load::<Returns>(&id).await? {
                Some(returns) => returns,
                None => self.insert(Returns { id, since: self.now(), count: 0 }, Wake::No).await?,
            };
            if returns.count >= RETURNS_PER_ROOT {
                return Ok(Some(format!(
                    "LOOP_LIMIT: {RETURNS_PER_ROOT} actions that followed from {root} have gone round a cycle"
                )));
            }
            returns.count += 1;
            if self.replace(&mut returns, Wake::No).await? {
                return Ok(None);
            }
        }
    }
}

#[cfg(test)]
mod tests {

    use futures::executor::block_on;

    use super::*;
    use crate::Settings;
    use crate::test_world::World;

    #[test]
    fn only_descendants_that_have_gone_round_a_cycle_are_counted() {
        let engine = World::at_rest().engine(Settings::single_process());
        let refusal = |cause: &Cause| block_on(engine.loop_limit(cause)).unwrap();
        let workflow = Id::named(Kind::Workflow, "echo");
        let once = |root| Cause::root(&Id::named(Kind::Event, root)).via(&workflow).deeper();
        let twice = once("a").via(&workflow);
        for _ in 0..RETURNS_PER_ROOT {
            assert_eq!((refusal(&once("a")), refusal(&twice)), (None, None));
        }
        assert!(refusal(&twice).unwrap().starts_with("LOOP_LIMIT"));
        assert_eq!((refusal(&once("a")), refusal(&once("b").via(&workflow))), (None, None));
    }

    #[test]
    fn where_two_chains_meet_the_longer_goes_on_and_knows_the_definitions_of_both() {
        let [shared, own] = ["shared", "own"].map(|name| Id::named(Kind::Workflow, name));
        let chain = |root| Cause::root(&Id::named(Kind::Event, root)).via(&shared);
        let (long, short) = (chain("long").deeper(), chain("short").via(&own));
        for pair in [[long.clone(), short.clone()], [short, long.clone()]] {
            assert_eq!(Cause::deepest(pair.map(Some)), Some(long.clone().via(&own)));
        }
    }

    #[test]
    fn a_chain_remembers_each_definition_once_and_only_so_many() {
        let definition = |number: u32| Id::named(Kind::Workflow, &number.to_string());
        let through = |numbers: Vec<u32>| {
            let root = Cause::root(&definition(0));
            let cause = numbers.into_iter().fold(root, |cause, next| cause.via(&definition(next)));
            (cause.through.len(), cause.returned)
        };
        assert_eq!([vec![1, 1, 1, 2], (0..100).collect()].map(through), [(2, true), (64, false)]);
    }
}
