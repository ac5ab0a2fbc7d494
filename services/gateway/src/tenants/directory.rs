//! Every project, key and hard budget, cached in the pod. Each kind is loaded apart, so none waits for another.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use governor::{DefaultDirectRateLimiter, Quota};
use parking_lot::RwLock;
use proxium_backend::{Backend, Failure, KeySelection, OrgId, Payer, ProjectId};
use tokio::sync::Mutex;
use tokio::time::timeout;
use uuid::Uuid;

use super::{Budgets, Key, Project};
use crate::call::Refusal;

/// While a load hangs on a dead connection, no later one of its kind can begin.
const RELOAD_TIMEOUT: Duration = Duration::from_secs(3);
/// Anyone can send an unknown key, so only this many a second are looked for.
const SEARCHES_PER_SECOND: NonZeroU32 = NonZeroU32::new(50).expect("it is not zero");

pub(crate) struct Directory {
    backend: Arc<dyn Backend>,
    /// The organisation that may use the pod's own cloud role.
    role_user: Option<OrgId>,
    projects: RwLock<Projects>,
    keys: RwLock<Keys>,
    pub(crate) budgets: Budgets,
    turns: Turns,
    searches: DefaultDirectRateLimiter,
}

/// Loads of one kind take turns, so that an older one cannot overwrite a newer.
#[derive(Default)]
struct Turns {
    projects: Mutex<()>,
    keys: Mutex<()>,
    budgets: Mutex<()>,
}

#[derive(Default)]
struct Projects {
    by_id: HashMap<ProjectId, Arc<Project>>,
    unreadable: BTreeSet<ProjectId>,
}

#[derive(Default)]
struct Keys {
    by_hash: HashMap<[u8; 32], Arc<Key>>,
    hashes: HashMap<Uuid, [u8; 32]>,
}

impl Keys {
    fn remove(&mut self, id: &Uuid) {
        if let Some(hash) = self.hashes.remove(id) {
            self.by_hash.remove(&hash);
        }
    }
}

/// Fails a load that takes too long.
pub(crate) async fn in_time(
    load: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    timeout(RELOAD_TIMEOUT, load)
        .await
        .map_err(|elapsed| Failure { cause: elapsed.into(), permanent: false })?
}

impl Directory {
    /// It is empty until it is loaded.
    pub(crate) fn new(backend: Arc<dyn Backend>, role_user: Option<OrgId>) -> Arc<Self> {
        Arc::new(Self {
            backend,
            role_user,
            projects: RwLock::default(),
            keys: RwLock::default(),
            budgets: Budgets::default(),
            turns: Turns::default(),
            searches: DefaultDirectRateLimiter::direct(Quota::per_second(SEARCHES_PER_SECOND)),
        })
    }

    pub(crate) fn find(
        &self,
        hash: &[u8; 32],
        now: DateTime<Utc>,
    ) -> Result<(Arc<Key>, Arc<Project>), Refusal> {
        let key = self.keys.read().by_hash.get(hash).cloned().ok_or(Refusal::BadKey)?;
        if key.config.expires_at.is_some_and(|end| end <= now) {
            return Err(Refusal::ExpiredKey);
        }
        let projects = self.projects.read();
        match projects.by_id.get(&key.config.project) {
            Some(project) => Ok((key, project.clone())),
            None if projects.unreadable.contains(&key.config.project) => {
                Err(Refusal::UnreadableProject)
            }
            None => Err(Refusal::BadKey),
        }
    }

    /// Looks for a key that was made or renewed so lately that the pod has not heard of it yet.
    pub(crate) async fn search(&self, hash: &[u8; 32]) -> Result<(), Failure> {
        if self.searches.check().is_err() {
            return Ok(());
        }
        self.load_keys(KeySelection::Hash(hash)).await?;
        let project = self.keys.read().by_hash.get(hash).map(|key| key.config.project);
        match project.filter(|id| self.project(*id).is_none()) {
            Some(new) => self.load_projects(Some(&[new])).await,
            None => Ok(()),
        }
    }

    pub(crate) fn project(&self, id: ProjectId) -> Option<Arc<Project>> {
        self.projects.read().by_id.get(&id).cloned()
    }

    pub(crate) fn unreadable_projects(&self) -> BTreeSet<ProjectId> {
        self.projects.read().unreadable.clone()
    }

    pub(crate) async fn reload_or_warn(&self, projects: &[ProjectId]) {
        if let Err(error) = in_time(self.load_projects(Some(projects))).await {
            tracing::warn!(%error, "cannot reload a project");
        }
    }

    pub(crate) async fn load_all(&self) -> Result<(), Failure> {
        self.load_budgets(None).await?;
        self.load_keys(KeySelection::All).await?;
        self.load_projects(None).await
    }

    pub(crate) async fn load_budgets(&self, only: Option<&[Payer]>) -> Result<(), Failure> {
        if only.is_some_and(<[Payer]>::is_empty) {
            return Ok(());
        }
        let _turn = self.turns.budgets.lock().await;
        self.budgets.replace(only, self.backend.budgets(only).await?);
        Ok(())
    }

    pub(super) async fn load_keys(&self, selection: KeySelection<'_>) -> Result<(), Failure> {
        let _turn = self.turns.keys.lock().await;
        let loaded = self.backend.keys(selection).await?;
        // A new key is capped from its first call.
        if !matches!(selection, KeySelection::All) {
            let payers: BTreeSet<&Payer> = loaded.iter().flat_map(|key| &key.payers).collect();
            self.load_budgets(Some(&Vec::from_iter(payers.into_iter().cloned()))).await?;
        }
        let mut keys = self.keys.write();
        match selection {
            KeySelection::All => *keys = Keys::default(),
            KeySelection::Ids(ids) => ids.iter().for_each(|id| keys.remove(id)),
            KeySelection::Hash(_) => {}
        }
        for key in loaded {
            keys.remove(&key.id);
            keys.hashes.insert(key.id, key.hash);
            keys.by_hash.insert(key.hash, Arc::new(key.into()));
        }
        Ok(())
    }

    /// A project that cannot be read refuses its calls: its last good settings may name a provider since removed.
    pub(super) async fn load_projects(&self, only: Option<&[ProjectId]>) -> Result<(), Failure> {
        let _turn = self.turns.projects.lock().await;
        let mut loaded = Projects::default();
        for project in self.backend.project_configs(only).await? {
            match project {
                Ok(config) => {
                    let may_use_role = self.role_user == Some(config.organisation);
                    loaded.by_id.insert(config.id, Arc::new(Project::new(config, may_use_role)));
                }
                Err(project) => {
                    if !self.projects.read().unreadable.contains(&project.id) {
                        let cause = &project.cause;
                        tracing::error!(project = %project.id.0, %cause, "a project cannot be read, so its calls are refused");
                    }
                    loaded.unreadable.insert(project.id);
                }
            }
        }
        let mut projects = self.projects.write();
        let Some(only) = only else {
            *projects = loaded;
            return Ok(());
        };
        for id in only {
            projects.by_id.remove(id);
            projects.unreadable.remove(id);
        }
        projects.by_id.extend(loaded.by_id);
        projects.unreadable.extend(loaded.unreadable);
        Ok(())
    }
}
