//! Postgres, as a gateway pod's backend.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::RwLock;
use proxium_backend::books::Booked;
use proxium_backend::journal::{JournalRows, NewRow, RowId, StoredRow};
use proxium_backend::{
    Backend, Change, Changes, Failure, HardBudget, KeyConfig, KeySelection, LoadedProject, Payer,
    Record, SharedBackend,
};
use proxium_engine::cache::Activity;
use proxium_engine::conversation::Key;
use proxium_engine::holdout::Unit;

use super::steps::Recorder;
use crate::connections::KeptConnection;
use crate::{Error, ProjectId, Store};

pub struct PodBackend {
    store: Store,
    pools: RwLock<Arc<Pools>>,
    recorder: Recorder,
}

/// Each job has connections of its own, so that one cannot starve another.
struct Pools {
    configs: Store,
    journal: Store,
    entries: Store,
    entry_writer: KeptConnection,
    books: Store,
}

impl Pools {
    fn new(store: &Store) -> Arc<Self> {
        Arc::new(Self {
            configs: store.with_own_connections(),
            journal: store.with_own_connections(),
            entries: store.without_waiting_for_the_disk(),
            entry_writer: KeptConnection::default(),
            books: store.with_own_connections(),
        })
    }
}

impl PodBackend {
    pub fn new(store: Store) -> Arc<Self> {
        Arc::new(Self {
            pools: RwLock::new(Pools::new(&store)),
            store,
            recorder: Recorder::default(),
        })
    }

    fn pools(&self) -> Arc<Pools> {
        self.pools.read().clone()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { permanent: error.is_permanent(), cause: error.into() }
    }
}

#[async_trait]
impl Backend for PodBackend {
    async fn project_configs(
        &self,
        only: Option<&[ProjectId]>,
    ) -> Result<Vec<LoadedProject>, Failure> {
        Ok(self.pools().configs.project_configs(only).await?)
    }

    async fn keys(&self, selection: KeySelection<'_>) -> Result<Vec<KeyConfig>, Failure> {
        Ok(self.pools().configs.live_keys(selection).await?)
    }

    fn key_behind(&self, token: &str) -> Option<[u8; 32]> {
        self.store.secret.key_behind(token)
    }

    async fn budgets(&self, only: Option<&[Payer]>) -> Result<Vec<HardBudget>, Failure> {
        Ok(self.pools().configs.hard_budgets(only).await?)
    }

    async fn count_request(&self, key: uuid::Uuid, per_minute: u32) -> Result<bool, Failure> {
        Ok(self.pools().entries.count_request(key, per_minute).await?)
    }

    async fn announce(&self, change: Change) -> Result<(), Failure> {
        let mut connection = self.pools().configs.pool.acquire().await.map_err(Error::from)?;
        Ok(super::announce(&mut connection, [change]).await?)
    }

    async fn unit(&self, project: ProjectId, id: Key) -> Result<Option<Unit>, Failure> {
        Ok(self.pools().journal.unit(project, id).await?)
    }

    async fn note_outcome(
        &self,
        project: ProjectId,
        units: &[Key],
        success: bool,
    ) -> Result<bool, Failure> {
        Ok(self.pools().books.note_outcome(project, units, success).await?)
    }

    async fn activity(&self, project: ProjectId, conversation: u128) -> Result<Activity, Failure> {
        Ok(self.pools().journal.activity(project, conversation).await?)
    }

    async fn note_activity(
        &self,
        project: ProjectId,
        conversation: u128,
        activity: Activity,
    ) -> Result<(), Failure> {
        Ok(self.pools().entries.note_activity(project, conversation, activity).await?)
    }

    async fn commit(&self, records: &[&Record]) -> Result<Booked, Failure> {
        Ok(self.pools().books.commit(records, &self.recorder).await?)
    }
}

#[async_trait]
impl JournalRows for PodBackend {
    async fn read_rows(&self, project: ProjectId, keys: &[Key]) -> Result<Vec<StoredRow>, Failure> {
        Ok(self.pools().journal.read_rows(project, keys).await?)
    }

    async fn read_chain(&self, project: ProjectId, key: Key) -> Result<Vec<StoredRow>, Failure> {
        Ok(self.pools().journal.read_chain(project, key).await?)
    }

    async fn write_rows(&self, rows: BTreeMap<RowId, NewRow>) -> Result<HashSet<RowId>, Failure> {
        let pools = self.pools();
        let mut connection = pools.entry_writer.take(&pools.entries).await?;
        let written = pools.entries.write_rows(&mut connection, rows).await?;
        pools.entry_writer.keep(connection);
        Ok(written)
    }
}

#[async_trait]
impl SharedBackend for PodBackend {
    async fn listen(&self) -> Result<Box<dyn Changes>, Failure> {
        let listener = self.store.listen().await?;
        // Where the last listener has gone silent, the other connections most likely have too.
        *self.pools.write() = Pools::new(&self.store);
        Ok(Box::new(listener))
    }
}
