//! Pages of records, newest first.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde::Serialize;
use waitpoint_validation::Stamp;
use waitpoint_validation::list::Paging;

use super::{Position, Record, Shelf, Span, Strand, decode, listed_at};
use crate::ports::Item;
use crate::{Engine, Error, Id, Kind, Result};

/// A filter that matches little gives a short page after this many records, rather than a slow one.
const EXAMINED_PER_PAGE: usize = 1000;
/// Lambda answers at most 6 MB, and a record's view can be several times its stored size.
const STORED_BYTES_PER_PAGE: usize = 1024 * 1024;
/// Up to this many open records are listed straight from the index of what is due.
const OPEN_RECORDS_SORTED: usize = 1000;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    /// A page of a short list that is held whole, newest first, with a different stamp for each item.
    pub fn of(mut all: Vec<T>, paging: &Paging, stamp: impl Fn(&T) -> Stamp) -> Result<Self> {
        let position = |item: &T| Position::new(stamp(item), &Id::named(Kind::Marker, ""));
        let span = span_of(paging)?;
        all.retain(|item| position(item) < span.before);
        let next_cursor =
            (all.len() > paging.limit).then(|| cursor_at(&position(&all[paging.limit - 1])));
        all.truncate(paging.limit);
        Ok(Self { items: all, next_cursor })
    }

    /// Fills every item in, all at once.
    pub(crate) async fn then<U, F: Future<Output = Result<U>>>(
        self,
        each: impl FnMut(T) -> F,
    ) -> Result<Page<U>> {
        let filling: Vec<_> = self.items.into_iter().map(each).collect();
        Ok(Page {
            items: futures::future::try_join_all(filling).await?,
            next_cursor: self.next_cursor,
        })
    }

    pub fn map<U>(self, each: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(each).collect(), next_cursor: self.next_cursor }
    }
}

/// Where a list finds its candidates.
pub(crate) enum Source {
    Strands(Vec<Strand>),
    /// An entry may move from the first strands to the last, so that one is read after them.
    Moving {
        from: Vec<Strand>,
        to: Strand,
    },
    /// Newest first.
    Known(Vec<Position>),
}

/// One record that cannot be read must not hide the others. A read by its id still says so.
fn left_out<T>(error: Error) -> Option<T> {
    tracing::error!(%error, "left a record out of a list");
    None
}

fn cursor_at(position: &Position) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(position.as_str())
}

fn span_of(paging: &Paging) -> Result<Span> {
    let mut span = Span::newest_first();
    if let Some(cursor) = &paging.cursor {
        let text = BASE64_URL_SAFE_NO_PAD
            .decode(cursor)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        let position = text.as_deref().and_then(Position::parse);
        span.pass(
            position
                .ok_or_else(|| Error::invalid("cursor", "is not a nextCursor that a list gave"))?,
        );
    }
    Ok(span)
}

impl Engine {
    pub(crate) fn shelved(&self, shelf: &Shelf) -> Source {
        Source::Strands(vec![shelf.strand()])
    }

    /// Candidates for a list of open records. When they are few they may lie behind any number of
    /// closed ones, so they come from the sparse index; when many, the full list is dense enough.
    pub(crate) async fn open_records<R: Record>(&self) -> Result<Source> {
        let due = self
            .positions(&[Shelf::Due(R::KIND).strand()], &Span::all(), OPEN_RECORDS_SORTED)
            .await?;
        if due.len() == OPEN_RECORDS_SORTED {
            return Ok(self.shelved(&Shelf::All(R::KIND)));
        }
        let ids: Vec<_> = due.iter().filter_map(Position::id).collect();
        let mut known = Vec::new();
        for ids in ids.chunks(100) {
            known.extend(self.live_items(ids).await?.iter().flatten().filter_map(listed_at));
        }
        known.sort_unstable_by(|left, right| right.cmp(left));
        known.dedup();
        Ok(Source::Known(known))
    }

    /// For lists that have no pages. Newest first.
    pub(crate) async fn whole_list<R: Record>(&self, shelf: &Shelf) -> Result<Vec<R>> {
        let (source, mut paging) = (self.shelved(shelf), Paging::largest());
        let mut all = Vec::new();
        loop {
            let page = self.page(&source, &paging, |_, _| true).await?;
            all.extend(page.items);
            paging.cursor = page.next_cursor;
            if paging.cursor.is_none() {
                return Ok(all);
            }
        }
    }

    pub(crate) async fn page<R: Record>(
        &self,
        source: &Source,
        paging: &Paging,
        keep: impl Fn(&Position, &R) -> bool,
    ) -> Result<Page<R>> {
        self.page_of_items(source, paging, |position, item| {
            if position.id().and_then(|id| id.kind()) != Some(R::KIND) {
                return Ok(None);
            }
            let record = Some(decode::<R>(item)?).filter(|record| keep(position, record));
            Ok(record.map(|record| (record.bytes_elsewhere(), record)))
        })
        .await
    }

    async fn candidates(
        &self,
        source: &Source,
        span: &Span,
        limit: usize,
    ) -> Result<Vec<Position>> {
        match source {
            Source::Strands(strands) => self.positions(strands, span, limit).await,
            Source::Moving { from, to } => {
                let mut all = self.positions(from, span, limit).await?;
                all.extend(self.positions(std::slice::from_ref(to), span, limit).await?);
                Ok(span.first(all, limit))
            }
            Source::Known(known) => Ok(known
                .iter()
                .filter(|known| **known < span.before)
                .take(limit)
                .cloned()
                .collect()),
        }
    }

    /// An index is only a hint: every candidate is read from the table, and judged by `select`,
    /// which also gives its `Record::bytes_elsewhere`.
    pub(crate) async fn page_of_items<T>(
        &self,
        source: &Source,
        paging: &Paging,
        select: impl Fn(&Position, &Item) -> Result<Option<(usize, T)>>,
    ) -> Result<Page<T>> {
        let mut span = span_of(paging)?;
        let (mut items, mut examined, mut bytes) = (Vec::new(), 0, 0);
        let mut wanted = paging.limit + 1;
        loop {
            let positions = self.candidates(source, &span, wanted).await?;
            for chunk in positions.chunks(64) {
                let named: Vec<(&Position, Id)> =
                    chunk.iter().filter_map(|position| Some((position, position.id()?))).collect();
                let ids: Vec<_> = named.iter().map(|(_, id)| id.clone()).collect();
                for ((position, _), item) in named.into_iter().zip(self.live_items(&ids).await?) {
                    if items.len() == paging.limit
                        || bytes > STORED_BYTES_PER_PAGE
                        || examined == EXAMINED_PER_PAGE
                    {
                        return Ok(Page { items, next_cursor: Some(cursor_at(&span.before)) });
                    }
                    // An expired record's id can be used again, while an index still shows its old place.
                    let current = |item: &Item| {
                        listed_at(item).is_some_and(|place| place.stamp() == position.stamp())
                    };
                    if let Some(item) = item.filter(current)
                        && let Some((elsewhere, selected)) =
                            select(position, &item).unwrap_or_else(left_out)
                    {
                        bytes += item.body.len() + elsewhere;
                        items.push(selected);
                    }
                    examined += 1;
                    span.pass(position.clone());
                }
            }
            if positions.len() < wanted {
                return Ok(Page { items, next_cursor: None });
            }
            wanted = 200;
        }
    }
}
