//! Where the money went.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proxium_engine::units::Money;
use proxium_pages::show::{Count, Dollars};
use proxium_store::{Group, Period, SpendSums};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::selection::Selection;
use super::spreadsheet::{self, money, text};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

const MAX_ROWS: usize = 200_000;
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
/// Where the model, key and person of old calls are unknown, they read `not recorded`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadSpend {
    #[serde(flatten)]
    selection: Selection,
    /// `time` is each bar of a chart: the minute for 1h, the hour for 24h or one date, else the day. Default: project.
    #[schemars(length(max = 7))]
    group_by: Option<Vec<Group>>,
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
    pub(crate) total: Figures,
    #[serde(skip_serializing_if = "Option::is_none")]
    csv: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Row {
    /// Each group's name. The person is null for a key that has no owner.
    #[serde(flatten)]
    groups: BTreeMap<String, Option<String>>,
    #[serde(flatten)]
    pub(crate) figures: Figures,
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

impl Figures {
    fn sum(all: &[&SpendSums]) -> Self {
        let count = |of: fn(&SpendSums) -> i64| all.iter().map(|sums| of(sums)).sum::<i64>();
        let recorded = |of: fn(&SpendSums) -> Option<i64>| {
            let known = all.iter().filter_map(|sums| of(sums)).reduce(i64::saturating_add);
            known.or(all.is_empty().then_some(0))
        };
        let unpriced_requests = count(|sums| sums.unpriced);
        let is_priced = count(|sums| sums.priced) > 0 || unpriced_requests == 0;
        let usd = |of: fn(&SpendSums) -> Money| {
            is_priced.then(|| all.iter().map(|sums| of(sums)).sum::<Money>().usd())
        };
        Self {
            requests: count(|sums| sums.requests),
            spend_usd: usd(SpendSums::cost),
            net_all_in_usd: usd(SpendSums::net),
            unpriced_requests,
            estimated_requests: recorded(|sums| sums.estimated),
            unpriced_tokens: recorded(|sums| sums.unpriced_tokens),
        }
    }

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
        self.groups.get(&group.to_string()).and_then(Option::as_deref).unwrap_or_default()
    }
}

impl Spend {
    /// The API's CSV has only the rows, so that a program can add them up.
    pub(crate) fn to_csv(&self, with_total: bool) -> Result<String> {
        let header =
            self.group_by.iter().map(Group::to_string).chain(FIGURES.map(str::to_owned)).collect();
        let rows = self.rows.iter().map(|row| {
            self.group_by
                .iter()
                .map(|group| text(row.name(group)))
                .chain(row.figures.cells())
                .collect()
        });
        let label =
            (0..self.group_by.len()).map(|place| if place == 0 { "Total" } else { "" }.to_owned());
        let total = with_total.then(|| label.chain(self.total.cells()).collect());
        spreadsheet::write(std::iter::once(header).chain(rows).chain(total))
    }
}

impl Operation for ReadSpend {
    const NAME: &'static str = "read_spend";
    const ACCESS: Access = Access::READ;
    type Output = Spend;

    async fn run(self, cx: &mut Context<'_>) -> Result<Spend> {
        let period = self.selection.when.period(cx.now)?;
        let mut group_by = self.group_by.unwrap_or_else(|| vec![Group::Project]);
        let mut seen = BTreeSet::new();
        group_by.retain(|group| seen.insert(group.to_string()));
        let projects =
            if cx.is_project_named { std::slice::from_ref(&cx.project) } else { &cx.projects };
        let sums = cx
            .tenant
            .spend(
                projects,
                period,
                self.selection.app()?.as_deref(),
                &group_by,
                MAX_ROWS as i64 + 1,
            )
            .await?;
        if sums.len() > MAX_ROWS {
            return Err(Error::invalid(
                "group_by",
                format!("would give over {MAX_ROWS} rows; choose fewer groups or fewer days"),
            ));
        }
        let keys: BTreeSet<Uuid> = sums.iter().filter_map(|sums| sums.key_id).collect();
        let mut names: HashMap<Uuid, String> =
            cx.tenant.key_names(&Vec::from_iter(keys)).await?.into_iter().collect();
        names.extend(projects.iter().map(|project| (project.id.0, project.name.clone())));

        let mut spend = Spend {
            period,
            rows: rows(&sums, &group_by, period, &names),
            group_by,
            total: Figures::sum(&Vec::from_iter(&sums)),
            csv: None,
        };
        if self.format == Some(Format::Csv) {
            spend.csv = Some(spend.to_csv(false)?);
        }
        Ok(spend)
    }

    fn summary(Spend { period, total, .. }: &Spend) -> String {
        let unpriced = match total.unpriced_requests {
            0 => String::new(),
            calls => format!(" That leaves out {} with no known price.", calls.of("call")),
        };
        format!(
            "{} {period} cost {}. Net saving, all in: {}.{unpriced}",
            total.requests.of("request"),
            total.spend_usd.dollars(),
            total.net_all_in_usd.dollars(),
        )
    }
}

/// Sums that have the same names become one row, as do a day's hours, and keys that share a name.
fn rows(
    sums: &[SpendSums],
    group_by: &[Group],
    period: Period,
    names: &HashMap<Uuid, String>,
) -> Vec<Row> {
    let mut alike: BTreeMap<Vec<String>, Vec<&SpendSums>> = BTreeMap::new();
    for sums in sums {
        let name = |group: &Group| {
            let recorded = match group {
                Group::Project => sums.project_id.and_then(|id| names.get(&id).cloned()),
                Group::App => sums.source.clone(),
                Group::Model => sums.model.clone(),
                Group::Key => sums.key_id.and_then(|id| names.get(&id).cloned()),
                Group::Person => sums.person.clone(),
                Group::Day => sums.bucket.map(|start| start.date_naive().to_string()),
                Group::Time => sums.bucket.map(|start| period.bar(start).to_rfc3339()),
            };
            recorded.unwrap_or_else(|| NOT_RECORDED.to_owned())
        };
        alike.entry(group_by.iter().map(name).collect()).or_default().push(sums);
    }
    let rows = alike.into_iter().map(|(names, sums)| Row {
        groups: group_by
            .iter()
            .map(Group::to_string)
            .zip(names.into_iter().map(|name| Some(name).filter(|name| !name.is_empty())))
            .collect(),
        figures: Figures::sum(&sums),
    });
    let mut rows: Vec<Row> = rows.collect();
    rows.sort_by_cached_key(|row| {
        let when = [Group::Day, Group::Time].map(|group| row.name(&group).to_owned());
        (when, std::cmp::Reverse(row.figures.spend_usd.map(Money::from_usd)))
    });
    rows
}

pub(super) fn count_cell(count: Option<i64>) -> String {
    count.map_or_else(|| NOT_RECORDED.to_owned(), |count| count.to_string())
}
