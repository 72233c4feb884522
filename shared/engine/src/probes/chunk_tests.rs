//! What a chunk of the ledger remembers and forgets, and where it is cut.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::json;
use waitpoint_validation::Stamp;

use super::chunk::{CHUNK_BYTES, Chunk, Edit, Memory, Sighting};
use crate::id::digest;

fn listed(version: &str, key: &str, between: RangeInclusive<u64>) -> Edit {
    Edit::Published(Sighting { version: digest(&[version]), key: digest(&[key]), between })
}

fn published(version: &str, key: &str) -> Edit {
    listed(version, key, 10..=20)
}

/// What is remembered of one file after these edits.
fn after(edits: impl IntoIterator<Item = Edit>) -> Option<Memory> {
    let mut chunk = Chunk::default();
    chunk.apply(&edits.into_iter().map(|edit| ("/a".to_owned(), edit)).collect::<Vec<_>>());
    chunk.rows.pop().map(|(_, memory)| memory)
}

fn seen_and(edits: &[Edit]) -> Option<Memory> {
    after([published("v", "k")].into_iter().chain(edits.iter().cloned()))
}

fn holding(paths: impl IntoIterator<Item = String>) -> Chunk {
    let mut chunk = Chunk::default();
    chunk.apply(&paths.into_iter().map(|path| (path, published("v", "k"))).collect::<Vec<_>>());
    chunk
}

/// Rows of 128 bytes each, 32 of them besides the path, whose paths share no first byte.
fn rows_of_128_bytes(count: u8) -> Chunk {
    holding((0..count).map(|first| format!("{}{}", char::from(first), "x".repeat(95))))
}

#[test]
fn a_file_remembers_the_events_of_its_latest_version_once_each() {
    let memory = after([published("1", "a"), published("1", "b")]).unwrap();
    assert_eq!(["a", "b", "c"].map(|key| memory.has(&digest(&[key]))), [true, true, false]);
    assert_eq!(after(["a", "b", "a"].map(|key| published("1", key))), Some(memory));
    let newer = listed("2", "b", 21..=21);
    assert_eq!(after([published("1", "a"), newer.clone()]), after([newer]));
}

#[test]
fn a_worker_that_stalled_after_its_listing_takes_nothing_from_a_newer_version() {
    let knows = |edits: &[Edit]| {
        let memory = after(edits.iter().cloned()).unwrap();
        ["new", "old", "other"].map(|key| memory.has(&digest(&[key])))
    };
    let (newer, stalled) = (listed("2", "new", 20..=20), listed("1", "old", 20..=30));
    assert_eq!(knows(&[newer.clone(), stalled.clone()]), [true, true, false]);
    let later = listed("2", "other", 31..=31);
    assert_eq!(knows(&[newer.clone(), stalled, later]), [true, false, true]);
    let both_stalled = [newer, listed("1", "old", 5..=6), listed("0", "other", 10..=11)];
    assert_eq!(knows(&both_stalled), [true; 3]);
}

#[test]
fn a_version_is_in_doubt_if_another_was_noted_since_its_listing_began() {
    let memory = seen_and(&[]).unwrap();
    let doubts =
        |version, second: u64| memory.may_outdate(&digest(&[version]), Stamp(second * 1_000_000));
    assert_eq!([doubts("other", 20), doubts("other", 21), doubts("v", 20)], [true, false, false]);
    let with_both = seen_and(&[published("other", "its own")]).unwrap();
    assert!(with_both.may_outdate(&digest(&["v"]), Stamp(0)));
}

#[test]
fn a_file_that_landed_after_a_scan_began_is_not_missed_by_it() {
    assert_eq!(seen_and(&[Edit::Missed(20)]), seen_and(&[]));
    assert_ne!(seen_and(&[Edit::Missed(21)]), seen_and(&[]));
}

#[test]
fn a_file_remembers_its_last_thousand_events() {
    let events =
        |keys: std::ops::Range<u32>| after(keys.map(|key| published("1", &key.to_string())));
    assert!(events(0..1000).unwrap().has(&digest(&["0"])));
    assert_eq!(events(0..1001), events(1..1001));
}

#[test]
fn a_missing_file_is_forgotten_only_after_the_grace() {
    let at = |second: u64| Stamp(second * 1_000_000);
    let grace = Duration::from_secs(50);
    let verdict =
        |edits: &[Edit], from, now| seen_and(edits).unwrap().if_absent(at(from), at(now), grace);
    assert_eq!(verdict(&[], 900, 900), Some(Edit::Missed(900)));
    assert_eq!(verdict(&[Edit::Missed(100)], 100, 100), None);
    assert_eq!(verdict(&[Edit::Missed(100)], 150, 150), None);
    assert_eq!(verdict(&[Edit::Missed(100)], 151, 151), Some(Edit::Forget(100)));
    // A scan that really missed it goes before a round that only expects to.
    assert_eq!(verdict(&[Edit::Missed(500)], 100, 100), Some(Edit::Missed(100)));
    assert_eq!(seen_and(&[500, 100, 300].map(Edit::Missed)), seen_and(&[Edit::Missed(100)]));
}

#[test]
fn a_file_that_came_back_is_not_forgotten_by_an_older_scan() {
    let (missed, forget) = (Edit::Missed(100), Edit::Forget(100));
    assert_eq!(seen_and(&[]).unwrap().if_present(), None);
    assert_eq!(seen_and(&[Edit::Missed(100)]).unwrap().if_present(), Some(Edit::Present));
    assert_eq!(seen_and(&[missed.clone(), forget.clone()]), None);
    for comeback in [Edit::Present, published("v", "k")] {
        assert_eq!(seen_and(&[missed.clone(), comeback, forget.clone()]), seen_and(&[]));
    }
    assert_eq!(after([missed, Edit::Present]), None);
}

#[test]
fn a_chunk_covers_its_lower_bound_but_not_its_upper() {
    let chunk = Chunk { from: "/b".into(), to: Some("/d".into()), rows: Vec::new() };
    assert_eq!(
        ["/a", "/b", "/c", "/d", "/e"].map(|path| chunk.covers(path)),
        [false, true, true, false, false]
    );
    assert!(Chunk { to: None, ..chunk }.covers("/e"));
}

#[test]
fn a_chunk_is_sparse_below_an_eighth_of_its_size() {
    assert_eq!(CHUNK_BYTES / 8, 16 * 128);
    assert!(rows_of_128_bytes(15).is_sparse());
    assert!(!rows_of_128_bytes(16).is_sparse());
}

#[test]
fn an_outgrown_chunk_is_cut_into_even_pieces_that_tile_its_range() {
    // Each row takes 128 bytes too, so 128 of them fill a chunk.
    let path = |row: usize| format!("{}{}", ["a", "b"][row % 2], "x".repeat(95));
    let memory = seen_and(&[]).unwrap();
    for (rows, expected) in
        [(0, vec![0]), (191, vec![191]), (192, vec![96; 2]), (384, vec![128; 3])]
    {
        let rows = (0..rows).map(|row| (path(row), memory.clone())).collect();
        let whole = Chunk { from: "/".into(), to: Some("z".into()), rows };
        let pieces = whole.clone().cut();
        assert_eq!(pieces.iter().map(|piece| piece.rows.len()).collect::<Vec<_>>(), expected);
        for pair in pieces.windows(2) {
            assert_eq!(pair[0].to.as_ref(), Some(&pair[1].from));
            assert_eq!(pair[1].from, pair[1].rows[0].0);
        }
        let joined = pieces.into_iter().reduce(|mut joined, next| {
            joined.absorb(next);
            joined
        });
        assert_eq!(joined, Some(whole));
    }
}

#[test]
fn what_paths_share_is_stored_and_counted_once() {
    let folder = "f".repeat(1000);
    assert!(holding((0..20).map(|file| format!("/{folder}/{file}"))).is_sparse());

    // The two accents share their first byte.
    let mut chunk = holding(["/in/è", "/in/é", "/out"].map(String::from));
    chunk.apply(&[("/in/é".into(), listed("v", "k", 25..=25)), ("/out".into(), Edit::Missed(99))]);
    let mut stored = json!(chunk);
    let rows = stored["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row[0], row[1], row[3], row[4]]));
    assert_eq!(
        json!(rows.collect::<Vec<_>>()),
        json!([[0, "/in/è", 20, 0], [4, "é", 5, 0], [1, "out", -5, 99]])
    );
    assert_eq!(serde_json::from_value::<Chunk>(stored.clone()).unwrap(), chunk);

    stored["rows"][1][0] = json!(5);
    assert_eq!(
        serde_json::from_value::<Chunk>(stored).unwrap_err().to_string(),
        "a path is damaged"
    );
}
