//! The reports, as JSON and as a page. They cover everything in the state file.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use axum::{Json, Router};
use proxium_backend::Refuser;
use proxium_engine::plan::Instruction;
use proxium_engine::savers::{AppSettings, AppState, ProjectSettings};
use proxium_pages::show::{Breakdown, Count, Dollars, Moment, Percent};
use proxium_reports::plan::{PairReport, PlanReport};
use proxium_reports::prune::PruneReport;
use proxium_reports::warm::CachingReport;
use proxium_reports::{Activity, AutopilotReport, Controls, Reports};
use rusqlite::Connection;
use serde::Serialize;

use crate::traffic::Call;
use crate::{LocalRouter, state, traffic};

type Shown<T> = Result<T, (StatusCode, String)>;

#[derive(Serialize)]
struct Report {
    project: &'static str,
    instruction_version: u32,
    /// Only a deployment rescores its instruction, so only it records steps.
    recorded_steps: u8,
    #[serde(flatten)]
    figures: PlanReport,
}

#[derive(Template)]
#[template(path = "local.html")]
struct Page {
    report: Report,
    pruning: PruneReport,
    caching: CachingReport,
    savers: AutopilotReport,
    /// Of the same apps, under other `--wide` or `--keep-plans` flags than those of their last calls.
    other_gates: Vec<PairReport>,
    calls: Vec<Call>,
}

/// Whose flags the reports go by.
#[derive(Clone, Copy)]
enum Flags {
    OfThisRouter,
    OfEachAppsLastCall,
}

pub(crate) fn routes(router: LocalRouter) -> Router {
    let pages = Router::new()
        .route("/", get(page))
        .route(
            "/_plan/stats",
            get(async |State(router)| {
                Page::of(router, Flags::OfThisRouter).await.map(|page| Json(page.report))
            }),
        )
        .route(
            "/_prune/stats",
            get(async |State(router)| {
                Page::of(router, Flags::OfThisRouter).await.map(|page| Json(page.pruning))
            }),
        )
        .route(
            "/_cache/stats",
            get(async |State(router)| {
                Page::of(router, Flags::OfThisRouter).await.map(|page| Json(page.caching))
            }),
        )
        .route("/static/{file}", get(proxium_pages::assets::serve));
    proxium_pages::with_strict_headers(pages).with_state(router)
}

async fn page(State(router): State<LocalRouter>) -> Shown<Html<String>> {
    Page::of(router, Flags::OfEachAppsLastCall).await?.render().map(Html).map_err(failed)
}

impl Page {
    async fn of(router: LocalRouter, flags: Flags) -> Shown<Self> {
        router.flush().await;
        let options = router.file.options.clone();
        router
            .file
            .read(move |file| Self::read(file, &options.settings, flags))
            .await
            .map_err(failed)
    }

    fn read(file: &Connection, own: &AppSettings, flags: Flags) -> rusqlite::Result<Self> {
        let now_ms = chrono::Utc::now().timestamp_millis();
        let window_ms = state::first_call_ms(file)?.unwrap_or(now_ms)..now_ms;
        let sums = state::sums(file)?;
        let reports = |settings: &ProjectSettings, apps: &BTreeMap<String, AppState>| {
            Reports::new(settings, apps, &sums, &window_ms, Controls::Flags)
        };

        let mut settings = ProjectSettings::for_every_app(own);
        let mut apps = BTreeMap::new();
        let mut other_gates = Vec::new();
        match flags {
            Flags::OfThisRouter => apps = state::apps(file, own)?,
            Flags::OfEachAppsLastCall => {
                for (app, as_called, gates) in state::apps_as_called(file, own)?.into_iter().rev() {
                    match apps.entry(app.clone()) {
                        Entry::Occupied(_) => {
                            let earlier = reports(
                                &ProjectSettings::for_every_app(&as_called),
                                &[(app, gates)].into(),
                            );
                            other_gates.extend(earlier.plans.pairs);
                        }
                        Entry::Vacant(latest) => {
                            settings.set_for_app(&app, &as_called);
                            latest.insert(gates);
                        }
                    }
                }
            }
        }
        let Reports { plans: figures, pruning, caching, autopilot, .. } = reports(&settings, &apps);
        Ok(Self {
            report: Report {
                project: "local",
                instruction_version: Instruction::default().version,
                recorded_steps: 0,
                figures,
            },
            pruning: pruning.with_marks(state::marks(file)?),
            caching,
            savers: autopilot,
            other_gates,
            calls: traffic::latest_calls(file)?,
        })
    }
}

fn failed(error: impl std::fmt::Display) -> (StatusCode, String) {
    (StatusCode::INTERNAL_SERVER_ERROR, format!("cannot make the report: {error}"))
}
