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
    Ok(prepare(url, is_complete).await?.1)
}

/// Migrates, and returns the quoted name of the schema that has the tables.
pub(crate) async fn prepare(url: &str, is_complete: bool) -> Result<(String, Upgrade)> {
    let options = options(url)?;
    let mut connection = connect(&options).await?;
    refuse_transaction_pooler(&mut connection, &options).await?;
    require_ownership(&mut connection).await?;
    let schema = select_schema(&mut connection).await?;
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
    require_schema_usage(&mut connection, &schema).await?;
    connection.close().await?;
    Ok((schema, upgrade))
}

/// A tenant's transaction takes the role `pg_database_owner`, which only the database's owner has.
async fn require_ownership(connection: &mut PgConnection) -> Result<()> {
    let row = sqlx::query!(
        r#"SELECT pg_has_role('pg_database_owner', 'MEMBER') AS "is_owner!",
                  quote_ident(current_user) AS "user!", quote_ident(current_database()) AS "database!""#
    )
    .fetch_one(connection)
    .await?;
    if !row.is_owner {
        return Err(Error::NotOwner { user: row.user, database: row.database });
    }
    Ok(())
}

/// Makes the schema that has the tables the connection's only one, and returns its quoted name.
/// Otherwise a schema that is later put first on the search path would get a second, empty set.
async fn select_schema(connection: &mut PgConnection) -> Result<String> {
    let schema = sqlx::query_scalar!(
        "SELECT coalesce((SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = to_regclass('gateway_keys')),
                         quote_ident(current_schema()))"
    );
    let schema = schema.fetch_one(&mut *connection).await?.ok_or(Error::NoSchema)?;
    sqlx::query!("SELECT set_config('search_path', $1, false)", schema)
        .fetch_one(connection)
        .await?;
    Ok(schema)
}

/// The migration's grant does nothing in a schema that someone else owns.
async fn require_schema_usage(connection: &mut PgConnection, schema: &str) -> Result<()> {
    let may_use = sqlx::query_scalar!(
        r#"SELECT has_schema_privilege('pg_database_owner', current_schema(), 'USAGE') AS "may_use!""#
    );
    if !may_use.fetch_one(connection).await? {
        return Err(Error::SchemaClosed(schema.to_owned()));
    }
    Ok(())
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
