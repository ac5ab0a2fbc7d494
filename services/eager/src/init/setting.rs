//! One value in an agent's settings, and whether it may be a secret.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Agent;
use super::settings_files::Entry;

/// Claude Code's `${NAME}` and `${NAME:-default}`.
static CLAUDE_REFERENCE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$\{(?<name>\w+)(?::-(?<default>[^}]*))?\}").ok());

/// opencode's `{env:NAME}` and `{file:PATH}`.
static OPENCODE_REFERENCE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{(?:env:(?<name>\w+)|file:(?<file>[^}]+))\}").ok());

static SECRET_NAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i)key|token|secret|pass|pwd|auth|credential|cookie|header|(\b|_)(pat|pin)\b")
        .ok()
});

/// An address with a user or a query, a secret's name with a value, or a usual start of a key.
static SECRET_TEXT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let address = r"://[^/\s]*@|://\S*\?";
    let named = r#"(key|token|secret|pass|pwd|auth)[\w-]*["']?(\s*[=:]|\s+)\s*\S|\bbearer\s"#;
    let key = r"\b(sk|pk|gh[pousr]|xox[a-z]|glpat|github_pat)[-_]";
    Regex::new(&format!("(?i){address}|{named}|{key}")).ok()
});

/// A run of letters and digits this long, with some of each, is taken for a key.
const MIN_KEY_CHARS: usize = 12;

pub(super) struct Setting {
    /// With its references filled in.
    pub(super) value: String,
    /// The variable that the whole value comes from.
    pub(super) variable: Option<String>,
    /// Some of the value comes from a file, or from a variable other than `HOME`.
    is_indirect: bool,
}

impl Setting {
    pub(super) fn read(text: &str, entry: &Entry, home: &Path) -> Result<Self, String> {
        let references = match entry.agent {
            Agent::Claude => CLAUDE_REFERENCE.as_ref(),
            Agent::Opencode => OPENCODE_REFERENCE.as_ref(),
            Agent::Codex => None,
        };
        let mut setting = Self { value: String::new(), variable: None, is_indirect: false };
        let mut copied = 0;
        for found in references.into_iter().flat_map(|pattern| pattern.captures_iter(text)) {
            let Some(whole) = found.get(0) else { continue };
            let part = Self::of_reference(&found, entry, home)?;
            if whole.as_str() == text {
                return Ok(part);
            }
            setting.value.push_str(&text[copied..whole.start()]);
            setting.value.push_str(&part.value);
            setting.is_indirect |= part.is_indirect;
            copied = whole.end();
        }
        setting.value.push_str(&text[copied..]);
        Ok(setting)
    }

    pub(super) fn of_variable(name: &str) -> Result<Self, String> {
        let value = std::env::var(name).map_err(|_| format!("the variable {name} is not set"))?;
        Ok(Self { value, variable: Some(name.to_owned()), is_indirect: name != "HOME" })
    }

    fn of_reference(found: &Captures<'_>, entry: &Entry, home: &Path) -> Result<Self, String> {
        if let Some(file) = found.name("file") {
            let path = match file.as_str().strip_prefix("~/") {
                Some(rest) => home.join(rest),
                None => entry.file.with_file_name(file.as_str()),
            };
            let text = std::fs::read_to_string(&path)
                .map_err(|error| format!("{} cannot be read: {error}", path.display()))?;
            return Ok(Self { value: text.trim().to_owned(), variable: None, is_indirect: true });
        }
        let name = found.name("name").map_or("", |name| name.as_str());
        match (Self::of_variable(name), found.name("default")) {
            (Err(_), Some(default)) => {
                Ok(Self { value: default.as_str().to_owned(), variable: None, is_indirect: false })
            }
            (setting, _) => setting,
        }
    }

    /// For an argument or an address, which are copied unless they look like a secret.
    pub(super) fn looks_secret(&self) -> bool {
        let is_random = |run: &str| {
            run.len() >= MIN_KEY_CHARS
                && run.contains(|c: char| c.is_ascii_digit())
                && run.contains(|c: char| c.is_ascii_alphabetic())
        };
        let has_key = SECRET_TEXT.as_ref().is_none_or(|pattern| pattern.is_match(&self.value))
            || self.value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random);
        self.is_indirect || (has_key && !self.is_existing_path())
    }

    /// For a variable's value, which is copied only if it cannot be a secret.
    pub(super) fn is_harmless(&self) -> bool {
        let is_switch = ["", "true", "false"].contains(&self.value.as_str());
        let is_number = self.value.parse::<u16>().is_ok();
        !self.is_indirect && (is_switch || is_number || self.is_existing_path())
    }

    fn is_existing_path(&self) -> bool {
        Path::new(&self.value).exists()
    }
}

/// Whether a variable or a flag of this name is likely to hold a secret.
pub(super) fn is_secret_name(name: &str) -> bool {
    SECRET_NAME.as_ref().is_none_or(|pattern| pattern.is_match(name))
}
