//! The books' rows in the state file.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use futures_util::FutureExt;
use proxium_backend::books::{self, AppId, BookRows, Claim, Posted};
use proxium_backend::{ProjectId, Record};
use proxium_engine::conversation::Key;
use proxium_engine::ledger::{Counts, Series};
use proxium_engine::savers::AppState;
use rusqlite::{
    Connection, Error, OptionalExtension, Result, Transaction, TransactionBehavior, params,
};
use uuid::Uuid;

use crate::state::{json, style_of, text};
use crate::{Options, limits, traffic};

/// Returns what the calls added to the sums.
pub(crate) fn commit(
    file: &mut Connection,
    records: &[&Record],
    options: &Options,
) -> Result<Vec<(Series, Counts)>> {
    let tx = file.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut batch = Batch { tx, options, style: style_of(&options.settings), added: Vec::new() };
    books::book(&mut batch, records).now_or_never().expect("SQLite's calls never yield")?;
    batch.tx.commit()?;
    Ok(batch.added)
}

struct Batch<'a> {
    tx: Transaction<'a>,
    options: &'a Options,
    style: String,
    added: Vec<(Series, Counts)>,
}

impl BookRows for Batch<'_> {
    type Error = Error;

    async fn lock_apps(&mut self, apps: BTreeSet<AppId>) -> Result<BTreeMap<AppId, AppState>> {
        let mut find =
            self.tx.prepare_cached("SELECT gates FROM apps WHERE (name, style) = (?1, ?2)")?;
        let mut states = BTreeMap::new();
        for app in apps {
            let state = find.query_row([&app.1, &self.style], |row| json(row, 0)).optional()?;
            states.extend(state.map(|state| (app, state)));
        }
        Ok(states)
    }

    /// The file keeps no log, so each request claims its id.
    async fn insert_requests(&mut self, records: &[&Record]) -> Result<HashSet<Uuid>> {
        let mut new = HashSet::new();
        for id in records.iter().map(|record| record.request.id) {
            new.extend(self.wins(Key(id.as_u128()), false)?.then_some(id));
        }
        Ok(new)
    }

    async fn claim(&mut self, claims: Vec<Claim>) -> Result<HashSet<(ProjectId, Key)>> {
        let mut won = HashSet::new();
        for Claim { project, key, is_skip } in claims {
            won.extend(self.wins(key, is_skip)?.then_some((project, key)));
        }
        Ok(won)
    }

    async fn save(&mut self, apps: &BTreeMap<AppId, AppState>, calls: &[Posted<'_>]) -> Result<()> {
        for call in calls {
            self.note_call(call.record)?;
            self.write_marks(call.record)?;
            limits::note(&self.tx, &call.record.request)?;
            traffic::add(
                &self.tx,
                call.record,
                call.of_app(),
                self.options.cache_lifetime_seconds,
            )?;
            for (series, counts) in &call.sums {
                self.add_to_sum(series, counts)?;
            }
        }
        for ((_, app), state) in apps {
            self.tx.execute(
                "UPDATE apps SET gates = ?3 WHERE (name, style) = (?1, ?2)",
                [app, &self.style, &text(state)],
            )?;
        }
        Ok(())
    }
}

impl Batch<'_> {
    fn wins(&self, key: Key, is_skip: bool) -> Result<bool> {
        let claim = "INSERT OR IGNORE INTO claims VALUES (?1, ?2, unixepoch())";
        Ok(self.tx.execute(claim, params![key.0.to_be_bytes(), is_skip])? == 1)
    }

    /// Notes when the app last called, and under which flags.
    fn note_call(&self, Record { request, .. }: &Record) -> Result<()> {
        self.tx.execute(
            "INSERT INTO apps VALUES (?1, ?2, '{}', ?3, ?4, ?3) ON CONFLICT DO UPDATE SET settings = ?4, last_call_ms = ?3",
            params![request.source, self.style, request.started_at.timestamp_millis(), text(&self.options.settings_of(&request.source))],
        )?;
        Ok(())
    }

    fn add_to_sum(&mut self, series: &Series, counts: &Counts) -> Result<()> {
        let Series { app, scope, name } = series;
        let scope = <&str>::from(scope);
        let find = "SELECT counts FROM sums WHERE (app, scope, name) = (?1, ?2, ?3)";
        let stored = self.tx.query_row(find, params![app, scope, name], |row| json(row, 0));
        let mut sum: Counts = stored.optional()?.unwrap_or_default();
        sum.merge(counts);
        self.tx.execute(
            "REPLACE INTO sums VALUES (?1, ?2, ?3, ?4)",
            params![app, scope, name, text(&sum)],
        )?;
        self.added.push((series.clone(), counts.clone()));
        Ok(())
    }

    fn write_marks(&self, Record { request, entry, .. }: &Record) -> Result<()> {
        let Some((_, entry)) = entry else { return Ok(()) };
        let marks = entry.marks(&request.source);
        if !marks.is_empty() {
            self.tx.execute(
                "INSERT INTO marks VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET marks = ?2, called_ms = ?3 WHERE called_ms <= ?3",
                params![request.conversation.into_bytes(), text(&marks), request.started_at.timestamp_millis()],
            )?;
        }
        Ok(())
    }
}
