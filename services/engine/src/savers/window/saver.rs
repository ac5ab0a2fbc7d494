//! The window, as a saver.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::forecast::Forecasts;
use super::ledger::{Alone, Windows};
use super::{IDLE_MS, Outlook, Step, recommend};
use crate::cache::{LastCall, PromptCache};
use crate::ledger::Counts;
use crate::model::Capabilities;
use crate::savers::{
    self, Answered, Endpoint, Incoming, Potential, Purpose, Saver, SaverSettings, SaverState,
    Settled, States,
};
use crate::units::{Money, estimate_tokens};
use crate::wire::HOUR_MS;

/// Under this, compactions cost more than they save.
pub const MIN_TOKENS: u32 = 150_000;
pub const MAX_TOKENS: u32 = 1_000_000;
/// What is added to an agent's request for a summary, where a hook allows it.
pub const KEEP_THE_RULES: &str = "In the summary, keep word for word every standing instruction and rule that the user has given.";

/// That of Codex's default model.
pub const CODEX_WINDOW_TOKENS: u64 = 272_000;

/// An entry for `PreCompact` in Claude Code's settings.
pub fn claude_hook() -> serde_json::Value {
    serde_json::json!({"hooks": [{"type": "command", "command": format!("echo '{KEEP_THE_RULES}'")}]})
}

pub struct Window;

crate::register_saver!(Window);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "WindowSettings")]
pub struct Settings {
    /// 0 is off.
    pub tokens: u32,
}

impl SaverSettings for Settings {
    const NAME: &'static str = "window";
}

impl Settings {
    pub fn window(self) -> Option<u32> {
        Some(self.tokens).filter(|tokens| *tokens > 0)
    }

    /// For an agent whose setting is the size at which it compacts. `None` unless that lowers its own window.
    pub fn limit_under(self, own_window: u64) -> Option<u64> {
        let lower = self.window().map(u64::from).filter(|tokens| *tokens < own_window);
        lower.map(|tokens| tokens.saturating_sub(super::MARGIN_TOKENS))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case", prefix = "window_")]
pub enum Metric {
    /// Those that the window brought about.
    Compactions,
    /// Calls that were well past the window.
    Overruns,
    Money,
    /// These two are by window.
    Forecast,
    LowForecast,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    #[serde(skip_serializing_if = "Forecasts::is_blank")]
    forecasts: Forecasts,
    #[serde(skip_serializing_if = "Alone::is_blank")]
    alone: Alone,
    /// Only in what a conversation leaves for the next: its context, and the hash of how it starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    ended_at: Option<(u64, u32)>,
}

impl SaverState for State {}

impl Saver for Window {
    const NAME: &'static str = "window";
    const TITLE: &'static str = "Shorter window";
    const DESCRIPTION: &'static str =
        "The agent compacts earlier, and so reads less history at every call.";
    const ORDER: u8 = 40;
    const RISK: Option<&'static str> = Some(
        "A summary can forget details and the user's rules, and nobody has measured what that does to the work.",
    );
    const IS_IN_HOLDOUT: bool = false;
    type Settings = Settings;
    type State = State;

    fn is_on(settings: &Settings) -> bool {
        settings.tokens > 0
    }

    fn begin(
        mut state: State,
        settings: Settings,
        incoming: &Incoming<'_>,
        cache: &mut PromptCache,
    ) -> Box<dyn savers::Pass> {
        let Incoming { request, policy, .. } = incoming;
        let mut before = cache.last_call.as_ref().map_or(0, |call| call.usage.context());
        let is_a_turn = policy.circumstances.purpose == Purpose::Turn;
        if let Some(earlier) = incoming.handover.and_then(States::get::<Self>)
            && let Some((context, start)) = earlier.ended_at
            && start == cache.prefix.start()
            && is_a_turn
        {
            (state.alone, before) = (earlier.alone, context);
        }
        let opening_chars: usize =
            request.history.opening.iter().map(|text| text.escaped().len()).sum();
        let start = estimate_tokens(cache.prefix.preamble_chars + opening_chars);
        Box::new(Pass { state, settings, before, start })
    }

    fn net(counts: &Counts) -> Money {
        counts.money(Metric::Money)
    }

    fn potential(counts: &Counts) -> Option<Potential> {
        let best = recommend(|window| Outlook::of(window, counts));
        Some(Potential::Forecast(Money(
            best.map_or(0, |window| counts.get_kind(Metric::Forecast, window)),
        )))
    }
}

#[derive(Debug)]
struct Pass {
    state: State,
    settings: Settings,
    /// The context of the session's last call, and an estimate of its first.
    before: u64,
    start: u64,
}

impl savers::Pass for Pass {
    fn settle(mut self: Box<Self>, answered: &Answered<'_>, settled: &mut Settled) {
        let Answered { answer, cache, .. } = answered;
        let usage = answer.usage();
        let Some(this_call) = answered
            .this_call
            .filter(|_| answered.endpoint == Endpoint::Answer && usage.context() > 0)
        else {
            return;
        };
        let counts = &mut settled.facts.counts;
        // What the longer cache costs is in its own ledger.
        let step = Step {
            usage: if answered.was_lengthened { usage.with_short_writes() } else { usage },
            price: answered.price.unwrap_or_default(),
            before: self.before,
            start: self.start,
            was_idle: false,
        };
        self.state.forecasts.follow(&step, counts);

        if let Some(set) = self.settings.window() {
            let windows =
                Windows { set: set.into(), own: Capabilities::of(&this_call.model).window_tokens };
            let is_idle = |call: &LastCall| {
                call.cache_lifetime_ms == HOUR_MS && cache.now_ms - call.ended_ms >= IDLE_MS
            };
            let was_idle =
                !answered.was_lengthened && cache.last_call.as_ref().is_some_and(is_idle);
            let (net, is_compacted) = self.state.alone.follow(&Step { was_idle, ..step }, windows);
            counts.add(Metric::Money, net.0);
            counts.add(Metric::Compactions, is_compacted);
            counts.add(Metric::Overruns, windows.is_overrun(usage.context()));

            // The first call after a compaction takes away what the last one left.
            let is_near = windows.is_reached(usage.context());
            if is_near || is_compacted || windows.is_reached(self.before) {
                let ended_at = is_near.then_some((usage.context(), cache.prefix.start()));
                settled.handover.get_or_insert_default().set::<Window>(State {
                    alone: self.state.alone,
                    ended_at,
                    ..State::default()
                });
            }
        } else {
            self.state.alone = Alone::default();
        }
        settled.states.set::<Window>(self.state);
    }
}
