//! The state file: journal, gates and sums in SQLite. Several routers can share it.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use proxium_engine::journal::{Entry, KEPT_DAYS, Key, RETRY_WINDOW, Recall};
use proxium_engine::ledger::{Books, Counts, Scope, Series};
use proxium_engine::plan::Settings;
use proxium_engine::prune::MarkLine;
use proxium_store::Record;
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, OptionalExtension, Result, Row, Transaction, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

pub(crate) const FILE_NAME: &str = "state.sqlite";
/// Marks the file as Proxium's: "Pxm0".
const APPLICATION_ID: i32 = 0x5078_6d30;
/// Forward only. The file's `user_version` counts those that it has had.
const MIGRATIONS: [&str; 1] = [include_str!("schema-1.sql")];

pub(crate) struct State(Connection);

impl State {
    /// A file that is not Proxium's, or is from a later version, is refused and left as it is.
    pub(crate) fn open(folder: &Path) -> std::result::Result<Self, Error> {
        let path = folder.join(FILE_NAME);
        let unusable = |cause: String| Error::State { path: path.clone(), cause };
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .map_err(|error| unusable(error.to_string()))?;
        match Connection::open(&path).and_then(prepare) {
            Ok(Ok(connection)) => Ok(Self(connection)),
            Ok(Err(refusal)) => Err(unusable(refusal.to_owned())),
            Err(error) => Err(unusable(error.to_string())),
        }
    }

    pub(crate) fn recall(&self, keys: &[Key]) -> Result<Recall> {
        let mut recall = Recall::default();
        let mut find = self.0.prepare_cached(
            "SELECT entry, ambiguous, used_at < unixepoch() - 86400,
                    (SELECT skipped FROM claims WHERE claims.key = ?1 AND created_at > unixepoch() - ?2)
             FROM journal WHERE key = ?1",
        )?;
        for key in keys {
            let found = find.query_row(params![key.0.to_be_bytes(), RETRY_WINDOW.as_secs_f64()], |row| {
                Ok((json::<Entry>(row, 0).ok(), row.get(1)?, row.get(2)?, row.get::<_, Option<bool>>(3)?))
            });
            let Some((Some(entry), ambiguous, is_stale, skipped)) = found.optional()? else { continue };
            if is_stale {
                self.0.execute(
                    "UPDATE journal SET used_at = unixepoch() WHERE key = ?1",
                    [key.0.to_be_bytes()],
                )?;
            }
            recall.entries.insert(*key, Arc::new(if ambiguous { entry.without_plans() } else { entry }));
            recall.followed_by_skip.extend(skipped.map(|skipped| (*key, skipped)));
        }
        Ok(recall)
    }

    pub(crate) fn remember(&mut self, records: &[&Record]) -> Result<()> {
        let tx = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (key, entry) in records.iter().filter_map(|record| record.entry.as_ref()) {
            tx.execute(
        "INSERT INTO journal VALUES (?1, ?2, ?3, false, unixepoch()) ON CONFLICT DO UPDATE SET
                     entry = excluded.entry, used_at = excluded.used_at, ambiguous = ambiguous OR plans_digest <> excluded.plans_digest",
        params![key.0.to_be_bytes(), text(entry), entry.plans_digest()],
    )?;
        }
        tx.commit()
    }

    /// Returns what the calls added to their apps' totals.
    pub(crate) fn commit(&mut self, records: &[&Record]) -> Result<Counts> {
        let tx = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut added = Counts::default();
        for record in records {
            added.merge(&post(&tx, record)?);
            write_marks(&tx, record)?;
        }
        tx.commit()?;
        Ok(added)
    }

    /// Every app, with its gates in the style of these settings.
    pub(crate) fn apps(&self, settings: &Settings) -> Result<BTreeMap<String, Books>> {
        let mut all = self.0.prepare_cached(
            "SELECT name, coalesce(max(gates) FILTER (WHERE style = ?1), '{}') FROM apps GROUP BY name",
        )?;
        all.query_map([text(&settings.style())], |row| Ok((row.get(0)?, json(row, 1)?)))?.collect()
    }

    /// For the gates of every app.
    pub(crate) fn first_call_ms(&self) -> Result<Option<i64>> {
        self.0.query_row("SELECT min(first_call_ms) FROM apps", [], |row| row.get(0))
    }

    pub(crate) fn sums(&self) -> Result<BTreeMap<Series, Counts>> {
        let series = |row: &Row<'_>| {
            let scope = row.get_ref(1)?.as_str()?.parse().map_err(|_| FromSqlError::InvalidType)?;
            Ok((Series { app: row.get(0)?, scope, name: row.get(2)? }, json(row, 3)?))
        };
        self.0.prepare("SELECT app, scope, name, counts FROM sums")?.query_map([], series)?.collect()
    }

    pub(crate) fn marks(&self) -> Result<Vec<MarkLine>> {
        let mut latest = self.0.prepare("SELECT marks FROM marks ORDER BY called_ms DESC LIMIT 100")?;
        let conversations: Result<Vec<Vec<MarkLine>>> = latest.query_map([], |row| json(row, 0))?.collect();
        Ok(conversations?.concat())
    }
}

fn prepare(mut connection: Connection) -> Result<std::result::Result<Connection, &'static str>> {
    connection.busy_timeout(Duration::from_secs(5))?;
    let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let pragma = |name: &str| tx.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    if pragma("application_id")? != APPLICATION_ID && pragma("schema_version")? != 0 {
        return Ok(Err("it is another program's database"));
    }
    let Some(missing) = MIGRATIONS.get(pragma("user_version")? as usize..) else {
        return Ok(Err("a newer version of Proxium wrote it"));
    };
    if !missing.is_empty() {
        tx.execute_batch(&missing.concat())?;
        tx.pragma_update(None, "application_id", APPLICATION_ID)?;
        tx.pragma_update(None, "user_version", MIGRATIONS.len() as i32)?;
    }
    let oldest = format!("unixepoch('now', '-{} days')", KEPT_DAYS + 1);
    tx.execute_batch(&format!(
        "DELETE FROM journal WHERE used_at < {oldest};
         DELETE FROM claims WHERE created_at < {oldest};
         DELETE FROM marks WHERE called_ms < {oldest} * 1000;"
    ))?;
    tx.commit()?;
    // The switch fails if another router is making it too, and either journal mode works.
    drop(connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"));
    Ok(Ok(connection))
}

/// Advances the app's gates and sums. Returns what that added to its total.
fn post(tx: &Transaction<'_>, Record { request, facts, asked_for, .. }: &Record) -> Result<Counts> {
    let (app, style) = (&request.source, text(&facts.settings.style()));
    let mut won = Vec::new();
    for (key, skipped) in facts.claims() {
        let claim = "INSERT OR IGNORE INTO claims VALUES (?1, ?2, unixepoch())";
        won.extend((tx.execute(claim, params![key.0.to_be_bytes(), skipped])? == 1).then_some(key));
    }
    let mut books: Books = tx
        .query_row("SELECT gates FROM apps WHERE (name, style) = (?1, ?2)", [app, &style], |row| json(row, 0))
        .optional()?
        .unwrap_or_default();
    let mut posted = books.post(asked_for, facts, |key| won.contains(&key));
    tx.execute(
        "INSERT INTO apps VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET gates = excluded.gates",
        params![app, style, text(&books), request.started_at.timestamp_millis()],
    )?;
    for ((scope, name), counts) in &posted {
        let (scope, find) =
            (<&str>::from(scope), "SELECT counts FROM sums WHERE (app, scope, name) = (?1, ?2, ?3)");
        let mut sum: Counts =
            tx.query_row(find, params![app, scope, name], |row| json(row, 0)).optional()?.unwrap_or_default();
        sum.merge(counts);
        tx.execute("REPLACE INTO sums VALUES (?1, ?2, ?3, ?4)", params![app, scope, name, text(&sum)])?;
    }
    Ok(posted.remove(&(Scope::App, String::new())).unwrap_or_default())
}

fn write_marks(tx: &Transaction<'_>, Record { request, entry, .. }: &Record) -> Result<()> {
    let Some((_, entry)) = entry else { return Ok(()) };
    let marks = entry.marks(&request.source);
    if !marks.is_empty() {
        let row =
            params![request.conversation.into_bytes(), text(&marks), request.started_at.timestamp_millis()];
        tx.execute("INSERT INTO marks VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET marks = ?2, called_ms = ?3 WHERE called_ms <= ?3", row)?;
    }
    Ok(())
}

fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    Ok(serde_json::from_slice(row.get_ref(column)?.as_bytes()?).map_err(FromSqlError::other)?)
}

fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
