//! Says why plan reuse saves nothing for an app, or less than it could, and what to do about it.

use proxium_engine::ledger::{self, Counts, counted};
use proxium_engine::plan::{MAX_CHAIN, Metric, Mode, Settings, Uninstructed, Withheld, net_all_in};
use proxium_engine::units::Money;
use strum::VariantArray;

use super::{Bank, PairReport};
use crate::app::App;
use crate::{Activity, CAPPED, Controls, Status, duration};

/// One app's part of the report.
pub(super) struct AppFigures<'a> {
    app: &'a str,
    pub(super) settings: Settings,
    /// Over the last 30 days.
    total: &'a Counts,
    pub(super) banks: Vec<Bank>,
    pub(super) pairs: Vec<PairReport>,
    controls: Controls,
}

impl<'a> AppFigures<'a> {
    pub(super) fn new(app: &'a App<'_>) -> Self {
        let gates = &app.state.gates;
        Self {
            app: app.name,
            settings: app.settings.get(),
            total: &app.recent,
            banks: gates.fills.iter().map(|(model, gate)| Bank::new(app, model, gate)).collect(),
            pairs: gates
                .pairs
                .iter()
                .map(|(pair, gate)| PairReport::new(app, pair, gate))
                .collect(),
            controls: app.books.controls,
        }
    }

    pub(super) fn advice(&self) -> Vec<String> {
        let mut advice = Vec::from_iter(self.on_tools());
        advice.extend(self.banks.iter().filter_map(|bank| self.on_fill_gate(bank)));
        advice.extend(
            [Uninstructed::Bound, Uninstructed::Refused]
                .into_iter()
                .filter_map(|reason| self.on_uninstructed(reason)),
        );
        advice.extend(Withheld::VARIANTS.iter().filter_map(|reason| self.on_withheld(*reason)));
        advice.extend(self.on_gates());
        advice
    }

    pub(super) fn status(&self) -> Status {
        let skips = self.total.get(Metric::Skips) + self.total.get(Metric::Waits);
        let asked = self.total.get(Metric::InstructedAnswers);
        if skips > 0 && self.settings.mode != Mode::Shadow {
            let skipped = format!("It has skipped {}", counted(skips, "call"));
            return match net_all_in(self.total) + self.total.money(Metric::AssumedNet) > Money(0) {
                true => Status::new(Activity::Saving, skipped + "."),
                false => Status::new(
                    Activity::Learning,
                    skipped + ", which has not yet paid for the plans.",
                ),
            };
        }

        let is_any_asked = self.banks.iter().any(|bank| bank.instructed);
        let obstacle = self
            .on_tools()
            .or_else(|| {
                self.banks.iter().filter(|_| !is_any_asked).find_map(|bank| self.on_fill_gate(bank))
            })
            .or_else(|| self.on_uninstructed(Uninstructed::Refused).filter(|_| asked == 0))
            .or_else(|| self.on_uninstructed(Uninstructed::Bound).filter(|_| asked == 0))
            .or_else(|| {
                Withheld::VARIANTS
                    .iter()
                    .filter(|_| self.total.get(Metric::Withheld) > 0)
                    .find_map(|reason| self.on_withheld(*reason))
            });
        match obstacle {
            Some(obstacle) => Status::new(Activity::Unable, obstacle),
            None => Status::new(
                Activity::Learning,
                self.on_gates().unwrap_or_else(|| self.what_it_awaits().to_owned()),
            ),
        }
    }

    fn what_it_awaits(&self) -> &'static str {
        match self.pairs.iter().any(PairReport::can_skip) {
            true => "A gate is open, and the next read that is planned behind it will skip.",
            false => "No answer has had a tool call yet.",
        }
    }

    fn turn_off(&self) -> &'static str {
        if self.settings.mode == Mode::Auto {
            CAPPED
        } else {
            self.controls.choose("turn plan reuse off", "use --plan-reuse off")
        }
    }

    fn turn_on_wide(&self) -> &'static str {
        self.controls.choose("turn on wide plans", "add --wide")
    }

    fn offers_no_read(&self) -> bool {
        self.total.get(Metric::InstructedAnswers) > 0 && self.total.get(Metric::OfferedRead) == 0
    }

    fn on_tools(&self) -> Option<String> {
        let app = self.app;
        let off = self.turn_off();
        if self.offers_no_read() {
            let remedy = match self.settings.wide || self.settings.mode == Mode::Auto {
                true => format!("It has no known shell either, so {off}."),
                false => {
                    format!(
                        "If it has a shell, as Codex does, {}; otherwise {off}.",
                        self.turn_on_wide()
                    )
                }
            };
            return Some(format!(
                "{app} offers no read tool, so nothing can skip and plan reuse only costs money. {remedy}"
            ));
        }
        let without_tools = self.total.get_kind(Metric::Uninstructed, Uninstructed::NoTool);
        let answered =
            self.total.get(ledger::Metric::Requests) - self.total.get(ledger::Metric::Errors);
        (without_tools > 0 && without_tools >= answered).then(|| {
            format!("{app} offers no tool that can carry a plan, so nothing can skip. If that will not change, {off}.")
        })
    }

    fn on_fill_gate(&self, bank: &Bank) -> Option<String> {
        let app = self.app;
        let model = &bank.model;
        let left = counted(bank.retry_in?, "answer");
        Some(format!(
            "{model} wrote too few plans for {app}, so it is not being asked. It is tried again in {left}; another model may plan better."
        ))
    }

    fn on_uninstructed(&self, reason: Uninstructed) -> Option<String> {
        let why = match reason {
            Uninstructed::Bound => {
                "the conversation already had signed thinking, which the instruction would break. Start a new conversation"
            }
            Uninstructed::Refused => {
                "the provider refused the tools' extra argument. Check that the provider has the right profile"
            }
            Uninstructed::NoTool => return None,
        };
        let calls = self.total.get_kind(Metric::Uninstructed, reason);
        (calls > 0).then(|| {
            format!(
                "{} of {} could not be asked for a plan: {why}.",
                counted(calls, "call"),
                self.app
            )
        })
    }

    fn on_withheld(&self, reason: Withheld) -> Option<String> {
        let reads = self.total.get_kind(Metric::Withheld, reason)
            + self.total.get_kind(Metric::WouldWithhold, reason);
        let why = match reason {
            Withheld::Safeguards => {
                "in auto mode, only the provider can pass them, and Proxium never writes its verdict (safeguards). Reads inside \
                 the working folder can skip. The others can only in another permission mode, which Shift+Tab chooses"
            }
            Withheld::ProviderState => {
                "the client leaves its history with the provider (provider_state). Have it send the whole history"
            }
            Withheld::PartOfAnswer => {
                "the model nearly always makes them among other calls, so a skip would save no call (part_of_answer). There is nothing to change"
            }
            Withheld::ToolChoice => {
                "the client's tool_choice forbids them. Have it allow its read tools"
            }
            Withheld::ManyChoices => {
                "the client asks for several choices (many_choices). Have it ask for one"
            }
            Withheld::ManualThinking => {
                "their turn did not open with thinking (manual_thinking). Use adaptive thinking, or a model that has it"
            }
            Withheld::Git => &format!(
                "a repository's configuration can make git run programs (git). If you trust yours, {}",
                self.turn_on_wide()
            ),
            Withheld::ChainLimit => &format!(
                "more than {MAX_CHAIN} skips in a row would lose the prompt cache (chain_limit). There is nothing to change"
            ),
        };
        (reads > 0).then(|| {
            format!("{} of {} could not skip: {why}.", counted(reads, "planned read"), self.app)
        })
    }

    fn on_gates(&self) -> Option<String> {
        let app = self.app;
        let ready: Vec<&str> =
            self.pairs.iter().filter(|pair| pair.can_skip()).map(|pair| &*pair.pair.0).collect();
        if !ready.is_empty() {
            let remedy = self.controls.choose("Set it to skip", "Add --plan-reuse skip");
            return (self.settings.mode == Mode::Shadow).then(|| {
                format!("{app} is ready to skip {}. {remedy} to start saving.", ready.join(", "))
            });
        }
        let is_asked = self.total.get(Metric::InstructedAnswers) > 0
            && self.banks.iter().any(|bank| bank.instructed);
        if !is_asked || self.offers_no_read() {
            return None;
        }
        let reads = self.pairs.iter().filter(|pair| !pair.never_skips);
        Some(match reads.max_by_key(|pair| (pair.samples_needed.is_some(), pair.samples)) {
            Some(nearest) => self.on_closed_gate(nearest),
            None => self.on_no_planned_read(),
        })
    }

    fn on_closed_gate(&self, nearest: &PairReport) -> String {
        let app = self.app;
        let pair = &nearest.pair.0;
        match nearest.samples_needed {
            Some(needed) => format!(
                "{app} has no open gate yet, so nothing skips. {pair} needs {}{}. Keep working, or lower {}.",
                counted(needed, "more sample"),
                nearest
                    .opens_in_seconds
                    .filter(|seconds| *seconds > 0)
                    .map(|seconds| format!(", about {} at this rate", duration(seconds)))
                    .unwrap_or_default(),
                self.controls.choose("min_samples", "--min-samples"),
            ),
            None => format!(
                "{app} has no open gate, so nothing skips: the model kept only {} of its {} for {pair}. If that stays so, {}.",
                nearest.matches,
                counted(nearest.samples, "plan"),
                self.turn_off(),
            ),
        }
    }

    fn on_no_planned_read(&self) -> String {
        let app = self.app;
        let off = self.turn_off();
        if self.total.get(Metric::Usable) == 0 {
            let answers = counted(self.total.get(Metric::InstructedAnswers), "answer");
            format!(
                "{app}'s model has written no usable plan in {answers}, so nothing skips. If that stays so, {off}."
            )
        } else if self.pairs.is_empty() {
            format!(
                "No plan of {app} has passed its guard yet, so nothing skips. If that stays so, {off}."
            )
        } else if self.settings.wide || self.settings.mode == Mode::Auto {
            format!(
                "{app}'s model has planned only calls that are not proven reads, so nothing skips. If that stays so, {off}."
            )
        } else {
            let wide = self.turn_on_wide();
            format!(
                "{app}'s model has planned no call of a read tool, so nothing skips. For reads through a shell, {wide}."
            )
        }
    }
}
