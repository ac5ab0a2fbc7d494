//! Migrations, and the two steps of a rolling upgrade.
//!
//! Migrating only adds, so older processes keep working. Formats that they cannot read are written once the
//! upgrade has been declared complete.

use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{Connection, PgConnection, PgExecutor};

use crate::connections::{connect, options, refuse_transaction_pooler};
use crate::{Error, Result, Store};

static MIGRATOR: Migrator = sqlx::migrate!("../../migrations");

/// The last migration of release 0.1.0.
const FIRST_RELEASE: i64 = 3;

/// The newest migration that every running process knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Upgrade {
    pub(crate) complete_through: i64,
}

impl Upgrade {
    pub fn is_complete(self) -> bool {
        self.complete_through >= newest_migration()
    }

    /// No process of release 0.1.0 is left. It would misread or ignore what later ones store.
    pub fn is_past_first_release(self) -> bool {
        self.complete_through > FIRST_RELEASE
    }

    pub(crate) async fn read(database: impl PgExecutor<'_>) -> Result<Self> {
        Ok(sqlx::query_as!(Self, "SELECT complete_through FROM upgrade")
            .fetch_one(database)
            .await?)
    }
}

/// Many processes may migrate at once. A new database has no older processes, so its upgrade is complete.
pub async fn migrate(url: &str, is_complete: bool) -> Result<Upgrade> {
    let options = options(url)?;
    let mut connection = connect(&options).await?;
    refuse_transaction_pooler(&mut connection, &options).await?;
    let is_new =
        sqlx::query_scalar!(r#"SELECT to_regclass('_sqlx_migrations') IS NULL AS "is_new!""#)
            .fetch_one(&mut connection)
            .await?;
    MIGRATOR.run(&mut connection).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => Error::SchemaTooNew(version),
        other => Error::Migration(other),
    })?;
    if is_new || is_complete {
        complete(&mut connection).await?;
    }
    let upgrade = Upgrade::read(&mut connection).await?;
    connection.close().await?;
    Ok(upgrade)
}

impl Store {
    /// Declares that no process of an older release is running.
    pub async fn complete_upgrade(&self) -> Result<()> {
        complete(&mut *self.pool.acquire().await?).await
    }
}

async fn complete(connection: &mut PgConnection) -> Result<()> {
    sqlx::query!("UPDATE upgrade SET complete_through = $1", newest_migration())
        .execute(connection)
        .await?;
    Ok(())
}

fn newest_migration() -> i64 {
    MIGRATOR.iter().map(|migration| migration.version).max().unwrap_or_default()
}
