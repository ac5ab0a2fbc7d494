//! One call, from the agent's request to its entry in the books.

mod policy;
mod settle;
mod skip;
mod upstream;

use std::sync::Arc;

pub use policy::{AgentFiles, Endpoint, Policy};
pub use settle::{Outcome, Settlement};

use crate::Profile;
use crate::journal::{Conversation, Entry, Key, Keyer, Lookup, Recall};
use crate::ledger::label;
use crate::plan::{
    self, Checked, Expected, Injection, Mode, Repair, Selection, Settings, Situation, Withheld,
};
use crate::prune::{self, Circumstances, Pass};
use crate::wire::{Echo, Format, Request};

/// The order of calls:
///
/// 1. [`begin`](Self::begin), with what the journal holds for the request's [`Lookup`].
/// 2. [`skip`](Self::skip). If that gives a reply, the exchange is over.
/// 3. [`upstream_body`](Self::upstream_body), again for as long as [`repair`](Self::repair) says so.
/// 4. [`relay`](Self::relay), to carry the answer back.
/// 5. [`settle`](Self::settle), however the call ended.
#[derive(Debug)]
pub struct Exchange {
    format: Format,
    endpoint: Endpoint,
    settings: Settings,
    profile: Profile,
    model: String,
    now_ms: i64,
    seed: u128,
    keyer: Keyer,
    /// The conversation as this request leaves it, if it succeeds.
    conversation: Conversation,
    /// The injection and the mode that the provider last saw it with.
    last_injection: Option<Injection>,
    last_mode_on: bool,
    /// Whether a plan or an edit of Proxium's could be in this conversation.
    involved: bool,
    /// How much of the context this request's edits throw out of the prompt cache.
    rewrites_tokens: u64,
    /// The answer that this request follows, if it left an entry.
    predecessor: Option<Key>,
    /// Other conversations may have the same key for theirs.
    predecessor_is_shared: bool,
    checks: Vec<Checked>,
    /// The calls of each entry in `checks`.
    planned: Vec<Vec<Vec<Expected>>>,
    interrupted: bool,
    selection: Option<Selection>,
    may_skip: bool,
    withheld: Option<Withheld>,
    /// For each undecided skip: its call, and whether its tool failed.
    on_trial: Vec<(Vec<Expected>, bool)>,
    /// The provider refused a request that holds undecided skips.
    refused_skips: bool,
    /// Entries with plans to put back, by turn.
    restore: Vec<(usize, Arc<Entry>)>,
    repairs: Vec<Repair>,
    /// The injection and `rewrites_tokens`, to go back to if dropping the injection does not help.
    before_schema_repair: (Option<Injection>, u64),
    offers_read: bool,
    echo: Echo,
    injected_tokens: u64,
    pruning: Pass,
}

impl Exchange {
    pub fn begin(request: &Request<'_>, lookup: &Lookup, recall: &Recall, policy: &Policy<'_>) -> Self {
        let newest = recall.newest(lookup);
        let last = newest.filter(|(place, _)| *place < lookup.of_last_turn);
        let mut conversation = newest.map_or_else(
            || Conversation { id: policy.seed, ..Conversation::default() },
            |(_, entry)| entry.conversation.clone(),
        );
        if last.is_none() {
            // Some answer that left no entry has judged them.
            conversation.undecided.clear();
        }
        policy.target.clone_into(&mut conversation.target);
        let restore = lookup.restored_turns.iter().zip(&lookup.restored);

        let mut exchange = Self {
            format: request.format,
            endpoint: policy.endpoint,
            settings: policy.settings,
            profile: policy.profile,
            model: policy.model.to_owned(),
            now_ms: policy.now_ms,
            seed: policy.seed,
            keyer: lookup.keyer,
            involved: conversation.edited
                || policy.settings.mode != Mode::Off
                || policy.pruning.mode != prune::Mode::Off
                || !policy.books.fills.is_empty(),
            on_trial: conversation.undecided.iter().map(|skip| skip::on_trial(request, skip)).collect(),
            last_injection: conversation.injection.clone(),
            last_mode_on: conversation.mode_on,
            conversation,
            rewrites_tokens: 0,
            predecessor: last.map(|(place, _)| lookup.recent[place]),
            predecessor_is_shared: lookup.shared,
            checks: Vec::new(),
            planned: Vec::new(),
            interrupted: false,
            selection: None,
            may_skip: false,
            withheld: None,
            refused_skips: false,
            restore: restore
                .filter_map(|(turn, key)| Some((*turn, recall.entries.get(key)?.clone())))
                .collect(),
            repairs: Vec::new(),
            before_schema_repair: (None, 0),
            offers_read: offers_read(request, policy.settings.wide),
            echo: Echo::default(),
            injected_tokens: 0,
            pruning: Pass::default(),
        };
        let unreadable = recall.unreadable && newest.is_none();
        exchange.pruning.state.clone_from(&exchange.conversation.pruning);
        let checks = exchange.model_checks_signatures(request, policy);
        let bound = checks && exchange.kept_thinking(request).any(|(_, signed)| signed);
        exchange.choose_injection(request, policy, unreadable, bound);
        if let Some((_, entry)) = last {
            exchange.select(request, entry, recall, policy);
        }
        let drops_thinking = policy.pruning.mode == prune::Mode::On && policy.pruning.drop_thinking;
        let circumstances = Circumstances {
            settings: policy.pruning,
            keyer: lookup.keyer,
            may_change: policy.endpoint == Endpoint::Answer
                && !request.provider_holds_state
                && !request.many_choices,
            bound,
            wants_argument: drops_thinking
                && checks
                && request.format == Format::Messages
                && (request.history.turns.is_empty() || unreadable),
            last_call: exchange.conversation.last_call.as_ref(),
            now_ms: policy.now_ms,
        };
        exchange.pruning = Pass::begin(request, std::mem::take(&mut exchange.pruning.state), &circumstances);
        exchange.conversation.edited |= !exchange.pruning.state.is_unused();
        exchange
    }

    /// The answer that this request follows, if an entry of its plan is selected. Remember whether that
    /// was skipped, so that a retry gets the same decision.
    pub fn selected_after(&self) -> Option<Key> {
        self.predecessor.filter(|_| self.selection.is_some())
    }

    /// Under this key, a sample or a skip counts once.
    fn claim(&self) -> Option<Key> {
        self.predecessor.map(|key| {
            if self.predecessor_is_shared { key.derive(&self.conversation.id.to_string()) } else { key }
        })
    }

    fn model_checks_signatures(&self, request: &Request<'_>, policy: &Policy<'_>) -> bool {
        let asked_for = label(&request.model);
        let last_model = self.conversation.last_call.as_ref().map(|call| call.model.as_str());
        // An alias hides the model, but then the model that last answered is known.
        let behind = || last_model.unwrap_or(policy.books.model_behind(&asked_for));
        plan::is_bound(if self.model.contains("claude") { &self.model } else { behind() })
    }

    fn choose_injection(
        &mut self,
        request: &Request<'_>,
        policy: &Policy<'_>,
        unreadable: bool,
        bound: bool,
    ) {
        let asked_for = label(&request.model);
        let answering = policy.books.model_behind(&asked_for);
        let mode_on = self.settings.mode != Mode::Off;
        let fill_allows = policy.books.fills.get(answering).is_none_or(|gate| gate.instructs(&self.settings));
        let (wide, keep_plans) = self.settings.style();
        let present = Injection { instruction: policy.instruction.clone(), wide, keep_plans };
        let injection = plan::choose_injection(&Situation {
            mode: self.settings.mode,
            present: Some(&present).filter(|_| mode_on && fill_allows),
            conversation: Some(&self.conversation).filter(|_| !unreadable),
            bound,
            now_ms: self.now_ms,
        })
        .filter(|injection| {
            (injection.wide && request.takes_scripts)
                || request.tools.iter().any(|tool| tool.can_carry_plan())
        });

        // A request that drops its tools has lost its cache without any help.
        if injection != self.conversation.injection
            && request.has_tools()
            && !request.history.turns.is_empty()
        {
            self.note_cache_rewrite();
        }
        self.conversation.edited |= injection.is_some();
        self.conversation.injection = injection;
        self.conversation.mode_on = mode_on && request.has_tools();
    }

    /// With no record of the last call, assume the worst: that all of the context was cached.
    fn note_cache_rewrite(&mut self) {
        self.rewrites_tokens = match &self.conversation.last_call {
            Some(call) if call.is_warm(self.now_ms) => call.usage.context(),
            Some(_) => 0,
            None => u64::MAX,
        };
    }

    fn select(&mut self, request: &Request<'_>, entry: &Entry, recall: &Recall, policy: &Policy<'_>) {
        let Some((turn, after)) = request.history.turns.last().zip(self.predecessor) else { return };
        // A model that sees its plans keeps them more often, so its samples are no evidence for one that does not.
        let is_swayed = !self.settings.keep_plans
            && self.last_injection.as_ref().is_some_and(|injection| injection.keep_plans);
        if self.settings.mode == Mode::Off || self.endpoint == Endpoint::Side || is_swayed {
            return;
        }
        let file_exists = |path: &str| policy.files.is_some_and(|files| files.has(request, path));
        (self.checks, self.selection) =
            plan::select(request, turn, &entry.plans, self.settings.wide, &file_exists);
        self.interrupted =
            !self.checks.is_empty() && self.selection.is_none() && !plan::only_results_follow(turn);
        let call_of = |entry: &plan::Entry| Expected::all_of(request, entry);
        self.planned = self.checks.iter().map(|check| check.entries.iter().map(call_of).collect()).collect();
        let Some(selection) = &self.selection else { return };
        let open = policy.books.pairs.get(&selection.pair).is_some_and(|gate| gate.open);
        let allowed = recall.followed_by_skip.get(&after).copied().unwrap_or(open);
        if self.settings.mode == Mode::Skip && selection.only_reads && (open || allowed) {
            let first_kept = self.kept_thinking(request).next().map_or(usize::MAX, |(turn, _)| turn);
            self.withheld = plan::withheld(request, &selection.calls, first_kept);
            self.may_skip = allowed && self.withheld.is_none();
        }
    }
}

fn offers_read(request: &Request<'_>, wide: bool) -> bool {
    let reads = |tool: String| plan::is_read_tool(&tool) || (wide && plan::shell_argument(&tool).is_some());
    (wide && request.takes_scripts)
        || request.tools.iter().any(|tool| tool.loaded && reads(tool.name.to_string()))
}
