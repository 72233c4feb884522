use waitpoint_engine::FORMAT;
use waitpoint_engine::ports::{Condition, Index, Item, Range};

use super::{Subject, on_both};
use crate::fixtures::{item, key, range, sort_keys};

on_both! {
    an_item_comes_back_as_it_was_written,
    get_answers_for_every_key_in_order,
    a_range_is_strictly_between_its_bounds,
    a_range_stays_in_its_partition,
    a_query_fills_its_limit_past_a_megabyte,
    indexes_are_sparse_and_separate,
    index_entries_move_with_their_item,
}

async fn an_item_comes_back_as_it_was_written(store: Subject) {
    let printable: String = (' '..='~').collect();
    let items = [
        item("plain", "#", 0),
        Item { body: String::new(), ..item(&printable, &printable, 1) },
        Item {
            body: "\0\n\"é\u{ffff}😀".to_owned(), wakes: true, ..item("text", "#", u64::MAX)
        },
        Item { expires: Some(1), ..item("expired", "#", 2) },
        Item { format: FORMAT + 1, ..item("later", "#", 3) },
        Item { indexed: ["l", "s", "k"].map(|it| Some(key(it, "1"))), ..item("filed", "#", 4) },
    ];
    let shards = store.shards();
    for item in items {
        assert_eq!(store.one(&item.key).await, None);
        store.put(&item, Condition::Absent).await;
        assert_eq!(store.one(&item.key).await.as_ref(), Some(&item));
        store.sync().await.unwrap();
        assert_eq!(store.one(&item.key).await, Some(item));
    }
    assert!(shards >= 1 && shards == store.shards());
}

async fn get_answers_for_every_key_in_order(store: Subject) {
    let numbered = |n: u64| item(&format!("p{}", n % 7), &n.to_string(), n);
    store.fill((0..250).step_by(2).map(numbered)).await;
    let asked: Vec<_> = (0..250).rev().chain([4, 4, 5]).collect();
    let keys: Vec<_> = asked.iter().map(|n| numbered(*n).key).collect();
    let expected: Vec<_> = asked.iter().map(|n| (n % 2 == 0).then(|| numbered(*n))).collect();
    assert_eq!(store.get(&keys).await.unwrap(), expected);
    assert_eq!(store.get(&keys[250..252]).await.unwrap(), expected[250..252]);
    assert_eq!(store.get(&[]).await.unwrap(), []);
}

/// The keys are each other's nearest neighbours, and every pair of them is tried as bounds.
async fn a_range_is_strictly_between_its_bounds(store: Subject) {
    let sorts = [" ", "a", "a ", "a  ", "a!", "a~", "a~~", "b", "~"];
    let filed = |sort| Item { indexed: [Some(key("i", sort)), None, None], ..item("p", sort, 1) };
    store.fill(sorts.map(filed)).await;
    let bounds = || sorts.into_iter().chain(["aa", "\u{7f}"]);
    for (after, before) in bounds().flat_map(|after| bounds().map(move |before| (after, before))) {
        for (descending, limit) in [(false, 20), (true, 2)] {
            let mut expected = Vec::from(sorts);
            expected.retain(|sort| after < *sort && *sort < before);
            if descending {
                expected.reverse();
            }
            expected.truncate(limit);
            let of = |partition| Range { descending, ..range(partition, after, before, limit) };
            assert_eq!(sort_keys(store.query(&of("p")).await.unwrap()), expected, "{:?}", of("p"));
            let indexed = store.query_index(Index::List, &of("i")).await.unwrap();
            assert_eq!(indexed, expected, "{:?}", of("i"));
        }
    }
    assert_eq!(store.query(&range("p", " ", "~", 0)).await.unwrap(), []);
    assert_eq!(store.query(&range("p", " ", "~", usize::MAX)).await.unwrap().len(), 7);
}

async fn a_range_stays_in_its_partition(store: Subject) {
    let own = item("a", "bc", 1);
    store.fill([own.clone(), item("ab", "c", 2), item("a ", "c", 3), item("a#", "c", 4)]).await;
    assert_eq!(store.query(&range("a", " ", "~", 9)).await.unwrap(), [own]);
    assert_eq!(store.query(&range("none", " ", "~", 9)).await.unwrap(), []);
}

async fn a_query_fills_its_limit_past_a_megabyte(store: Subject) {
    let large = |n: u64| Item { body: "x".repeat(300_000), ..item("p", &n.to_string(), n) };
    store.fill((0..9).map(large)).await;
    let read = async |range| sort_keys(store.query(&range).await.unwrap()).concat();
    assert_eq!(read(range("p", " ", "~", 100)).await, "012345678");
    assert_eq!(read(range("p", "0", "~", 6)).await, "123456");
    assert_eq!(read(Range { descending: true, ..range("p", " ", "8", 7) }).await, "7654321");
}

async fn shown(store: &Subject, index: Index, partition: &str) -> Vec<String> {
    store.query_index(index, &range(partition, " ", "~", 100)).await.unwrap()
}

async fn indexes_are_sparse_and_separate(store: Subject) {
    let only_in = |index: Index| {
        let mut item = item(&format!("{index:?}"), "#", 1);
        item.indexed[index as usize] = Some(key("shelf", &format!("in {index:?}")));
        item
    };
    store.fill(Index::ALL.map(only_in).into_iter().chain([item("shelf", "unfiled", 2)])).await;
    for index in Index::ALL {
        assert_eq!(shown(&store, index, "shelf").await, [format!("in {index:?}")]);
    }
}

/// An index may trail its table, but neither of these does.
async fn index_entries_move_with_their_item(store: Subject) {
    let filed = |state: Option<(&str, &str)>| Item {
        indexed: [Some(key("all", "1")), state.map(|(shelf, sort)| key(shelf, sort)), None],
        ..item("p", "#", 1)
    };
    for (state, due, done) in [
        (Some(("due", "5")), "5", ""),
        (Some(("due", "9")), "9", ""),
        (Some(("done", "9")), "", "9"),
        (None, "", ""),
    ] {
        store.put(&filed(state), Condition::Always).await;
        store.put(&filed(Some(("due", "refused"))), Condition::Absent).await;
        assert_eq!(shown(&store, Index::State, "due").await.concat(), due);
        assert_eq!(shown(&store, Index::State, "done").await.concat(), done);
        assert_eq!(shown(&store, Index::List, "all").await, ["1"]);
        store.sync().await.unwrap();
    }
    store.delete(&key("p", "#"), Condition::Always).await;
    assert!(shown(&store, Index::List, "all").await.is_empty());
}
