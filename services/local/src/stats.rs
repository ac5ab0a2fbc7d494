//! The reports, as JSON and as a page. They cover everything in the state file.

use std::collections::BTreeMap;
use std::ops::Range;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use axum::{Json, Router};
use proxium_engine::ledger::{Controls, Counts, Series};
use proxium_engine::plan::{Instruction, PlanReport};
use proxium_engine::prune::PruneReport;
use proxium_engine::savers::{AppState, ProjectSettings, Reports};
use proxium_engine::warm::CachingReport;
use proxium_pages::show::{Breakdown, Count, Dollars, Percent};
use serde::Serialize;

use crate::LocalRouter;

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
    router: LocalRouter,
}

pub(crate) fn routes(router: LocalRouter) -> Router {
    let pages = Router::new()
        .route("/", get(page))
        .route(
            "/_plan/stats",
            get(async |State(router)| Page::of(router).await.map(|page| Json(page.report))),
        )
        .route(
            "/_prune/stats",
            get(async |State(router)| Page::of(router).await.map(|page| Json(page.pruning))),
        )
        .route(
            "/_cache/stats",
            get(async |State(router)| Page::of(router).await.map(|page| Json(page.caching))),
        )
        .route("/static/{file}", get(proxium_pages::assets::serve));
    proxium_pages::with_strict_headers(pages).with_state(router)
}

async fn page(State(router): State<LocalRouter>) -> Shown<Html<String>> {
    Page::of(router).await?.render().map(Html).map_err(failed)
}

impl Page {
    async fn of(router: LocalRouter) -> Shown<Self> {
        router.flush().await;
        let local = &router.local;
        let now_ms = chrono::Utc::now().timestamp_millis();
        let (apps, sums, marks, since_ms) = local
            .with_state(|state| {
                Ok((
                    state.apps(&local.options.settings)?,
                    state.sums()?,
                    state.marks()?,
                    state.first_call_ms()?,
                ))
            })
            .map_err(failed)?;
        let Reports { plans: figures, pruning, caching, .. } =
            router.reports_of(&apps, &sums, &(since_ms.unwrap_or(now_ms)..now_ms));
        let pruning = pruning.with_marks(marks);
        let instruction_version = Instruction::default().version;
        let report = Report { project: "local", instruction_version, recorded_steps: 0, figures };
        Ok(Self { report, pruning, caching, router })
    }
}

impl LocalRouter {
    pub(crate) fn reports_of(
        &self,
        apps: &BTreeMap<String, AppState>,
        sums: &BTreeMap<Series, Counts>,
        window_ms: &Range<i64>,
    ) -> Reports {
        Reports::new(
            &ProjectSettings::for_every_app(self.local.options.settings),
            apps,
            sums,
            window_ms,
            Controls::Flags,
        )
    }
}

fn failed(error: impl std::fmt::Display) -> (StatusCode, String) {
    (StatusCode::INTERNAL_SERVER_ERROR, format!("cannot make the report: {error}"))
}
