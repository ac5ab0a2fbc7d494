//! What a request says about the prompt cache, and how it is made into a ping.

use bytes::Bytes;

use super::splice::Splice;
use super::{Doc, Format, Json, Request, Rewrite};
use crate::model::Capabilities;

pub const HOUR_MS: i64 = 3_600_000;
/// Members of a request that are part of the cache's key, at Anthropic or at OpenAI.
const KEYED_SETTINGS: [&str; 10] = [
    "thinking",
    "output_config",
    "tool_choice",
    "speed",
    "prompt_cache_key",
    "reasoning",
    "reasoning_effort",
    "text",
    "verbosity",
    "service_tier",
];

/// Where the last of a request's `cache_control` marks is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CacheMarks {
    /// Also where the format needs no marks.
    AtTheEnd,
    /// As in Claude Code's forks and side calls, which read the conversation's cache and do not add to it.
    Earlier,
    Absent,
}

/// The lifetimes that a request's marks ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum MarkLifetimes {
    /// Also if it has no marks.
    #[default]
    Short,
    Hour,
    /// An hour for its start, and minutes for the rest.
    Mixed,
}

impl Rewrite<'_, '_> {
    pub(crate) fn lengthen_cache_marks(&mut self) {
        for mark in self.request.marks().filter(|mark| !is_for_an_hour(*mark)) {
            self.splice.set(mark, "ttl", r#""1h""#);
        }
    }
}

fn is_for_an_hour(mark: Json<'_>) -> bool {
    mark.get("ttl").is("1h")
}

impl<'a> Request<'a> {
    /// Every `cache_control` of a Messages request.
    fn marks(&self) -> impl Iterator<Item = Json<'a>> + use<'a> {
        let blocks = self.history_items().flat_map(|message| message.get("content").items());
        let with_inner = blocks.flat_map(|block| block.get("content").items().chain([block]));
        let preamble = self.root.get("tools").items().chain(self.root.get("system").items());
        let marks =
            preamble.chain(with_inner).chain([self.root]).map(|part| part.get("cache_control"));
        marks.filter(|mark| mark.is_object())
    }

    pub(crate) fn mark_lifetimes(&self) -> MarkLifetimes {
        if self.format != Format::Messages {
            return MarkLifetimes::Short;
        }
        let (long, short): (Vec<Json<'a>>, Vec<Json<'a>>) =
            self.marks().partition(|mark| is_for_an_hour(*mark));
        match (long.is_empty(), short.is_empty()) {
            (true, _) => MarkLifetimes::Short,
            (false, true) => MarkLifetimes::Hour,
            (false, false) => MarkLifetimes::Mixed,
        }
    }

    pub(crate) fn cache_marks(&self) -> CacheMarks {
        let is_marked = |block: Json<'_>| block.get("cache_control").is_set();
        if self.format != Format::Messages || is_marked(self.root) {
            return CacheMarks::AtTheEnd;
        }
        let messages: Vec<Json<'a>> = self.history_items().collect();
        // Claude Code's reminders can follow the last message.
        let last =
            messages.iter().rposition(|message| !message.get("role").is("system")).unwrap_or(0);
        if messages[last..]
            .iter()
            .any(|message| message.get("content").items().last().is_some_and(is_marked))
        {
            return CacheMarks::AtTheEnd;
        }
        let contents = messages.iter().rev().map(|message| message.get("content"));
        let lists = [self.root.get("system"), self.root.get("tools")].into_iter().chain(contents);
        if lists.flat_map(Json::items).any(is_marked) {
            CacheMarks::Earlier
        } else {
            CacheMarks::Absent
        }
    }

    pub(crate) fn keyed_settings(&self) -> impl Iterator<Item = &'a str> {
        KEYED_SETTINGS.into_iter().map(|name| self.root.get(name).raw())
    }

    /// OpenAI's longer lifetime. Its `prompt_cache_retention` is only a maximum, and so promises nothing.
    pub(crate) fn asked_lifetime_ms(&self) -> Option<i64> {
        self.root.get("prompt_cache_options").get("ttl").is("12h").then_some(12 * HOUR_MS)
    }

    /// Whether its provider documents a ping for such a request.
    pub(crate) fn can_be_pinged(&self, model: &str) -> bool {
        let root = self.root;
        let needs_output = self.manual_thinking
            || matches!(root.get("tool_choice").get("type").escaped(), "any" | "tool")
            || root.get("output_config").get("format").or(root.get("output_format")).is_set()
            || root.get("compaction").is_set();
        match self.format {
            _ if self.provider_holds_state => false,
            Format::Messages => !needs_output,
            Format::Responses => Capabilities::of(model).can_prewarm,
            Format::Chat => false,
        }
    }
}

/// The request again, asking for no output. `max_tokens` is 0, or 1 for a server of Messages that refuses that.
pub fn ping_body(format: Format, request: &Bytes, max_tokens: u8) -> Option<Vec<Bytes>> {
    let doc = Doc::from_bytes(request).ok()?;
    let root = doc.root();
    let mut splice = Splice::default();
    splice
        .remove_where(root, |member| member.has_key("stream") || member.has_key("stream_options"));
    if format == Format::Messages {
        splice.set(root, "max_tokens", &max_tokens.to_string());
        return Some(splice.apply_shared(request));
    }
    splice.set(root, "store", "false");
    // The least that is allowed, in case a relay drops `prewarm`.
    splice.set(root, "max_output_tokens", "16");
    match root.get("prompt_cache_options") {
        options if options.is_object() => splice.set(options, "prewarm", "true"),
        _ => splice.set(root, "prompt_cache_options", r#"{"prewarm":true}"#),
    }
    Some(splice.apply_shared(request))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ping_keeps_all_but_the_members_that_ask_for_output() {
        let ping =
            |format, text: &'static str| ping_body(format, &text.into(), 0).unwrap().concat();
        assert_eq!(
            ping(Format::Messages, r#"{"max_tokens":9, "a":1,"stream":true}"#),
            br#"{"max_tokens":0, "a":1}"#
        );
        assert_eq!(
            ping(Format::Responses, r#"{"prompt_cache_options":{"ttl":"30m"},"stream":true}"#),
            br#"{"prompt_cache_options":{"ttl":"30m","prewarm":true},"store":false,"max_output_tokens":16}"#
        );
    }
}
