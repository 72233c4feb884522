//! The drawing's geometry: each wait, approval and run is a line from its start to its end. Pure.

use waitpoint_validation::Stamp;

/// More would leave no room for the words on a phone. A record that finds none free gets dots alone.
const MOST_LANES: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Instant(Stamp),
    Open(Stamp),
    Closed(Stamp, Stamp),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Instant,
    Start,
    End,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Row {
    pub at: Stamp,
    pub mark: Mark,
    pub record: usize,
    /// For each lane, the record whose line crosses, starts or ends in this row.
    pub lanes: Vec<Option<usize>>,
}

pub struct Drawing {
    pub rows: Vec<Row>,
    /// The lines that reach the present.
    pub open: Vec<Option<usize>>,
}

pub fn draw(lives: &[Life]) -> Drawing {
    let mut marks = Vec::new();
    for (record, life) in lives.iter().enumerate() {
        match *life {
            Life::Instant(at) => marks.push((at, Mark::Instant, record)),
            Life::Open(at) => marks.push((at, Mark::Start, record)),
            Life::Closed(start, end) => {
                marks.extend([(start, Mark::Start, record), (end, Mark::End, record)]);
            }
        }
    }
    marks.sort_unstable();
    let (mut lanes, mut rows) = (Vec::<Option<usize>>::new(), Vec::new());
    for (at, mark, record) in marks {
        if mark == Mark::Start {
            match lanes.iter().position(Option::is_none) {
                Some(free) => lanes[free] = Some(record),
                None if lanes.len() < MOST_LANES => lanes.push(Some(record)),
                None => {}
            }
        }
        rows.push(Row { at, mark, record, lanes: lanes.clone() });
        if mark == Mark::End {
            lanes.iter_mut().filter(|lane| **lane == Some(record)).for_each(|lane| *lane = None);
        }
    }
    rows.iter_mut().for_each(|row| row.lanes.resize(lanes.len(), None));
    Drawing { rows, open: lanes }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_records_get_lanes_of_their_own_and_give_them_back() {
        let Drawing { rows, open } = draw(&[
            Life::Closed(Stamp(1), Stamp(3)),
            Life::Open(Stamp(2)),
            Life::Instant(Stamp(3)),
            Life::Closed(Stamp(4), Stamp(4)),
        ]);
        let seen: Vec<_> = rows.iter().map(|row| (row.record, row.mark, &row.lanes[..])).collect();
        let expected: [(_, _, &[_]); 6] = [
            (0, Mark::Start, &[Some(0), None]),
            (1, Mark::Start, &[Some(0), Some(1)]),
            (2, Mark::Instant, &[Some(0), Some(1)]),
            (0, Mark::End, &[Some(0), Some(1)]),
            (3, Mark::Start, &[Some(3), Some(1)]),
            (3, Mark::End, &[Some(3), Some(1)]),
        ];
        assert_eq!(seen, expected);
        assert_eq!(open, [None, Some(1)]);
    }
}
