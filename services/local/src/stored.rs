//! All that the state file has of the apps, for the reports.

use std::collections::BTreeMap;

use proxium_engine::ledger::{Counts, Series};
use proxium_engine::savers::{AppSettings, AppState, ProjectSettings};
use proxium_reports::plan::{PairReport, PlanReport};
use proxium_reports::{Books, Controls};
use rusqlite::{Connection, Result};

use crate::{state, traffic};

#[derive(Clone, Default)]
pub(crate) struct Stored {
    settings: ProjectSettings,
    pub(crate) apps: BTreeMap<String, AppState>,
    pub(crate) sums: BTreeMap<Series, Counts>,
    /// When the time began that the sums cover.
    pub(crate) since_ms: i64,
    recent: BTreeMap<String, Counts>,
    /// The same apps under other `--wide` or `--keep-plans` flags than those of their last calls.
    other_styles: Vec<(String, AppSettings, AppState)>,
}

impl Stored {
    /// Every app, as a router with these flags would serve it.
    pub(crate) fn under(flags: &AppSettings, file: &Connection) -> Result<Self> {
        Ok(Self {
            settings: ProjectSettings::for_every_app(flags),
            apps: state::apps(file, flags)?,
            sums: state::sums(file)?,
            since_ms: state::first_call_ms(file)?.unwrap_or_else(now_ms),
            recent: traffic::recent(file)?,
            other_styles: Vec::new(),
        })
    }

    /// Every app under the flags of its last call. `otherwise` stands in where those were not stored.
    pub(crate) fn as_last_called(otherwise: &AppSettings, file: &Connection) -> Result<Self> {
        let mut stored = Self { apps: BTreeMap::new(), ..Self::under(otherwise, file)? };
        for (app, flags, gates) in state::apps_as_called(file, otherwise)?.into_iter().rev() {
            if stored.apps.contains_key(&app) {
                stored.other_styles.push((app, flags, gates));
            } else {
                stored.settings.set_for_app(&app, &flags);
                stored.apps.insert(app, gates);
            }
        }
        Ok(stored)
    }

    pub(crate) fn books(&self) -> Books<'_> {
        Books {
            settings: &self.settings,
            states: &self.apps,
            sums: &self.sums,
            window_ms: self.since_ms..now_ms(),
            recent: &self.recent,
            controls: Controls::Flags,
        }
    }

    pub(crate) fn gates_in_other_styles(&self) -> Vec<PairReport> {
        let gates_of = |(app, flags, gates): &(String, AppSettings, AppState)| {
            let settings = &ProjectSettings::for_every_app(flags);
            let states = &BTreeMap::from([(app.clone(), gates.clone())]);
            PlanReport::new(&Books { settings, states, ..self.books() }).pairs
        };
        self.other_styles.iter().flat_map(gates_of).collect()
    }
}

fn now_ms() -> i64 {
    chrono::Utc::now().timestamp_millis()
}
