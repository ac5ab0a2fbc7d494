//! Hearing of changes to projects, keys and budgets.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use proxium_backend::{Change, Changes, Failure};
use sqlx::PgConnection;
use sqlx::postgres::PgListener;
use tokio::time::timeout;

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
    async fn changes(&mut self) -> Result<BTreeSet<Change>> {
        let first = match timeout(HEARTBEAT, self.0.try_recv()).await {
            Ok(heard) => Some(heard?.ok_or(Error::Disconnected)?),
            Err(_) => None,
        };
        // The answer comes after every notification that is already on its way.
        let question = sqlx::query("SELECT").execute(&mut self.0);
        timeout(HEARTBEAT, question).await.map_err(|_| Error::Silent)??;
        let heard = first.into_iter().chain(std::iter::from_fn(|| self.0.next_buffered()));
        Ok(heard.filter_map(|heard| change_in(heard.payload())).collect())
    }
}

#[async_trait]
impl Changes for Listener {
    async fn next(&mut self) -> std::result::Result<BTreeSet<Change>, Failure> {
        Ok(self.changes().await?)
    }
}

fn change_in(payload: &str) -> Option<Change> {
    match payload.split_once(' ') {
        None => payload.parse().ok().map(ProjectId).map(Change::Project),
        Some(("key", id)) => id.parse().ok().map(Change::Key),
        Some(("budget", payer)) => Some(Change::Budget(payer.to_owned())),
        Some(("marker", id)) => id.parse().ok().map(Change::Marker),
        Some(_) => None,
    }
}

pub(crate) async fn announce(
    connection: &mut PgConnection,
    changes: impl IntoIterator<Item = Change>,
) -> Result<()> {
    let payloads = Vec::from_iter(changes.into_iter().map(|change| match change {
        Change::Project(id) => id.0.to_string(),
        Change::Key(id) => format!("key {id}"),
        Change::Budget(payer) => format!("budget {payer}"),
        Change::Marker(id) => format!("marker {id}"),
    }));
    if !payloads.is_empty() {
        sqlx::query!(
            "SELECT pg_notify($1, payload) FROM unnest($2::text[]) AS payload",
            CHANNEL,
            &payloads
        )
        .execute(connection)
        .await?;
    }
    Ok(())
}
