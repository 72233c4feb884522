//! Lists. A page may be short or empty; only a null cursor ends one.

use serde::Deserialize;
use waitpoint_validation::Json;
use waitpoint_validation::limits::{PAGE_ITEMS, PAGE_ITEMS_DEFAULT};

use super::{Client, Failure, Record, Request};

#[derive(clap::Args, Clone, Copy)]
pub struct Limit {
    /// List at most this many
    #[arg(long, short = 'n', default_value_t = PAGE_ITEMS_DEFAULT, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: u64,
    /// List every one
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl Limit {
    pub const NONE: Self = Self { limit: 0, all: true };

    fn count(self) -> usize {
        if self.all { usize::MAX } else { self.limit as usize }
    }
}

pub struct Listing {
    pub items: Vec<Record>,
    /// Whether the limit left some out.
    pub cut: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    items: Vec<Json>,
    next_cursor: Option<String>,
}

impl Client {
    pub async fn list(&self, request: &Request, limit: Limit) -> Result<Listing, Failure> {
        self.list_while(request, limit, |_| true).await
    }

    /// The list up to the first item that is not `wanted`.
    pub async fn list_while(
        &self,
        request: &Request,
        limit: Limit,
        wanted: impl Fn(&Record) -> bool,
    ) -> Result<Listing, Failure> {
        let (mut items, mut cursor) = (Vec::new(), None);
        loop {
            // One more than the limit shows whether anything is left out.
            let size = (limit.count() - items.len()).saturating_add(1).min(PAGE_ITEMS as usize);
            let request = request.clone().query("limit", "--limit", size).query(
                "cursor",
                "the cursor",
                cursor,
            );
            let page: Page = serde_json::from_str(self.send(&request).await?.json.text())
                .map_err(|_| Failure::not_waitpoint(&self.connection))?;
            for item in page.items.into_iter().map(Record::from) {
                let cut = items.len() == limit.count();
                if cut || !wanted(&item) {
                    return Ok(Listing { items, cut });
                }
                items.push(item);
            }
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(Listing { items, cut: false });
            }
        }
    }
}
