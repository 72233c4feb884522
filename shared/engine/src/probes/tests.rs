use std::collections::BTreeSet;
use std::time::Duration;

use futures::executor::block_on;
use futures::future::join_all;
use parking_lot::MutexGuard;
use serde_json::{Value, json};
use waitpoint_validation::probe::FileResource;

use super::chunk::Chunk;
use super::ledger::Ledger;
use super::walk::{Place, Walk};
use super::*;
use crate::events::Event;
use crate::ports::Found;
use crate::storage::decode;
use crate::test_world::{State, World, file};
use crate::{Caller, Settings};

const RETENTION: Duration = Duration::from_secs(31 * 86_400);

struct Site {
    world: World,
    engine: Engine,
}

impl Site {
    fn new(seed: u64, paths: impl IntoIterator<Item = String>) -> Self {
        let files = paths.into_iter().map(|path| (path, file(0))).collect();
        let state = State { seed, files, now: 1 << 50, ..State::default() };
        let world = World::of(state);
        let engine = world.engine(Settings::distributed());
        let resource = br#"{"kind":"S3","bucket":"uploads"}"#;
        block_on(engine.save_definition::<FileResource>(&Caller::admin(), "inbox", resource))
            .unwrap();
        Self { world, engine }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.world.0.lock()
    }

    fn order(&self, task: &str, settings: Value) -> ProbeOrder {
        let mut config = json!({
            "fileResourceId": "inbox", "eventCode": "landed", "recursive": true, "maxMatches": 1_000_000,
        });
        config.as_object_mut().unwrap().extend(settings.as_object().cloned().unwrap());
        let id = Id::fresh(Kind::Probe, self.engine.now(), self.engine.random());
        let (config, data, by) = (Json::of(&config), Json::of(&()), Caller::admin().id);
        let (run, cause) = (Id::derived(Kind::Marker, &[&id]), Cause::root(&id));
        ProbeOrder { id, run, task: task.parse().unwrap(), config, data, by, cause }
    }

    /// Fires the probe's timer twice at once, as SQS may, until it has a result.
    async fn finish(&self, order: ProbeOrder) -> Value {
        loop {
            if let Ok(Some(result)) = self.engine.probe(order.clone()).await {
                return result
                    .outcome
                    .map_or_else(|(_, why)| why.into(), |output| output.to_value());
            }
            join_all([self.engine.on_timer(&order.id), self.engine.on_timer(&order.id)]).await;
            self.world.pass(Duration::from_millis(200));
        }
    }

    fn probe(&self, settings: Value) -> Value {
        block_on(self.finish(self.order("task", settings)))
    }

    /// Takes the events out of the store, as their retention would.
    fn take_events(&self) -> Vec<(String, u64)> {
        let mut state = self.state();
        let events = state.items.extract_if(.., |key, _| key.partition.starts_with("evt_"));
        let payloads = events
            .map(|(_, item)| decode::<Event>(&item).unwrap().request.payload.unwrap().to_value());
        payloads
            .map(|it| (it["path"].as_str().unwrap().to_owned(), it["size"].as_u64().unwrap()))
            .collect()
    }

    /// The remembered paths, from chunks that must tile the range of all paths.
    fn remembered(&self) -> Vec<String> {
        let state = self.state();
        let items = state.items.values().filter(|item| item.key.partition == "files#inbox");
        let mut chunks: Vec<Chunk> = items.map(|item| decode(item).unwrap()).collect();
        chunks.sort_by(|left, right| left.from.cmp(&right.from));
        let mut from = Some(String::new());
        for chunk in &chunks {
            assert_eq!(Some(&chunk.from), from.as_ref());
            assert!(chunk.rows.iter().all(|(path, _)| chunk.covers(path)));
            from.clone_from(&chunk.to);
        }
        assert!(chunks.is_empty() || from.is_none());
        chunks.into_iter().flat_map(|chunk| chunk.rows).map(|(path, _)| path).collect()
    }
}

fn numbered(folder: &str, count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |number| format!("{folder}{number:06}.csv"))
}

fn output(scanned: u64, created: u64, stopped_by: Option<&str>) -> Value {
    json!({"scannedEntries": scanned, "createdEvents": created, "stoppedBy": stopped_by})
}

#[test]
fn a_hundred_thousand_old_files_cost_a_few_requests_and_no_write_of_their_own() {
    let site = Site::new(1, numbered("/orders/", 100_000));
    // Remembered without being published, which would take a debug build far longer.
    let order = site.order("task", json!({}));
    block_on(async {
        let plan = site.engine.plan_probe(&order.config, &order.data).await.unwrap();
        let mut walk =
            Walk::new(&site.engine, plan, Ledger::new(&site.engine, "inbox"), Place::default());
        while let Some((path, plan::Verdict::New(fresh))) = walk.next().await.unwrap() {
            walk.ledger.remember(&path, fresh.version, fresh.key);
        }
        walk.ledger.save().await.unwrap();
    });
    let cost = |expected| {
        (site.state().requests, site.state().writes) = (0, 0);
        assert_eq!(site.probe(json!({"maxScannedEntries": 200_000})), expected);
        let state = site.state();
        (state.requests, state.writes)
    };
    let (requests, writes) = cost(output(100_000, 0, None));
    assert!(requests <= 30 && writes <= 8, "{requests} requests, {writes} writes");
    site.state().files.insert("/orders/050000.new".to_owned(), file(0));
    let (_, with_one_new) = cost(output(100_001, 1, None));
    assert!(with_one_new <= writes + 4, "{with_one_new} writes");
}

#[test]
fn each_limit_ends_a_scan_and_the_next_goes_on_from_there() {
    for (limit, value, first) in [
        ("maxMatches", 100, output(100, 100, Some("maxMatches"))),
        ("maxScannedEntries", 1, output(1, 1, Some("maxScannedEntries"))),
        ("scanTimeoutSeconds", 1, output(1, 1, Some("scanTimeoutSeconds"))),
    ] {
        let site = Site::new(2, numbered("/", 250));
        site.state().micros_per_page = if value == 100 { 0 } else { 1_500_000 };
        let settings = json!({limit: value});
        assert_eq!(site.probe(settings.clone()), first);
        let mut created = first["createdEvents"].as_u64().unwrap();
        while created < 250 {
            let more = site.probe(settings.clone())["createdEvents"].as_u64().unwrap();
            assert!(more > 0, "{limit} starves files");
            created += more;
        }
        assert_eq!(site.take_events().len(), 250);
    }
}

#[test]
fn a_long_scan_goes_on_in_slices_and_lists_no_further_than_its_limit() {
    let site = Site::new(3, numbered("/", 5000));
    site.state().micros_per_page = 9_000_000;
    let settings = json!({"scanTimeoutSeconds": 3600, "maxScannedEntries": 1000});
    assert_eq!(site.probe(settings), output(1000, 1000, Some("maxScannedEntries")));
    assert!((12..20).contains(&site.state().pages));
}

#[test]
fn deleted_files_are_forgotten_but_not_those_out_of_sight() {
    let folders = ["/a/", "/b/", "/c/", "/c/deep/"];
    let site = Site::new(4, folders.iter().flat_map(|folder| numbered(folder, 700)));
    assert_eq!(site.probe(json!({}))["createdEvents"], 2800);
    site.state().files.retain(|path, _| !path.starts_with("/a/"));
    site.state().files.insert("/b/".to_owned(), Found::Skipped("cannot be read".to_owned()));
    let narrow = json!({"maxDepth": 1, "filePattern": "*.zip", "maxScannedEntries": 400});
    for expected in [2800, 2100] {
        (0..3).for_each(|_| drop(site.probe(narrow.clone())));
        assert_eq!(site.remembered().len(), expected);
        site.world.pass(RETENTION);
    }
    site.state().files.remove("/b/");
    assert_eq!(site.probe(json!({})), output(2100, 0, None));
    site.state().files.clear();
    for _ in 0..2 {
        site.probe(json!({}));
        site.world.pass(RETENTION);
    }
    assert!(site.state().items.keys().all(|key| key.partition != "files#inbox"));
}

#[test]
fn a_folder_that_is_no_longer_scanned_is_forgotten_and_at_last_the_whole_ledger() {
    let site = Site::new(8, ["/kept/", "/left/"].iter().flat_map(|folder| numbered(folder, 1200)));
    site.probe(json!({}));
    let prune = || {
        site.world.pass(prune::BETWEEN_ROUNDS);
        block_on(site.engine.on_timer(&prune::id_of("inbox"))).unwrap();
        site.remembered().len()
    };
    let beside_scans = [(); 6].map(|()| {
        assert_eq!(site.probe(json!({"filePath": "/kept"})), output(1200, 0, None));
        prune()
    });
    assert_eq!(beside_scans, [2400, 2400, 2400, 2400, 2400, 1200]);
    assert_eq!([(); 5].map(|()| prune()), [1200, 1200, 1200, 1200, 0]);
    let is_left =
        |partition: &str| partition == "files#inbox" || *partition == *prune::id_of("inbox");
    assert!(!site.state().items.keys().any(|key| is_left(&key.partition)));
}

#[test]
fn a_folder_that_was_empty_for_a_while_gives_nothing_again() {
    let site = Site::new(5, numbered("/", 3));
    site.probe(json!({}));
    for _ in 0..2 {
        site.world.pass(RETENTION);
        let files = std::mem::take(&mut site.state().files);
        site.probe(json!({}));
        site.state().files = files;
        assert_eq!(site.probe(json!({})), output(3, 0, None));
    }
}

#[test]
fn runs_of_one_task_take_turns() {
    let site = Site::new(6, numbered("/", 30));
    let runs = (0..3).map(|_| site.finish(site.order("task", json!({"maxScannedEntries": 10}))));
    assert_eq!(block_on(join_all(runs)), vec![output(10, 10, Some("maxScannedEntries")); 3]);
}

#[test]
fn an_abandoned_probe_stops_and_gives_up_its_turn() {
    let site = Site::new(7, numbered("/", 1000));
    site.state().micros_per_page = 3_000_000;
    let order = site.order("task", json!({}));
    let abandon = async {
        while site.state().pages < 2 {
            site.engine.live_item(&order.id).await.unwrap();
        }
        site.engine.abandon_probe(&order.id, StepStatus::Cancelled, "stopped").await.unwrap();
    };
    block_on(futures::future::join(site.finish(order.clone()), abandon));
    let created = site.take_events().len() as u64;
    assert!(created <= 300, "{created}");
    assert_eq!(site.probe(json!({})), output(1000, 1000 - created, None));
}

/// A slow scan lists `/b`, which then changes and is announced by another probe before the scan gets to it.
#[test]
fn a_scan_with_an_outdated_listing_repeats_no_event() {
    for is_known in [true, false] {
        let site = Site::new(9, ["/b".to_owned()]);
        if is_known {
            site.probe(json!({}));
            site.take_events();
            site.world.pass(RETENTION);
        }
        site.state().files.insert("/a".to_owned(), file(0));
        let order = site.order("slow", json!({}));
        block_on(async {
            let mut plan = site.engine.plan_probe(&order.config, &order.data).await.unwrap();
            let mut ledger = Ledger::new(&site.engine, "inbox");
            let listed = site.engine.look_up(&plan, "/b").await.unwrap().unwrap();
            if !is_known {
                ledger.seek("/b").await.unwrap();
            }
            site.world.pass(Duration::from_secs(5));
            site.state().files.insert("/b".to_owned(), file(1));
            assert_eq!(site.finish(site.order("quick", json!({}))).await, output(2, 2, None));
            site.world.pass(Duration::from_secs(5));
            if is_known {
                ledger.seek("/b").await.unwrap();
            }
            let now = site.engine.now();
            match site
                .engine
                .judge_listed(&mut plan, &mut ledger, "/b", &listed, now)
                .await
                .unwrap()
            {
                plan::Verdict::Seen if is_known => {}
                plan::Verdict::New(fresh) if !is_known => {
                    assert!(site.engine.announce(&order, "/b", *fresh, &mut ledger).await.unwrap());
                }
                verdict => panic!("{verdict:?}"),
            }
            ledger.save().await.unwrap();
        });
        site.take_events();
        assert_eq!(site.probe(json!({})), output(2, 0, None));
    }
}

/// Tasks with overlapping folders race while answers are lost, files change and events expire.
/// Some paths agree in more bytes than a sort key holds, and long names make chunks split and join.
#[test]
fn every_version_gives_one_event_whatever_happens() {
    let long = format!("/a/{}/", "é".repeat(300));
    for seed in 0..3 {
        let site = Site::new(seed, []);
        let mut given = BTreeSet::new();
        for round in 0..6 {
            let doomed = ["/a/", "/b/", &long, "/none/"][site.world.below(4) as usize];
            site.state().files.retain(|path, _| !path.starts_with(doomed));
            for _ in 0..150 {
                let folder = ["/", "/a/", "/b/", &long][site.world.below(4) as usize];
                let path = format!("{folder}{:03}{}", site.world.below(200), "x".repeat(400));
                site.state().files.insert(path, file(round));
            }
            site.state().fails_one_in = 400;
            let tasks = [
                ("all", json!({"maxMatches": 40})),
                ("all", json!({"maxMatches": 40})),
                ("top", json!({"recursive": false, "summary": "another"})),
                ("a", json!({"filePath": "/a", "maxScannedEntries": 60})),
            ];
            block_on(join_all(
                tasks.map(|(task, settings)| site.finish(site.order(task, settings))),
            ));
            site.state().fails_one_in = 0;
            let last = site.probe(json!({}));
            assert_eq!(last["scannedEntries"], site.state().files.len(), "seed {seed}: {last}");
            for event in site.take_events() {
                assert!(given.insert(event), "seed {seed}: a version gave a second event");
            }
            let remembered: BTreeSet<_> = site.remembered().into_iter().collect();
            for (path, found) in &site.state().files {
                let Found::File(version) = found else { unreachable!() };
                assert!(given.contains(&(path.clone(), version.size)), "seed {seed}: no event");
                assert!(remembered.contains(path), "seed {seed}: not remembered");
            }
            site.world.pass(RETENTION);
        }
    }
}
