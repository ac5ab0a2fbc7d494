//! Every project and key, cached in the pod.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use proxium_backend::{Backend, Failure, ProjectId, digest};
use tokio::time::timeout;

use super::{Key, Project};
use crate::call::Refusal;

/// While a load hangs on a dead connection, no revocation can be loaded.
const RELOAD_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Directory {
    backend: Arc<dyn Backend>,
    listing: RwLock<Listing>,
    /// Loads take turns, so that an older one cannot overwrite a newer.
    loading: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Listing {
    projects: HashMap<ProjectId, Arc<Project>>,
    /// By the key's hash.
    keys: HashMap<[u8; 32], LiveKey>,
    unreadable: BTreeSet<ProjectId>,
}

type KeyAndProject = (Arc<Key>, Arc<Project>);

struct LiveKey {
    project: ProjectId,
    /// `None` if its project cannot be read.
    loaded: Option<KeyAndProject>,
}

impl Directory {
    /// It is empty until it is loaded.
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Arc<Self> {
        Arc::new(Self {
            backend,
            listing: RwLock::default(),
            loading: tokio::sync::Mutex::default(),
        })
    }

    /// `None` for a key that is unknown or revoked.
    pub(crate) fn find(&self, key: &str) -> Option<Result<KeyAndProject, Refusal>> {
        self.find_by_hash(&digest(key))
    }

    pub(crate) fn find_by_hash(&self, hash: &[u8; 32]) -> Option<Result<KeyAndProject, Refusal>> {
        Some(self.listing.read().keys.get(hash)?.loaded.clone().ok_or(Refusal::UnreadableProject))
    }

    /// For the local router, whose callers have no key.
    pub(crate) fn project(&self, id: ProjectId) -> Option<Arc<Project>> {
        self.listing.read().projects.get(&id).cloned()
    }

    pub(crate) fn unreadable_projects(&self) -> BTreeSet<ProjectId> {
        self.listing.read().unreadable.clone()
    }

    /// Returns whether it worked.
    pub(crate) async fn reload_or_warn(&self, projects: &[ProjectId]) -> bool {
        match timeout(RELOAD_TIMEOUT, self.load(Some(projects))).await {
            Ok(Ok(())) => return true,
            Ok(Err(error)) => tracing::warn!(%error, "cannot reload a project"),
            Err(_) => tracing::warn!("reloading a project timed out"),
        }
        false
    }

    /// A project that cannot be read refuses its calls: its last good settings may hold a key since revoked.
    pub(crate) async fn load(&self, only: Option<&[ProjectId]>) -> Result<(), Failure> {
        let _turn = self.loading.lock().await;
        let mut loaded = Listing::default();
        for project in self.backend.project_configs(only).await? {
            match project {
                Ok(mut config) => {
                    let keys = std::mem::take(&mut config.keys);
                    let project = Arc::new(Project::from(config));
                    loaded.projects.insert(project.id, project.clone());
                    for key in keys {
                        let hash = key.hash;
                        let both = Some((Arc::new(Key::from(key)), project.clone()));
                        loaded.keys.insert(hash, LiveKey { project: project.id, loaded: both });
                    }
                }
                Err(project) => {
                    if !self.listing.read().unreadable.contains(&project.id) {
                        let cause = &project.cause;
                        tracing::error!(project = %project.id.0, %cause, "a project cannot be read, so its calls are refused");
                    }
                    loaded.unreadable.insert(project.id);
                    for hash in project.key_hashes {
                        loaded.keys.insert(hash, LiveKey { project: project.id, loaded: None });
                    }
                }
            }
        }
        let is_kept = |project: &ProjectId| only.is_some_and(|only| !only.contains(project));
        let mut listing = self.listing.write();
        listing.projects.retain(|id, _| is_kept(id));
        listing.projects.extend(loaded.projects);
        listing.keys.retain(|_, key| is_kept(&key.project));
        listing.keys.extend(loaded.keys);
        listing.unreadable.retain(is_kept);
        listing.unreadable.extend(loaded.unreadable);
        Ok(())
    }
}
