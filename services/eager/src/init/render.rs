//! Writes the draft's TOML. A setting is commented out with `#`, and prose with `##`.

use std::collections::BTreeMap;

use rmcp::model::Tool;
use serde_json::Value;
use url::Url;

use super::launch::Launch;
use super::printable;
use super::setting::{Setting, is_secret_name};
use super::settings_files::Entry;

pub(super) const HEADER: &str = r#"## Name the planner's model. Then uncomment each server that you want, and those of its tools
## that may run without your being asked. Two servers cannot both list a tool of one name.
##
## The flags are the servers' own claims. Check each one, since a plan relies on them:
##   side_effect_free  It changes nothing that another call could see.
##   speculatable      It may also start early, and be thrown away.
##   deterministic     Identical calls may share one result.

[planner]
base_url = "https://api.anthropic.com/v1"
format = "messages"
model = "MODEL"
api_key_env = "ANTHROPIC_API_KEY"
"#;

/// The part of the file for one server.
struct Section<'a> {
    server: &'a str,
    notes: Vec<String>,
    lines: Vec<String>,
}

pub(super) fn server(entry: &Entry, launch: &Launch, tools: &[Tool]) -> String {
    let name = key(&entry.name);
    let mut section = Section {
        server: &entry.name,
        notes: vec![format!("From {}.", entry.file.display())],
        lines: vec![format!("[servers.{name}]")],
    };
    match launch {
        Launch::Program { command, env } => section.add_program(command, env),
        Launch::Http { url, token } => section.add_http(url, token.as_ref()),
    }
    section.lines.push(format!("[servers.{name}.tools]"));
    section.lines.extend(tools.iter().map(|tool| format!("{} = {}", key(&tool.name), flags(tool))));
    let notes: String =
        section.notes.iter().map(|note| format!("## {}\n", printable(note))).collect();
    let lines: String = section.lines.iter().map(|line| format!("# {line}\n")).collect();
    format!("\n{notes}{lines}")
}

impl Section<'_> {
    fn add_program(&mut self, command: &[Setting], env: &BTreeMap<String, Setting>) {
        self.add_command(command);
        for (name, setting) in env {
            if setting.is_harmless() && !is_secret_name(name) {
                self.lines.push(format!("env.{} = {}", key(name), quoted(&setting.value)));
            } else {
                let variable = self.variable_for(setting, name);
                self.lines.push(format!("env_from.{} = {}", key(name), quoted(&variable)));
            }
        }
    }

    /// A command with a secret runs through a shell, which fills the secret in from a variable.
    fn add_command(&mut self, command: &[Setting]) {
        let mut script = "exec".to_owned();
        let mut variables = Vec::new();
        let mut follows_secret_flag = false;
        for (place, word) in command.iter().enumerate() {
            let is_flag = word.value.starts_with('-');
            if word.looks_secret() || (follows_secret_flag && !is_flag) {
                let own_name = format!("ARGUMENT_{place}");
                let variable = self.variable_for(word, &own_name);
                script.push_str(&format!(" \"${own_name}\""));
                variables.push(format!("env_from.{own_name} = {}", quoted(&variable)));
            } else {
                script.push_str(&format!(" '{}'", word.value.replace('\'', r"'\''")));
            }
            follows_secret_flag =
                is_flag && !word.value.contains('=') && is_secret_name(&word.value);
        }
        let words: Vec<String> = if variables.is_empty() {
            command.iter().map(|word| quoted(&word.value)).collect()
        } else {
            vec![quoted("sh"), quoted("-c"), quoted(&script)]
        };
        self.lines.push(format!("command = [{}]", words.join(", ")));
        self.lines.extend(variables);
    }

    fn add_http(&mut self, url: &Setting, token: Option<&Setting>) {
        let address = if url.looks_secret() {
            self.notes
                .push("Its address may hold a secret. Complete it from that file.".to_owned());
            let origin = Url::parse(&url.value).map(|url| url.origin().ascii_serialization());
            format!("{}/REST_OF_THE_ADDRESS", origin.unwrap_or_default())
        } else {
            url.value.clone()
        };
        self.lines.push(format!("url = {}", quoted(&address)));
        if let Some(token) = token {
            let variable = self.variable_for(token, "TOKEN");
            self.lines.push(format!("api_key_env = {}", quoted(&variable)));
        }
    }

    /// The variable that holds the setting, or else a new one that the user is asked to set.
    fn variable_for(&mut self, setting: &Setting, role: &str) -> String {
        if let Some(variable) = &setting.variable {
            return variable.clone();
        }
        let name = format!("MCP_{}_{role}", self.server).to_ascii_uppercase();
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.notes.push(format!("Set {name} to its value in that file, which may be a secret."));
        name
    }
}

/// A tool that says nothing of itself is taken to have side effects.
fn flags(tool: &Tool) -> &'static str {
    match tool.annotations.as_ref().map(|hints| (hints.read_only_hint, hints.open_world_hint)) {
        Some((Some(true), Some(false))) => {
            "{ side_effect_free = true, speculatable = true, deterministic = true }"
        }
        Some((Some(true), _)) => "{ side_effect_free = true, speculatable = true }",
        _ => "{}",
    }
}

fn key(name: &str) -> String {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if !name.is_empty() && name.chars().all(is_bare) { name.to_owned() } else { quoted(name) }
}

/// A TOML string on one line. JSON has the same escapes, but leaves DEL as it is.
fn quoted(text: &str) -> String {
    Value::from(text).to_string().replace('\u{7f}', r"\u007f")
}
