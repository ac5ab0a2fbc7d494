//! The plan reuse report.

use std::collections::BTreeMap;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

use super::{AppSettings, Books, Counts, Metric, Scope, Series, settings_for};
use crate::plan::{Mode, Pair, PairGate, Settings};
use crate::units::BasisPoints;

#[derive(Debug, Serialize, JsonSchema)]
pub struct PlanReport {
    pub settings: Vec<AppSettings<Settings>>,
    pub apps: Vec<AppReport>,
    pub banks: Vec<Bank>,
    pub pairs: Vec<PairReport>,
    #[serde(flatten)]
    pub totals: Totals,
    /// What stands between the apps and their first skips, in words.
    pub advice: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AppReport {
    pub source: String,
    /// The mode in force, its own or inherited.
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
}

/// Sums over the window. Money is null when nothing could be priced.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Totals {
    pub requests: i64,
    pub errors: i64,
    /// Calls to models with no known price. They are in no money figure.
    pub unpriced_requests: i64,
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

/// The cautious figure: `credit_usd` less the plans, the injected input and cache rewrites.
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
        use Metric as M;
        let (get, usd) = (|metric| counts.get(metric), |metric| counts.usd(counts.money(metric)));
        let saved_tokens =
            get(M::SavedInputTokens) + get(M::SavedCachedInputTokens) + get(M::SavedOutputTokens);
        Self {
            requests: get(M::Requests),
            errors: get(M::Errors),
            unpriced_requests: get(M::Unpriced),
            dropped_events: get(M::DroppedEvents),
            spend: Spend {
                input_tokens: get(M::InputTokens),
                cached_input_tokens: get(M::CachedInputTokens),
                output_tokens: get(M::OutputTokens),
                usd: usd(M::Spend),
            },
            plans: Plans { with_plan: get(M::WithPlan), instructed_answers: get(M::InstructedAnswers) },
            samples: get(M::Samples),
            matches: get(M::Matches),
            misses: counts.kinds(M::Misses),
            skips: get(M::Skips),
            decided_skips: get(M::DecidedSkips),
            regrets: get(M::Regrets),
            regrets_by_kind: counts.kinds(M::Regrets),
            skipped_tool_errors: get(M::SkippedToolErrors),
            withheld: counts.kinds(M::Withheld),
            repairs: counts.kinds(M::Repairs),
            saved: Saved {
                input_tokens: get(M::SavedInputTokens),
                cached_input_tokens: get(M::SavedCachedInputTokens),
                output_tokens: get(M::SavedOutputTokens),
                usd: usd(M::SavedMoney),
                wait_ms: get(M::SavedWaitMs),
            },
            plans_cost: PlansCost { output_tokens: get(M::PlanTokens), usd: usd(M::PlanMoney) },
            net: Net { tokens: saved_tokens - get(M::PlanTokens), usd: counts.usd(counts.net()) },
            net_all_in: NetAllIn {
                usd: counts.usd(counts.net_all_in()),
                credit_usd: usd(M::Credit),
                injected_tokens: get(M::InjectedTokens),
                injected_usd: usd(M::InjectedMoney),
                cache_rewrite_usd: usd(M::RewriteMoney),
            },
        }
    }
}

impl PlanReport {
    /// `sums` covers `window_ms`, which ends now, for the apps in `books`.
    pub fn new(
        rows: &BTreeMap<String, Settings>,
        books: &BTreeMap<String, Books>,
        sums: &BTreeMap<Series, Counts>,
        window_ms: &Range<i64>,
    ) -> Self {
        let none = Counts::default();
        let mut all = Counts::default();
        let (mut apps, mut banks, mut pairs, mut advice) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (app, books) in books {
            let settings = settings_for(rows, app);
            let sum = |scope, name: &str| {
                sums.get(&Series { app: app.clone(), scope, name: name.to_owned() }).unwrap_or(&none)
            };
            let (total, first_bank, first_pair) = (sum(Scope::App, ""), banks.len(), pairs.len());
            all.merge(total);
            apps.push(AppReport { source: app.clone(), mode: settings.mode, totals: total.into() });
            banks.extend(books.fills.iter().map(|(model, gate)| Bank {
                source: app.clone(),
                model: model.clone(),
                answers: sum(Scope::Model, model).get(Metric::InstructedAnswers),
                usable: sum(Scope::Model, model).get(Metric::Usable),
                last_window_bp: gate.last_window,
                instructed: gate.instructs(&settings),
                retry_in: gate.retry_in(&settings),
            }));
            let report = |(pair, gate): (&Pair, _)| {
                PairReport::new(app, pair, gate, &settings, sum(Scope::Pair, &pair.0), window_ms)
            };
            pairs.extend(books.pairs.iter().map(report));
            advice.extend(advise(app, settings.mode, total, &banks[first_bank..], &pairs[first_pair..]));
        }
        Self { settings: AppSettings::list(rows), apps, banks, pairs, totals: (&all).into(), advice }
    }
}

impl PairReport {
    fn new(
        app: &str,
        pair: &Pair,
        gate: &PairGate,
        settings: &Settings,
        sum: &Counts,
        window_ms: &Range<i64>,
    ) -> Self {
        let (recent_skips, recent_regrets) = gate.recent(settings);
        let samples_needed = match gate.open {
            true => Some(0),
            false => gate
                .is_precise(settings)
                .then(|| u64::from(settings.min_samples.get()).saturating_sub(gate.samples).max(1)),
        };
        // The rate is that of the window, or of the time since the first sample if that is shorter.
        let sampled = sum.get(Metric::Samples).unsigned_abs().min(gate.samples);
        let sampling_ms = window_ms.end.abs_diff(gate.since_ms.unwrap_or(window_ms.end).max(window_ms.start));
        Self {
            source: app.to_owned(),
            pair: pair.clone(),
            gate: if gate.open { "open" } else { "shadow" },
            never_skips: pair.never_skips(),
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
                .and_then(|needed| needed.saturating_mul(sampling_ms).checked_div(sampled * 1000)),
        }
    }

    pub fn can_skip(&self) -> bool {
        self.gate == "open" && !self.never_skips
    }
}

fn advise(app: &str, mode: Mode, total: &Counts, banks: &[Bank], pairs: &[PairReport]) -> Vec<String> {
    let mut advice = Vec::new();
    if mode == Mode::Off {
        return advice;
    }
    if total.get(Metric::InstructedAnswers) > 0 && total.get(Metric::OfferedRead) == 0 {
        advice.push(format!(
            "{app} offers no read tool, so nothing can skip and plan reuse only costs money. If it has a shell, turn on wide plans; otherwise turn it off."
        ));
    }
    advice.extend(banks.iter().filter_map(|bank| {
        let (model, left) = (&bank.model, bank.retry_in?);
        Some(format!("{model} wrote too few plans for {app}, so it is not being asked. It is tried again in {left} answers."))
    }));
    let ready: Vec<&str> =
        pairs.iter().filter(|pair| pair.can_skip()).map(|pair| pair.pair.0.as_str()).collect();
    if mode == Mode::Shadow && !ready.is_empty() {
        advice.push(format!("{app} is ready to skip {}. Set it to skip to start saving.", ready.join(", ")));
    }
    advice
}
