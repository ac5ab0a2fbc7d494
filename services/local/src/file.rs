//! Opening the state file, which is SQLite. Several routers can share it.

use std::fs::DirBuilder;
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use proxium_engine::conversation::KEPT_DAYS;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

pub(crate) const FILE_NAME: &str = "state.sqlite";
/// Marks the file as Proxium's: "Pxm0".
const APPLICATION_ID: i32 = 0x5078_6d30;
/// Forward only. The file's `user_version` counts those that it has had.
const MIGRATIONS: [&str; 3] =
    [include_str!("schema-1.sql"), include_str!("schema-2.sql"), include_str!("schema-3.sql")];
const LOCK_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("it is another program's database. Move it away, or choose another --state-dir")]
    Foreign,
    #[error("a newer version of Proxium wrote it. Upgrade Proxium, or choose another --state-dir")]
    TooNew,
    #[error("{0}. It was left as it is; {remedy}", remedy = if is_temporary(.0) { "try again later" } else { "move it away, or choose another --state-dir" })]
    Sqlite(#[from] rusqlite::Error),
    #[error("{0}. Choose another --state-dir")]
    Folder(#[from] std::io::Error),
}

impl FileError {
    pub(crate) fn is_temporary(&self) -> bool {
        match self {
            Self::Sqlite(error) => is_temporary(error),
            Self::Folder(error) => error.kind() == ErrorKind::StorageFull,
            Self::Foreign | Self::TooNew => false,
        }
    }
}

/// Whether the file is locked, or the disk is full.
pub(crate) fn is_temporary(error: &rusqlite::Error) -> bool {
    use ErrorCode::{DatabaseBusy, DatabaseLocked, DiskFull, SystemIoFailure};
    matches!(
        error.sqlite_error_code(),
        Some(DatabaseBusy | DatabaseLocked | DiskFull | SystemIoFailure)
    )
}

/// Makes the file, or brings it up to date. One that is up to date is not written, and so needs no lock.
pub(crate) fn open(folder: &Path) -> Result<Connection, FileError> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = Connection::open(folder.join(FILE_NAME))?;
    file.busy_timeout(LOCK_WAIT)?;
    if !missing_migrations(&file)?.is_empty() {
        migrate(&mut file)?;
    }
    // The switch fails if another router is making it too, and either journal mode works.
    drop(file.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"));
    Ok(file)
}

/// An empty state that ends with the process.
pub(crate) fn in_memory() -> Result<Connection, FileError> {
    let mut state = Connection::open_in_memory()?;
    migrate(&mut state)?;
    Ok(state)
}

fn missing_migrations(file: &Connection) -> Result<&'static [&'static str], FileError> {
    // One statement, so that all three are from before another router's migration, or all from after it.
    let (application, version, schema): (i32, u32, i32) = file.query_row(
        "SELECT * FROM pragma_application_id, pragma_user_version, pragma_schema_version",
        [],
        |row| row.try_into(),
    )?;
    if application != APPLICATION_ID && schema != 0 {
        return Err(FileError::Foreign);
    }
    MIGRATIONS.get(version as usize..).ok_or(FileError::TooNew)
}

fn migrate(file: &mut Connection) -> Result<(), FileError> {
    let tx = file.transaction_with_behavior(TransactionBehavior::Immediate)?;
    tx.execute_batch(&missing_migrations(&tx)?.concat())?;
    tx.pragma_update(None, "application_id", APPLICATION_ID)?;
    tx.pragma_update(None, "user_version", MIGRATIONS.len() as i32)?;
    Ok(tx.commit()?)
}

pub(crate) fn delete_old_rows(file: &Connection) -> rusqlite::Result<()> {
    let oldest = format!("unixepoch('now', '-{} days')", KEPT_DAYS + 1);
    file.execute_batch(&format!(
        "DELETE FROM journal WHERE used_at < {oldest};
         DELETE FROM claims WHERE created_at < {oldest};
         DELETE FROM conversations WHERE called_ms < {oldest} * 1000;
         DELETE FROM marks WHERE called_ms < {oldest} * 1000;"
    ))
}
