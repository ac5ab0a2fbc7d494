//! The plan reuse report.

mod advice;
mod story;

use std::collections::BTreeMap;

use proxium_engine::autopilot::Standing;
use proxium_engine::ledger::{self, Counts, Scope};
use proxium_engine::plan::{
    Closing, FillGate, Metric, Mode, Pair, PairGate, PlanReuse, Settings, net, net_all_in,
};
use proxium_engine::units::BasisPoints;
use schemars::JsonSchema;
use serde::Serialize;

use self::advice::AppFigures;
use crate::app::{App, total_of};
use crate::warm::Credit;
use crate::{Books, Coverage, SettingsRow, Status};

#[derive(Debug, Serialize, JsonSchema)]
pub struct PlanReport {
    pub settings: Vec<SettingsRow<Settings>>,
    pub apps: Vec<AppReport>,
    pub banks: Vec<Bank>,
    pub pairs: Vec<PairReport>,
    #[serde(flatten)]
    pub totals: Totals,
    /// What keeps plan reuse from saving in each app that has it on, and what to do about it.
    pub advice: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AppReport {
    pub source: String,
    /// The mode in force: its own, or else that of `*`.
    pub mode: Mode,

    #[serde(flatten)]
    pub totals: Totals,
}

/// How often a model writes a usable plan.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Bank {
    pub source: String,
    pub model: String,
    pub answers: i64,
    pub usable: i64,
    pub last_window_bp: Option<BasisPoints>,
    pub instructed: bool,
    /// While it is not instructed: answers left until it is tried again.
    pub retry_in: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PairReport {
    pub source: String,
    pub pair: Pair,
    /// `shadow` or `open`.
    pub gate: &'static str,
    pub never_skips: bool,
    /// Its matches are nearly always part of a larger answer, so its skips are withheld.
    pub only_delays: bool,
    /// Since the gate last closed.
    pub samples: u64,
    pub matches: u64,
    pub precision_bp: Option<BasisPoints>,
    /// The model saw its own plans (`keep_plans`), which makes it likelier to keep them.
    pub swayed: bool,
    pub recent_skips: u64,
    pub recent_regrets: u64,
    /// In the window.
    pub skips: i64,
    pub misses: BTreeMap<String, i64>,
    /// Samples still needed; null while its precision is too low.
    pub samples_needed: Option<u64>,
    /// How long those take at the present rate.
    pub opens_in_seconds: Option<u64>,
    /// The samples that it takes to open.
    pub min_samples: u32,
    /// Why its samples last started again, if they did.
    pub closed_by: Option<Closing>,
    /// How far it is, why it closed, and what happens next.
    pub story: String,
}

/// Sums over the window. Money is null when nothing could be priced.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Totals {
    pub requests: i64,
    pub errors: i64,
    #[serde(flatten)]
    pub coverage: Coverage,
    /// Calls that a pod could not book during a database outage.
    pub dropped_events: i64,
    pub spend: Spend,
    pub plans: Plans,
    pub samples: i64,
    pub matches: i64,
    pub misses: BTreeMap<String, i64>,
    pub skips: i64,
    pub decided_skips: i64,
    pub regrets: i64,
    pub regrets_by_kind: BTreeMap<String, i64>,
    pub skipped_tool_errors: i64,
    pub withheld: BTreeMap<String, i64>,
    pub repairs: BTreeMap<String, i64>,
    /// Polls of a running command that Proxium made in the model's place. Their saving is part of `net_all_in`.
    pub waits: Credit,
    pub saved: Saved,
    pub plans_cost: PlansCost,
    pub net: Net,
    pub net_all_in: NetAllIn,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Spend {
    /// All input that was not read from the cache.
    pub input_tokens: i64,
    pub cached_input_tokens: i64,
    pub output_tokens: i64,
    pub usd: Option<f64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Plans {
    pub with_plan: i64,
    pub instructed_answers: i64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Saved {
    pub input_tokens: i64,
    pub cached_input_tokens: i64,
    pub output_tokens: i64,
    pub usd: Option<f64>,
    pub wait_ms: i64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PlansCost {
    pub output_tokens: i64,
    pub usd: Option<f64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Net {
    pub tokens: i64,
    pub usd: Option<f64>,
}

/// The cautious figure: `credit_usd` and the waits, less the plans, the injected input and cache rewrites.
#[derive(Debug, Serialize, JsonSchema)]
pub struct NetAllIn {
    pub usd: Option<f64>,
    pub credit_usd: Option<f64>,
    pub injected_tokens: i64,
    pub injected_usd: Option<f64>,
    pub cache_rewrite_usd: Option<f64>,
}

impl From<&Counts> for Totals {
    fn from(counts: &Counts) -> Self {
        let get = |metric: Metric| counts.get(metric);
        let usd = |metric: Metric| counts.usd(counts.money(metric));
        let saved_tokens = get(Metric::SavedInputTokens)
            + get(Metric::SavedCachedInputTokens)
            + get(Metric::SavedOutputTokens);
        Self {
            requests: counts.get(ledger::Metric::Requests),
            errors: counts.get(ledger::Metric::Errors),
            coverage: counts.into(),
            dropped_events: counts.get(ledger::Metric::DroppedEvents),
            spend: Spend {
                input_tokens: counts.get(ledger::Metric::InputTokens),
                cached_input_tokens: counts.get(ledger::Metric::CachedInputTokens),
                output_tokens: counts.get(ledger::Metric::OutputTokens),
                usd: counts.usd(counts.money(ledger::Metric::Spend)),
            },
            plans: Plans {
                with_plan: get(Metric::WithPlan),
                instructed_answers: get(Metric::InstructedAnswers),
            },
            samples: get(Metric::Samples),
            matches: get(Metric::Matches),
            misses: counts.kinds(Metric::Misses),
            skips: get(Metric::Skips),
            decided_skips: get(Metric::DecidedSkips),
            regrets: get(Metric::Regrets),
            regrets_by_kind: counts.kinds(Metric::Regrets),
            skipped_tool_errors: get(Metric::SkippedToolErrors),
            withheld: counts.kinds(Metric::Withheld),
            repairs: counts.kinds(ledger::Metric::Repairs),
            waits: Credit { count: get(Metric::Waits), usd: usd(Metric::WaitMoney) },
            saved: Saved {
                input_tokens: get(Metric::SavedInputTokens),
                cached_input_tokens: get(Metric::SavedCachedInputTokens),
                output_tokens: get(Metric::SavedOutputTokens),
                usd: usd(Metric::SavedMoney),
                wait_ms: get(Metric::SavedWaitMs),
            },
            plans_cost: PlansCost {
                output_tokens: get(Metric::PlanTokens),
                usd: usd(Metric::PlanMoney),
            },
            net: Net {
                tokens: saved_tokens - get(Metric::PlanTokens),
                usd: counts.usd(net(counts)),
            },
            net_all_in: NetAllIn {
                usd: counts.usd(net_all_in(counts)),
                credit_usd: usd(Metric::Credit),
                injected_tokens: get(Metric::InjectedTokens),
                injected_usd: usd(Metric::InjectedMoney),
                cache_rewrite_usd: usd(Metric::RewriteMoney),
            },
        }
    }
}

impl PlanReport {
    pub fn new(books: &Books<'_>) -> Self {
        let apps = books.apps();
        let mut report = Self {
            settings: SettingsRow::list(books.settings),
            apps: Vec::new(),
            banks: Vec::new(),
            pairs: Vec::new(),
            totals: (&total_of(&apps)).into(),
            advice: Vec::new(),
        };
        for app in &apps {
            let figures = AppFigures::new(app);
            if app.standing::<PlanReuse>() == Standing::Running {
                report.advice.extend(figures.advice());
            }
            report.apps.push(AppReport {
                source: app.name.to_owned(),
                mode: figures.settings.mode,
                totals: (&app.total).into(),
            });
            report.banks.extend(figures.banks);
            report.pairs.extend(figures.pairs);
        }
        report
    }
}

/// While it is running.
pub(crate) fn status(app: &App<'_>) -> Status {
    AppFigures::new(app).status()
}

impl Bank {
    fn new(app: &App<'_>, model: &str, gate: &FillGate) -> Self {
        let settings = app.settings.get();
        let sum = app.books.sum(app.name, Scope::Model, model);
        Self {
            source: app.name.to_owned(),
            model: model.to_owned(),
            answers: sum.get(Metric::InstructedAnswers),
            usable: sum.get(Metric::Usable),
            last_window_bp: gate.last_window,
            instructed: gate.instructs(&settings),
            retry_in: gate.retry_in(&settings),
        }
    }
}

impl PairReport {
    fn new(app: &App<'_>, pair: &Pair, gate: &PairGate) -> Self {
        let settings = &app.settings.get();
        let standing = app.standing::<PlanReuse>();
        let sum = app.books.sum(app.name, Scope::Pair, &pair.0);
        let window_ms = &app.books.window_ms;
        let (recent_skips, recent_regrets) = gate.recent(settings);
        let samples_needed = match gate.open {
            true => Some(0),
            false => gate
                .is_precise(settings)
                .then(|| u64::from(settings.min_samples.get()).saturating_sub(gate.samples).max(1)),
        };
        // The rate is that of the window, or of the time since the first sample if that is shorter.
        let sampled = sum.get(Metric::Samples).unsigned_abs().min(gate.samples);
        let sampling_ms =
            window_ms.end.abs_diff(gate.since_ms.unwrap_or(window_ms.end).max(window_ms.start));
        let report = Self {
            min_samples: settings.min_samples.get(),
            closed_by: gate.closed_by,
            story: String::new(),
            source: app.name.to_owned(),
            pair: pair.clone(),
            gate: if gate.open { "open" } else { "shadow" },
            never_skips: pair.never_skips(),
            only_delays: gate.open && gate.only_delays(),
            samples: gate.samples,
            matches: gate.matches,
            precision_bp: gate.precision(),
            swayed: settings.keep_plans,
            recent_skips,
            recent_regrets,
            skips: sum.get(Metric::Skips),
            misses: sum.kinds(Metric::Misses),
            samples_needed,
            opens_in_seconds: samples_needed
                .filter(|_| standing == Standing::Running)
                .and_then(|needed| needed.saturating_mul(sampling_ms).checked_div(sampled * 1000)),
        };
        Self { story: story::tell(&report, settings, standing), ..report }
    }

    pub fn can_skip(&self) -> bool {
        self.gate == "open" && !self.never_skips && !self.only_delays
    }
}
