//! The list of recent runs, and each one's waterfall.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use proxium_pages::show::Count;
use uuid::Uuid;

use crate::driver::CANCELLED;
use crate::plan::{Comparison, Plan, Run};
use crate::progress::Progress;
use crate::report::{CallReport, Outcome};
use crate::{Decision, Eager};

const MAX_TITLE_CHARS: usize = 120;

#[derive(Template)]
#[template(path = "runs.html")]
struct Runs {
    plans: Vec<Arc<Plan>>,
    /// The address named a run that is not kept.
    is_run_missing: bool,
    simulated: bool,
}

#[derive(Template)]
#[template(path = "waterfall.html")]
struct Waterfall {
    plan: Arc<Plan>,
    progress: Progress,
    comparison: Comparison,
    /// Whether the page keeps refreshing.
    is_changing: bool,
    simulated: bool,
}

impl Plan {
    /// In this machine's time zone.
    fn began(&self) -> String {
        self.at.format("%Y-%m-%d %H:%M:%S %:z").to_string()
    }

    /// The goal's first line, or its start.
    fn title(&self) -> String {
        let line = self.goal.trim().lines().next().unwrap_or_default();
        let mut title: String = line.chars().take(MAX_TITLE_CHARS).collect();
        if title != self.goal.trim() {
            title.push('…');
        }
        title
    }

    fn is_goal_cut(&self) -> bool {
        self.title() != self.goal.trim()
    }

    fn finished(&self) -> Option<&Arc<Run>> {
        self.run.get()?.as_ref().ok()
    }

    fn failure(&self) -> Option<&String> {
        self.run.get()?.as_ref().map_or_else(Some, |run| run.result.as_ref().err())
    }

    /// In words, and as a CSS class.
    fn state(&self) -> (String, &'static str) {
        match (self.failure(), self.finished().map(|run| run.failed_calls())) {
            (Some(why), _) if why == CANCELLED => ("cancelled".to_owned(), "warn"),
            (Some(_), _) => ("failed".to_owned(), "bad"),
            (None, None) => ("running".to_owned(), "quiet"),
            (None, Some(0)) => ("returned".to_owned(), "good"),
            (None, Some(failed)) => (format!("returned, {} failed", failed.of("call")), "warn"),
        }
    }
}

impl Run {
    /// The time at the right end of the axis, which both runs share.
    fn span(&self) -> u64 {
        let serial_ms = match &*self.comparison.lock() {
            Comparison::Measured(serial) => serial.total_ms,
            _ => 0,
        };
        serial_ms.max(self.report.total_ms).max(1)
    }

    fn measured_gain(&self, serial_ms: &u64) -> f64 {
        *serial_ms as f64 / self.report.total_ms.max(1) as f64
    }

    fn place(&self, ms: &u64) -> String {
        format!("{:.2}%", *ms as f64 * 100.0 / self.span() as f64)
    }

    fn width(&self, from_ms: &u64, to_ms: &u64) -> String {
        self.place(&to_ms.saturating_sub(*from_ms).max(self.span().div_ceil(400)))
    }
}

impl Waterfall {
    fn new(plan: Arc<Plan>, simulated: bool) -> Self {
        let is_running = plan.run.get().is_none();
        let progress = plan.progress.lock().clone();
        let comparison =
            plan.finished().map_or(Comparison::NotStarted, |run| run.comparison.lock().clone());
        let is_changing = is_running || matches!(comparison, Comparison::Running);
        Self { plan, progress, comparison, is_changing, simulated }
    }

    fn is_unlike(&self) -> bool {
        matches!(self.comparison, Comparison::Unlike)
    }

    fn is_being_compared(&self) -> bool {
        matches!(self.comparison, Comparison::Running)
    }
}

impl Runs {
    fn new(eager: &Eager, is_run_missing: bool) -> Self {
        let plans = eager.plans.lock().iter().cloned().collect();
        Self { plans, is_run_missing, simulated: eager.simulated }
    }
}

impl CallReport {
    fn tone(&self) -> &'static str {
        match (self.outcome, self.admission.decision) {
            (Outcome::Failed, _) => "bad",
            (Outcome::Used, Decision::Speculate) => "early",
            (Outcome::Used, _) => "warn",
            _ => "quiet",
        }
    }

    fn start_in_words(&self) -> &'static str {
        if self.admission.decision == Decision::Speculate {
            "could start early"
        } else {
            "waited for its turn"
        }
    }
}

pub(crate) fn routes(eager: Arc<Eager>) -> Router {
    let pages = Router::new()
        .route("/", get(runs))
        .route("/runs/{id}", get(waterfall))
        .route("/runs/{id}/compare", post(compare))
        .route("/static/{name}", get(proxium_pages::assets::serve));
    proxium_pages::with_strict_headers(pages).with_state(eager)
}

async fn runs(State(eager): State<Arc<Eager>>) -> Response {
    render(StatusCode::OK, &Runs::new(&eager, false))
}

async fn waterfall(State(eager): State<Arc<Eager>>, Path(id): Path<String>) -> Response {
    match find(&eager, &id) {
        Some(plan) => render(StatusCode::OK, &Waterfall::new(plan, eager.simulated)),
        None => missing(&eager),
    }
}

async fn compare(State(eager): State<Arc<Eager>>, Path(id): Path<String>) -> Response {
    let Some(plan) = find(&eager, &id) else { return missing(&eager) };
    if let Some(run) = plan.finished() {
        eager.compare(run.clone());
    }
    Redirect::to(&format!("/runs/{}", plan.id)).into_response()
}

fn find(eager: &Eager, id: &str) -> Option<Arc<Plan>> {
    let id: Uuid = id.parse().ok()?;
    eager.plans.lock().iter().find(|plan| plan.id == id).cloned()
}

fn missing(eager: &Eager) -> Response {
    render(StatusCode::NOT_FOUND, &Runs::new(eager, true))
}

fn render(status: StatusCode, page: &impl Template) -> Response {
    match page.render() {
        Ok(html) => (status, Html(html)).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}
