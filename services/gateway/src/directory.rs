//! Every project and key, cached in the pod and kept up to date.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use proxium_store::{Change, Changes, KeyConfig, ProjectId, Store, digest};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::backend::{Backend, Failure};
use crate::project::Project;

/// A listening connection can die without a sign, so it is replaced this often, with a full reload.
const REFRESH: Duration = Duration::from_secs(300);
const RETRY: Duration = Duration::from_millis(250);
const LOAD_TIMEOUT: Duration = Duration::from_secs(20);

type Keys = HashMap<[u8; 32], (Arc<KeyConfig>, Arc<Project>)>;

pub(crate) struct Directory {
    backend: Arc<dyn Backend>,
    /// By the key's hash. Only a key leads to a project.
    keys: RwLock<Keys>,
    /// Loads take turns, so that an older one cannot overwrite a newer.
    loading: tokio::sync::Mutex<()>,
}

impl Directory {
    /// It is empty until it is loaded.
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Arc<Self> {
        Arc::new(Self { backend, keys: RwLock::default(), loading: tokio::sync::Mutex::default() })
    }

    /// Loads every project, and from then on follows their changes in `store`.
    pub(crate) async fn follow(self: &Arc<Self>, store: Store) -> Result<(), Failure> {
        let changes = self.connect(&store).await?;
        tokio::spawn(self.clone().keep_following(store, changes));
        Ok(())
    }

    pub(crate) fn find(&self, key: &str) -> Option<(Arc<KeyConfig>, Arc<Project>)> {
        self.keys.read().get(&digest(key)).cloned()
    }

    /// Returns whether it worked.
    pub(crate) async fn reload_or_warn(&self, projects: &[ProjectId]) -> bool {
        match timeout(LOAD_TIMEOUT, self.load(Some(projects))).await {
            Ok(Ok(())) => return true,
            Ok(Err(error)) => tracing::warn!(%error, "cannot reload a project"),
            Err(_) => tracing::warn!("reloading a project timed out"),
        }
        false
    }

    /// Listens first and loads second, so that no change falls between.
    async fn connect(&self, store: &Store) -> Result<Changes, Failure> {
        let changes = store.changes().await?;
        self.load(None).await?;
        Ok(changes)
    }

    pub(crate) async fn load(&self, only: Option<&[ProjectId]>) -> Result<(), Failure> {
        let _turn = self.loading.lock().await;
        let mut loaded = Keys::new();
        for mut config in self.backend.project_configs(only).await? {
            let keys = std::mem::take(&mut config.keys);
            let project = Arc::new(Project::from(config));
            loaded.extend(keys.into_iter().map(|key| (key.hash, (Arc::new(key), project.clone()))));
        }
        let mut keys = self.keys.write();
        keys.retain(|_, (_, project)| only.is_some_and(|only| !only.contains(&project.id)));
        keys.extend(loaded);
        Ok(())
    }

    async fn keep_following(self: Arc<Self>, store: Store, mut changes: Changes) {
        loop {
            let refresh_at = Instant::now() + REFRESH;
            while let Ok(Change::Project(project)) = timeout_at(refresh_at, changes.next()).await {
                if !self.reload_or_warn(&[project]).await {
                    break;
                }
            }
            drop(changes);
            changes = loop {
                match timeout(LOAD_TIMEOUT, self.connect(&store)).await {
                    Ok(Ok(changes)) => break changes,
                    _ => sleep(RETRY).await,
                }
            };
        }
    }
}
