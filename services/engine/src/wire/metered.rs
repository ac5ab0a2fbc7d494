//! The one reader of what a provider says it billed, on the wire and in transcripts.

use super::json::Json;
use super::{Usage, label};
use crate::units::Money;

/// No real call has more of anything, and sums of such counts cannot overflow.
const MAX_COUNT: f64 = 1e9;
const MAX_ITERATIONS: usize = 64;
/// The categories in which Anthropic bills a refusal that comes before any output. Source:
/// <https://platform.claude.com/docs/en/build-with-claude/refusals-and-fallback/pricing>
const BILLED_REFUSALS: [&str; 3] = ["bio", "frontier_llm", "reasoning_extraction"];

/// All that a call's cost depends on, beside its model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metered {
    /// The conversation's own tokens.
    pub usage: Usage,
    /// The part of `usage.cache_write` that OpenAI keeps for 12 hours.
    pub cache_write_12h: u64,
    /// The part of `usage.output` that is reasoning.
    pub reasoning: u64,
    /// Billed beside `usage`: a compaction, an advisor, or an attempt before a fallback.
    pub iterations: Vec<Iteration>,
    /// Whether the answer is a refusal for which `usage` is reported but not billed.
    pub is_free_refusal: bool,
    /// One flag for each model that refused before a fallback, in order: whether the category of
    /// its refusal is billed even with no output.
    pub billed_refusals: Vec<bool>,
    pub web_searches: u64,
    pub file_searches: u64,
    /// OpenAI's, such as `priority` or `flex`. Empty for the standard one.
    pub service_tier: String,
    /// Anthropic's fast mode.
    pub is_fast: bool,
    /// Anthropic's inference in the United States only.
    pub is_us_only: bool,
    /// What the provider itself says that the call cost.
    pub stated_cost: Option<Money>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Iteration {
    /// Empty for the call's own.
    pub model: String,
    pub usage: Usage,
}

impl From<Usage> for Metered {
    fn from(usage: Usage) -> Self {
        Self { usage, ..Self::default() }
    }
}

impl Metered {
    /// Every token that was billed.
    pub fn total(&self) -> Usage {
        self.iterations.iter().fold(self.usage, |sum, iteration| sum + iteration.usage)
    }

    /// Reads a `usage` of Messages. A stream's counts are cumulative, so each replaces the one before.
    pub fn read_messages(&mut self, usage: Json<'_>) {
        self.usage = messages_tokens(usage, self.usage);
        let searches = tokens(usage.get("server_tool_use").get("web_search_requests"));
        self.web_searches = searches.unwrap_or(self.web_searches);
        if usage.get("speed").is_string() {
            self.is_fast = usage.get("speed").is("fast");
        }
        self.is_us_only |= usage.get("inference_geo").is("us");
        self.stated_cost = stated_cost(usage).or(self.stated_cost);
        if usage.get("iterations").is_array() {
            self.iterations =
                iterations_billed_apart(usage.get("iterations"), &self.billed_refusals);
        }
    }

    /// Reads a content block of Messages, if it marks a fallback. Call this before the usage is read.
    pub fn read_fallback(&mut self, block: Json<'_>) {
        if block.get("type").is("fallback") && self.billed_refusals.len() < MAX_ITERATIONS {
            self.billed_refusals.push(is_billed_refusal(block.get("trigger")));
        }
    }

    /// Reads why a message stopped, from the message or its delta. Call this after the usage is read.
    pub fn read_stop(&mut self, holder: Json<'_>) {
        if holder.get("stop_reason").is_string() {
            self.is_free_refusal = holder.get("stop_reason").is("refusal")
                && self.usage.output == 0
                && !is_billed_refusal(holder.get("stop_details"));
        }
    }

    /// Reads a `usage` of Chat or Responses, or Codex's copy of one. They count cached tokens within the input.
    pub fn read_openai(&mut self, usage: Json<'_>) {
        let Some(input) = tokens(usage.get("input_tokens").or(usage.get("prompt_tokens"))) else {
            return;
        };
        let details = usage.get("input_tokens_details").or(usage.get("prompt_tokens_details"));
        let first_of =
            |places: &[Json<'_>]| places.iter().find_map(|place| tokens(*place)).unwrap_or(0);
        // DeepSeek, Kimi, Codex and LiteLLM each have names of their own.
        let read = first_of(&[
            details.get("cached_tokens"),
            usage.get("prompt_cache_hit_tokens"),
            usage.get("cached_tokens"),
            usage.get("cached_input_tokens"),
        ]);
        let for_12h = first_of(&[details.get("cache_write_tokens_details").get("ttl_12h_tokens")]);
        let written = first_of(&[
            details.get("cache_write_tokens"),
            usage.get("cache_write_input_tokens"),
            usage.get("cache_creation_input_tokens"),
        ]);
        let cache_read = read.min(input);
        let cache_write = written.max(for_12h).min(input - cache_read);

        let counted = first_of(&[usage.get("output_tokens"), usage.get("completion_tokens")]);
        // Gemini and xAI leave reasoning out of the output, and have it only in the total.
        let counted_apart = first_of(&[usage.get("total_tokens")]).saturating_sub(input + counted);
        let output = counted + counted_apart;
        let output_details =
            usage.get("output_tokens_details").or(usage.get("completion_tokens_details"));
        self.reasoning =
            first_of(&[output_details.get("reasoning_tokens")]).max(counted_apart).min(output);
        self.cache_write_12h = for_12h.min(cache_write);
        self.stated_cost = stated_cost(usage).or(self.stated_cost);
        self.usage = Usage {
            input: input - cache_read - cache_write,
            cache_read,
            cache_write,
            cache_write_1h: 0,
            output,
        };
    }

    /// A later value is the tier that was really used.
    pub fn read_service_tier(&mut self, tier: Json<'_>) {
        match tier.escaped() {
            "" => {}
            "auto" | "default" | "standard" => self.service_tier.clear(),
            other => self.service_tier = label(other),
        }
    }
}

/// A count, also if a spreadsheet has made it `120.0` or `"120"`.
pub fn tokens(value: Json<'_>) -> Option<u64> {
    value.number().map(|count| count.min(MAX_COUNT).round() as u64)
}

/// Only a stream's first event splits the cache writes by lifetime.
fn messages_tokens(reported: Json<'_>, so_far: Usage) -> Usage {
    let count = |value: Json<'_>, so_far: u64| tokens(value).unwrap_or(so_far);
    let written = count(
        reported.get("cache_creation_input_tokens"),
        so_far.cache_write + so_far.cache_write_1h,
    );
    let cache_write_1h = count(
        reported.get("cache_creation").get("ephemeral_1h_input_tokens"),
        so_far.cache_write_1h,
    );
    Usage {
        input: count(reported.get("input_tokens"), so_far.input),
        cache_read: count(reported.get("cache_read_input_tokens"), so_far.cache_read),
        cache_write: written.saturating_sub(cache_write_1h),
        cache_write_1h,
        output: count(reported.get("output_tokens"), so_far.output),
    }
}

fn is_billed_refusal(details: Json<'_>) -> bool {
    BILLED_REFUSALS.iter().any(|category| details.get("category").is(category))
}

/// The billed iterations that are not in the top-level counts, which have only the messages of the
/// model that answered.
fn iterations_billed_apart(list: Json<'_>, billed_refusals: &[bool]) -> Vec<Iteration> {
    let fallback = list.items().find(|item| item.get("type").is("fallback_message"));
    // A fallback block can name its model by an alias, so blocks and models are paired by order.
    let mut refusals = billed_refusals.iter().copied();
    let mut refusing_model = None;
    let mut is_billed = false;
    let mut apart = Vec::new();
    for item in list.items().take(MAX_ITERATIONS) {
        let usage = messages_tokens(item, Usage::default());
        let model = item.get("model");
        let is_apart = match item.get("type").escaped() {
            "fallback_message" => false,
            "message" if fallback.is_none_or(|served| served.get("model").is(model.escaped())) => {
                false
            }
            "message" => {
                if refusing_model != Some(model.escaped()) {
                    refusing_model = Some(model.escaped());
                    is_billed = refusals.next().unwrap_or(false);
                }
                is_billed || usage.output > 0
            }
            _ => true,
        };
        if is_apart {
            apart.push(Iteration { model: label(&model.text()), usage });
        }
    }
    apart
}

/// OpenRouter's. With the user's own key, that is only its fee, and the provider's bill stands beside it.
fn stated_cost(usage: Json<'_>) -> Option<Money> {
    let upstream = usage.get("cost_details").get("upstream_inference_cost").number();
    let usd = usage.get("cost").number()?
        + upstream.filter(|_| usage.get("is_byok").is_true()).unwrap_or(0.0);
    Some(Money::from_usd(usd))
}
