//! The journal in the state file. Its table holds entries, and the state rows that they name.

use std::sync::Arc;

use proxium_backend::Record;
use proxium_engine::conversation::{
    Entry, Key, MAX_CHAIN_ROWS, MAX_RECALLED_BYTES, RETRY_WINDOW, Recall, StateRow,
};
use rusqlite::{Connection, OptionalExtension, Result, TransactionBehavior, params};

pub(crate) fn recall(file: &Connection, keys: &[Key]) -> Result<Recall> {
    let mut decision = file.prepare_cached(
        "SELECT skipped FROM claims WHERE key = ?1 AND created_at > unixepoch() - ?2",
    )?;
    let mut recall = Recall::default();
    let mut recalled_bytes = 0;
    for key in keys {
        let Some((bytes, ambiguous)) = read(file, *key)? else { continue };
        let Ok(entry) = serde_json::from_slice::<Entry>(&bytes) else { continue };
        recall
            .entries
            .insert(*key, Arc::new(if ambiguous { entry.without_plans() } else { entry }));
        let skipped = decision
            .query_row(params![key.0.to_be_bytes(), RETRY_WINDOW.as_secs_f64()], |row| {
                row.get::<_, bool>(0)
            });
        recall.followed_by_skip.extend(skipped.optional()?.map(|skipped| (*key, skipped)));
        recalled_bytes += bytes.len();
        if recalled_bytes >= MAX_RECALLED_BYTES {
            break;
        }
    }
    Ok(recall)
}

/// A state row, and each base behind it.
pub(crate) fn recall_state(file: &Connection, key: Key) -> Result<Vec<Vec<u8>>> {
    let mut chain = Vec::new();
    let mut next = Some(key);
    while let Some(key) = next.filter(|_| chain.len() < MAX_CHAIN_ROWS) {
        let Some((bytes, _)) = read(file, key)? else { break };
        next = StateRow::base_in(&bytes);
        chain.push(bytes);
    }
    Ok(chain)
}

pub(crate) fn remember(file: &mut Connection, records: &[&Record]) -> Result<()> {
    let tx = file.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (key, entry) in records.iter().filter_map(|record| record.entry.as_ref()) {
        let (bytes, mut state) = entry.encode_apart();
        if let Some(base) = state.as_ref().and_then(|state| state.base)
            && read(&tx, base)?.is_none()
        {
            state = entry.whole_state_row();
        }
        if let Some(state) = state {
            write(&tx, state.key, &state.bytes, 0)?;
        }
        write(&tx, *key, &bytes, entry.plans_digest())?;
    }
    tx.commit()
}

/// A row's bytes, and whether its key is ambiguous. The row is marked as used, at most once a day.
fn read(file: &Connection, key: Key) -> Result<Option<(Vec<u8>, bool)>> {
    let key = key.0.to_be_bytes();
    let mut find = file.prepare_cached(
        "SELECT entry, ambiguous, used_at < unixepoch() - 86400 FROM journal WHERE key = ?1",
    )?;
    let found = find.query_row([key], |row| {
        Ok((row.get_ref(0)?.as_bytes()?.to_vec(), row.get(1)?, row.get(2)?))
    });
    let Some((bytes, ambiguous, is_stale)) = found.optional()? else { return Ok(None) };
    if is_stale {
        file.execute("UPDATE journal SET used_at = unixepoch() WHERE key = ?1", [key])?;
    }
    Ok(Some((bytes, ambiguous)))
}

fn write(file: &Connection, key: Key, bytes: &[u8], plans_digest: i64) -> Result<()> {
    file.execute(
        "INSERT INTO journal VALUES (?1, ?2, ?3, false, unixepoch()) ON CONFLICT DO UPDATE SET
             entry = excluded.entry, used_at = excluded.used_at, ambiguous = ambiguous OR plans_digest <> excluded.plans_digest",
        params![key.0.to_be_bytes(), bytes, plans_digest],
    )?;
    Ok(())
}
