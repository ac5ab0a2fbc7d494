//! Replaces half characters in a tool server's JSON.
//!
//! JavaScript and Python can cut a text between the two halves of an emoji, and write the half
//! that is left as an escape such as `\ud83d`. The MCP library would drop such a message.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// An escaped backslash, a whole pair, or a lone half. Only the last is captured.
static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pair = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}";
    let half = r"\\u[dD][89a-fA-F][[:xdigit:]]{2}";
    Regex::new(&format!(r"\\\\|{pair}|({half})")).ok()
});

/// The JSON with U+FFFD in place of each lone surrogate.
pub(super) fn replace_lone(json: &str) -> Cow<'_, str> {
    let may_have_one = json.contains(r"\ud") || json.contains(r"\uD");
    match ESCAPE.as_ref() {
        Some(escape) if may_have_one => escape.replace_all(json, |found: &Captures<'_>| {
            if found.get(1).is_some() { r"\ufffd".to_owned() } else { found[0].to_owned() }
        }),
        _ => Cow::Borrowed(json),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_half_without_its_other_half_is_replaced() {
        assert_eq!(
            super::replace_lone(r"\ud83d\ud83d\ude00 \\ud83d \\\uDE00 \ud7ff"),
            r"\ufffd\ud83d\ude00 \\ud83d \\\ufffd \ud7ff"
        );
    }
}
