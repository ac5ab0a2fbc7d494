//! Scores variants of a project's instruction on its recorded steps, and promotes a winner.

use proxium_engine::plan::Scores;
use proxium_store::{ProjectId, Result, Store};

pub(crate) async fn run(store: &Store, project: ProjectId) -> Result<()> {
    let instruction = store.instruction(project).await?;
    let steps = store.recorded_steps(project).await?;
    // In `up`, this process is also serving calls.
    let scores = tokio::task::block_in_place(|| Scores::new(&instruction, &steps));
    if scores.steps > 0 {
        store.save_scores(project, &scores).await?;
    }
    if let Some(promoted) = scores.promoted {
        tracing::info!(project = %project.0, version = promoted.version, "a new instruction is in force");
    }
    Ok(())
}
