//! Keeps the directory up to date with the changes in the backend.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::Retryable;
use proxium_backend::{Change, Changes, Failure, KeySelection, SharedBackend};
use tokio::sync::{broadcast, mpsc};
use tokio::time::timeout;
use uuid::Uuid;

use super::{Directory, in_time};
use crate::publisher::endless_retries;

/// Everything is loaded again this often, for changes that were made by hand in tables that announce none.
const FULL_RELOAD_EVERY: Duration = Duration::from_secs(300);
const FULL_RELOAD_TIMEOUT: Duration = Duration::from_secs(20);

const MAX_BATCH: usize = 500;

pub(crate) struct Listener {
    pub(crate) backend: Arc<dyn SharedBackend>,
    pub(crate) directory: Arc<Directory>,
    /// Set while changes may be going unheard.
    pub(crate) is_disconnected: Arc<AtomicBool>,
    /// Gets each marker, once all that was heard before it is loaded.
    pub(crate) markers: broadcast::Sender<Uuid>,
}

impl Listener {
    /// Loads every project, and from then on follows their changes.
    pub(crate) async fn start(self) -> Result<(), Failure> {
        let changes = self.connect().await?;
        tokio::spawn(self.keep_following(changes));
        Ok(())
    }

    /// Listens first and loads second, so that no change falls between.
    async fn connect(&self) -> Result<Box<dyn Changes>, Failure> {
        let changes = self.backend.listen().await?;
        self.directory.load_all().await?;
        Ok(changes)
    }

    async fn keep_following(self, mut changes: Box<dyn Changes>) {
        loop {
            let cause = self.follow(changes).await;
            tracing::warn!(
                cause,
                "cannot hear of changes; known keys are served until the database is back"
            );
            self.is_disconnected.store(true, Ordering::Relaxed);
            let connect = async || {
                let connected = timeout(FULL_RELOAD_TIMEOUT, self.connect()).await;
                connected.ok().and_then(Result::ok).ok_or(())
            };
            let Ok(reconnected) = (|| connect()).retry(endless_retries()).await else { return };
            changes = reconnected;
            self.is_disconnected.store(false, Ordering::Relaxed);
            tracing::info!("every project is up to date again");
        }
    }

    /// Returns why it cannot go on. Each kind of change has a queue, so that a revocation waits for no other kind.
    async fn follow(&self, mut changes: Box<dyn Changes>) -> String {
        let directory = &self.directory;
        let (keys, key_queue) = mpsc::unbounded_channel();
        let (budgets, budget_queue) = mpsc::unbounded_channel();
        let (projects, project_queue) = mpsc::unbounded_channel();
        let listen = async {
            loop {
                let retried = directory.unreadable_projects().into_iter().map(Change::Project);
                for change in retried.chain(changes.next().await?) {
                    match change {
                        Change::Key(id) => drop(keys.send(Job::Load(id))),
                        Change::Budget(payer) => drop(budgets.send(Job::Load(payer))),
                        Change::Project(id) => drop(projects.send(Job::Load(id))),
                        Change::Marker(id) => {
                            let marker = Arc::new(Marker { id, reached: self.markers.clone() });
                            drop(keys.send(Job::Pass { _marker: marker.clone() }));
                            drop(budgets.send(Job::Pass { _marker: marker.clone() }));
                            drop(projects.send(Job::Pass { _marker: marker }));
                        }
                    }
                }
            }
        };
        let reload_all = async {
            loop {
                tokio::time::sleep(FULL_RELOAD_EVERY).await;
                let reloaded = timeout(FULL_RELOAD_TIMEOUT, directory.load_all()).await;
                reloaded
                    .map_err(|elapsed| Failure { cause: elapsed.into(), permanent: false })??;
            }
        };
        let ended: Result<(), Failure> = tokio::select! {
            ended = listen => ended,
            ended = reload_all => ended,
            ended = work_off(key_queue, |ids| async move { directory.load_keys(KeySelection::Ids(&ids)).await }) => ended,
            ended = work_off(budget_queue, |payers| async move { directory.load_budgets(Some(&payers)).await }) => ended,
            ended = work_off(project_queue, |ids| async move { directory.load_projects(Some(&ids)).await }) => ended,
        };
        ended.err().map(|error| error.to_string()).unwrap_or_default()
    }
}

enum Job<Id> {
    Load(Id),
    Pass { _marker: Arc<Marker> },
}

/// It is reached when the last queue drops it.
struct Marker {
    id: Uuid,
    reached: broadcast::Sender<Uuid>,
}

impl Drop for Marker {
    fn drop(&mut self) {
        tracing::debug!(marker = %self.id, "every change up to a marker applies");
        drop(self.reached.send(self.id));
    }
}

async fn work_off<Id: Clone, Loading: Future<Output = Result<(), Failure>>>(
    mut queue: mpsc::UnboundedReceiver<Job<Id>>,
    load: impl Fn(Vec<Id>) -> Loading,
) -> Result<(), Failure> {
    let mut jobs = Vec::new();
    while queue.recv_many(&mut jobs, MAX_BATCH).await > 0 {
        let ids = jobs
            .iter()
            .filter_map(|job| if let Job::Load(id) = job { Some(id.clone()) } else { None });
        let ids: Vec<Id> = ids.collect();
        if !ids.is_empty() {
            in_time(load(ids)).await?;
        }
        jobs.clear();
    }
    Ok(())
}
