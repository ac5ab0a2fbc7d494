//! Hearing of changes to projects.

use std::collections::BTreeSet;
use std::time::Duration;

use sqlx::PgConnection;
use sqlx::postgres::PgListener;
use tokio::time::timeout;
use uuid::Uuid;

use crate::{Error, ProjectId, Result, Store, Upgrade};

/// The migration's triggers name it too.
const CHANNEL: &str = "proxium_projects";
/// A dead connection gives no sign, so it is asked something this often, and has this long to answer.
const HEARTBEAT: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Listener(PgListener);

#[derive(Debug)]
pub(super) struct News {
    pub(super) changed: BTreeSet<ProjectId>,
    pub(super) upgrade: Upgrade,
}

impl Store {
    /// Listens on a new connection.
    pub(super) async fn listen(&self) -> Result<Listener> {
        let mut listener = PgListener::connect_with(&self.with_own_connections().pool).await?;
        // It would not say that it had missed some news.
        listener.eager_reconnect(false);
        timeout(HEARTBEAT, listener.listen(CHANNEL)).await.map_err(|_| Error::Silent)??;
        Ok(Listener(listener))
    }
}

impl Listener {
    /// Returns within two heartbeats. After an error, changes may have been missed.
    pub(super) async fn next(&mut self) -> Result<News> {
        let first = match timeout(HEARTBEAT, self.0.try_recv()).await {
            Ok(heard) => Some(heard?.ok_or(Error::Disconnected)?),
            Err(_) => None,
        };
        // The answer comes after every notification that is already on its way.
        let upgrade = self.upgrade().await?;
        let heard = first.into_iter().chain(std::iter::from_fn(|| self.0.next_buffered()));
        let changed =
            heard.filter_map(|heard| heard.payload().parse().ok()).map(ProjectId).collect();
        Ok(News { changed, upgrade })
    }

    pub(super) async fn upgrade(&mut self) -> Result<Upgrade> {
        timeout(HEARTBEAT, Upgrade::read(&mut self.0)).await.map_err(|_| Error::Silent)?
    }
}

pub(crate) async fn announce(connection: &mut PgConnection, projects: &[Uuid]) -> Result<()> {
    sqlx::query!("SELECT pg_notify($1, id::text) FROM unnest($2::uuid[]) AS id", CHANNEL, projects)
        .execute(connection)
        .await?;
    Ok(())
}
