//! The arguments that choose an app and a period, and the figures that they select.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use proxium_engine::ledger::{Counts, Scope, Series};
use proxium_reports::{Books, Controls};
use proxium_store::{Period, Window};
use schemars::JsonSchema;
use serde::Deserialize;

use super::app;
use crate::error::{Error, Result};
use crate::operation::Context;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct When {
    /// Default: 24h.
    window: Option<Window>,
    /// In place of `window`: the first day, in UTC, such as 2026-11-01.
    #[schemars(length(max = 40))]
    from: Option<String>,
    /// The last day, which is included. Default: today.
    #[schemars(length(max = 40))]
    to: Option<String>,
}

impl When {
    pub(crate) fn period(&self, now: DateTime<Utc>) -> Result<Period> {
        Ok(self.given_period(now)?.unwrap_or(Period::recent(Window::default(), now)))
    }

    pub(crate) fn given_period(&self, now: DateTime<Utc>) -> Result<Option<Period>> {
        let from = date("from", self.from.as_deref())?;
        let to = date("to", self.to.as_deref())?;
        if from.is_none() && to.is_none() {
            return Ok(self.window.map(|window| Period::recent(window, now)));
        }
        if self.window.is_some() {
            return Err(Error::invalid(
                "window",
                "cannot be given beside dates; leave one of them out",
            ));
        }
        let from = from.unwrap_or_default();
        let to = to.unwrap_or(now.date_naive().max(from));
        if from > to {
            return Err(Error::invalid(
                "from",
                format!("is after the last day: {from} is later than {to}"),
            ));
        }
        Ok(Some(Period::dates(from, to, now)))
    }
}

fn date(argument: &str, written: Option<&str>) -> Result<Option<NaiveDate>> {
    let parse = |text: &str| {
        let has_whole_year = text.find('-') == Some(4);
        let date = text.parse().ok().filter(|_| has_whole_year);
        date.ok_or_else(|| {
            Error::invalid(argument, "must be a day that exists, written like 2026-11-01")
        })
    };
    written.map(parse).transpose()
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Selection {
    /// Only this app. Default: all.
    #[schemars(length(min = 1, max = 64))]
    source: Option<String>,
    #[serde(flatten)]
    pub(crate) when: When,
}

impl Selection {
    /// `None` for every app.
    pub(crate) fn app(&self) -> Result<Option<String>> {
        app(self.source.as_deref())
    }

    /// Makes a report on every selected app that has called or has settings.
    pub(crate) async fn report<R>(
        &self,
        cx: &mut Context<'_>,
        make: impl FnOnce(&Books<'_>) -> R,
    ) -> Result<(Period, R)> {
        let period = self.when.period(cx.now)?;
        let source = self.app()?;
        let source = source.as_deref();
        let settings = cx.tenant.all_settings(&cx.project, source).await?;
        let mut states = cx.tenant.apps(&cx.project, source).await?;
        for app in settings.named_apps() {
            states.entry(app.clone()).or_default();
        }
        let mut sums: BTreeMap<Series, Counts> = BTreeMap::new();
        for rollup in
            cx.tenant.rollups(std::slice::from_ref(&cx.project), period, source, None).await?
        {
            sums.entry(rollup.series).or_default().merge(&rollup.counts);
        }
        let recent = self.sums_by_app(Period::recent(Window::Month, cx.now), cx).await?;
        // Past dates have the rates of a window that is as long, and ends now.
        let window_ms = (cx.now - period.elapsed()).timestamp_millis()..cx.now.timestamp_millis();
        let books = Books {
            settings: &settings,
            states: &states,
            sums: &sums,
            window_ms,
            recent: &recent,
            controls: Controls::Settings,
        };
        Ok((period, make(&books)))
    }

    pub(crate) async fn sums_by_app(
        &self,
        period: Period,
        cx: &mut Context<'_>,
    ) -> Result<BTreeMap<String, Counts>> {
        let project = std::slice::from_ref(&cx.project);
        let mut sums: BTreeMap<String, Counts> = BTreeMap::new();
        for rollup in
            cx.tenant.rollups(project, period, self.app()?.as_deref(), Some(Scope::App)).await?
        {
            sums.entry(rollup.series.app).or_default().merge(&rollup.counts);
        }
        Ok(sums)
    }
}
