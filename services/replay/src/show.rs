//! The report, as text and as a page.

use std::fmt;

use askama::Template;
use proxium_engine::ledger::label;
use proxium_pages::assets::STYLE;
use proxium_pages::show::{Count, Dollars};

use crate::Report;
use crate::report::Figures;

type Rows = [(&'static str, f64); 4];

impl Figures {
    fn spending(&self) -> Rows {
        let spent = &self.spent_on;
        [
            ("Cache reads", spent.cache_reads),
            ("New input and cache writes", spent.writes),
            ("Output", spent.output),
            ("Misses on context already sent", spent.misses),
        ]
    }

    fn ceilings(&self) -> Rows {
        let ceiling = &self.ceiling;
        [
            ("Plan reuse", ceiling.plan_reuse),
            ("Wide plans", ceiling.plan_reuse_wide),
            ("Pruning", ceiling.pruning),
            ("Wide plans and pruning", ceiling.together),
        ]
    }

    fn size(&self) -> String {
        format!(
            "{} runs, {} model calls, {}",
            (self.runs as u64).grouped(),
            (self.steps as u64).grouped(),
            self.usd.dollars()
        )
    }

    fn worth(&self, share: f64) -> String {
        self.usd.map(|usd| (usd * share).dollars()).unwrap_or_default()
    }

    fn sections(&self) -> [(&'static str, Rows); 2] {
        [("Where the money went", self.spending()), ("Ceiling of the saving, net", self.ceilings())]
    }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0).replace('-', "−")
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for agent in &self.agents {
            writeln!(f, "{}: {}", agent.agent, agent.figures.size())?;
            for (title, rows) in agent.figures.sections() {
                writeln!(f, "  {title}")?;
                for (name, share) in rows {
                    writeln!(f, "    {name:<32}{:>7}{:>11}", percent(share), agent.figures.worth(share))?;
                }
            }
            writeln!(f, "  {}\n", agent.advice.join("\n  "))?;
        }
        if self.agents.is_empty() {
            writeln!(f, "No runs were found.\n")?;
        }
        if !self.unpriced_models.is_empty() {
            writeln!(f, "Unpriced models, in no dollar figure: {}\n", self.unpriced())?;
        }
        for file in &self.skipped {
            writeln!(f, "Skipped {}: {}.", file.path.escape_debug(), label(&file.reason))?;
        }
        write!(f, "{}{}", if self.skipped.is_empty() { "" } else { "\n" }, self.note.replace(". ", ".\n"))
    }
}

#[derive(Template)]
#[template(path = "replay.html")]
struct Page<'a>(&'a Report);

impl Page<'_> {
    /// A bar's width, in hundredths of its row.
    fn width(share: f64) -> String {
        format!("{:.1}", (share.abs() * 100.0).min(100.0))
    }
}

impl Report {
    /// A page that needs no other file.
    pub fn html(&self) -> askama::Result<String> {
        Page(self).render()
    }

    fn unpriced(&self) -> String {
        let names =
            self.unpriced_models.iter().map(|model| if model.is_empty() { "(not named)" } else { model });
        names.collect::<Vec<_>>().join(", ")
    }
}
