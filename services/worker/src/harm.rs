//! Raises an alert for each app whose holdout shows harm, once a month.

use std::collections::BTreeMap;

use chrono::Utc;
use proxium_engine::proof::{ArmSums, Proof, Verdict, add_sums};
use proxium_store::{Period, ProjectId, Result, Store, Window};

pub(crate) async fn run(store: &Store, project: ProjectId) -> Result<()> {
    let Some((mut tenant, project)) = store.with_holdout(project).await? else { return Ok(()) };
    let now = Utc::now();
    let period = Period::recent(Window::Month, now);
    let mut by_app: BTreeMap<String, Vec<ArmSums>> = BTreeMap::new();
    for row in tenant.arm_sums(&project, period, None).await? {
        add_sums(by_app.entry(row.app).or_default(), row.sums);
    }
    for (app, sums) in by_app {
        let proof = Proof::new(&sums, &tenant.outcome_sums(&project, period, Some(&app)).await?);
        if proof.verdict == Verdict::Harms {
            let event = format!("harm {} {} {app}", project.id.0, now.format("%Y-%m"));
            let signs = proof.outcomes.harms.join(" ");
            let text = format!(
                "In the project {}, the savers harm the work of {app}: {signs}",
                project.name
            );
            tenant.raise_alert(&event, "harm", &text).await?;
        }
    }
    tenant.commit().await
}
