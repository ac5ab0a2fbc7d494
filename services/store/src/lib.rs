//! All of Proxium's SQL, and the private Postgres cluster.
//!
//! A tenant's data is reached through a [`Tenant`], a transaction that row-level security confines to
//! one organisation. What crosses tenants is on [`Store`]: signing in, and the work of gateway pods
//! and workers.

pub mod cluster;
mod connections;
mod jobs;
mod outbox;
mod pod;
mod reseal;
mod schema;
mod secret;
mod sign_in;
mod tenant;
mod window;

use std::sync::Arc;

use sqlx::PgPool;
use sqlx::migrate::MigrateError;

pub use jobs::{JobLock, Schedule};
pub use outbox::DueAlert;
pub use pod::PodBackend;
pub use proxium_backend::{
    BudgetScope, CallError, KEY_PREFIX, MAX_APPS, OrgId, ProjectId, ProviderConfig, Refuser,
    Target, app_name, digest,
};
pub use schema::{Upgrade, migrate};
pub use secret::{Secret, ShortSecret, random_token};
pub use sign_in::{Account, Credential};
pub use tenant::*;
pub use window::{Period, Window};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("database: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database did not answer in time")]
    Silent,
    #[error("the connection to the database was lost")]
    Disconnected,
    #[error(
        "the database's address leads to a pooler in transaction mode. Proxium needs LISTEN and session locks, so \
         connect directly, or set `pool_mode = session`"
    )]
    TransactionPooler,
    #[error("cannot migrate the database: {0}")]
    Migration(MigrateError),
    #[error(
        "the database's schema is newer than this version of Proxium (it has migration {0}); upgrade Proxium"
    )]
    SchemaTooNew(i64),
}

impl Error {
    /// Whether the data itself was refused or cannot be read, so that trying again cannot help.
    pub fn is_permanent(&self) -> bool {
        match self {
            Self::Database(sqlx::Error::Database(error)) => error
                .code()
                .is_some_and(|code| ["22", "23", "54"].iter().any(|class| code.starts_with(class))),
            Self::Database(sqlx::Error::ColumnDecode { .. } | sqlx::Error::Decode(_)) => true,
            _ => false,
        }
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
        migrate(url, false).await?;
        Ok(Self { pool: connections::pool(url)?, secret: Arc::new(secret) })
    }

    pub fn secret(&self) -> &Secret {
        &self.secret
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query!("SELECT 1 AS one").fetch_one(&self.pool).await?;
        Ok(())
    }
}
