use futures::future::join_all;
use waitpoint_engine::ports::Condition::{Absent, Always, Tagged};
use waitpoint_engine::ports::{Item, Outcome, Tag, Write};

use super::{Subject, on_both};
use crate::fixtures::{item, key, range};

on_both! {
    a_write_happens_exactly_when_its_condition_holds,
    a_put_replaces_the_whole_item,
    an_expired_item_is_still_in_the_way,
    one_of_many_rivals_wins,
    a_transaction_is_all_or_none,
    a_transaction_takes_a_hundred_writes,
    apply_takes_any_number,
}

fn refused(position: usize, current: Option<&Item>) -> Outcome {
    Outcome::Refused { position, current: current.cloned().map(Box::new) }
}

async fn a_write_happens_exactly_when_its_condition_holds(store: Subject) {
    let (old, new) = (item("p", "#", 1), item("p", "#", 2));
    for (before, condition, holds) in [
        (None, Always, true),
        (None, Absent, true),
        (None, Tagged(Tag(1)), false),
        (Some(&old), Always, true),
        (Some(&old), Absent, false),
        (Some(&old), Tagged(Tag(1)), true),
        (Some(&old), Tagged(Tag(2)), false),
    ] {
        let put = (Write::Put(new.clone(), condition), Some(&new));
        for (write, after) in [put, (Write::Delete(key("p", "#"), condition), None)] {
            let bystander = Write::Put(item("other", "#", 3), Always);
            for writes in [vec![write.clone()], vec![bystander, write]] {
                store.delete(&old.key, Always).await;
                store.fill(before.cloned()).await;
                let (case, last) = (format!("{writes:?} on {before:?}"), writes.len() - 1);
                let expected = if holds { Outcome::Done } else { refused(last, before) };
                assert_eq!(store.write(writes).await.unwrap(), expected, "{case}");
                let stored = store.one(&old.key).await;
                assert_eq!(stored.as_ref(), if holds { after } else { before }, "{case}");
            }
        }
    }
}

async fn a_put_replaces_the_whole_item(store: Subject) {
    let indexed = ["l", "s", "k"].map(|shelf| Some(key(shelf, "1")));
    store.fill([Item { expires: Some(9), wakes: true, indexed, ..item("p", "#", 1) }]).await;
    store.put(&item("p", "#", 2), Tagged(Tag(1))).await;
    assert_eq!(store.one(&key("p", "#")).await, Some(item("p", "#", 2)));
}

async fn an_expired_item_is_still_in_the_way(store: Subject) {
    let expired = Item { expires: Some(1), ..item("p", "#", 1) };
    store.fill([expired.clone()]).await;
    assert_eq!(store.put(&item("p", "#", 2), Absent).await, refused(0, Some(&expired)));
    assert_eq!(store.query(&range("p", " ", "~", 9)).await.unwrap(), [expired]);
}

async fn one_of_many_rivals_wins(store: Subject) {
    let rivals: Vec<_> = (0..12).map(|tag| item("p", "#", tag)).collect();
    let outcomes = join_all(rivals.iter().map(|rival| store.put(rival, Absent))).await;
    let winner = store.one(&key("p", "#")).await.unwrap();
    for (rival, outcome) in rivals.iter().zip(outcomes) {
        let expected = if *rival == winner { Outcome::Done } else { refused(0, Some(&winner)) };
        assert_eq!(outcome, expected);
    }
}

async fn a_transaction_is_all_or_none(store: Subject) {
    store.fill([item("b", "#", 1), item("c", "#", 2), item("d", "#", 3)]).await;
    let writes = |c, d| {
        vec![
            Write::Put(item("a", "#", 4), Absent),
            Write::Delete(key("b", "#"), Tagged(Tag(1))),
            Write::Put(item("c", "#", 5), Tagged(Tag(c))),
            Write::Put(item("d", "#", 6), Tagged(Tag(d))),
        ]
    };
    let tags = async || {
        let found = store.get(&["a", "b", "c", "d"].map(|it| key(it, "#"))).await.unwrap();
        found.into_iter().map(|item| item.map(|item| item.tag.0)).collect::<Vec<_>>()
    };
    assert_eq!(store.write(writes(0, 0)).await.unwrap(), refused(2, Some(&item("c", "#", 2))));
    assert_eq!(tags().await, [None, Some(1), Some(2), Some(3)]);
    assert_eq!(store.write(writes(2, 3)).await.unwrap(), Outcome::Done);
    assert_eq!(tags().await, [Some(4), None, Some(5), Some(6)]);
}

async fn a_transaction_takes_a_hundred_writes(store: Subject) {
    let items: Vec<_> = (0..100).map(|n| item("p", &format!("{n:03}"), n)).collect();
    let writes = items.iter().map(|item| Write::Put(item.clone(), Absent)).collect();
    assert_eq!(store.write(writes).await.unwrap(), Outcome::Done);
    assert_eq!(store.query(&range("p", " ", "~", 200)).await.unwrap(), items);
}

async fn apply_takes_any_number(store: Subject) {
    let numbered = |tag| move |n| item("p", &format!("{n:03}"), tag);
    store.apply(Vec::new(), Vec::new()).await.unwrap();
    store.fill((0..260).map(numbered(1))).await;
    store.sync().await.unwrap();
    let deletes = (0..200).chain([999]).map(|n| numbered(1)(n).key).collect();
    store.apply((230..300).map(numbered(2)).collect(), deletes).await.unwrap();
    let expected: Vec<_> = (200..230).map(numbered(1)).chain((230..300).map(numbered(2))).collect();
    assert_eq!(store.query(&range("p", " ", "~", 999)).await.unwrap(), expected);
}
