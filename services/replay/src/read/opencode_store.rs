//! opencode's own SQLite store. Each session is read as `opencode export` would print it.

use std::path::Path;
use std::time::Duration;

use proxium_engine::wire::Doc;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use url::Url;

use super::{Unreadable, opencode};
use crate::Run;

const EXPORTS: &str = "
    SELECT json_object(
        'info', json_object('id', s.id, 'directory', s.directory, 'parentID', s.parent_id),
        'messages', json((
            SELECT json_group_array(json_object(
                'info', json_set(m.data, '$.id', m.id),
                'parts', json((SELECT json_group_array(json(p.data) ORDER BY p.id) FROM part p WHERE p.message_id = m.id AND json_valid(p.data)))
            ) ORDER BY m.time_created, m.id)
            FROM message m WHERE m.session_id = s.id AND json_valid(m.data))))
    FROM session s ORDER BY s.time_created, s.id";

const DAMAGED_ROWS: &str = "
    SELECT count(*) FROM (SELECT data FROM message UNION ALL SELECT data FROM part) WHERE NOT json_valid(data)";

impl From<rusqlite::Error> for Unreadable {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Locked,
            _ => Self::Store(error),
        }
    }
}

/// Returns how many rows could not be read.
pub(crate) fn read_store(path: &Path, mut each: impl FnMut(Run)) -> Result<usize, Unreadable> {
    let store = open(&path.canonicalize()?)?;
    let mut exports = store.prepare(EXPORTS)?;
    let mut damaged = store.query_row(DAMAGED_ROWS, [], |row| row.get::<_, u32>(0))? as usize;
    for export in exports.query_map([], |row| Ok(row.get_ref(0)?.as_bytes()?.to_vec()))? {
        match Doc::from_bytes(&export?) {
            Ok(doc) => each(opencode::run(doc.root())),
            Err(_) => damaged += 1,
        }
    }
    Ok(damaged)
}

fn open(path: &Path) -> Result<Connection, Unreadable> {
    let mut address = Url::from_file_path(path).map_err(|()| Unreadable::NoTranscript)?;
    // With no log beside the store, nobody is writing to it, and a plain reader would leave a new log behind.
    let is_in_use = ["-wal", "-journal"]
        .iter()
        .any(|log| Path::new(&format!("{}{log}", path.display())).exists());
    address.set_query((!is_in_use).then_some("immutable=1"));
    let store = Connection::open_with_flags(
        address.as_str(),
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
    )?;
    store.busy_timeout(Duration::from_secs(2))?;
    Ok(store)
}
