//! What a gateway needs from whatever keeps its state: Postgres for a pod, and a file for the local router.

mod ids;
mod project;
mod record;

use std::collections::BTreeSet;

use async_trait::async_trait;
use proxium_engine::cache::Activity;
use proxium_engine::conversation::{Key, Recall};
use proxium_engine::holdout::Unit;

pub use self::ids::{KEY_PREFIX, MAX_APPS, OVERFLOW_APP, OrgId, ProjectId, app_name, digest};
pub use self::project::{
    Budget, BudgetScope, KeyConfig, ProjectConfig, ProviderConfig, StoredKey, Target,
    UnreadableProject,
};
pub use self::record::{AGENT_HUNG_UP, CallError, Details, Record, Refuser, RequestLog};

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub cause: Box<dyn std::error::Error + Send + Sync>,
    /// The data itself was refused, so that trying again cannot help.
    pub permanent: bool,
}

pub type LoadedProject = Result<ProjectConfig, UnreadableProject>;

#[async_trait]
pub trait Backend: Send + Sync {
    /// Some projects, or all.
    async fn project_configs(
        &self,
        only: Option<&[ProjectId]>,
    ) -> Result<Vec<LoadedProject>, Failure>;

    async fn recall(&self, project: ProjectId, keys: &[Key]) -> Result<Recall, Failure>;

    /// The state row under this key, and each base behind it.
    async fn recall_state(&self, project: ProjectId, key: Key) -> Result<Vec<Vec<u8>>, Failure>;

    /// A session as it was first booked.
    async fn unit(&self, project: ProjectId, id: Key) -> Result<Option<Unit>, Failure>;

    /// What pods have noted of a conversation whose cache is kept warm.
    async fn activity(&self, project: ProjectId, conversation: u128) -> Result<Activity, Failure>;

    /// Of each time, the later one stays.
    async fn note_activity(
        &self,
        project: ProjectId,
        conversation: u128,
        activity: Activity,
    ) -> Result<(), Failure>;

    /// Writes the calls' journal entries.
    async fn remember(&self, records: &[&Record]) -> Result<(), Failure>;

    /// Books a batch of calls, all or none. Returns the projects that must be loaded again.
    async fn commit(&self, records: &[&Record]) -> Result<Vec<ProjectId>, Failure>;
}

/// A backend that others change too.
#[async_trait]
pub trait SharedBackend: Backend {
    /// Starts to hear of changes, on new connections.
    async fn listen(&self) -> Result<Box<dyn Changes>, Failure>;
}

#[async_trait]
pub trait Changes: Send {
    /// Returns within seconds, with no project if none has changed. After an error, changes may have been missed.
    async fn next(&mut self) -> Result<BTreeSet<ProjectId>, Failure>;
}
