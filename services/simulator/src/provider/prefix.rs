//! A request as the sequence of blocks that a prompt cache and a thinking signature depend on.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Seen;
use crate::{Api, items, text};

/// How many blocks back a provider looks for a cached prefix.
const LOOKBACK: usize = 20;
const MAX_CACHED: usize = 200_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bill {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Bill {
    pub(super) fn add(&mut self, other: Self) {
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.output += other.output;
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Prefix {
    /// After each block: the hash of everything so far, and its tokens.
    marks: Vec<(u64, u64)>,
    /// How many of them are the tools and the system prompt.
    head: usize,
    /// The hash of everything but thinking, which a signature covers.
    fingerprint: u64,
    pub(super) has_broken_signature: bool,
    has_cache_mark: bool,
}

impl Prefix {
    pub(super) fn of(api: Api, body: &Value) -> Self {
        let mut prefix =
            Self { has_cache_mark: body["cache_control"].is_object(), ..Self::default() };
        prefix.push("tools", &body["tools"]);
        prefix.push_content(
            "system",
            &body[if api == Api::Messages { "system" } else { "instructions" }],
        );
        prefix.head = prefix.marks.len();
        for item in items(&body[if api == Api::Responses { "input" } else { "messages" }]) {
            match api {
                Api::Messages => prefix.push_content(text(&item["role"]), &item["content"]),
                Api::Responses if item["type"] == "message" => {
                    prefix.push_content(text(&item["role"]), &item["content"])
                }
                Api::Chat | Api::Responses => prefix.push("item", item),
            }
        }
        prefix
    }

    fn push_content(&mut self, role: &str, content: &Value) {
        match content {
            Value::String(_) => self.push(role, &json!({"type": "text", "text": content})),
            blocks => items(blocks).iter().for_each(|block| self.push(role, block)),
        }
    }

    pub(super) fn push(&mut self, role: &str, block: &Value) {
        let mut block = block.clone();
        self.has_cache_mark |=
            block.as_object_mut().and_then(|block| block.remove("cache_control")).is_some();
        block.sort_all_objects();
        let spelled = format!("{role}{block}");
        let (hash, tokens) = self.marks.last().copied().unwrap_or_default();
        self.marks.push((
            xxh3_64_with_seed(spelled.as_bytes(), hash),
            tokens + spelled.len().div_ceil(4) as u64,
        ));
        if block["type"] == "thinking" {
            self.has_broken_signature |= !text(&block["signature"]).starts_with(&self.signature());
        } else {
            self.fingerprint = xxh3_64_with_seed(spelled.as_bytes(), self.fingerprint);
        }
    }

    /// How the signature of a thinking block in this place starts.
    pub(super) fn signature(&self) -> String {
        format!("sig{:016x}", self.fingerprint)
    }

    pub(super) fn tokens(&self) -> u64 {
        self.marks.last().map_or(0, |(_, tokens)| *tokens)
    }

    pub(super) fn extends(&self, earlier: &Self) -> bool {
        self.marks.starts_with(&earlier.marks)
    }
}

#[derive(Default)]
pub(super) struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// By hash: when the last request began that wrote or read it.
    used_at: HashMap<u64, Instant>,
    /// With none, nothing expires.
    lifetime: Option<Duration>,
}

impl Cache {
    pub(super) fn set_lifetime(&self, lifetime: Duration) {
        self.0.lock().lifetime = Some(lifetime);
    }

    /// Reads the longest prefix that an earlier request wrote, which renews it, and writes the rest.
    pub(super) fn bill(&self, seen: &Seen) -> Bill {
        let prefix = &seen.prefix;
        if seen.api == Api::Messages && !prefix.has_cache_mark {
            return Bill { input: prefix.tokens(), ..Bill::default() };
        }
        let mut cached = self.0.lock();
        let now = seen.arrived;
        let is_alive = |used_at: &Instant| {
            cached.lifetime.is_none_or(|lifetime| now.duration_since(*used_at) < lifetime)
        };
        let head = prefix.marks[..prefix.head].last();
        let hit = prefix
            .marks
            .iter()
            .rev()
            .take(LOOKBACK)
            .chain(head)
            .find(|(hash, _)| cached.used_at.get(hash).is_some_and(is_alive));
        let cache_read = hit.map_or(0, |(_, tokens)| *tokens);
        if cached.used_at.len() > MAX_CACHED {
            cached.used_at.clear();
        }
        cached.used_at.extend(
            [head, hit, prefix.marks.last()].into_iter().flatten().map(|(hash, _)| (*hash, now)),
        );
        Bill { cache_read, cache_write: prefix.tokens() - cache_read, ..Bill::default() }
    }
}
