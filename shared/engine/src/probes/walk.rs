//! One round of a folder: from where the last probe stopped to the end, then from the top to there.
//! Going round is what lets a scan that is not cut short promise to have seen every file.

use futures::StreamExt;
use serde::{Deserialize, Serialize};
use waitpoint_validation::Stamp;

use super::ledger::{Ledger, Sight, past};
use super::plan::{Plan, Verdict};
use super::resources::unreadable;
use crate::ports::{Entry, Found, Listing, Selection};
use crate::{Engine, Result};

/// How far a round has got. An empty path is the top.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Place {
    began_after: String,
    /// The last path that was dealt with.
    pub passed: String,
    wrapped: bool,
}

impl Place {
    pub fn after(path: &str) -> Self {
        Self { began_after: path.to_owned(), passed: path.to_owned(), wrapped: false }
    }
}

pub(super) struct Walk<'a> {
    engine: &'a Engine,
    plan: Plan,
    pub ledger: Ledger<'a>,
    pub place: Place,
    sight: Sight,
    listing: Option<Listing>,
    listed_at: Stamp,
    page: std::vec::IntoIter<Entry>,
}

impl<'a> Walk<'a> {
    pub fn new(engine: &'a Engine, plan: Plan, ledger: Ledger<'a>, place: Place) -> Self {
        let sight = Sight {
            folder: plan.scan.folder.to_string(),
            depth: plan.scan.depth(),
            unreadable: None,
        };
        let (listed_at, page) = (engine.now(), Vec::new().into_iter());
        Self { engine, plan, ledger, place, sight, listing: None, listed_at, page }
    }

    pub fn ends_a_page(&self) -> bool {
        self.page.as_slice().is_empty()
    }

    /// Marks a path as dealt with. False for a report that came out of turn, which is no progress.
    pub fn pass(&mut self, path: String) -> bool {
        let moved = path > self.place.passed;
        if moved {
            self.place.passed = path;
        }
        moved
    }

    /// The next entry, which the next round begins with unless it is passed. `None` ends the round.
    pub async fn next(&mut self) -> Result<Option<(String, Verdict)>> {
        loop {
            let entry = self.next_entry().await?;
            let Place { began_after, passed, wrapped } = &self.place;
            match entry.filter(|entry| !wrapped || entry.path <= *began_after) {
                Some(entry) if entry.path > *passed || matches!(entry.found, Found::Skipped(_)) => {
                    return self.judge(entry).await.map(Some);
                }
                Some(_) => {}
                None if self.end_lap().await? => return Ok(None),
                None => {}
            }
        }
    }

    async fn next_entry(&mut self) -> Result<Option<Entry>> {
        while self.ends_a_page() {
            let listing = match &mut self.listing {
                Some(listing) => listing,
                None => {
                    let listing = self.begin_lap().await?;
                    self.listing.insert(listing)
                }
            };
            let Some(page) = listing.next().await else { return Ok(None) };
            self.page = page.map_err(|why| unreadable(&self.plan.scan.resource, &why))?.into_iter();
        }
        Ok(self.page.next())
    }

    async fn begin_lap(&mut self) -> Result<Listing> {
        let (folder, after) = (self.sight.folder.clone(), self.place.passed.clone());
        self.sight.unreadable = None;
        self.ledger.seek(format!("{after}\0").as_str().max(&folder)).await?;
        let selection =
            Selection { folder, depth: self.sight.depth, after, ..Selection::default() };
        Ok(self.engine.lister()?.list(&self.plan.location, selection))
    }

    /// Whether that was the last lap.
    async fn end_lap(&mut self) -> Result<bool> {
        let Place { began_after, wrapped, .. } = &self.place;
        let end = if *wrapped { format!("{began_after}\0") } else { past(&self.sight.folder) };
        self.ledger.advance(&end, &self.sight).await?;
        if *wrapped || began_after.is_empty() {
            return Ok(true);
        }
        (self.place.passed, self.place.wrapped) = (String::new(), true);
        (self.listing, self.page) = (None, Vec::new().into_iter());
        Ok(false)
    }

    async fn judge(&mut self, Entry { path, found }: Entry) -> Result<(String, Verdict)> {
        self.ledger.advance(&path, &self.sight).await?;
        if !matches!(found, Found::File(_)) {
            self.ledger.visit(&path);
        }
        let verdict = match found {
            Found::File(file) => {
                let Self { engine, plan, ledger, listed_at, .. } = self;
                engine.judge_listed(plan, ledger, &path, &file, *listed_at).await?
            }
            Found::Folder if self.sight.hidden_by(&path).is_some() => Verdict::TooDeep,
            Found::Folder => Verdict::Folder,
            Found::Skipped(reason) => {
                if path.ends_with('/') {
                    self.sight.unreadable = Some(path.clone());
                }
                Verdict::Skipped(reason)
            }
        };
        Ok((path, verdict))
    }
}

/// A path as it is shown. A lister ends a name that is not UTF-8 with a NUL, to keep it apart.
pub(super) fn shown(path: &str) -> &str {
    path.trim_end_matches('\0')
}
