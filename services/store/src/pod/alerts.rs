//! Puts what a batch of calls has brought about into the outbox of alerts. The worker looks at budgets itself.

use std::collections::BTreeMap;

use proxium_engine::ledger::{Counts, Scope};
use proxium_engine::plan;
use proxium_engine::savers::AppState;
use proxium_engine::units::Money;
use sqlx::PgConnection;
use uuid::Uuid;

use super::Record;
use crate::Result;

/// A smaller loss is not worth anyone's attention, and every saver starts with one.
const LEAST_LOSS: Money = Money(1_000_000_000);

/// Each kind and text, by project and event.
#[derive(Default)]
pub(super) struct Alerts(BTreeMap<(Uuid, String), (&'static str, String)>);

impl Alerts {
    /// `posted` and `state` are as the call has left them.
    pub(super) fn add(
        &mut self,
        Record { project, request, .. }: &Record,
        posted: &BTreeMap<(Scope, String), Counts>,
        state: &AppState,
    ) {
        let app = &request.source;
        for ((scope, pair), counts) in posted {
            if *scope == Scope::Pair && counts.get(plan::Metric::ClosedGates) > 0 {
                let text = format!(
                    "regrets have closed the gate of {pair} for {app}. It skips nothing until it has earned that again."
                );
                self.0.insert(
                    (project.0, format!("gate {} {pair}", request.id)),
                    ("gate_closed", text),
                );
            }
        }
        let now = request.started_at;
        for saver in &state.losses.past_cap {
            let loss = state.losses.loss(*saver, now.timestamp_millis());
            if loss >= LEAST_LOSS {
                let spend = state.losses.spend(now.timestamp_millis()).usd();
                let name = saver.to_string().to_lowercase();
                let text = format!(
                    "{name} has lost ${:.2} for {app} in 30 days, on a spend of ${spend:.2}.",
                    loss.usd()
                );
                let month = &now.date_naive().to_string()[..7];
                self.0.insert(
                    (project.0, format!("loss {} {month} {name} {app}", project.0)),
                    ("saver_loses", text),
                );
            }
        }
    }

    pub(super) async fn write(self, connection: &mut PgConnection) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let ((projects, events), (kinds, texts)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
            self.0.into_iter().collect();
        sqlx::query!(
            "INSERT INTO alerts (org_id, event, kind, text)
             SELECT org_id, event, kind, format('In the project %s, %s', p.name, text)
             FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[]) AS given (project_id, event, kind, text)
             JOIN projects p ON p.id = project_id JOIN webhooks USING (org_id) ON CONFLICT DO NOTHING",
            &projects,
            &events,
            &kinds as _,
            &texts,
        )
        .execute(connection)
        .await?;
        Ok(())
    }
}
