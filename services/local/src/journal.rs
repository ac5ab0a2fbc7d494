//! The journal's rows in the state file.

use std::collections::{BTreeMap, HashSet};

use proxium_backend::journal::{NewRow, RowId, StoredRow};
use proxium_engine::conversation::{
    Key, MAX_CHAIN_ROWS, MAX_RECALLED_BYTES, RETRY_WINDOW, StateRow,
};
use rusqlite::{Connection, OptionalExtension, Result, TransactionBehavior, params};

pub(crate) fn read_rows(file: &Connection, keys: &[Key]) -> Result<Vec<StoredRow>> {
    let mut rows = Vec::new();
    let mut bytes = 0;
    for key in keys {
        let Some(row) = read(file, *key)? else { continue };
        bytes += row.bytes.as_ref().map_or(0, Vec::len);
        rows.push(row);
        if bytes >= MAX_RECALLED_BYTES {
            break;
        }
    }
    Ok(rows)
}

pub(crate) fn read_chain(file: &Connection, key: Key) -> Result<Vec<StoredRow>> {
    let mut chain = Vec::new();
    let mut next = Some(key);
    while let Some(key) = next.filter(|_| chain.len() < MAX_CHAIN_ROWS) {
        let Some(row) = read(file, key)? else { break };
        next = row.bytes.as_deref().and_then(StateRow::base_in);
        chain.push(row);
    }
    Ok(chain)
}

pub(crate) fn write_rows(
    file: &mut Connection,
    rows: BTreeMap<RowId, NewRow>,
) -> Result<HashSet<RowId>> {
    let tx = file.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut writable = Vec::new();
    for (id, row) in rows {
        let has_what_it_needs = match row.needs {
            Some(needed) => read(&tx, needed)?.is_some(),
            None => true,
        };
        writable.extend(has_what_it_needs.then_some((id, row)));
    }
    for ((_, key), row) in &writable {
        tx.execute(
            "INSERT INTO journal VALUES (?1, ?2, ?3, ?4, unixepoch()) ON CONFLICT DO UPDATE SET
                 entry = excluded.entry, used_at = excluded.used_at,
                 ambiguous = ambiguous OR excluded.ambiguous OR plans_digest <> excluded.plans_digest",
            params![key.0.to_be_bytes(), row.bytes, row.plans_digest, row.is_ambiguous],
        )?;
    }
    tx.commit()?;
    Ok(writable.into_iter().map(|(id, _)| id).collect())
}

/// The row is marked as used, at most once a day.
fn read(file: &Connection, key: Key) -> Result<Option<StoredRow>> {
    let mut find = file.prepare_cached(
        "SELECT entry, ambiguous, used_at < unixepoch() - 86400,
                (SELECT skipped FROM claims WHERE key = ?1 AND created_at > unixepoch() - ?2)
         FROM journal WHERE key = ?1",
    )?;
    let found = find.query_row(params![key.0.to_be_bytes(), RETRY_WINDOW.as_secs_f64()], |row| {
        let bytes = Some(row.get_ref(0)?.as_bytes()?.to_vec());
        Ok((
            StoredRow { key, bytes, is_ambiguous: row.get(1)?, followed_by_skip: row.get(3)? },
            row.get(2)?,
        ))
    });
    let Some((row, is_stale)) = found.optional()? else { return Ok(None) };
    if is_stale {
        // A file that cannot be written can still be read, and the next read marks the row.
        drop(file.execute(
            "UPDATE journal SET used_at = unixepoch() WHERE key = ?1",
            [key.0.to_be_bytes()],
        ));
    }
    Ok(Some(row))
}
