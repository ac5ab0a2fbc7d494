//! Finds the MCP servers in the agents' settings files.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;
use strum::VariantArray;

use super::Agent;

/// One server, as its agent's file has it.
pub(super) struct Entry {
    pub(super) agent: Agent,
    pub(super) file: PathBuf,
    pub(super) name: String,
    pub(super) settings: Value,
}

impl Entry {
    /// The program and its arguments. Empty for a server over HTTP.
    pub(super) fn command(&self) -> Vec<&str> {
        let command = &self.settings["command"];
        let words = texts(command).chain(texts(&self.settings["args"]));
        command.as_str().into_iter().chain(words).collect()
    }
}

#[derive(Default)]
struct Reader {
    entries: Vec<Entry>,
    notes: Vec<String>,
    /// The names that the present agent's stronger files have defined or turned off.
    taken: BTreeSet<String>,
}

/// Returns the servers that are turned on, and a sentence for each file that cannot be read.
pub(super) fn read_all(
    only: Option<Agent>,
    home: &Path,
    folder: &Path,
) -> (Vec<Entry>, Vec<String>) {
    let mut reader = Reader::default();
    let folders = project_folders(folder);
    for &agent in Agent::VARIANTS {
        if only.is_some_and(|only| only != agent) {
            continue;
        }
        reader.taken.clear();
        match agent {
            Agent::Claude => reader.read_claude(home, &folders),
            Agent::Codex => reader.read_codex(home),
            Agent::Opencode => reader.read_opencode(home, &folders),
        }
    }
    (reader.entries, reader.notes)
}

/// Each agent's files are read from the strongest to the weakest.
impl Reader {
    fn read_claude(&mut self, home: &Path, folders: &[&Path]) {
        let own_file = path_in("CLAUDE_CONFIG_DIR").unwrap_or(home.into()).join(".claude.json");
        let own = self.read(&own_file);
        for folder in folders {
            let project = &own["projects"][folder.display().to_string()];
            self.taken.extend(texts(&project["disabledMcpServers"]).map(str::to_owned));
            self.add(Agent::Claude, &own_file, &project["mcpServers"]);
            self.taken.extend(texts(&project["disabledMcpjsonServers"]).map(str::to_owned));
        }
        for folder in folders {
            for name in [".claude/settings.json", ".claude/settings.local.json"] {
                let settings = self.read(&folder.join(name));
                self.taken.extend(texts(&settings["disabledMcpjsonServers"]).map(str::to_owned));
            }
        }
        for folder in folders {
            self.add_file(Agent::Claude, &folder.join(".mcp.json"), "mcpServers");
        }
        self.add(Agent::Claude, &own_file, &own["mcpServers"]);
    }

    fn read_codex(&mut self, home: &Path) {
        let folder = path_in("CODEX_HOME").unwrap_or(home.join(".codex"));
        self.add_file(Agent::Codex, &folder.join("config.toml"), "mcp_servers");
    }

    fn read_opencode(&mut self, home: &Path, folders: &[&Path]) {
        let files_in =
            |folder: &Path| ["opencode.jsonc", "opencode.json"].map(|name| folder.join(name));
        let own = path_in("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("opencode");
        let mut files: Vec<PathBuf> = folders.iter().flat_map(|folder| files_in(folder)).collect();
        files.extend(path_in("OPENCODE_CONFIG"));
        files.extend(files_in(&own));
        for file in files {
            self.add_file(Agent::Opencode, &file, "mcp");
        }
    }

    /// `key` names the file's table of servers.
    fn add_file(&mut self, agent: Agent, file: &Path, key: &str) {
        let settings = self.read(file);
        self.add(agent, file, &settings[key]);
    }

    fn add(&mut self, agent: Agent, file: &Path, servers: &Value) {
        if !servers.is_object() && !servers.is_null() {
            self.notes
                .push(format!("Cannot read {}: its servers are not a table.", file.display()));
        }
        for (name, settings) in servers.as_object().into_iter().flatten() {
            // Such an entry turns on a server that a weaker file defines.
            let only_enables = settings["enabled"] == true
                && settings["command"].is_null()
                && settings["url"].is_null();
            if !only_enables && self.taken.insert(name.clone()) && settings["enabled"] != false {
                let (name, settings) = (name.clone(), settings.clone());
                self.entries.push(Entry { agent, file: file.to_owned(), name, settings });
            }
        }
    }

    /// Null if the file is missing or cannot be read.
    fn read(&mut self, file: &Path) -> Value {
        let parsed = match std::fs::read_to_string(file) {
            Ok(text) => parse(file, text.trim_start_matches('\u{feff}')),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Value::Null),
            Err(error) => Err(error.to_string()),
        };
        parsed.unwrap_or_else(|why| {
            self.notes.push(format!("Cannot read {}: {why}.", file.display()));
            Value::Null
        })
    }
}

/// The error gives a line and no text, since these files hold keys.
fn parse(file: &Path, text: &str) -> Result<Value, String> {
    if file.extension().is_some_and(|end| end == "toml") {
        return toml::from_str(text).map_err(|error| {
            let before = text.bytes().take(error.span().unwrap_or_default().start);
            format!("line {} is not valid TOML", before.filter(|byte| *byte == b'\n').count() + 1)
        });
    }
    jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default())
        .map_err(|error| format!("line {} is not valid JSON", error.line_display()))
}

/// The folder, and those above it up to the root of its checkout.
fn project_folders(folder: &Path) -> Vec<&Path> {
    let depth = folder.ancestors().position(|above| above.join(".git").exists());
    folder.ancestors().take(depth.unwrap_or(0) + 1).collect()
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
