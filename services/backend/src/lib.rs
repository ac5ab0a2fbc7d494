//! What a gateway needs from whatever keeps its state: Postgres for a pod, a file for the local router, or memory.
//!
//! A backend only reads and writes rows. What those mean is in [`journal`] and [`books`], once for all of them.

pub mod books;
mod ids;
pub mod journal;
mod memory;
mod project;
mod record;

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use proxium_engine::cache::Activity;
use proxium_engine::conversation::Key;
use proxium_engine::holdout::Unit;

pub use self::ids::{
    KEY_HEADER, KEY_PREFIX, MAX_APPS, OPENAI_BASE_PATH, OVERFLOW_APP, OrgId, ProjectId,
    REPLACED_URL_HEADER, app_name, digest,
};
use self::journal::JournalRows;
pub use self::memory::{Memory, Tables};
pub use self::project::{
    Budget, BudgetScope, KeyConfig, ProjectConfig, ProviderConfig, RouteTarget, StoredKey,
    UnreadableProject, compile_globs,
};
pub use self::record::{AGENT_HUNG_UP, CallError, Details, Limit, Record, Refuser, RequestLog};

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub cause: Box<dyn std::error::Error + Send + Sync>,
    /// The data itself was refused, so that trying again cannot help.
    pub permanent: bool,
}

pub type LoadedProject = Result<ProjectConfig, UnreadableProject>;

#[async_trait]
pub trait Backend: JournalRows {
    /// Some projects, or all.
    async fn project_configs(
        &self,
        only: Option<&[ProjectId]>,
    ) -> Result<Vec<LoadedProject>, Failure>;

    /// A session as it was first booked.
    async fn unit(&self, project: ProjectId, id: Key) -> Result<Option<Unit>, Failure>;

    /// What pods have noted of a conversation whose cache is kept warm.
    async fn activity(&self, project: ProjectId, conversation: u128) -> Result<Activity, Failure>;

    /// Merges by taking the later of each timestamp.
    async fn note_activity(
        &self,
        project: ProjectId,
        conversation: u128,
        activity: Activity,
    ) -> Result<(), Failure>;

    /// Runs [`books::book`] in one transaction. Returns the projects that must be loaded again.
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

/// A gateway, as another role in the same process sees it.
#[async_trait]
pub trait RunningGateway: Send + Sync {
    /// Makes a change apply now, without waiting to hear of it.
    async fn reload(&self, projects: &[ProjectId]);

    /// Waits until every call that has ended is stored. Returns false if `limit` ran out.
    async fn flush(&self, limit: Duration) -> bool;
}
