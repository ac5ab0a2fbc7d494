//! Knows a chunk that has only text by its spelling. Most chunks are such, and their envelope is not worth an index.

use memchr::{memchr, memchr2};

use crate::wire::sse::Event;

/// Its text, still escaped. `None` says nothing: the chunk must be read in full.
pub(super) fn only_text(event: Event<'_>) -> Option<&str> {
    let chunk = event.0.strip_prefix("data: {")?;
    let (before, rest) = chunk.split_at(nesting(chunk)?);
    let rest = rest.strip_prefix(r#"[{"index":0,"delta":{"content":""#)?;
    let (text, rest) = rest.split_at(memchr(b'"', rest.as_bytes())?);
    let rest = rest.strip_prefix(r#""},"#)?;
    let after =
        rest.strip_prefix(r#""logprobs":null,"#).unwrap_or(rest).strip_prefix(r#""finish_reason":null"#)?;
    // Calls and usage would be objects. Only an error can be a plain value.
    let is_plain = before.ends_with(r#","choices":"#)
        && !text.ends_with('\\')
        && nesting(after).is_none()
        && !before.contains("error")
        && !after.contains("error");
    is_plain.then_some(text)
}

fn nesting(json: &str) -> Option<usize> {
    memchr2(b'{', b'[', json.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHUNK: &str = concat!(
        r#"data: {"id":"a","model":"m","choices":[{"index":0,"delta":{"content":"x{\n"},"#,
        r#""logprobs":null,"finish_reason":null}],"usage":null,"obfuscation":"Qz"}"#,
        "\n\n"
    );

    #[test]
    fn text_is_found_with_or_without_padding() {
        for chunk in
            [CHUNK, &CHUNK.replace(r#""logprobs":null,"#, ""), &CHUNK.replace(r#","obfuscation":"Qz""#, "")]
        {
            assert_eq!(only_text(Event(chunk)), Some(r"x{\n"));
        }
    }

    #[test]
    fn a_chunk_that_says_anything_else_is_not_taken_for_text() {
        for (old, new) in [
            (r#""index":0"#, r#""index":1"#),
            (r#"\n"}"#, r#"","tool_calls":[]}"#),
            (r#"\n"}"#, r#"\"},"finish_reason":null"}"#),
            (r#""finish_reason":null"#, r#""finish_reason":"stop""#),
            ("null}]", r#"null,"message":{}}]"#),
            ("null}]", r#"null},{"index":1}]"#),
            (r#""usage":null"#, r#""usage":{"prompt_tokens":1}"#),
            (r#""usage":null"#, r#""error":"overloaded""#),
            (r#""id":"a""#, r#""error":"overloaded""#),
            (r#""id":"a""#, r#""usage":{"prompt_tokens":1}"#),
            ("choices", "others"),
        ] {
            assert!(CHUNK.contains(old) && only_text(Event(&CHUNK.replace(old, new))).is_none(), "{new}");
        }
    }
}
