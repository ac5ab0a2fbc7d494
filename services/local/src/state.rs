//! The state file: journal, gates and sums in SQLite. Several routers can share it.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use proxium_backend::Record;
use proxium_engine::conversation::KEPT_DAYS;
use proxium_engine::ledger::{Counts, Scope, Series};
use proxium_engine::plan;
use proxium_engine::prune::MarkLine;
use proxium_engine::savers::{AppSettings, AppState};
use rusqlite::types::FromSqlError;
use rusqlite::{
    Connection, OpenFlags, OptionalExtension, Result, Row, Transaction, TransactionBehavior, params,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Options, traffic};

pub(crate) const FILE_NAME: &str = "state.sqlite";
/// Marks the file as Proxium's: "Pxm0".
const APPLICATION_ID: i32 = 0x5078_6d30;
/// Forward only. The file's `user_version` counts those that it has had.
const MIGRATIONS: [&str; 2] = [include_str!("schema-1.sql"), include_str!("schema-2.sql")];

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
        Self::of(Connection::open(&path).and_then(prepare), &path)
    }

    /// For a command that only reads: it makes no file, and waits for no router. `None` if there is no file.
    pub(crate) fn to_read(folder: &Path) -> std::result::Result<Option<Self>, Error> {
        let path = folder.join(FILE_NAME);
        if !path.exists() {
            return Ok(None);
        }
        let open = || {
            let connection = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            let missing = match missing_migrations(&connection)? {
                Ok([]) => return Ok(Ok(connection)),
                Ok(missing) => missing,
                Err(refusal) => return Ok(Err(refusal)),
            };
            // This is never committed, so the release that wrote the file can still open it.
            let connection = Connection::open(&path)?;
            connection.execute_batch(&format!("BEGIN; {}", missing.concat()))?;
            Ok(Ok(connection))
        };
        Self::of(open(), &path).map(Some)
    }

    fn of(opened: Result<Refusable<Connection>>, path: &Path) -> std::result::Result<Self, Error> {
        let cause = match opened {
            Ok(Ok(connection)) => return Ok(Self(connection)),
            Ok(Err(refusal)) => refusal.to_owned(),
            Err(error) => error.to_string(),
        };
        Err(Error::State { path: path.to_owned(), cause })
    }

    pub(crate) fn connection(&mut self) -> &mut Connection {
        &mut self.0
    }

    /// Returns what the calls added to the sums.
    pub(crate) fn commit(
        &mut self,
        records: &[&Record],
        options: &Options,
    ) -> Result<Vec<(Series, Counts)>> {
        let tx = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut added = Vec::new();
        for record in records {
            let posted = post(&tx, record, &options.settings)?;
            if let Some((_, counts)) = posted.iter().find(|(series, _)| series.scope == Scope::App)
            {
                traffic::add(&tx, record, counts, options.cache_lifetime_seconds)?;
            }
            added.extend(posted);
            write_marks(&tx, record)?;
        }
        tx.commit()?;
        Ok(added)
    }

    /// Every app, with its gates in the style of these settings.
    pub(crate) fn apps(&self, settings: &AppSettings) -> Result<BTreeMap<String, AppState>> {
        let mut all = self.0.prepare_cached(
            "SELECT name, coalesce(max(gates) FILTER (WHERE style = ?1), '{}') FROM apps GROUP BY name",
        )?;
        all.query_map([text(&settings.plan.style())], |row| Ok((row.get(0)?, json(row, 1)?)))?
            .collect()
    }

    /// Every app in every style, with the flags of its last call there. The latest come last.
    pub(crate) fn apps_as_called(
        &self,
        otherwise: AppSettings,
    ) -> Result<Vec<(String, AppSettings, AppState)>> {
        let app = |row: &Row<'_>| {
            let (wide, keep_plans) = json(row, 1)?;
            let of_style = AppSettings {
                plan: plan::Settings { wide, keep_plans, ..otherwise.plan },
                ..otherwise
            };
            Ok((row.get(0)?, json(row, 2).unwrap_or(of_style), json(row, 3)?))
        };
        self.0
            .prepare_cached("SELECT name, style, settings, gates FROM apps ORDER BY last_call_ms")?
            .query_map([], app)?
            .collect()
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
        self.0
            .prepare("SELECT app, scope, name, counts FROM sums")?
            .query_map([], series)?
            .collect()
    }

    pub(crate) fn marks(&self) -> Result<Vec<MarkLine>> {
        let mut latest =
            self.0.prepare("SELECT marks FROM marks ORDER BY called_ms DESC LIMIT 100")?;
        let conversations: Result<Vec<Vec<MarkLine>>> =
            latest.query_map([], |row| json(row, 0))?.collect();
        Ok(conversations?.into_iter().flat_map(MarkLine::newest_first).collect())
    }
}

/// The error says why the file is not for this version of Proxium.
type Refusable<T> = std::result::Result<T, &'static str>;

fn missing_migrations(connection: &Connection) -> Result<Refusable<&'static [&'static str]>> {
    let pragma = |name: &str| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    if pragma("application_id")? != APPLICATION_ID && pragma("schema_version")? != 0 {
        return Ok(Err("it is another program's database"));
    }
    Ok(MIGRATIONS
        .get(pragma("user_version")? as usize..)
        .ok_or("a newer version of Proxium wrote it"))
}

fn prepare(mut connection: Connection) -> Result<Refusable<Connection>> {
    connection.busy_timeout(Duration::from_secs(5))?;
    let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let missing = match missing_migrations(&tx)? {
        Ok(missing) => missing,
        Err(refusal) => return Ok(Err(refusal)),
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
         DELETE FROM conversations WHERE called_ms < {oldest} * 1000;
         DELETE FROM marks WHERE called_ms < {oldest} * 1000;"
    ))?;
    tx.commit()?;
    // The switch fails if another router is making it too, and either journal mode works.
    drop(connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"));
    Ok(Ok(connection))
}

/// Advances the app's gates and sums. Returns what that added to them.
fn post(
    tx: &Transaction<'_>,
    record: &Record,
    settings: &AppSettings,
) -> Result<Vec<(Series, Counts)>> {
    let Record { request, facts, asked_for, .. } = record;
    let app = &request.source;
    let style = text(&settings.plan.style());
    let mut won = Vec::new();
    for (key, skipped) in facts.claims() {
        let claim = "INSERT OR IGNORE INTO claims VALUES (?1, ?2, unixepoch())";
        won.extend((tx.execute(claim, params![key.0.to_be_bytes(), skipped])? == 1).then_some(key));
    }
    let mut state: AppState = tx
        .query_row("SELECT gates FROM apps WHERE (name, style) = (?1, ?2)", [app, &style], |row| {
            json(row, 0)
        })
        .optional()?
        .unwrap_or_default();
    let posted = state.post(asked_for, facts, |key| won.contains(&key));
    tx.execute(
        "INSERT INTO apps VALUES (?1, ?2, ?3, ?4, ?5, ?4) ON CONFLICT DO UPDATE SET gates = ?3, settings = ?5, last_call_ms = ?4",
        params![app, style, text(&state), request.started_at.timestamp_millis(), text(settings)],
    )?;
    for ((scope, name), counts) in &posted {
        let (scope, find) = (
            <&str>::from(scope),
            "SELECT counts FROM sums WHERE (app, scope, name) = (?1, ?2, ?3)",
        );
        let mut sum: Counts = tx
            .query_row(find, params![app, scope, name], |row| json(row, 0))
            .optional()?
            .unwrap_or_default();
        sum.merge(counts);
        tx.execute(
            "REPLACE INTO sums VALUES (?1, ?2, ?3, ?4)",
            params![app, scope, name, text(&sum)],
        )?;
    }
    Ok(posted
        .into_iter()
        .map(|((scope, name), counts)| (Series { app: app.clone(), scope, name }, counts))
        .collect())
}

fn write_marks(tx: &Transaction<'_>, Record { request, entry, .. }: &Record) -> Result<()> {
    let Some((_, entry)) = entry else { return Ok(()) };
    let marks = entry.marks(&request.source);
    if !marks.is_empty() {
        let row = params![
            request.conversation.into_bytes(),
            text(&marks),
            request.started_at.timestamp_millis()
        ];
        tx.execute("INSERT INTO marks VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET marks = ?2, called_ms = ?3 WHERE called_ms <= ?3", row)?;
    }
    Ok(())
}

pub(crate) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    Ok(serde_json::from_slice(row.get_ref(column)?.as_bytes()?).map_err(FromSqlError::other)?)
}

pub(crate) fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
