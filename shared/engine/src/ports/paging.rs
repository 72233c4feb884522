//! Reading a range from a store that gives it in pages.

use super::StoreError;

/// Up to `limit` entries. `page` is told where the last page ended and how many are still wanted,
/// and gives its entries and where it ends. A page may be short or empty: only one without an end
/// is the last.
pub async fn read_pages<T, End, F>(
    limit: usize,
    page: impl Fn(Option<End>, usize) -> F,
) -> Result<Vec<T>, StoreError>
where
    F: Future<Output = Result<(Vec<T>, Option<End>), StoreError>>,
{
    let (mut entries, mut after) = (Vec::new(), None);
    while entries.len() < limit {
        let (more, end) = page(after, limit - entries.len()).await?;
        entries.extend(more);
        after = end;
        if after.is_none() {
            break;
        }
    }
    Ok(entries)
}
