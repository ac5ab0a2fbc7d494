//! All of Proxium's SQL, and the private Postgres cluster.
//!
//! A tenant's data is reached through a [`Tenant`], a transaction that row-level security confines to
//! one organisation. What crosses tenants is on [`Store`]: signing in, and the work of gateway pods
//! and workers.

pub mod cluster;
mod connections;
mod devices;
mod jobs;
mod leavers;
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

pub use devices::DeviceState;
pub use jobs::{JobLock, Schedule};
pub use leavers::Vouched;
pub use outbox::DueAlert;
pub use pod::PodBackend;
pub use proxium_backend::{
    BudgetPeriod, CallError, KEY_PREFIX, MAX_APPS, OrgId, ProjectId, ProviderConfig, Refuser,
    RouteTarget, app_name, digest,
};
pub use schema::migrate;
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
    #[error(
        "the user {user} does not own the database {database}, and tenant isolation needs that. \
         As a superuser, run: ALTER DATABASE {database} OWNER TO {user}"
    )]
    NotOwner { user: String, database: String },
    #[error(
        "the user's search_path names no schema that it can use. Create one, or name `public` there"
    )]
    NoSchema,
    #[error(
        "tenants' transactions cannot use the schema {0}. As its owner, run: \
         GRANT USAGE ON SCHEMA {0} TO pg_database_owner"
    )]
    SchemaClosed(String),
    #[error(
        "PROXIUM_SECRET is not the one that this database is encrypted under. Give every role the \
         same secret. If that one is lost, run `proxium reseal --secret-lost` with the new one"
    )]
    WrongSecret,
}

impl Error {
    /// Whether a tenant's statement ran past its time limit.
    pub fn is_too_slow(&self) -> bool {
        matches!(self, Self::Database(sqlx::Error::Database(error)) if error.code().as_deref() == Some("57014"))
    }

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
    /// The schema that has Proxium's tables, quoted for SQL.
    schema: Arc<str>,
}

impl Store {
    /// Connects, brings the schema up to date and checks the secret. Many processes may do so at once.
    pub async fn open(url: &str, secret: Secret) -> Result<Self> {
        let store = Self::open_unchecked(url, secret).await?;
        store.check_secret().await?;
        store.encrypt_plain_journal().await?;
        Ok(store)
    }

    /// Like [`Self::open`], but the database takes on `secret`. What the lost one encrypted stays unreadable.
    pub async fn open_with_new_secret(url: &str, secret: Secret) -> Result<Self> {
        let store = Self::open_unchecked(url, secret).await?;
        store.replace_secret_check().await?;
        store.encrypt_plain_journal().await?;
        Ok(store)
    }

    async fn open_unchecked(url: &str, secret: Secret) -> Result<Self> {
        let schema = schema::migrate(url).await?;
        Ok(Self { pool: connections::pool(url)?, secret: Arc::new(secret), schema: schema.into() })
    }

    pub fn secret(&self) -> &Secret {
        &self.secret
    }

    /// Reads as a tenant does, so that a lost grant fails it too.
    pub async fn ping(&self) -> Result<()> {
        let mut nobody = self.tenant(OrgId(uuid::Uuid::nil())).await?;
        nobody.projects().await?;
        nobody.commit().await
    }
}
