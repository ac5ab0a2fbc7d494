//! Puts what a batch of calls has brought about into the outbox of alerts. The worker looks at budgets itself.

use std::collections::BTreeMap;

use proxium_backend::books::{AppId, Posted};
use proxium_engine::ledger::Scope;
use proxium_engine::plan;
use proxium_engine::savers::{self, AppState};
use proxium_engine::units::Money;
use serde::Serialize;
use sqlx::PgConnection;
use sqlx::types::Json;

use super::Record;
use crate::{ProjectId, Result};

/// A smaller loss is not worth anyone's attention, and every saver starts with one.
const LEAST_LOSS: Money = Money(1_000_000_000);

#[derive(Serialize)]
struct Alert {
    project_id: ProjectId,
    /// An event is raised only once.
    event: String,
    kind: &'static str,
    text: String,
}

/// `apps` has the states that the calls have changed.
pub(super) async fn write(
    connection: &mut PgConnection,
    apps: &BTreeMap<AppId, AppState>,
    calls: &[Posted<'_>],
) -> Result<()> {
    let mut alerts = Vec::new();
    for call in calls {
        alerts.extend(closed_gates(call));
        if let Some(state) = apps.get(&(call.record.project, call.record.request.source.clone())) {
            alerts.extend(losses(call.record, state));
        }
    }
    if alerts.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO alerts (org_id, event, kind, text)
         SELECT org_id, event, kind, format('In the project %s, %s', p.name, text)
         FROM jsonb_to_recordset($1) AS given (project_id uuid, event text, kind text, text text)
         JOIN projects p ON p.id = project_id JOIN webhooks USING (org_id) ORDER BY 1, 2 ON CONFLICT DO NOTHING",
        Json(alerts) as _,
    )
    .execute(connection)
    .await?;
    Ok(())
}

fn closed_gates(Posted { record, sums }: &Posted<'_>) -> Vec<Alert> {
    let closed = sums.iter().filter(|(series, counts)| {
        series.scope == Scope::Pair && counts.get(plan::Metric::ClosedGates) > 0
    });
    let alerts = closed.map(|(series, _)| Alert {
        project_id: record.project,
        event: format!("gate {} {}", record.request.id, series.name),
        kind: "gate_closed",
        text: format!("regrets have closed the gate of {} for {}. It skips nothing until it has earned that again.", series.name, series.app),
    });
    alerts.collect()
}

fn losses(Record { project, request, facts, .. }: &Record, state: &AppState) -> Vec<Alert> {
    let app = &request.source;
    let now_ms = request.started_at.timestamp_millis();
    let month = request.started_at.format("%Y-%m");
    let spend = state.losses.spend(now_ms).usd();
    let Some(cap) = &facts.cap else { return Vec::new() };
    let tolerated = cap.share_of_spend(&state.losses, now_ms);
    let mut alerts = Vec::new();
    for saver in savers::all() {
        let loss = state.losses.loss(saver.name, now_ms);
        let name = saver.title.to_lowercase();
        if loss >= LEAST_LOSS && loss > tolerated {
            alerts.push(Alert {
                project_id: *project,
                event: format!("loss {} {month} {name} {app}", project.0),
                kind: "saver_loses",
                text: format!(
                    "{name} has lost ${:.2} for {app} in 30 days, on a spend of ${spend:.2}.",
                    loss.usd()
                ),
            });
        }
    }
    alerts
}
