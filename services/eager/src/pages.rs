//! The list of recent runs, and each one's waterfall.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{Html, Redirect};
use axum::routing::{get, post};
use proxium_pages::show::{Count, Moment};
use uuid::Uuid;

use crate::plan::Run;
use crate::report::{CallReport, Outcome};
use crate::{Decision, Eager};

type Page<T> = Result<T, (StatusCode, String)>;

#[derive(Template)]
#[template(path = "runs.html")]
struct Runs {
    runs: Vec<Arc<Run>>,
    simulated: bool,
}

#[derive(Template)]
#[template(path = "waterfall.html")]
struct Waterfall {
    run: Arc<Run>,
    simulated: bool,
}

impl Waterfall {
    /// The time at the right end of the axis, which both runs share.
    fn span(&self) -> u64 {
        self.run.comparison.get().map_or(0, |serial| serial.total_ms).max(self.run.report.total_ms).max(1)
    }

    fn measured_gain(&self, serial_ms: &u64) -> f64 {
        *serial_ms as f64 / self.run.report.total_ms.max(1) as f64
    }

    fn place(&self, ms: &u64) -> String {
        format!("{:.2}%", *ms as f64 * 100.0 / self.span() as f64)
    }

    fn width(&self, call: &CallReport) -> String {
        self.place(&call.ended_ms.saturating_sub(call.started_ms).max(self.span().div_ceil(400)))
    }

    fn tone(&self, call: &CallReport) -> &'static str {
        match (call.outcome, call.admission.decision) {
            (Outcome::Failed, _) => "bad",
            (Outcome::Used, Decision::Speculate) => "early",
            (Outcome::Used, _) => "warn",
            _ => "quiet",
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
    render(&Runs { runs: eager.runs.lock().iter().cloned().collect(), simulated: eager.simulated })
}

async fn waterfall(State(eager): State<Arc<Eager>>, Path(id): Path<Uuid>) -> Page<Html<String>> {
    render(&Waterfall { run: find(&eager, id)?, simulated: eager.simulated })
}

async fn compare(State(eager): State<Arc<Eager>>, Path(id): Path<Uuid>) -> Page<Redirect> {
    eager.compare(find(&eager, id)?).await.map_err(|why| (StatusCode::INTERNAL_SERVER_ERROR, why))?;
    Ok(Redirect::to(&format!("/runs/{id}")))
}

fn find(eager: &Eager, id: Uuid) -> Page<Arc<Run>> {
    let run = eager.runs.lock().iter().find(|run| run.id == id).cloned();
    run.ok_or((StatusCode::NOT_FOUND, "This run is no longer among the recent ones.\n".to_owned()))
}

fn render(page: &impl Template) -> Page<Html<String>> {
    page.render().map(Html).map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}
