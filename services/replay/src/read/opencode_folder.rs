//! The `storage` folder of opencode before version 1.2, with a file for each session, message and
//! part. Each session is read as `opencode export` would print it.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{PassedOver, Unreadable, opencode};
use crate::Run;

pub(crate) fn is_storage_folder(path: &Path) -> bool {
    path.ends_with("storage") && path.join("message").is_dir()
}

pub(crate) fn read_storage_folder(
    storage: &Path,
    mut each: impl FnMut(Run),
) -> Result<PassedOver, Unreadable> {
    let mut passed_over = PassedOver::default();
    let mut infos = BTreeMap::new();
    for project in paths_in(&storage.join("session"))? {
        infos.append(&mut objects_in(&project, &mut passed_over)?);
    }
    let mut sessions = Vec::new();
    for folder in paths_in(&storage.join("message"))? {
        let id = id_of(&folder);
        let info = infos.remove(&id).unwrap_or_else(|| json!({"id": id}));
        sessions.push((info, folder));
    }
    // A fork comes after the session that it repeats.
    sessions.sort_by_key(|(info, _)| info["time"]["created"].as_u64());

    for (info, folder) in sessions {
        let mut messages = Vec::new();
        for (id, message) in objects_in(&folder, &mut passed_over)? {
            let parts = objects_in(&storage.join("part").join(id), &mut passed_over)?;
            let parts: Vec<Value> = parts.into_values().collect();
            messages.push(json!({"info": message, "parts": parts}));
        }
        let export = json!({"info": info, "messages": messages}).to_string();
        if let Some(run) = opencode::stored_run(export.as_bytes(), &mut passed_over) {
            each(run);
        }
    }
    Ok(passed_over)
}

/// The JSON of each file by its id. The ids of messages and parts rise with time.
fn objects_in(folder: &Path, passed_over: &mut PassedOver) -> io::Result<BTreeMap<String, Value>> {
    let mut objects = BTreeMap::new();
    for path in paths_in(folder)?.into_iter().filter(|path| path.is_file()) {
        let value: Value = serde_json::from_slice(&std::fs::read(&path)?).unwrap_or_default();
        if value.is_object() {
            objects.insert(id_of(&path), value);
        } else {
            passed_over.damaged_lines += 1;
        }
    }
    Ok(objects)
}

/// Sorted, and empty if there is no such folder.
fn paths_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match std::fs::read_dir(folder) {
        Ok(entries) => entries,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        Err(error) => return Err(error),
    };
    let mut paths = Vec::new();
    for entry in entries {
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}

fn id_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
