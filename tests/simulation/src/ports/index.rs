//! The secondary indexes, which learn of each write some time after the table.

use std::collections::{BTreeMap, BTreeSet};

use waitpoint_engine::ports::{Index, Key, Range};
use waitpoint_validation::Stamp;

type Places = [Option<Key>; 3];

#[derive(Default)]
pub struct Indexes {
    written: u64,
    /// By when each write shows, and by its number.
    on_the_way: BTreeMap<(Stamp, u64), (Key, Places)>,
    /// The number of each item's latest write that has arrived, and the places that it gave.
    arrived: BTreeMap<Key, (u64, Places)>,
    /// A place, and the item that holds it.
    entries: [BTreeSet<(Key, Key)>; 3],
}

impl Indexes {
    pub fn send(&mut self, item: Key, places: Places, shows_at: Stamp) {
        self.written += 1;
        self.on_the_way.insert((shows_at, self.written), (item, places));
    }

    pub fn query(&mut self, index: Index, range: &Range, now: Stamp) -> Vec<String> {
        while let Some(write) = self.on_the_way.first_entry().filter(|write| write.key().0 <= now) {
            let ((_, number), (item, places)) = write.remove_entry();
            self.arrive(number, item, places);
        }
        let start = Key { partition: range.partition.clone(), sort: range.after.clone() };
        let least = Key { partition: String::new(), sort: String::new() };
        let mut sorts: Vec<_> = self.entries[index as usize]
            .range((start, least)..)
            .map(|(place, _)| place)
            .take_while(|place| place.partition == range.partition && place.sort < range.before)
            .filter(|place| place.sort > range.after)
            .collect();
        if range.descending {
            sorts.reverse();
        }
        sorts.into_iter().take(range.limit).map(|place| place.sort.clone()).collect()
    }

    fn arrive(&mut self, number: u64, item: Key, places: Places) {
        let (latest, held) = self.arrived.entry(item.clone()).or_default();
        if number < *latest {
            return;
        }
        for ((entries, old), new) in self.entries.iter_mut().zip(&*held).zip(&places) {
            if let Some(old) = old {
                entries.remove(&(old.clone(), item.clone()));
            }
            entries.extend(new.clone().map(|new| (new, item.clone())));
        }
        (*latest, *held) = (number, places);
    }
}
