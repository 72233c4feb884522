//! File resources: the places that probes may look into.

use futures::TryStreamExt;
use waitpoint_validation::probe::{FileResource, FolderQuery, Location};

use super::plan::Plan;
use crate::access::Permission;
use crate::definitions::{Definition, Spec};
use crate::ports::{Entry, Found, Selection, Version, Write};
use crate::{Caller, Engine, Error, Kind, Page, Result};

/// A folder full of files gives a short page after this many, rather than a slow one.
const EXAMINED_PER_PAGE: usize = 20_000;

impl Spec for FileResource {
    const KIND: Kind = Kind::FileResource;
    const NAME_FIELD: &str = "id";
    type State = ();

    async fn prepare(
        engine: &Engine,
        _: Option<&Definition<Self>>,
        new: Option<&mut Definition<Self>>,
    ) -> Result<Vec<Write>> {
        if let Some(Definition { spec, .. }) = new {
            let field =
                if matches!(spec.location, Location::Local { .. }) { "root" } else { "bucket" };
            engine.lister()?.vet(&spec.location).await.map_err(|why| Error::invalid(field, why))?;
        }
        Ok(Vec::new())
    }
}

pub(super) fn unreadable(resource: &str, why: &str) -> Error {
    Error::Conflict(format!("the file resource {resource} cannot be read: {why}"))
}

impl Engine {
    pub(super) async fn location_of(&self, resource: &str) -> Result<Location> {
        match self.defined::<FileResource>(resource).await? {
            Some(found) if found.spec.enabled => Ok(found.spec.location),
            Some(_) => Err(Error::Conflict(format!("the file resource {resource} is disabled"))),
            None => Err(Kind::FileResource.not_found(resource)),
        }
    }

    /// The file at `path` as it is now, if there is one.
    pub(super) async fn look_up(&self, plan: &Plan, path: &str) -> Result<Option<Version>> {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let selection = Selection {
            folder: folder.to_owned(),
            name_prefix: name.to_owned(),
            ..Selection::default()
        };
        let mut listing = self.lister()?.list(&plan.location, selection);
        let unreadable = |why: String| unreadable(&plan.scan.resource, &why);
        while let Some(page) = listing.try_next().await.map_err(unreadable)? {
            match page.into_iter().find(|entry| entry.path.as_str() >= path) {
                Some(Entry { path: own, found: Found::File(file) }) if own == path => {
                    return Ok(Some(file));
                }
                Some(_) => break,
                None => {}
            }
        }
        Ok(None)
    }

    /// The paths of the folders directly inside one, in order.
    pub async fn folders(
        &self,
        caller: &Caller,
        resource: &str,
        query: &FolderQuery,
    ) -> Result<Page<String>> {
        caller.require(Permission::Administer)?;
        let selection = Selection {
            folder: query.folder.to_string(),
            after: query.cursor.clone().unwrap_or_default(),
            ..Selection::default()
        };
        let mut listing = self.lister()?.list(&self.location_of(resource).await?, selection);
        let (mut items, mut examined) = (Vec::new(), 0);
        while let Some(page) = listing.try_next().await.map_err(|why| unreadable(resource, &why))? {
            for entry in page {
                examined += 1;
                if entry.found == Found::Folder && entry.path != *query.folder {
                    items.push(entry.path.clone());
                }
                if items.len() == query.limit || examined == EXAMINED_PER_PAGE {
                    return Ok(Page { items, next_cursor: Some(entry.path) });
                }
            }
        }
        Ok(Page { items, next_cursor: None })
    }
}
