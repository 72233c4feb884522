//! Reading records. One that has expired counts as absent.

use waitpoint_validation::Stamp;

use super::{Position, Record, Stored, key_of, stored};
use crate::ports::{Item, Range};
use crate::{Engine, Id, Result};

impl Engine {
    /// The store deletes expired items late and in no order, so they count as absent until then.
    pub(crate) fn is_live(&self, item: &Item) -> bool {
        item.expires.is_none_or(|expires| self.now().seconds() < expires)
    }

    pub(crate) async fn live_items(&self, ids: &[Id]) -> Result<Vec<Option<Item>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let items = self.ports.store.get(&ids.iter().map(key_of).collect::<Vec<_>>()).await?;
        Ok(items.into_iter().map(|item| item.filter(|item| self.is_live(item))).collect())
    }

    pub(crate) async fn live_item(&self, id: &Id) -> Result<Option<Item>> {
        Ok(self.live_items(std::slice::from_ref(id)).await?.pop().flatten())
    }

    /// A record's item, with at least every write that was made by `since`. `None` means now.
    pub(crate) async fn item_as_of(&self, id: &Id, since: Option<Stamp>) -> Result<Option<Item>> {
        if since.is_none() {
            return self.live_item(id).await;
        }
        // The bounds lie on either side of `RECORD_SORT`.
        let (after, before) = ("!".to_owned(), "$".to_owned());
        let range = Range { partition: id.to_string(), after, before, descending: false, limit: 1 };
        Ok(self.query_as_of(&range, since).await?.pop().filter(|item| self.is_live(item)))
    }

    pub(crate) async fn load<R: Record>(&self, id: &Id) -> Result<Option<Stored<R>>> {
        self.live_item(id).await?.as_ref().map(stored).transpose()
    }

    pub(crate) async fn load_many<R: Record>(&self, ids: &[Id]) -> Result<Vec<Option<Stored<R>>>> {
        self.live_items(ids)
            .await?
            .iter()
            .map(|item| item.as_ref().map(stored).transpose())
            .collect()
    }

    /// Loads a record that a caller named.
    pub(crate) async fn find<R: Record>(&self, id: &str) -> Result<Stored<R>> {
        self.load(&Id::of_kind(R::KIND, id)?).await?.ok_or_else(|| R::KIND.not_found(id))
    }

    /// The record that each position names, if it is stored.
    pub(crate) async fn load_at<'a, R: Record>(
        &self,
        positions: &'a [Position],
    ) -> Result<Vec<(&'a Position, Option<Stored<R>>)>> {
        let (named, ids): (Vec<_>, Vec<_>) =
            positions.iter().filter_map(|at| Some((at, at.id()?))).unzip();
        Ok(named.into_iter().zip(self.load_many(&ids).await?).collect())
    }
}
