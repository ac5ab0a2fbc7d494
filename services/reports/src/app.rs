//! What the reports are made from.

use std::collections::BTreeMap;
use std::ops::Range;

use proxium_engine::autopilot::Standing;
use proxium_engine::ledger::{Counts, Scope, Series};
use proxium_engine::savers::{self, AppSettings, AppState, ProjectSettings, Saver};

use crate::Controls;

/// One project's books.
pub struct Books<'a> {
    pub settings: &'a ProjectSettings,
    /// The apps to report on.
    pub states: &'a BTreeMap<String, AppState>,
    /// The period's sums.
    pub sums: &'a BTreeMap<Series, Counts>,
    /// As long as the period, and ending now.
    pub window_ms: Range<i64>,
    /// Each app's sums over the last 30 days. States and advice go by these, whatever the period is.
    pub recent: &'a BTreeMap<String, Counts>,
    pub controls: Controls,
}

/// One app's part of them.
pub(crate) struct App<'a> {
    pub(crate) name: &'a str,
    pub(crate) settings: AppSettings,
    pub(crate) state: &'a AppState,
    pub(crate) total: Counts,
    pub(crate) recent: Counts,
    pub(crate) books: &'a Books<'a>,
}

impl Books<'_> {
    pub(crate) fn apps(&self) -> Vec<App<'_>> {
        let apps = self.states.iter().map(|(name, state)| App {
            name,
            settings: self.settings.of_app(name),
            state,
            total: self.sum(name, Scope::App, ""),
            recent: self.recent.get(name).cloned().unwrap_or_default(),
            books: self,
        });
        apps.collect()
    }

    pub(crate) fn sum(&self, app: &str, scope: Scope, name: &str) -> Counts {
        let series = Series { app: app.to_owned(), scope, name: name.to_owned() };
        self.sums.get(&series).cloned().unwrap_or_default()
    }
}

impl App<'_> {
    pub(crate) fn now_ms(&self) -> i64 {
        self.books.window_ms.end
    }

    pub(crate) fn standing<S: Saver>(&self) -> Standing {
        Standing::of(savers::of::<S>(), &self.settings, self.state, self.now_ms())
    }

    /// The words for a reader who changes settings, or for one who gives flags.
    pub(crate) fn say(&self, as_setting: &'static str, as_flag: &'static str) -> &'static str {
        self.books.controls.choose(as_setting, as_flag)
    }
}

pub(crate) fn total_of(apps: &[App<'_>]) -> Counts {
    let mut all = Counts::default();
    apps.iter().for_each(|app| all.merge(&app.total));
    all
}
