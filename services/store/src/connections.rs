//! Connecting to Postgres, directly or through a pooler in session mode.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{Connection, PgConnection, PgPool, Row};
use tokio::time::timeout;

use crate::{Error, Result, Store};

/// A check before every use would double the round trips. A dead connection fails once and is replaced.
const CHECK_AFTER_IDLE: Duration = Duration::from_secs(1);
/// After a failover, the old connections stay open and silent.
const CHECK_TIMEOUT: Duration = Duration::from_secs(1);

impl Store {
    /// The same database through connections of its own, so that one user cannot starve another.
    pub fn with_own_connections(&self) -> Self {
        self.with_pool(pool_options())
    }

    /// For the journal's writes, whose commits are seen at once and reach the disk with the next ordinary one.
    pub(crate) fn without_waiting_for_the_disk(&self) -> Self {
        // PgBouncer refuses most settings as start-up options.
        self.with_pool(pool_options().after_connect(|connection, _| {
            Box::pin(async move {
                sqlx::raw_sql("SET synchronous_commit = off").execute(connection).await.map(drop)
            })
        }))
    }

    fn with_pool(&self, pool: PgPoolOptions) -> Self {
        let options = self.pool.connect_options().as_ref().clone();
        Self { pool: pool.connect_lazy_with(options), ..self.clone() }
    }
}

pub(crate) fn options(url: &str) -> Result<PgConnectOptions> {
    // PgBouncer refuses it unless told to ignore it, and Postgres 12 and later have no need of it.
    Ok(url.parse::<PgConnectOptions>()?.extra_float_digits(None))
}

pub(crate) fn pool(url: &str) -> Result<PgPool> {
    Ok(pool_options().connect_lazy_with(options(url)?))
}

fn pool_options() -> PgPoolOptions {
    PgPoolOptions::new()
        .max_connections(8)
        .acquire_timeout(Duration::from_secs(5))
        .test_before_acquire(false)
        .before_acquire(|connection, state| {
            Box::pin(async move { Ok(is_usable(connection, state.idle_for).await) })
        })
}

async fn is_usable(connection: &mut PgConnection, idle_for: Duration) -> bool {
    idle_for < CHECK_AFTER_IDLE
        || matches!(timeout(CHECK_TIMEOUT, connection.ping()).await, Ok(Ok(())))
}

/// One connection, for a writer that sends one short statement after another. A pool would ping it after each.
#[derive(Default)]
pub(crate) struct KeptConnection(Mutex<Option<(PgConnection, Instant)>>);

impl KeptConnection {
    /// The one that was last kept, or else a new one with the settings of `store`.
    pub(crate) async fn take(&self, store: &Store) -> Result<PgConnection> {
        let kept = self.0.lock().take();
        if let Some((mut connection, since)) = kept
            && is_usable(&mut connection, since.elapsed()).await
        {
            return Ok(connection);
        }
        Ok(store.pool.acquire().await?.detach())
    }

    /// Only for a connection whose last statement succeeded.
    pub(crate) fn keep(&self, connection: PgConnection) {
        *self.0.lock() = Some((connection, Instant::now()));
    }
}

pub(crate) async fn connect(options: &PgConnectOptions) -> Result<PgConnection> {
    Ok(timeout(Duration::from_secs(30), PgConnection::connect_with(options))
        .await
        .map_err(|_| Error::Silent)??)
}

/// Such a pooler gives two clients one server process, or one client two.
pub(crate) async fn refuse_transaction_pooler(
    first: &mut PgConnection,
    options: &PgConnectOptions,
) -> Result<()> {
    const PROCESS: &str = "SELECT pg_backend_pid()";
    let own: i32 = sqlx::raw_sql(PROCESS).fetch_one(&mut *first).await?.try_get(0)?;
    let mut second = connect(options).await?;
    let mut held = second.begin().await?;
    let other: i32 = sqlx::raw_sql(PROCESS).fetch_one(&mut *held).await?.try_get(0)?;
    let is_own = other != own
        && own == sqlx::raw_sql(PROCESS).fetch_one(first).await?.try_get::<i32, _>(0)?;
    held.rollback().await?;
    second.close().await?;
    is_own.then_some(()).ok_or(Error::TransactionPooler)
}
