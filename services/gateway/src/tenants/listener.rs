//! Keeps the directory up to date with the changes in the backend.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::Retryable;
use proxium_backend::{Changes, Failure, SharedBackend};
use tokio::time::{Instant, timeout};

use super::Directory;
use crate::publisher::endless_retries;

/// Everything is loaded again this often, for changes that were made by hand in tables that announce none.
const FULL_RELOAD_EVERY: Duration = Duration::from_secs(300);
const FULL_RELOAD_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Listener {
    pub(crate) backend: Arc<dyn SharedBackend>,
    pub(crate) directory: Arc<Directory>,
    /// Set while changes may be going unheard.
    pub(crate) is_disconnected: Arc<AtomicBool>,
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
        self.directory.load(None).await?;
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

    /// Returns why it cannot go on.
    async fn follow(&self, mut changes: Box<dyn Changes>) -> String {
        let mut loaded_at = Instant::now();
        loop {
            let changed = match changes.next().await {
                Ok(changed) => changed,
                Err(error) => return error.to_string(),
            };
            let projects: Vec<_> =
                changed.union(&self.directory.unreadable_projects()).copied().collect();
            if !projects.is_empty() && !self.directory.reload_or_warn(&projects).await {
                return "a changed project could not be loaded".to_owned();
            }
            if loaded_at.elapsed() > FULL_RELOAD_EVERY {
                if !matches!(
                    timeout(FULL_RELOAD_TIMEOUT, self.directory.load(None)).await,
                    Ok(Ok(()))
                ) {
                    return "the projects could not be loaded".to_owned();
                }
                loaded_at = Instant::now();
            }
        }
    }
}
