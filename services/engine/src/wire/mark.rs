//! A line in which the model says that it has finished with an output.

use serde_json::Value;

/// The most that are read from one answer.
pub const MAX_MARKS: usize = 1000;
const PRUNE: &str = "PRUNE:";
const KEEP: &str = "KEEP:";
const MAX_ID: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    /// The output's id, or the end of it.
    pub(crate) id: String,
    /// Lines that hold one of these stay. With none, all of the output goes.
    pub(crate) keep: Vec<String>,
}

impl Mark {
    /// Anything but exactly one mark is ordinary text.
    pub(crate) fn read(line: &str) -> Option<Self> {
        let rest = line.strip_prefix(PRUNE).or_else(|| line.strip_prefix(KEEP))?.trim();
        let (id, strings) = rest.split_once(' ').unwrap_or((rest, ""));
        let keep = serde_json::Deserializer::from_str(strings)
            .into_iter()
            .collect::<Result<Vec<String>, _>>()
            .ok()?;
        let is_id =
            (1..=MAX_ID).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        (is_id && keep.is_empty() == line.starts_with(PRUNE))
            .then(|| Self { id: id.to_owned(), keep })
    }

    /// The marks in an argument's JSON: a string of lines, or a list of such strings.
    pub(crate) fn all_in_argument(json: &str) -> Vec<Self> {
        let value: Value = serde_json::from_str(json).unwrap_or_default();
        let strings = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let lines = strings.iter().filter_map(Value::as_str).flat_map(str::lines);
        lines.filter_map(|line| Self::read(line.trim())).collect()
    }
}

/// Whether a line that starts like this could still turn out to be a mark.
pub(crate) fn might_become_mark(start: &str) -> bool {
    [PRUNE, KEEP].iter().any(|word| word.starts_with(start) || start.starts_with(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_an_id_and_for_keep_its_strings() {
        assert_eq!(Mark::read("PRUNE: k3Fq \r\n"), Some(Mark { id: "k3Fq".into(), keep: vec![] }));
        let keep = Mark::read(r#"KEEP: Zp81 "max connections" "a \"b\"""#).unwrap();
        assert_eq!(keep.keep, ["max connections", "a \"b\""]);
    }

    #[test]
    fn a_line_with_more_or_less_is_text() {
        for line in [
            "PRUNE:",
            "PRUNE: old branches",
            "PRUNE: k3Fq.",
            "PRUNE: k3Fq \"x\"",
            "KEEP: k3Fq",
            "KEEP: k3Fq \"x\" and more",
            "KEEP: k3Fq \"open",
            " PRUNE: k3Fq",
            "prune: k3Fq",
        ] {
            assert_eq!(Mark::read(line), None, "{line}");
        }
    }
}
