//! What a gateway needs from whatever keeps its state: Postgres for a pod, a file for the local router, or memory.
//!
//! A backend only reads and writes rows. What those mean is in [`journal`] and [`books`], once for all of them.

pub mod books;
mod budget;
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
use uuid::Uuid;

pub use self::budget::{BudgetPeriod, HardBudget, Payer};
pub use self::ids::{
    KEY_HEADER, KEY_PREFIX, MAX_APPS, OPENAI_BASE_PATH, OVERFLOW_APP, OrgId, ProjectId,
    REPLACED_URL_HEADER, app_name, digest,
};
use self::journal::JournalRows;
pub use self::memory::{Memory, Tables};
pub use self::project::{
    KeyConfig, KeySelection, ProjectConfig, ProviderConfig, RouteTarget, StoredKey,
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

    async fn keys(&self, _selection: KeySelection<'_>) -> Result<Vec<KeyConfig>, Failure> {
        Ok(Vec::new())
    }

    /// The hash of the key behind a signed-in agent's token, while that token lasts.
    fn key_behind(&self, _token: &str) -> Option<[u8; 32]> {
        None
    }

    /// Those of some payers, or of all.
    async fn budgets(&self, _only: Option<&[Payer]>) -> Result<Vec<HardBudget>, Failure> {
        Ok(Vec::new())
    }

    /// Counts a request against a limit that all pods share. Returns whether it is within that.
    async fn count_request(&self, _key: Uuid, _per_minute: u32) -> Result<bool, Failure> {
        Ok(true)
    }

    /// Makes every pod hear of a change.
    async fn announce(&self, _change: Change) -> Result<(), Failure> {
        Ok(())
    }

    /// A session as it was first booked.
    async fn unit(&self, project: ProjectId, id: Key) -> Result<Option<Unit>, Failure>;

    /// Notes whether the work of these units succeeded. Returns whether any of them is known.
    async fn note_outcome(
        &self,
        _project: ProjectId,
        _units: &[Key],
        _success: bool,
    ) -> Result<bool, Failure> {
        Ok(false)
    }

    /// What pods have noted of a conversation whose cache is kept warm.
    async fn activity(&self, project: ProjectId, conversation: u128) -> Result<Activity, Failure>;

    /// Merges by taking the later of each timestamp.
    async fn note_activity(
        &self,
        project: ProjectId,
        conversation: u128,
        activity: Activity,
    ) -> Result<(), Failure>;

    /// Runs [`books::book`] in one transaction.
    async fn commit(&self, records: &[&Record]) -> Result<books::Booked, Failure>;
}

/// A backend that others change too.
#[async_trait]
pub trait SharedBackend: Backend {
    /// Starts to hear of changes, on new connections.
    async fn listen(&self) -> Result<Box<dyn Changes>, Failure>;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Key(Uuid),
    Budget(Payer),
    /// Anything else of a project.
    Project(ProjectId),
    /// No change. Whoever hears it has heard of all that came before.
    Marker(Uuid),
}

#[async_trait]
pub trait Changes: Send {
    /// Returns within seconds, with nothing if nothing has changed. After an error, changes may have been missed.
    async fn next(&mut self) -> Result<BTreeSet<Change>, Failure>;
}

/// A gateway, as another role in the same process sees it.
#[async_trait]
pub trait RunningGateway: Send + Sync {
    /// Waits until every change that is committed applies, or for a few seconds.
    async fn catch_up(&self);

    /// Waits until every call that has ended is stored. Returns false if `limit` ran out.
    async fn flush(&self, limit: Duration) -> bool;
}
