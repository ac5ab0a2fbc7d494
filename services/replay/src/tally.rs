//! Adds runs up, by agent.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use proxium_engine::cheaper::Advice;
use proxium_engine::ledger::{Counts, Price, Priced, label};
use proxium_engine::model::{Capabilities, Family};

use crate::advice::{Command, advise};
use crate::caching::Caching;
use crate::costs::{Costs, Sums};
use crate::identity::Counted;
use crate::replayed::Replayed;
use crate::report::{Agent, UnknownRecords, WHY_A_CEILING};
use crate::tables::{Selection, Tables};
use crate::{PassedOver, Pricing, Report, Run, SkippedFile, Step};

#[derive(Default)]
pub struct Tally {
    pricing: Arc<Pricing>,
    selection: Selection,
    tables: Tables,
    counted: Counted,
    all: Sums,
    agents: BTreeMap<String, (Sums, Caching)>,
    /// By agent, for the advice on models.
    choices: BTreeMap<String, Counts>,
    unpriced_models: BTreeSet<String>,
    undated_steps: usize,
    skipped: Vec<SkippedFile>,
    damaged: BTreeMap<String, usize>,
    /// By their type.
    unknown: BTreeMap<String, UnknownRecords>,
}

impl Tally {
    pub fn new(pricing: Pricing) -> Self {
        Self { pricing: Arc::new(pricing), ..Self::default() }
    }

    pub fn selecting(self, selection: Selection) -> Self {
        Self { selection, ..self }
    }

    pub fn skip(&mut self, path: &Path, reason: &dyn Display) {
        self.skipped
            .push(SkippedFile { path: path.display().to_string(), reason: reason.to_string() });
    }

    pub(crate) fn note_passed_over(&mut self, path: &Path, passed_over: PassedOver) {
        let path = path.display().to_string();
        for (kind, count) in passed_over.unknown {
            let records = self.unknown.entry(kind.clone()).or_insert_with(|| UnknownRecords {
                kind,
                count: 0,
                first_file: path.clone(),
            });
            records.count += count;
        }
        if passed_over.damaged_lines > 0 {
            self.damaged.insert(path, passed_over.damaged_lines);
        }
    }

    /// Steps that an earlier run had too count once, and a run that starts like another is the same run,
    /// unless it is a subagent that was given its parent's history.
    pub fn add(&mut self, run: &Run) {
        self.add_replayed(run, Replayed::of(run, &self.pricing, self.selection));
    }

    /// The costly part of [`Self::add`], for other threads.
    pub(crate) fn replayer(&self) -> impl Fn(&Run) -> Option<Replayed> + Sync + use<> {
        let pricing = self.pricing.clone();
        let selection = self.selection;
        move |run| Replayed::of(run, &pricing, selection)
    }

    pub(crate) fn add_replayed(&mut self, run: &Run, replayed: Option<Replayed>) {
        let mut new_steps = self.counted.add(run);
        let is_spawned = run.is_subagent && !run.ancestors.is_empty();
        let is_new_run = (new_steps.first() == Some(&0) || is_spawned) && !run.is_side_call;
        let is_undated = |step: &Step| !self.selection.has(step) && step.day().is_none();
        let undated = new_steps.iter().filter(|at| is_undated(&run.steps[**at])).count();
        self.undated_steps += undated;
        new_steps.retain(|at| self.selection.has(&run.steps[*at]));
        let Some(replayed) = replayed.filter(|_| !new_steps.is_empty()) else { return };
        let listed = &replayed.listed;
        let relative = Price::relative(None);
        let (of_agent, caching) = self.agents.entry(run.agent.clone()).or_default();
        caching.add(run, &replayed, &new_steps);
        let mut sums = [&mut self.all, of_agent];
        sums.iter_mut().for_each(|sums| sums.runs += usize::from(is_new_run));
        for at in new_steps {
            let step = &run.steps[at];
            let sent_before =
                at.checked_sub(1).map_or(0, |before| run.steps[before].usage().context());
            let priced = listed[at]
                .unwrap_or(Priced { price: relative, cost: relative.cost(step.metered.total()) });
            let costs = Costs::of(step, sent_before, priced, &replayed, at);
            for sums in &mut sums {
                sums.add(step, &costs, listed[at].is_some());
                sums.has_bound_model |= matches!(
                    Capabilities::of(&step.model),
                    Capabilities { family: Family::Claude, checks_signatures: true, .. }
                );
            }
            if let Some(Priced { cost, .. }) = listed[at] {
                let choices = self.choices.entry(run.agent.clone()).or_default();
                self.pricing.count_choices(run, step, cost, choices);
            }
            self.unpriced_models.extend(listed[at].is_none().then(|| label(&step.model)));
            self.tables.add(run, step, listed[at].map(|priced| priced.cost));
        }
    }

    pub fn report(mut self) -> Report {
        self.skipped.sort_by(|a, b| a.path.cmp(&b.path));
        let mut misses = Counts::default();
        let mut savings = Vec::new();
        let mut agents = Vec::new();
        let mut commands = Vec::new();
        for (agent, (sums, caching)) in self.agents {
            let saved = caching.savings();
            misses.merge(&caching.misses);
            savings.extend(saved);
            let figures = sums.figures(&caching.misses, saved);
            commands.extend(Command::for_agent(&agent, &figures));
            let models = Advice::all(&self.choices.remove(&agent).unwrap_or_default());
            let advice = advise(&figures).into_iter().chain(models.iter().map(Advice::in_words));
            agents.push(Agent { agent, advice: advice.collect(), models, figures });
        }
        Report {
            note: WHY_A_CEILING,
            command: commands.into_iter().max_by(|a, b| a.worth().total_cmp(&b.worth())),
            rows: self.selection.by.map(|grouping| self.tables.rows(grouping)),
            selection: self.selection,
            priced_as: self.pricing.as_model.as_deref().map(label),
            tables: self.tables,
            all: self.all.figures(&misses, savings.into_iter().reduce(std::ops::Add::add)),
            agents,
            unpriced_models: self.unpriced_models,
            undated_steps: self.undated_steps,
            skipped_files: self.skipped.iter().map(|file| file.path.clone()).collect(),
            skipped: self.skipped,
            damaged_lines: self.damaged.values().sum(),
            damaged_files: self.damaged.into_keys().collect(),
            unknown_records: self.unknown.into_values().collect(),
        }
    }
}
