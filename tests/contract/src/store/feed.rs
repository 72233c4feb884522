use waitpoint_engine::ports::Condition::{Absent, Always};
use waitpoint_engine::ports::{Item, Write};

use super::{Subject, on_both};
use crate::fixtures::{item, key};

on_both! { the_feed_carries_exactly_the_waking_writes }

async fn the_feed_carries_exactly_the_waking_writes(store: Subject) {
    let waking = |partition, tag| Item { wakes: true, ..item(partition, "#", tag) };
    store.put(&waking("a", 9), Absent).await;
    store.put(&waking("a", 1), Absent).await;
    store.put(&item("a", "#", 2), Always).await;
    store.put(&waking("a", 3), Always).await;
    store.delete(&key("a", "#"), Always).await;
    store.fill([waking("b", u64::MAX), item("c", "#", 5)]).await;
    for (first, second) in [(waking("d", 6), item("e", "#", 7)), (waking("f", 8), waking("b", 8))] {
        store.write(vec![Write::Put(first, Absent), Write::Put(second, Absent)]).await.unwrap();
    }

    let mut feed = store.feed().await;
    // Order is promised within an item only, and this sort keeps that order.
    feed.sort_by_key(|change| change.partition.clone());
    let feed: Vec<_> = feed.iter().map(|change| (&*change.partition, change.tag.0)).collect();
    assert_eq!(feed, [("a", 9), ("a", 3), ("b", u64::MAX), ("d", 6)]);
}
