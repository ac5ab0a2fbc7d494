//! What to do about the dearest cause of cache misses.

use proxium_engine::cache::Cause;
use proxium_engine::ledger::Counts;
use proxium_engine::warm::Metric;
use strum::VariantArray;

/// What the misses were read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Requests,
    /// They have no tools, system prompt or settings.
    Transcripts,
}

/// With its remedy.
pub fn dearest_cause(counts: &Counts, evidence: Evidence) -> Option<(Cause, &'static str)> {
    let weight = |cause: &Cause| {
        (counts.get_kind(Metric::MissMoney, cause), counts.get_kind(Metric::MissedTokens, cause))
    };
    let cause =
        Cause::VARIANTS.iter().copied().max_by_key(weight).filter(|cause| weight(cause).1 > 0)?;
    let misses: i64 = counts.kinds(Metric::Misses).values().sum();
    let is_at_openai = 2 * counts.get(Metric::MissesWithoutMarks) > misses;
    let remedy = match cause {
        Cause::Expired if is_at_openai => {
            "A pause outlasted the cache. Cache keeping can bridge it with pings, from GPT-5.6 on."
        }
        Cause::Unexplained if is_at_openai => {
            "OpenAI's routing loses a cache now and then. Keep passing session-id and prompt_cache_key; there is nothing else to change."
        }
        Cause::Unexplained if evidence == Evidence::Transcripts => {
            "A transcript does not show a change of tools, system prompt or settings. Behind Proxium, each miss has its cause."
        }
        _ => remedy(cause),
    };
    Some((cause, remedy))
}

fn remedy(cause: Cause) -> &'static str {
    match cause {
        Cause::Expired => {
            "A pause outlasted the cache. Cache keeping can bridge it, with pings or a cache of 1 hour."
        }
        Cause::TargetChanged => {
            "The call went to another provider or key. See why a route's first target fails, or use one key."
        }
        Cause::ModelChanged => {
            "Each model has a cache of its own. Change the model between conversations, and not within one."
        }
        Cause::ToolsChanged => {
            "The agent changed its tools. Connect MCP servers before the conversation starts."
        }
        Cause::SystemChanged => {
            "The agent changed its system prompt. Put what varies, such as the time, in a message."
        }
        Cause::SettingsChanged => {
            "The agent changed its thinking, effort, speed or tool choice. Keep them the same within a conversation."
        }
        Cause::HistoryChanged => {
            "The agent compacted or edited its history. That pays only if it removes a lot at once."
        }
        Cause::ProxiumEdit => {
            "A saver or a repair edited the request. Its own net has this cost in it, so go by that."
        }
        Cause::Unexplained => {
            "Nothing that Proxium sees had changed. A relay may be spreading calls over accounts or regions."
        }
    }
}
