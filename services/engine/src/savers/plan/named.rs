//! The file and the line that a result names, for arguments that are taken from it.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

const FROM: &str = "$from";
/// These tools' descriptions ask for an absolute path, so that is what their models write.
const ABSOLUTE_ARGUMENTS: [&str; 2] = ["file_path", "filePath"];
/// What is filled in is stored with the plan.
const MAX_PATH_BYTES: usize = 1024;
const MAX_FILLED: usize = 8;
const MARKS_OF_PROSE: [char; 13] =
    ['(', ')', '{', '}', '<', '>', '"', '\'', '`', '=', ';', ',', '*'];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Named<'a> {
    pub paths: BTreeSet<&'a str>,
    pub lines: BTreeSet<u64>,
}

impl<'a> Named<'a> {
    /// Reads `path`, `path:`, `path:line:`, a single file's `line:`, and opencode's `  Line N:`.
    pub fn in_text(text: &'a str) -> Self {
        let mut named = Self::default();
        for line in text.lines() {
            let (start, rest) = line.split_once(':').unwrap_or((line.trim_end(), ""));
            let number = rest.split_once(':').and_then(|(number, _)| number.parse::<u64>().ok());
            match start.strip_prefix("  Line ").unwrap_or(start).parse::<u64>() {
                Ok(own) => named.lines.extend(line.contains(':').then_some(own)),
                Err(_) if is_context(line) || !is_path(start, number.is_some()) => {}
                Err(_) => {
                    named.paths.insert(start);
                    named.lines.extend(number);
                }
            }
        }
        named
    }

    /// `None` if the result names none, or several, of something that the arguments ask for.
    pub(super) fn fill(&self, args: &Value, folder: Option<&Path>) -> Option<Value> {
        if args.as_object()?.values().filter(|value| value.get(FROM).is_some()).count() > MAX_FILLED
        {
            return None;
        }
        let members = args.as_object()?.iter().map(|(name, value)| {
            let filled = match value.get(FROM).map(Value::as_str) {
                None => value.clone(),
                Some(Some("path")) => {
                    let folder = folder.filter(|_| ABSOLUTE_ARGUMENTS.contains(&name.as_str()));
                    let path = only(&self.paths).filter(|path| path.len() <= MAX_PATH_BYTES)?;
                    folder.map_or(path.into(), |folder| {
                        folder.join(path.trim_start_matches("./")).to_string_lossy().into()
                    })
                }
                Some(Some("line")) => {
                    let plus = if value["plus"].is_null() { 0 } else { value["plus"].as_i64()? };
                    only(&self.lines)?.saturating_add_signed(plus).max(1).into()
                }
                Some(_) => return None,
            };
            Some((name.clone(), filled))
        });
        members.collect()
    }
}

pub(super) fn asks_for_any(args: &Value) -> bool {
    args.as_object().is_some_and(|args| args.values().any(|value| value.get(FROM).is_some()))
}

fn only<T: Copy + Ord>(set: &BTreeSet<T>) -> Option<T> {
    set.first().copied().filter(|_| set.len() == 1)
}

/// A search shows the lines around a hit as `path-12-text`, or `12-text`.
fn is_context(line: &str) -> bool {
    let mut parts = line.split('-');
    let mut before = "";
    parts.any(|part| {
        let follows_a_file = before.is_empty() || has_extension(before);
        before = part;
        follows_a_file && part.parse::<u64>().is_ok()
    }) && line.split(':').nth(1).is_none_or(|number| number.parse::<u64>().is_err())
}

fn is_path(text: &str, has_line: bool) -> bool {
    let is_prose = text.contains(|c: char| c.is_whitespace() || MARKS_OF_PROSE.contains(&c));
    let is_sure = text.starts_with('/') && !text.starts_with("//") && !text.starts_with("/*");
    match is_prose {
        false => {
            (has_line && !text.is_empty())
                || has_extension(text)
                || (text.contains('/') && text.contains(char::is_alphanumeric))
        }
        true => (is_sure || has_line) && has_extension(text),
    }
}

fn has_extension(text: &str) -> bool {
    text.rsplit_once('.').is_some_and(|(_, end)| {
        end.len() <= 10
            && end.starts_with(char::is_alphabetic)
            && end.chars().all(char::is_alphanumeric)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn filled(text: &str) -> Option<Value> {
        Named::in_text(text).fill(
            &json!({"path": {"$from": "path"}, "offset": {"$from": "line", "plus": -20}}),
            None,
        )
    }

    #[test]
    fn the_one_file_and_line_are_found_in_each_agents_form() {
        for (text, path, offset) in [
            ("src/a.rs:120:fn main() {", "src/a.rs", 100),
            ("src/a.rs-119-// x: y\nsrc/a.rs:120:fn main() {\n--", "src/a.rs", 100),
            ("/my repo/a.rs:\n  Line 5: fn main() {", "/my repo/a.rs", 1),
            ("Makefile:30:all:", "Makefile", 10),
            ("db/2024-01-02.sql:21:x", "db/2024-01-02.sql", 1),
        ] {
            assert_eq!(filled(text), Some(json!({"path": path, "offset": offset})), "{text}");
        }
    }

    #[test]
    fn none_or_several_fill_nothing() {
        for text in
            ["", "No files found", "a.rs", "a.rs:1:x\nb.rs:1:x", "a.rs:1:x\na.rs:2:x", "see a.rs"]
        {
            assert_eq!(filled(text), None, "{text}");
        }
    }

    #[test]
    fn a_tool_that_wants_an_absolute_path_gets_one() {
        let args = Named::in_text("./a.rs")
            .fill(&json!({"file_path": {"$from": "path"}}), Some(Path::new("/repo")));
        assert_eq!(args, Some(json!({"file_path": "/repo/a.rs"})));
    }
}
