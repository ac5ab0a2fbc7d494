//! Where a gateway keeps what matters: Postgres for a pod, and a file for the local router.

use std::sync::Arc;

use async_trait::async_trait;
use proxium_engine::journal::{Key, Recall};
use proxium_store::{ProjectConfig, ProjectId, Record, Store};

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub cause: Box<dyn std::error::Error + Send + Sync>,
    /// The data itself was refused, so that trying again cannot help.
    pub permanent: bool,
}

#[async_trait]
pub trait Backend: Send + Sync {
    /// Some projects, or all.
    async fn project_configs(&self, only: Option<&[ProjectId]>) -> Result<Vec<ProjectConfig>, Failure>;

    async fn recall(&self, project: ProjectId, keys: &[Key]) -> Result<Recall, Failure>;

    /// Writes the calls' journal entries.
    async fn remember(&self, records: &[&Record]) -> Result<(), Failure>;

    /// Books a batch of calls, all or none. Returns the projects that must be loaded again.
    async fn commit(&self, records: &[&Record]) -> Result<Vec<ProjectId>, Failure>;
}

/// Each job has connections of its own, so that one cannot starve another.
pub(crate) struct Postgres {
    configs: Store,
    journal: Store,
    entries: Store,
    books: Store,
}

impl Postgres {
    pub(crate) fn shared(store: &Store) -> Arc<dyn Backend> {
        Arc::new(Self {
            configs: store.with_own_connections(),
            journal: store.clone(),
            entries: store.without_waiting_for_the_disk(),
            books: store.with_own_connections(),
        })
    }
}

impl From<proxium_store::Error> for Failure {
    fn from(error: proxium_store::Error) -> Self {
        Self { permanent: error.is_permanent(), cause: error.into() }
    }
}

#[async_trait]
impl Backend for Postgres {
    async fn project_configs(&self, only: Option<&[ProjectId]>) -> Result<Vec<ProjectConfig>, Failure> {
        Ok(self.configs.project_configs(only).await?)
    }

    async fn recall(&self, project: ProjectId, keys: &[Key]) -> Result<Recall, Failure> {
        Ok(self.journal.recall(project, keys).await?)
    }

    async fn remember(&self, records: &[&Record]) -> Result<(), Failure> {
        Ok(self.entries.remember(records).await?)
    }

    async fn commit(&self, records: &[&Record]) -> Result<Vec<ProjectId>, Failure> {
        Ok(self.books.commit(records).await?)
    }
}
