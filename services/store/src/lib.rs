//! All of Proxium's SQL, and the private Postgres cluster.
//!
//! A tenant's data is reached through a [`Tenant`], a transaction that row-level security confines to
//! one organisation. What crosses tenants is on [`Store`]: signing in, and the work of gateway pods
//! and workers.

pub mod cluster;
mod ids;
mod jobs;
mod pod;
mod reseal;
mod secret;
mod sign_in;
mod tenant;
mod window;

use std::sync::Arc;
use std::time::Duration;

use sqlx::PgPool;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};

pub use ids::{OrgId, ProjectId, app_name};
pub use jobs::{JobLock, Schedule};
pub use pod::{Change, Changes, KeyConfig, ProjectConfig, Record, RequestLog};
pub use secret::{Secret, ShortSecret, digest, random_token};
pub use sign_in::{Account, Credential};
pub use tenant::*;
pub use window::Window;

static MIGRATOR: Migrator = sqlx::migrate!("../../migrations");

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("database: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database did not answer in 30 seconds")]
    Silent,
    #[error("cannot migrate the database: {0}")]
    Migration(MigrateError),
    #[error(
        "the database's schema is newer than this version of Proxium (it has migration {0}); upgrade Proxium"
    )]
    SchemaTooNew(i64),
}

impl Error {
    /// Whether the data itself was refused, so that trying again cannot help.
    pub fn is_permanent(&self) -> bool {
        let Self::Database(sqlx::Error::Database(error)) = self else { return false };
        error.code().is_some_and(|code| ["22", "23", "54"].iter().any(|class| code.starts_with(class)))
    }
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub struct Store {
    pool: PgPool,
    secret: Arc<Secret>,
}

impl Store {
    /// Connects, and brings the schema up to date. Many processes may do so at once.
    pub async fn open(url: &str, secret: Secret) -> Result<Self> {
        migrate(url).await?;
        Ok(Self { pool: pool(url.parse()?), secret: Arc::new(secret) })
    }

    /// The same database through connections of its own, so that one user cannot starve another.
    pub fn with_own_connections(&self) -> Self {
        Self { pool: pool(self.pool.connect_options().as_ref().clone()), secret: self.secret.clone() }
    }

    /// Connections of its own, whose commits are seen at once and reach the disk with the next ordinary one.
    pub fn without_waiting_for_the_disk(&self) -> Self {
        let options = self.pool.connect_options().as_ref().clone().options([("synchronous_commit", "off")]);
        Self { pool: pool(options), secret: self.secret.clone() }
    }

    pub fn secret(&self) -> &Secret {
        &self.secret
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query!("SELECT 1 AS one").fetch_one(&self.pool).await?;
        Ok(())
    }
}

fn pool(options: PgConnectOptions) -> PgPool {
    // A check before every use would double the round trips. A dead connection fails once and is replaced.
    let stale = Duration::from_secs(1);
    PgPoolOptions::new()
        .max_connections(8)
        .acquire_timeout(Duration::from_secs(5))
        .test_before_acquire(false)
        .before_acquire(move |connection, state| {
            Box::pin(
                async move { Ok(state.idle_for < stale || sqlx::Connection::ping(connection).await.is_ok()) },
            )
        })
        .connect_lazy_with(options)
}

pub async fn migrate(url: &str) -> Result<()> {
    let connecting = <sqlx::PgConnection as sqlx::Connection>::connect(url);
    let mut connection =
        tokio::time::timeout(Duration::from_secs(30), connecting).await.map_err(|_| Error::Silent)??;
    MIGRATOR.run(&mut connection).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => Error::SchemaTooNew(version),
        other => Error::Migration(other),
    })?;
    Ok(sqlx::Connection::close(connection).await?)
}
