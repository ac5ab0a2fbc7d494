//! The list of recent runs, and each one's waterfall.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use askama::Template;
use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{Html, Redirect};
use axum::routing::{get, post};
use proxium_pages::show::{Count, Moment};
use uuid::Uuid;

use crate::driver::CANCELLED;
use crate::plan::{Plan, Run};
use crate::report::{CallReport, Outcome};
use crate::{Decision, Eager};

type Page<T> = Result<T, (StatusCode, String)>;

#[derive(Template)]
#[template(path = "runs.html")]
struct Runs {
    plans: Vec<Arc<Plan>>,
    simulated: bool,
}

#[derive(Template)]
#[template(path = "waterfall.html")]
struct Waterfall {
    plan: Arc<Plan>,
    simulated: bool,
}

impl Plan {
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
    fn is_being_compared(&self) -> bool {
        self.is_compared.load(Ordering::Relaxed) && self.comparison.get().is_none()
    }

    /// The time at the right end of the axis, which both runs share.
    fn span(&self) -> u64 {
        let serial = self.comparison.get().and_then(|serial| serial.as_ref().ok());
        serial.map_or(0, |serial| serial.total_ms).max(self.report.total_ms).max(1)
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
    fn is_changing(&self) -> bool {
        self.plan.run.get().is_none()
            || self.plan.finished().is_some_and(|run| run.is_being_compared())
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

async fn runs(State(eager): State<Arc<Eager>>) -> Page<Html<String>> {
    render(&Runs {
        plans: eager.plans.lock().iter().cloned().collect(),
        simulated: eager.simulated,
    })
}

async fn waterfall(State(eager): State<Arc<Eager>>, Path(id): Path<Uuid>) -> Page<Html<String>> {
    render(&Waterfall { plan: find(&eager, id)?, simulated: eager.simulated })
}

async fn compare(State(eager): State<Arc<Eager>>, Path(id): Path<Uuid>) -> Page<Redirect> {
    if let Some(run) = find(&eager, id)?.finished() {
        eager.compare(run.clone());
    }
    Ok(Redirect::to(&format!("/runs/{id}")))
}

fn find(eager: &Eager, id: Uuid) -> Page<Arc<Plan>> {
    let plan = eager.plans.lock().iter().find(|plan| plan.id == id).cloned();
    plan.ok_or((StatusCode::NOT_FOUND, "This run is no longer among the recent ones.\n".to_owned()))
}

fn render(page: &impl Template) -> Page<Html<String>> {
    page.render().map(Html).map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}
