//! The journal: how entries and their state rows are read and written, over any backend's rows.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use proxium_engine::conversation::{Entry, Key, MAX_RECALLED_BYTES, Recall, StateRow};

use crate::{Failure, ProjectId};

/// A row's project and key.
pub type RowId = (ProjectId, Key);

pub struct StoredRow {
    pub key: Key,
    /// `None` if the row cannot be decrypted.
    pub bytes: Option<Vec<u8>>,
    /// Two answers with other plans have had this key.
    pub is_ambiguous: bool,
    /// Whether a skip followed the answer, if a call did so within the time of a retry.
    pub followed_by_skip: Option<bool>,
}

#[derive(Default)]
pub struct NewRow {
    pub bytes: Vec<u8>,
    /// A row that replaces one with another digest is ambiguous from then on.
    pub plans_digest: i64,
    pub is_ambiguous: bool,
    /// The state row that this one is a delta from.
    pub base: Option<Key>,
    /// The row is written only if this one was there before.
    pub needs: Option<Key>,
}

/// The journal's table. Reading a row marks it as used, so that retention keeps it.
#[async_trait]
pub trait JournalRows: Send + Sync {
    /// The rows that exist, in the order of `keys`. It may stop after [`MAX_RECALLED_BYTES`].
    async fn read_rows(&self, project: ProjectId, keys: &[Key]) -> Result<Vec<StoredRow>, Failure>;

    /// The state row under this key, and each base behind it.
    async fn read_chain(&self, project: ProjectId, key: Key) -> Result<Vec<StoredRow>, Failure>;

    /// Returns the rows that were written.
    async fn write_rows(&self, rows: BTreeMap<RowId, NewRow>) -> Result<HashSet<RowId>, Failure>;
}

/// The entries under these keys.
pub async fn recall(
    rows: &dyn JournalRows,
    project: ProjectId,
    keys: &[Key],
) -> Result<Recall, Failure> {
    let mut recall = Recall::default();
    let mut recalled_bytes = 0;
    for row in rows.read_rows(project, keys).await? {
        if recalled_bytes >= MAX_RECALLED_BYTES {
            break;
        }
        let bytes = row.bytes.unwrap_or_default();
        let Ok(entry) = serde_json::from_slice::<Entry>(&bytes) else {
            recall.damaged_rows += 1;
            continue;
        };
        recalled_bytes += bytes.len();
        let entry = if row.is_ambiguous { entry.without_plans() } else { entry };
        recall.entries.insert(row.key, Arc::new(entry));
        if let Some(skipped) = row.followed_by_skip {
            recall.followed_by_skip.insert(row.key, skipped);
        }
    }
    Ok(recall)
}

/// The bytes that [`Entry::with_state`] takes. `None` if a row of them cannot be decrypted.
pub async fn recall_state(
    rows: &dyn JournalRows,
    project: ProjectId,
    key: Key,
) -> Result<Option<Vec<Vec<u8>>>, Failure> {
    Ok(rows.read_chain(project, key).await?.into_iter().map(|row| row.bytes).collect())
}

/// Writes entries. Doing so twice changes nothing.
pub async fn remember(
    rows: &dyn JournalRows,
    entries: &[(RowId, Arc<Entry>)],
) -> Result<(), Failure> {
    let written = rows.write_rows(new_rows(entries.iter(), Entry::encode)).await?;
    // A delta's base is missing if it was dropped in an outage, or is in this same batch.
    let unwritten = entries.iter().filter(|(id, _)| !written.contains(id));
    let whole = new_rows(unwritten, |entry| (entry.encode().0, entry.whole_state_row()));
    if !whole.is_empty() {
        rows.write_rows(whole).await?;
    }
    Ok(())
}

/// A later entry takes the place of an earlier one with the same key.
fn new_rows<'a>(
    entries: impl Iterator<Item = &'a (RowId, Arc<Entry>)>,
    encode: impl Fn(&Entry) -> (Vec<u8>, Option<StateRow>),
) -> BTreeMap<RowId, NewRow> {
    let mut rows: BTreeMap<RowId, NewRow> = BTreeMap::new();
    for (id @ (project, _), entry) in entries {
        let (bytes, state) = encode(entry);
        let needs = state.as_ref().and_then(|state| state.base);
        if let Some(state) = state {
            rows.insert(
                (*project, state.key),
                NewRow { bytes: state.bytes, base: needs, needs, ..NewRow::default() },
            );
        }
        let plans_digest = entry.plans_digest();
        let is_ambiguous = rows
            .get(id)
            .is_some_and(|earlier| earlier.is_ambiguous || earlier.plans_digest != plans_digest);
        rows.insert(*id, NewRow { bytes, plans_digest, is_ambiguous, base: None, needs });
    }
    rows
}
