//! Where the money went.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use proxium_engine::cheaper::Advice;
use proxium_engine::ledger::{Counts, Metric, Scope};
use proxium_pages::show::{Count, Dollars};
use proxium_store::{Group, MAX_SPEND_ROWS, Period, SpendQuery, SpendRow, SpendSums};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::selection::Selection;
use super::spreadsheet::{money, text};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Interface, Operation};

/// An MCP answer is built whole.
const MAX_ROWS_OVER_MCP: i64 = 10_000;
pub(crate) const NOT_RECORDED: &str = "not recorded";
const FIGURES: [&str; 6] = [
    "requests",
    "spend_usd",
    "net_all_in_usd",
    "unpriced_requests",
    "estimated_requests",
    "unpriced_tokens",
];

/// Read spend and the net saving, in any groups. With no `project`, it covers all that the token can see.
/// Where the model, key and person of old calls are unknown, they read `not recorded`. The role `member` sees only
/// their own.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadSpend {
    #[serde(flatten)]
    selection: Selection,
    /// `time` is each bar of a chart: the minute for 1h, the hour for 24h or one date, else the day. Default: project.
    #[schemars(length(max = 9))]
    group_by: Option<Vec<Group>>,
    /// Only the calls of this person.
    #[schemars(length(min = 1, max = 254))]
    person: Option<String>,
    /// With `csv`, the field `csv` has the rows too. Default: json.
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Csv,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Spend {
    #[serde(flatten)]
    pub(crate) period: Period,
    pub(crate) group_by: Vec<Group>,
    /// By day or time if that is a group, and then the dearest first.
    pub(crate) rows: Vec<Row>,
    pub(crate) total: Total,
    /// Where a cheaper choice of model or effort is open. It is empty for one person.
    pub(crate) models: Vec<Advice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    csv: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Total {
    #[serde(flatten)]
    pub(crate) figures: Figures,
    /// Calls that could not be recorded while the database was away. They are in no figure.
    pub(crate) dropped_requests: i64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Row {
    /// Each group's name. The person is null for a key that has no owner.
    #[serde(flatten)]
    #[schemars(with = "BTreeMap<String, Option<String>>")]
    groups: Names,
    #[serde(flatten)]
    pub(crate) figures: Figures,
}

#[derive(Debug)]
struct Names {
    groups: Arc<[Group]>,
    names: Box<[Option<Arc<str>>]>,
}

impl Names {
    fn iter(&self) -> impl Iterator<Item = (&Group, &str)> {
        self.groups
            .iter()
            .zip(self.names.iter().map(|name| name.as_deref().unwrap_or(NOT_RECORDED)))
    }
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.iter().map(|(group, name)| (group, Some(name).filter(|name| !name.is_empty()))),
        )
    }
}

/// Money is null when nothing could be priced.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Figures {
    pub(crate) requests: i64,
    pub(crate) spend_usd: Option<f64>,
    pub(crate) net_all_in_usd: Option<f64>,
    /// Calls to models with no known price. They are in no money figure.
    pub(crate) unpriced_requests: i64,
    /// Calls whose usage never came. This and the next are null where they were not recorded.
    pub(crate) estimated_requests: Option<i64>,
    pub(crate) unpriced_tokens: Option<i64>,
}

impl From<SpendSums> for Figures {
    fn from(sums: SpendSums) -> Self {
        let is_priced = sums.priced > 0 || sums.unpriced == 0;
        Self {
            requests: sums.requests,
            spend_usd: is_priced.then(|| sums.cost.usd()),
            net_all_in_usd: is_priced.then(|| sums.net.usd()),
            unpriced_requests: sums.unpriced,
            estimated_requests: sums.estimated,
            unpriced_tokens: sums.unpriced_tokens,
        }
    }
}

impl Figures {
    fn cells(&self) -> [String; FIGURES.len()] {
        [
            self.requests.to_string(),
            money(self.spend_usd),
            money(self.net_all_in_usd),
            self.unpriced_requests.to_string(),
            count_cell(self.estimated_requests),
            count_cell(self.unpriced_tokens),
        ]
    }
}

impl Row {
    /// Empty for none.
    pub(crate) fn name(&self, group: &Group) -> &str {
        self.groups.iter().find(|(own, _)| *own == group).map_or("", |(_, name)| name)
    }
}

impl Spend {
    /// The API's CSV has only the rows, so that a program can add them up.
    pub(crate) fn write_csv(&self, out: &mut dyn io::Write, with_total: bool) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(
            self.group_by.iter().map(Group::to_string).chain(FIGURES.map(str::to_owned)),
        )?;
        for row in &self.rows {
            csv.write_record(
                row.groups.iter().map(|(_, name)| text(name)).chain(row.figures.cells()),
            )?;
        }
        if with_total {
            let title = match self.total.dropped_requests {
                0 => "Total".to_owned(),
                dropped => {
                    format!("Total, without {} that could not be recorded", dropped.of("call"))
                }
            };
            let label = std::iter::once(title)
                .chain(std::iter::repeat(String::new()))
                .take(self.group_by.len());
            csv.write_record(label.chain(self.total.figures.cells()))?;
        }
        csv.flush()
    }
}

impl Operation for ReadSpend {
    const NAME: &'static str = "read_spend";
    const ACCESS: Access = Access::READ_OWN;
    const IS_LARGE: bool = true;
    type Output = Spend;

    async fn run(self, cx: &mut Context<'_>) -> Result<Spend> {
        let period = self.selection.when.period(cx.now)?;
        let app = self.selection.app()?;
        let person = cx.who.only_person().or(self.person.as_deref()).map(str::to_lowercase);
        let mut group_by = self.group_by.unwrap_or_else(|| vec![Group::Project]);
        let mut seen = BTreeSet::new();
        group_by.retain(|group| seen.insert(group.to_string()));
        let projects =
            if cx.is_project_named { std::slice::from_ref(&cx.project) } else { &cx.projects };

        let max_rows =
            if cx.interface == Interface::Mcp { MAX_ROWS_OVER_MCP } else { MAX_SPEND_ROWS };
        let query = SpendQuery {
            period,
            app: app.as_deref(),
            person: person.as_deref(),
            groups: &group_by,
            max_rows,
        };
        let groups: Arc<[Group]> = group_by.as_slice().into();
        let to_row = |row: SpendRow| Row {
            groups: Names { groups: groups.clone(), names: row.names },
            figures: row.sums.into(),
        };
        let Some((rows, total)) = cx.tenant.spend(projects, &query, to_row).await? else {
            let advice =
                format!("would give over {max_rows} rows; choose fewer groups or fewer days");
            return Err(Error::invalid("group_by", advice));
        };
        let mut counts = Counts::default();
        for rollup in cx.tenant.rollups(projects, period, app.as_deref(), Some(Scope::App)).await? {
            counts.merge(&rollup.counts);
        }

        let mut spend = Spend {
            period,
            group_by,
            rows,
            total: Total {
                figures: total.into(),
                dropped_requests: counts.get(Metric::DroppedEvents),
            },
            models: if person.is_none() { Advice::all(&counts) } else { Vec::new() },
            csv: None,
        };
        if self.format == Some(Format::Csv) {
            let mut csv = Vec::new();
            spend.write_csv(&mut csv, false).map_err(Error::internal)?;
            spend.csv = Some(String::from_utf8(csv).map_err(Error::internal)?);
        }
        Ok(spend)
    }

    fn summary(Spend { period, total: Total { figures, dropped_requests }, .. }: &Spend) -> String {
        let left_out = |calls: i64, why: &str| match calls {
            0 => String::new(),
            _ => format!(" That leaves out {} {why}.", calls.of("call")),
        };
        format!(
            "{} {period} cost {}. Net saving, all in: {}.{}{}",
            figures.requests.of("request"),
            figures.spend_usd.dollars(),
            figures.net_all_in_usd.dollars(),
            left_out(figures.unpriced_requests, "with no known price"),
            left_out(*dropped_requests, "that could not be recorded"),
        )
    }
}

pub(super) fn count_cell(count: Option<i64>) -> String {
    count.map_or_else(|| NOT_RECORDED.to_owned(), |count| count.to_string())
}
