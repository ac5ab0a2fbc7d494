//! Hearing of changes to projects.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use proxium_backend::{Changes, Failure};
use sqlx::PgConnection;
use sqlx::postgres::PgListener;
use tokio::time::timeout;
use uuid::Uuid;

use crate::{Error, ProjectId, Result, Store};

/// The migration's triggers name it too.
const CHANNEL: &str = "proxium_projects";
/// A dead connection gives no sign, so it is asked something this often, and has this long to answer.
const HEARTBEAT: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Listener(PgListener);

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
    /// Returns within two heartbeats.
    async fn changed_projects(&mut self) -> Result<BTreeSet<ProjectId>> {
        let first = match timeout(HEARTBEAT, self.0.try_recv()).await {
            Ok(heard) => Some(heard?.ok_or(Error::Disconnected)?),
            Err(_) => None,
        };
        // The answer comes after every notification that is already on its way.
        let question = sqlx::query("SELECT").execute(&mut self.0);
        timeout(HEARTBEAT, question).await.map_err(|_| Error::Silent)??;
        let heard = first.into_iter().chain(std::iter::from_fn(|| self.0.next_buffered()));
        Ok(heard.filter_map(|heard| heard.payload().parse().ok()).map(ProjectId).collect())
    }
}

#[async_trait]
impl Changes for Listener {
    async fn next(&mut self) -> std::result::Result<BTreeSet<ProjectId>, Failure> {
        Ok(self.changed_projects().await?)
    }
}

pub(crate) async fn announce(connection: &mut PgConnection, projects: &[Uuid]) -> Result<()> {
    sqlx::query!("SELECT pg_notify($1, id::text) FROM unnest($2::uuid[]) AS id", CHANNEL, projects)
        .execute(connection)
        .await?;
    Ok(())
}
