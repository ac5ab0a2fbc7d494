//! What the routers on this machine have seen, read from their state file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use proxium_engine::ledger::Counts;
use proxium_engine::savers::AppSettings;
use proxium_pages::show::{Count, Dollars};
use proxium_reports::{AllSavers, AutopilotApp, AutopilotReport, SaverStatus};
use serde::Serialize;

use crate::file::{self, FILE_NAME};
use crate::limits::{self, ABOUT_DOLLARS, AppLimit};
use crate::stored::Stored;
use crate::{Error, traffic};

/// The text shows no more days than this.
const SHOWN_DAYS: usize = 14;

#[derive(Serialize)]
pub struct Stats {
    #[serde(flatten)]
    total: AllSavers,
    days: Vec<Row>,
    apps: Vec<Row>,
    models: Vec<Row>,
    /// What each saver is doing for each app, under the flags of its last call.
    savers: Vec<AutopilotApp>,
    /// A subscription's.
    limits: Vec<AppLimit>,
}

#[derive(Serialize)]
struct Row {
    key: String,
    #[serde(flatten)]
    sums: AllSavers,
}

fn read<T: Default>(
    folder: &Path,
    query: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T>,
) -> Result<T, Error> {
    if !folder.join(FILE_NAME).exists() {
        return Ok(T::default());
    }
    let state = file::open(folder).map_err(|cause| Error::state(folder, cause))?;
    query(&state).map_err(|cause| Error::state(folder, cause))
}

impl Stats {
    pub fn read(state_dir: &Path) -> Result<Self, Error> {
        let mut total = Counts::default();
        let mut tables: [BTreeMap<String, Counts>; 3] = Default::default();
        for (keys, counts) in read(state_dir, traffic::days)? {
            total.merge(&counts);
            for (table, key) in tables.iter_mut().zip(keys) {
                table
                    .entry(if key.is_empty() { "(not recorded)".to_owned() } else { key })
                    .or_default()
                    .merge(&counts);
            }
        }
        let [days, apps, models] = tables.map(|table| {
            table.into_iter().map(|(key, counts)| Row { key, sums: (&counts).into() }).collect()
        });
        Ok(Self {
            total: (&total).into(),
            days,
            apps,
            models,
            savers: savers(state_dir)?,
            limits: read(state_dir, limits::current)?,
        })
    }
}

pub(crate) fn savers(state_dir: &Path) -> Result<Vec<AutopilotApp>, Error> {
    let stored = read(state_dir, |state| Stored::as_last_called(&AppSettings::default(), state))?;
    Ok(AutopilotReport::new(&stored.books()).apps)
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = &self.total;
        if total.requests == 0 {
            return write!(
                f,
                "No calls yet. Run proxium install, or start an agent with: proxium local -- claude"
            );
        }
        for limit in &self.limits {
            writeln!(f, "{}: {}", limit.app, limit.in_words())?;
            limit.sessions().iter().try_for_each(|session| writeln!(f, "  {session}"))?;
        }
        if !self.limits.is_empty() {
            writeln!(f, "{ABOUT_DOLLARS}\n")?;
        }
        let latest_days = &self.days[self.days.len().saturating_sub(SHOWN_DAYS)..];
        for (title, rows) in
            [("Latest days", latest_days), ("Apps", &self.apps), ("Models", &self.models)]
        {
            writeln!(
                f,
                "{title:<34}{:>9}{:>9}{:>12}{:>12}",
                "calls", "failed", "spend", "saved net"
            )?;
            for Row { key, sums } in rows {
                let (calls, failed) = (sums.requests.grouped(), sums.errors.grouped());
                let (spend, net) = (sums.spend_usd.dollars(), sums.net_all_in_usd.signed());
                let partial = sums.spend_usd.partial(sums.coverage.unpriced_requests);
                writeln!(
                    f,
                    "  {:<32}{calls:>9}{failed:>9}{spend:>12}{net:>12}{partial}",
                    key.replace(char::is_control, "")
                )?;
            }
            writeln!(f)?;
        }
        for app in &self.savers {
            writeln!(f, "Savers for {}", app.source)?;
            for SaverStatus { title, status, .. } in &app.savers {
                writeln!(
                    f,
                    "  {title}: {}. {}",
                    status.state.to_string().to_lowercase(),
                    status.sentence
                )?;
            }
            writeln!(f)?;
        }
        let partial = total.spend_usd.partial(total.coverage.unpriced_requests);
        write!(
            f,
            "In all: {}, {} failed. Spend {}{partial}. Saved net, all in: {}{partial}.{}",
            total.requests.of("call"),
            total.errors.grouped(),
            total.spend_usd.or_tokens(total.coverage.unpriced_tokens),
            total.net_all_in_usd.signed(),
            total.coverage.in_words(),
        )
    }
}

/// One line on an agent's session: its spend, the net saved, and how long its cache stays warm.
pub fn status_line(state_dir: &Path, session: &str) -> Result<String, Error> {
    let sums = read(state_dir, |state| traffic::session(state, session))?;
    let totals = AllSavers::from(&sums.counts);
    if totals.requests == 0 {
        return Ok("Proxium: no calls in this session".to_owned());
    }
    let partial = totals.spend_usd.partial(totals.coverage.unpriced_requests);
    let limits = read(state_dir, limits::current)?;
    let mut parts: Vec<String> =
        limits.iter().filter(|limit| limit.app == "claude-code").map(AppLimit::in_words).collect();
    let paid = if parts.is_empty() { "spent" } else { "at API prices" };
    parts.push(format!(
        "{} {paid}{partial}",
        totals.spend_usd.or_tokens(totals.coverage.unpriced_tokens)
    ));
    parts.extend(totals.net_all_in_usd.map(|net| format!("{} saved net{partial}", net.signed())));
    parts.extend(sums.cache_ms.map(|(renewed, lifetime)| {
        match renewed + lifetime - chrono::Utc::now().timestamp_millis() {
            ..=0 => "cache cold".to_owned(),
            left @ ..60_000 => format!("cache warm for {} s", left / 1000),
            left => format!("cache warm for {} min", left / 60_000),
        }
    }));
    parts.extend((totals.errors > 0).then(|| format!("{} failed", totals.errors)));
    Ok(format!("Proxium: {}", parts.join(" · ")))
}
