//! The report in words.

use std::fmt;

use proxium_engine::ledger::label;
use proxium_pages::show::{Count, Dollars};
use proxium_reports::window::in_thousands;

use crate::report::{Ceiling, Figures, SpentOn};
use crate::tables::Row;
use crate::{Grouping, Report};

/// The JSON has them all.
const SHOWN_UNKNOWN_TYPES: usize = 20;
const MIN_NAME_WIDTH: usize = 44;
/// A longer name is not cut, and moves its own row's figures.
const MAX_NAME_WIDTH: usize = 64;

pub(crate) const UNKNOWN_RECORDS: &str =
    "Records of unknown types were passed over. Any calls in them are not counted:";

/// Each with its name, its share, and its dollars if it has any.
type Rows = Vec<(String, f64, String)>;

fn spending(spent: &SpentOn) -> Vec<(&'static str, f64)> {
    vec![
        ("Cache reads", spent.cache_reads),
        ("New input and cache writes", spent.writes),
        ("Output", spent.output),
        ("Misses on context already sent", spent.misses),
        ("Searches, advisors and fees", spent.other),
    ]
}

fn ceilings(ceiling: &Ceiling) -> Vec<(&'static str, f64)> {
    vec![
        ("Plan reuse", ceiling.plan_reuse),
        ("Wide plans", ceiling.plan_reuse_wide),
        ("Pruning", ceiling.pruning),
        ("Wide plans and pruning", ceiling.together),
    ]
}

impl Figures {
    pub(crate) fn size(&self) -> String {
        format!(
            "{}, {}, {} spent{}",
            (self.runs as u64).of("run"),
            (self.steps as u64).of("model call"),
            self.usd.or_tokens((self.tokens.context() + self.tokens.output).cast_signed()),
            self.partial()
        )
    }

    /// The mark for each of these figures that is in dollars.
    pub(crate) fn partial(&self) -> String {
        self.usd.partial(self.unpriced_steps as u64)
    }

    /// What the dollars leave out, and what to do about the misses.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let unpriced = format!(
            "Calls with no price, which are in the shares but not in the dollars: {}.",
            self.unpriced_steps
        );
        let unlogged = format!(
            "Output that the agent did not log would add about {}.",
            self.unlogged_output_usd.dollars()
        );
        let caveats =
            [(self.unpriced_steps > 0, unpriced), (self.unlogged_output_usd >= 0.005, unlogged)];
        caveats
            .into_iter()
            .filter_map(|(applies, caveat)| applies.then_some(caveat))
            .chain(self.remedy.map(str::to_owned))
            .collect()
    }

    pub(crate) fn sections(&self) -> Vec<(&'static str, Rows)> {
        let rows = |shares: Vec<(&'static str, f64)>, dollars: Vec<(&str, f64)>| -> Rows {
            let worth = |usd: f64| self.usd.map(|_| usd.dollars()).unwrap_or_default();
            shares
                .into_iter()
                .zip(dollars)
                .map(|((name, share), (_, usd))| (name.to_owned(), share, worth(usd)))
                .collect()
        };
        let mut spent = rows(spending(&self.spent_on), spending(&self.dollars.0));
        spent.pop_if(|(_, other, _)| *other == 0.0);
        let share = |usd: f64| usd / self.usd.unwrap_or_default().max(f64::MIN_POSITIVE);
        let misses = self.misses.ranked().into_iter().filter_map(|(cause, _, missed)| {
            Some((cause, share(missed.usd?), missed.usd.dollars()))
        });
        let row = |name: String, share: f64| {
            (name, share, self.usd.map(|usd| (usd * share).dollars()).unwrap_or_default())
        };
        let mut ceilings = rows(ceilings(&self.ceiling), ceilings(&self.dollars.1));
        ceilings.push(row("What the autopilot would start".to_owned(), self.autopilot.ceiling));
        let sizes = self.by_context.iter().filter(|size| size.share > 0.0).map(|size| {
            match size.from_tokens {
                0 => row("Under 100k".to_owned(), size.share),
                from => row(format!("From {}k", from / 1000), size.share),
            }
        });
        let safe = self.forecast.keep_warm.map(|share| row("Cache keeping".to_owned(), share));
        let windows =
            self.forecast.window.iter().rev().filter(|(_, window)| window.outlook.share != 0.0);
        let windows = windows.map(|(tokens, window)| {
            row(format!("A window of {}", in_thousands(*tokens)), window.outlook.share)
        });
        let mut sections = vec![
            ("Where the money went", spent),
            ("By size of context", sizes.collect()),
            ("Cache misses by cause", misses.collect()),
            (
                "Forecast, net: safe to leave on",
                safe.into_iter()
                    .chain(
                        (self.forecast.waits > 0.0)
                            .then(|| row("Waits".to_owned(), self.forecast.waits)),
                    )
                    .collect(),
            ),
            ("Forecast, net: trades", windows.collect()),
            ("Ceiling of the saving, net", ceilings),
        ];
        sections.retain(|(_, rows)| !rows.is_empty());
        sections
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0).replace('-', "−")
}

impl Row {
    pub(crate) fn spend(&self) -> String {
        if self.usd.is_none() {
            return "no price".to_owned();
        }
        self.usd.dollars()
    }

    pub(crate) fn partial(&self) -> String {
        self.usd.partial(self.unpriced_steps)
    }
}

fn write_table(f: &mut fmt::Formatter<'_>, grouping: Grouping, rows: &[Row]) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    let longest = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
    let width = longest.clamp(MIN_NAME_WIDTH, MAX_NAME_WIDTH);
    let title = format!("By {grouping}");
    writeln!(f, "{title:<width$}  {:>9}{:>9}{:>9}{:>11}", "calls", "input", "output", "spend")?;
    for row in rows {
        // Control characters would steer the terminal.
        let name = row.name.replace(char::is_control, "");
        let (input, output) = (row.tokens.context().short(), row.tokens.output.short());
        writeln!(
            f,
            "  {name:<width$}{:>9}{input:>9}{output:>9} {:>10}{}",
            row.steps.grouped(),
            row.spend(),
            row.partial()
        )?;
        if !row.about.is_empty() {
            writeln!(f, "    {}", row.about.replace(char::is_control, ""))?;
        }
    }
    writeln!(f)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "In all{}: {}\n", self.dates(), self.all.size())?;
        if let Some(pricing) = self.pricing() {
            writeln!(f, "{pricing}\n")?;
        }
        match self.selection.by.zip(self.rows.as_ref()) {
            Some((grouping, rows)) => write_table(f, grouping, rows)?,
            None => {
                for grouping in [Grouping::Day, Grouping::Project, Grouping::Model] {
                    write_table(f, grouping, &self.tables.first_rows(grouping, 7))?;
                }
            }
        }
        for agent in &self.agents {
            writeln!(f, "{}: {}", agent.agent, agent.figures.size())?;
            for (title, rows) in agent.figures.sections() {
                writeln!(f, "  {title}{}", agent.figures.partial())?;
                for (name, share, worth) in rows {
                    writeln!(f, "    {name:<32}{:>7}{worth:>11}", percent(share))?;
                }
            }
            writeln!(
                f,
                "  {}\n",
                [agent.figures.caveats(), agent.advice.clone()].concat().join("\n  ")
            )?;
        }
        if self.agents.is_empty() {
            writeln!(f, "No runs were found{}.\n", self.dates())?;
        }
        if self.undated_steps > 0 {
            writeln!(f, "{}\n", self.undated())?;
        }
        if !self.unpriced_models.is_empty() {
            writeln!(f, "Unpriced models, in no dollar figure: {}\n", self.unpriced())?;
        }
        if self.damaged_lines > 0 {
            writeln!(f, "{}\n", self.damage())?;
        }
        if !self.unknown_records.is_empty() {
            writeln!(f, "{UNKNOWN_RECORDS}\n  {}\n", self.unknown().join("\n  "))?;
        }
        for file in &self.skipped {
            writeln!(f, "Skipped {}: {}.", file.path.escape_debug(), label(&file.reason))?;
        }
        write!(
            f,
            "{}{}",
            if self.skipped.is_empty() { "" } else { "\n" },
            self.note.replace(". ", ".\n")
        )?;
        match &self.command {
            Some(command) => {
                write!(f, "\n\n{}\n\n  {}", command.in_words().replace(". ", ".\n"), command.line)
            }
            None => Ok(()),
        }
    }
}

impl Report {
    /// Empty if no dates were given.
    pub(crate) fn dates(&self) -> String {
        let bounds = [("since", self.selection.since), ("until", self.selection.until)];
        bounds.into_iter().filter_map(|(word, day)| Some(format!(" {word} {}", day?))).collect()
    }

    /// `None` if each call has its own model's price.
    pub(crate) fn pricing(&self) -> Option<String> {
        let model = self.priced_as.as_ref()?;
        Some(format!("Every call is priced as {model}, so this is not what was spent."))
    }

    pub(crate) fn undated(&self) -> String {
        let calls = (self.undated_steps as u64).of("call");
        format!(
            "The figures leave out {calls} with no date. Drop --since and --until to count all."
        )
    }

    pub(crate) fn damage(&self) -> String {
        let files: Vec<String> = self
            .damaged_files
            .iter()
            .take(10)
            .map(|path| path.escape_debug().to_string())
            .collect();
        let more = if self.damaged_files.len() > files.len() { " and more" } else { "" };
        format!(
            "Damaged lines that were passed over: {}, in {}{more}.",
            self.damaged_lines,
            files.join(", ")
        )
    }

    /// A line for each type.
    pub(crate) fn unknown(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for records in self.unknown_records.iter().take(SHOWN_UNKNOWN_TYPES) {
            let count = (records.count as u64).of("record");
            let file = records.first_file.escape_debug();
            lines.push(format!("{}: {count}, first in {file}", records.kind));
        }
        if self.unknown_records.len() > SHOWN_UNKNOWN_TYPES {
            lines.push("and more, which --json lists".to_owned());
        }
        lines
    }

    pub(crate) fn unpriced(&self) -> String {
        let names = self
            .unpriced_models
            .iter()
            .map(|model| if model.is_empty() { "(not named)" } else { model });
        names.collect::<Vec<_>>().join(", ")
    }
}
