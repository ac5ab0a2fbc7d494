//! Migrations. They only add, so that running pods go on serving while one is applied.

use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{Connection, PgConnection};

use crate::connections::{connect, options, refuse_transaction_pooler};
use crate::{Error, Result};

static MIGRATOR: Migrator = sqlx::migrate!("../../migrations");

/// Brings the schema up to date, and returns its quoted name. Many processes may do so at once.
pub async fn migrate(url: &str) -> Result<String> {
    let options = options(url)?;
    let mut connection = connect(&options).await?;
    refuse_transaction_pooler(&mut connection, &options).await?;
    require_ownership(&mut connection).await?;
    let schema = select_schema(&mut connection).await?;
    MIGRATOR.run(&mut connection).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => Error::SchemaTooNew(version),
        other => Error::Migration(other),
    })?;
    require_schema_usage(&mut connection, &schema).await?;
    connection.close().await?;
    Ok(schema)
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
