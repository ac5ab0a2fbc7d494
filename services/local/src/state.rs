//! Reading the gates, the sums and the marks in the state file.

use std::collections::BTreeMap;

use proxium_engine::ledger::{Counts, Series};
use proxium_engine::plan;
use proxium_engine::prune::MarkLine;
use proxium_engine::savers::{AppSettings, AppState};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Result, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Each combination of `--wide` and `--keep-plans` has its own gates, under this text.
pub(crate) fn style_of(settings: &AppSettings) -> String {
    text(&settings.get::<plan::Settings>().style())
}

/// Every app, with its gates in the style of these settings.
pub(crate) fn apps(
    file: &Connection,
    settings: &AppSettings,
) -> Result<BTreeMap<String, AppState>> {
    let mut all = file.prepare_cached(
        "SELECT name, coalesce(max(gates) FILTER (WHERE style = ?1), '{}') FROM apps GROUP BY name",
    )?;
    all.query_map([style_of(settings)], |row| Ok((row.get(0)?, json(row, 1)?)))?.collect()
}

/// Every app in every style, with the flags of its last call there. The latest come last.
pub(crate) fn apps_as_called(
    file: &Connection,
    otherwise: &AppSettings,
) -> Result<Vec<(String, AppSettings, AppState)>> {
    let app = |row: &Row<'_>| {
        let (wide, keep_plans) = json(row, 1)?;
        let of_style =
            otherwise.clone().with(plan::Settings { wide, keep_plans, ..otherwise.get() });
        Ok((row.get(0)?, json(row, 2).unwrap_or(of_style), json(row, 3)?))
    };
    file.prepare_cached("SELECT name, style, settings, gates FROM apps ORDER BY last_call_ms")?
        .query_map([], app)?
        .collect()
}

pub(crate) fn first_call_ms(file: &Connection) -> Result<Option<i64>> {
    file.query_row("SELECT min(first_call_ms) FROM apps", [], |row| row.get(0))
}

pub(crate) fn sums(file: &Connection) -> Result<BTreeMap<Series, Counts>> {
    let series = |row: &Row<'_>| {
        let scope = row.get_ref(1)?.as_str()?.parse().map_err(|_| FromSqlError::InvalidType)?;
        Ok((Series { app: row.get(0)?, scope, name: row.get(2)? }, json(row, 3)?))
    };
    file.prepare("SELECT app, scope, name, counts FROM sums")?.query_map([], series)?.collect()
}

pub(crate) fn marks(file: &Connection) -> Result<Vec<MarkLine>> {
    let mut latest = file.prepare("SELECT marks FROM marks ORDER BY called_ms DESC LIMIT 100")?;
    let conversations: Result<Vec<Vec<MarkLine>>> =
        latest.query_map([], |row| json(row, 0))?.collect();
    Ok(conversations?.into_iter().flat_map(MarkLine::newest_first).collect())
}

pub(crate) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    Ok(serde_json::from_slice(row.get_ref(column)?.as_bytes()?).map_err(FromSqlError::other)?)
}

pub(crate) fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the stored types are plain JSON")
}
