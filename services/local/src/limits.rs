//! A subscription's limits in the state file, and which sessions used them.

use std::collections::BTreeMap;

use chrono::{DateTime, Local};
use proxium_backend::{Limit, RequestLog};
use rusqlite::{Connection, OptionalExtension, Result, params};
use serde::Serialize;

use crate::state::{json, text};

pub(crate) const ABOUT_DOLLARS: &str = "Dollars are what an API key would pay.";
/// A provider's time of reset wavers by less than this within one window.
const SAME_WINDOW_SECONDS: i64 = 300;
const SHOWN_SESSIONS: usize = 5;

#[derive(Serialize)]
pub(crate) struct AppLimit {
    pub(crate) app: String,
    #[serde(flatten)]
    limit: Limit,
    /// The points that it rose by at each session's answers. Use on other machines can be in them.
    by_session: BTreeMap<String, f64>,
}

pub(crate) fn note(tx: &Connection, request: &RequestLog) -> Result<()> {
    for limit in &request.limits {
        let find = "SELECT * FROM limits WHERE (app, window_minutes) = (?1, ?2)";
        let known =
            tx.query_row(find, params![request.source, limit.window_minutes], of_row).optional()?;
        let mut now =
            AppLimit { app: request.source.clone(), limit: *limit, by_session: BTreeMap::new() };
        match known {
            // The answer is from before the last reset.
            Some(known)
                if limit.resets_at < known.limit.resets_at.saturating_sub(SAME_WINDOW_SECONDS) =>
            {
                continue;
            }
            Some(known)
                if limit.resets_at <= known.limit.resets_at.saturating_add(SAME_WINDOW_SECONDS) =>
            {
                now.by_session = known.by_session;
                now.limit.used_percent = limit.used_percent.max(known.limit.used_percent);
                let rise = now.limit.used_percent - known.limit.used_percent;
                if let Some(session) = request.session.clone().filter(|_| rise > 0.0) {
                    *now.by_session.entry(session).or_default() += rise;
                }
            }
            _ => {}
        }
        tx.execute(
            "REPLACE INTO limits VALUES (?1, ?2, ?3, ?4, ?5)",
            params![
                now.app,
                limit.window_minutes,
                now.limit.used_percent,
                limit.resets_at,
                text(&now.by_session)
            ],
        )?;
    }
    Ok(())
}

/// Those that have not been reset since they were seen.
pub(crate) fn current(state: &Connection) -> Result<Vec<AppLimit>> {
    state
        .prepare("SELECT * FROM limits WHERE resets_at > unixepoch() ORDER BY app, window_minutes")?
        .query_map([], of_row)?
        .collect()
}

fn of_row(row: &rusqlite::Row<'_>) -> Result<AppLimit> {
    let limit =
        Limit { window_minutes: row.get(1)?, used_percent: row.get(2)?, resets_at: row.get(3)? };
    Ok(AppLimit { app: row.get(0)?, limit, by_session: json(row, 4)? })
}

impl AppLimit {
    /// Such as "5-hour limit 91% used, resets Wed 14:30".
    pub(crate) fn in_words(&self) -> String {
        let name = match self.limit.window_minutes {
            10_080 => "weekly".to_owned(),
            minutes if minutes % 60 == 0 => format!("{}-hour", minutes / 60),
            minutes => format!("{minutes}-minute"),
        };
        let reset = DateTime::from_timestamp(self.limit.resets_at, 0);
        let reset =
            reset.map(|time| time.with_timezone(&Local).format(", resets %a %H:%M").to_string());
        format!("{name} limit {:.0}% used{}", self.limit.used_percent, reset.unwrap_or_default())
    }

    /// A line for each of the sessions that used most.
    pub(crate) fn sessions(&self) -> Vec<String> {
        let mut sessions: Vec<_> = self.by_session.iter().collect();
        sessions.sort_by(|a, b| b.1.total_cmp(a.1));
        let line = |(id, points): (&String, &f64)| {
            format!("{points:.1} points in session {}", id.escape_debug())
        };
        sessions.into_iter().take(SHOWN_SESSIONS).map(line).collect()
    }
}
