//! The reports, as JSON and as a page. They cover everything in the state file.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use axum::{Json, Router};
use proxium_backend::Refuser;
use proxium_engine::plan::Instruction;
use proxium_engine::savers::{self, AnySaver, AppSettings};
use proxium_pages::show::{Breakdown, Count, Dollars, Percent};
use proxium_reports::plan::{PairReport, PlanReport};
use proxium_reports::prune::PruneReport;
use proxium_reports::warm::CachingReport;
use proxium_reports::{Activity, AutopilotReport};
use rusqlite::Connection;
use serde::Serialize;

use crate::limits::{self, ABOUT_DOLLARS, AppLimit};
use crate::stored::Stored;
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
    under_way: i64,
    limits: Vec<AppLimit>,
    /// Each saver with its mode, if the page can change that.
    modes: Vec<(&'static AnySaver, String)>,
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
    let flags =
        if router.installed.is_some() { Flags::OfThisRouter } else { Flags::OfEachAppsLastCall };
    Page::of(router, flags).await?.render().map(Html).map_err(failed)
}

impl Page {
    async fn of(router: LocalRouter, flags: Flags) -> Shown<Self> {
        router.flush().await;
        let options = router.file.options();
        let under_way = router.gateway.calls_under_way();
        let modes = router.installed.as_ref().map(|_| {
            savers::all()
                .iter()
                .filter(|saver| !saver.modes.is_empty())
                .map(|saver| (*saver, saver.mode(&options.settings).to_owned()))
                .collect()
        });
        let page = router
            .file
            .read(move |file| Self::read(file, &options.settings, flags))
            .await
            .map_err(failed)?;
        Ok(Self { under_way, modes: modes.unwrap_or_default(), ..page })
    }

    fn read(file: &Connection, own: &AppSettings, flags: Flags) -> rusqlite::Result<Self> {
        let stored = match flags {
            Flags::OfThisRouter => Stored::under(own, file)?,
            Flags::OfEachAppsLastCall => Stored::as_last_called(own, file)?,
        };
        let books = stored.books();
        Ok(Self {
            report: Report {
                project: "local",
                instruction_version: Instruction::default().version,
                recorded_steps: 0,
                figures: PlanReport::new(&books),
            },
            pruning: PruneReport::new(&books).with_marks(state::marks(file)?),
            caching: CachingReport::new(&books),
            savers: AutopilotReport::new(&books),
            other_gates: stored.gates_in_other_styles(),
            calls: traffic::latest_calls(file)?,
            limits: limits::current(file)?,
            under_way: 0,
            modes: Vec::new(),
        })
    }
}

fn failed(error: impl std::fmt::Display) -> (StatusCode, String) {
    (StatusCode::INTERNAL_SERVER_ERROR, format!("cannot make the report: {error}"))
}
