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
const HOUR: Duration = Duration::from_secs(3600);
const MAX_CACHED: usize = 200_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bill {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cache_write_1h: u64,
    pub output: u64,
}

impl Bill {
    pub(super) fn add(&mut self, other: Self) {
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.cache_write_1h += other.cache_write_1h;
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
    /// For each cache mark, in order: whether it asks for an hour.
    lifetimes: Vec<bool>,
}

impl Prefix {
    pub(super) fn of(api: Api, body: &Value) -> Self {
        let mut prefix = Self::default();
        let mut tools = body["tools"].clone();
        tools.as_array_mut().into_iter().flatten().for_each(|tool| prefix.take_mark(tool));
        prefix.push("tools", &tools);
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
        prefix.take_mark(&mut json!({"cache_control": body["cache_control"]}));
        prefix
    }

    fn take_mark(&mut self, block: &mut Value) {
        let mark = block.as_object_mut().and_then(|block| block.remove("cache_control"));
        self.lifetimes.extend(mark.filter(Value::is_object).map(|mark| mark["ttl"] == "1h"));
    }

    pub(super) fn has_an_hour_after_minutes(&self) -> bool {
        self.lifetimes.windows(2).any(|pair| pair == [false, true])
    }

    fn push_content(&mut self, role: &str, content: &Value) {
        match content {
            Value::String(_) => self.push(role, &json!({"type": "text", "text": content})),
            blocks => items(blocks).iter().for_each(|block| self.push(role, block)),
        }
    }

    pub(super) fn push(&mut self, role: &str, block: &Value) {
        let mut block = block.clone();
        self.take_mark(&mut block);
        block.sort_all_objects();
        let spelled = format!("{role}{block}");
        let (hash, tokens) = self.marks.last().copied().unwrap_or_default();
        self.marks
            .push((xxh3_64_with_seed(spelled.as_bytes(), hash), tokens + tokens_in(&spelled)));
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

/// A text that stands for many tokens, so that a long session needs no long requests.
pub fn filler(tokens: u64) -> String {
    format!("[[{tokens} tokens]]")
}

fn tokens_in(block: &str) -> u64 {
    let stated =
        block.split_once("[[").and_then(|(_, rest)| rest.split_once(" tokens]]")?.0.parse().ok());
    stated.unwrap_or(block.len().div_ceil(4) as u64)
}

#[derive(Default)]
pub(super) struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// By hash: when the last request began that wrote or read it, and whether it was written for an hour.
    used_at: HashMap<u64, (Instant, bool)>,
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
        if seen.api == Api::Messages && prefix.lifetimes.is_empty() {
            return Bill { input: prefix.tokens(), ..Bill::default() };
        }
        let mut cached = self.0.lock();
        let now = seen.arrived;
        let is_alive = |(used_at, is_for_an_hour): &(Instant, bool)| {
            let lifetime = if *is_for_an_hour { Some(HOUR) } else { cached.lifetime };
            lifetime.is_none_or(|lifetime| now.duration_since(*used_at) < lifetime)
        };
        let is_for_an_hour = prefix.lifetimes.last() == Some(&true);
        let head = prefix.marks[..prefix.head].last();
        let hit = prefix
            .marks
            .iter()
            .rev()
            .take(LOOKBACK)
            .chain(head)
            .find(|(hash, _)| cached.used_at.get(hash).is_some_and(is_alive));
        let cache_read = hit.map_or(0, |(_, tokens)| *tokens);
        // What is read keeps the lifetime that it was written for.
        let used = [head, hit, prefix.marks.last()].into_iter().flatten().map(|(hash, _)| {
            let lasts =
                cached.used_at.get(hash).filter(|entry| is_alive(entry)).map(|(_, lasts)| *lasts);
            (*hash, (now, lasts.unwrap_or(is_for_an_hour)))
        });
        let used: Vec<_> = used.collect();
        if cached.used_at.len() > MAX_CACHED {
            cached.used_at.clear();
        }
        cached.used_at.extend(used);
        let written = prefix.tokens() - cache_read;
        let cache_write_1h = if is_for_an_hour { written } else { 0 };
        Bill {
            cache_read,
            cache_write: written - cache_write_1h,
            cache_write_1h,
            ..Bill::default()
        }
    }
}
