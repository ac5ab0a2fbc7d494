//! Hearing of changes to projects.

use sqlx::PgConnection;
use sqlx::postgres::PgListener;
use uuid::Uuid;

use crate::{ProjectId, Result, Store};

/// The migration's triggers name it too.
const CHANNEL: &str = "proxium_projects";

#[derive(Debug)]
pub struct Changes(PgListener);

#[derive(Debug, PartialEq, Eq)]
pub enum Change {
    Project(ProjectId),
    /// The connection was lost, and with it any news.
    Unknown,
}

impl Store {
    pub async fn changes(&self) -> Result<Changes> {
        let mut listener = PgListener::connect_with(&self.pool).await?;
        listener.listen(CHANNEL).await?;
        Ok(Changes(listener))
    }
}

impl Changes {
    pub async fn next(&mut self) -> Change {
        // `recv` would reconnect without saying so.
        let heard = self.0.try_recv().await.ok().flatten();
        heard
            .and_then(|heard| heard.payload().parse().ok())
            .map_or(Change::Unknown, |id| Change::Project(ProjectId(id)))
    }
}

pub(crate) async fn announce(connection: &mut PgConnection, projects: &[Uuid]) -> Result<()> {
    sqlx::query!("SELECT pg_notify($1, id::text) FROM unnest($2::uuid[]) AS id", CHANNEL, projects)
        .execute(connection)
        .await?;
    Ok(())
}
