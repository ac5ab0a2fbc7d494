//! opencode's own SQLite store. Each session is read as `opencode export` would print it.
//!
//! Version 1 keeps its calls in `message` and `part`, and version 2 in `session_message`. Both are
//! read: the upgrade copies the old rows, but not the usage of their compactions.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use url::Url;

use super::no_call::OPENCODE_TABLES;
use super::{PassedOver, Unreadable, opencode};
use crate::Run;

const TABLES_WITH_CALLS: [&str; 3] = ["message", "part", "session_message"];

const TABLES: &str = "
    SELECT name FROM sqlite_master
    WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND sql NOT LIKE 'CREATE VIRTUAL%'";

impl From<rusqlite::Error> for Unreadable {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Locked,
            _ => Self::Store(error),
        }
    }
}

pub(crate) fn read_store(path: &Path, mut each: impl FnMut(Run)) -> Result<PassedOver, Unreadable> {
    let store = open(&path.canonicalize()?)?;
    let tables: Vec<String> =
        store.prepare(TABLES)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let has = |name: &str| tables.iter().any(|table| table == name);
    let mut queries = Vec::new();
    if has("message") {
        queries.push(version_1_exports(if has("session") { "session" } else { "session_v2" }));
    }
    if has("session_message") {
        let has_seq = store.column_exists(None, "session_message", "seq")?;
        queries.push(version_2_exports(has("session_v2"), has("message"), has_seq));
    }
    if queries.is_empty() {
        return Err(Unreadable::UnknownStore);
    }

    let mut passed_over = unusable_rows(&store, &tables)?;
    for query in queries {
        let mut exports = store.prepare(&query)?;
        for export in exports.query_map([], |row| Ok(row.get_ref(0)?.as_bytes()?.to_vec()))? {
            if let Some(run) = opencode::stored_run(&export?, &mut passed_over) {
                each(run);
            }
        }
    }
    Ok(passed_over)
}

fn version_1_exports(sessions: &str) -> String {
    format!(
        "SELECT json_object(
            'info', json_object('id', s.id, 'directory', s.directory, 'parentID', s.parent_id),
            'messages', json((
                SELECT json_group_array(json_object(
                    'info', json_set(m.data, '$.id', m.id),
                    'parts', json((SELECT json_group_array(json(p.data) ORDER BY p.id) FROM part p WHERE p.message_id = m.id AND json_valid(p.data)))
                ) ORDER BY m.time_created, m.id)
                FROM message m WHERE m.session_id = s.id AND json_valid(m.data))))
        FROM {sessions} s ORDER BY s.time_created, s.id"
    )
}

/// A store with no `session_v2` is of version 1. There `session_message` can mirror a session of
/// `message` under other ids, so such a session is left out.
fn version_2_exports(has_session_v2: bool, has_message: bool, has_seq: bool) -> String {
    let sessions = if has_session_v2 { "session_v2" } else { "session" };
    let without_mirrors =
        if has_message && !has_session_v2 { "EXCEPT SELECT session_id FROM message" } else { "" };
    let order = if has_seq { "m.seq" } else { "m.id" };
    format!(
        "SELECT json_object(
            'info', json_object('id', used.id, 'directory', s.directory, 'parentID', s.parent_id),
            'messages', json((
                SELECT json_group_array(json_set(m.data, '$.id', m.id, '$.type', m.type) ORDER BY {order})
                FROM session_message m WHERE m.session_id = used.id AND json_valid(m.data))))
        FROM (SELECT DISTINCT session_id AS id FROM session_message {without_mirrors}) used
        LEFT JOIN {sessions} s ON s.id = used.id
        ORDER BY s.time_created, used.id"
    )
}

/// The rows that are no JSON, and those of unknown tables.
fn unusable_rows(store: &Connection, tables: &[String]) -> rusqlite::Result<PassedOver> {
    let count = |table: &str, condition: &str| -> rusqlite::Result<usize> {
        let quoted = table.replace('"', "\"\"");
        let query = format!("SELECT count(*) FROM \"{quoted}\" WHERE {condition}");
        Ok(store.query_row(&query, [], |row| row.get::<_, u32>(0))? as usize)
    };
    let mut passed_over = PassedOver::default();
    for table in tables.iter().map(String::as_str) {
        if TABLES_WITH_CALLS.contains(&table) {
            passed_over.damaged_lines += count(table, "NOT json_valid(data)")?;
        } else if !OPENCODE_TABLES.contains(&table) {
            let rows = count(table, "1")?;
            if rows > 0 {
                passed_over.add_unknown(&format!("table/{table}"), rows);
            }
        }
    }
    Ok(passed_over)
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
