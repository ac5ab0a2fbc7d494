//! The reports, as JSON and as a page. They cover everything in the state file.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use axum::{Json, Router};
use proxium_engine::ledger::{PlanReport, Scope};
use proxium_engine::plan::Instruction;
use proxium_engine::prune::PruneReport;
use proxium_pages::show::{Breakdown, Count, Dollars, Percent};
use serde::Serialize;

use crate::LocalRouter;
use crate::backend::for_every_app;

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
    router: LocalRouter,
}

pub(crate) fn routes(router: LocalRouter) -> Router {
    let pages = Router::new()
        .route("/", get(page))
        .route(
            "/_plan/stats",
            get(async |State(router)| reports(&router).await.map(|(plans, _)| Json(plans))),
        )
        .route(
            "/_prune/stats",
            get(async |State(router)| reports(&router).await.map(|(_, pruning)| Json(pruning))),
        )
        .route("/static/{file}", get(proxium_pages::assets::serve));
    proxium_pages::with_strict_headers(pages).with_state(router)
}

async fn page(State(router): State<LocalRouter>) -> Shown<Html<String>> {
    let (report, pruning) = reports(&router).await?;
    Page { report, pruning, router }.render().map(Html).map_err(failed)
}

async fn reports(router: &LocalRouter) -> Shown<(Report, PruneReport)> {
    router.flush().await;
    let (local, now_ms) = (&router.local, chrono::Utc::now().timestamp_millis());
    let (apps, sums, marks, since_ms) = local
        .with_state(|state| {
            Ok((
                state.apps(&local.options.plan_reuse)?,
                state.sums()?,
                state.marks()?,
                state.first_call_ms()?,
            ))
        })
        .map_err(failed)?;
    let figures = PlanReport::new(
        &for_every_app(local.options.plan_reuse),
        &apps,
        &sums,
        &(since_ms.unwrap_or(now_ms)..now_ms),
    );
    let totals = sums.into_iter().filter(|(series, _)| series.scope == Scope::App);
    let totals: BTreeMap<_, _> = totals.map(|(series, counts)| (series.app, counts)).collect();
    Ok((
        Report {
            project: "local",
            instruction_version: Instruction::default().version,
            recorded_steps: 0,
            figures,
        },
        PruneReport::new(&for_every_app(local.options.pruning), &totals, marks),
    ))
}

fn failed(error: impl std::fmt::Display) -> (StatusCode, String) {
    (StatusCode::INTERNAL_SERVER_ERROR, format!("cannot make the report: {error}"))
}
