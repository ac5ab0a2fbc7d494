//! The holdout, and the saving that it measures.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use proxium_engine::holdout::Settings;
use proxium_engine::proof::{MIN_UNITS, Proof, Saving, Verdict, add_sums};
use proxium_engine::savers::{self, AppSettings, EVERY_APP, SaverSettings};
use proxium_engine::units::{BasisPoints, Money};
use proxium_pages::show::{Count, Dollars, Percent, Share};
use proxium_reports::SettingsRow;
use proxium_store::{Group, MAX_SPEND_ROWS, Period, SpendQuery};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::settings_rows::{InForce, Row};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

/// Read the measured saving: what conversations cost with the savers, against those that the holdout kept without them.
/// It counts those that began in the period, and cannot see a shorter window, which both arms have.
/// `verdict` is `saves` or `loses` only once the 95% interval leaves out zero. It is `harms`, whatever the cost, if
/// clearly more sessions end in an error, or fewer in a commit or a posted success.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadProof {
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Measured {
    project: String,
    #[serde(flatten)]
    pub(crate) period: Period,
    pub(crate) settings: Vec<SettingsRow<Settings>>,
    #[serde(flatten)]
    pub(crate) proof: Proof,
    pub(crate) covers: Covers,
    /// The models whose calls count at a cautious rate.
    pub(crate) unpriced_models: Vec<String>,
    pub(crate) next_step: &'static str,
    /// No measured app has a saver on that a holdout can go without.
    #[serde(skip)]
    is_idle: bool,
    /// Oldest first: the saving over the conversations that began up to the end of each minute, hour or day.
    pub(crate) series: Vec<Point>,
}

/// The verdict says nothing of other apps.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Covers {
    apps: BTreeSet<String>,
    /// Of the project's spend in the period.
    share_of_spend: Option<f64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Point {
    pub(crate) start: DateTime<Utc>,
    #[serde(flatten)]
    pub(crate) saving: Saving,
}

impl Operation for ReadProof {
    const NAME: &'static str = "read_proof";
    const ACCESS: Access = Access::READ;
    type Output = Measured;

    async fn run(self, cx: &mut Context<'_>) -> Result<Measured> {
        let period = self.selection.when.period(cx.now)?;
        let source = self.selection.app()?;
        let rows = cx.tenant.arm_sums(&cx.project, period, source.as_deref()).await?;
        let mut so_far = Vec::new();
        let mut series = Vec::new();
        for of_bar in rows.chunk_by(|a, b| period.bar(a.start) == period.bar(b.start)) {
            of_bar.iter().for_each(|row| add_sums(&mut so_far, row.sums));
            let start = period.bar(of_bar[0].start);
            series.extend(Proof::new(&so_far, &[]).saving.map(|saving| Point { start, saving }));
        }
        let outcomes = cx.tenant.outcome_sums(&cx.project, period, source.as_deref()).await?;
        let proof = Proof::new(&so_far, &outcomes);
        let apps = rows.into_iter().map(|row| row.app).collect();
        let (covers, mut unpriced_models) = coverage(apps, period, cx).await?;
        unpriced_models
            .retain(|_| proof.treated.unpriced_requests + proof.holdout.unpriced_requests > 0);

        let settings = cx.tenant.all_settings(&cx.project, source.as_deref()).await?;
        let named = settings.named_apps().chain(&covers.apps).map(String::as_str);
        let holding_out: Vec<AppSettings> = named
            .chain([EVERY_APP])
            .map(|app| settings.of_app(app))
            .filter(|app| app.get::<Settings>().share_bp.0 > 0)
            .collect();
        let has_saver = |app: &AppSettings| {
            savers::all().iter().any(|saver| saver.is_in_holdout && (saver.is_on)(app))
        };
        let is_idle = !holding_out.is_empty() && !holding_out.iter().any(has_saver);
        Ok(Measured {
            project: cx.project.name.clone(),
            period,
            settings: SettingsRow::list(&settings),
            next_step: next_step(&proof, !holding_out.is_empty(), is_idle),
            proof: Proof {
                more_conversations: proof.more_conversations.filter(|_| !is_idle),
                ..proof
            },
            covers,
            unpriced_models,
            is_idle,
            series,
        })
    }

    fn summary(measured: &Measured) -> String {
        let Measured { project, period, next_step, .. } = measured;
        format!(
            "Project {project}, {period}: {} {} {next_step}",
            measured.headline(),
            measured.explanation()
        )
    }
}

/// What the measured apps are of the bill, and those of their models that have no price.
async fn coverage(
    apps: BTreeSet<String>,
    period: Period,
    cx: &mut Context<'_>,
) -> Result<(Covers, Vec<String>)> {
    let groups = &[Group::App, Group::Model];
    let query = SpendQuery { period, app: None, person: None, groups, max_rows: MAX_SPEND_ROWS };
    let project = std::slice::from_ref(&cx.project);
    let (rows, total) = cx.tenant.spend(project, &query, |row| row).await?.unwrap_or_default();
    let whole = total.cost;
    let measured = || rows.iter().filter(|row| row.name(0).is_some_and(|app| apps.contains(app)));
    let part: Money = measured().map(|row| row.sums.cost).sum();
    let unpriced: BTreeSet<&str> =
        measured().filter(|row| row.sums.unpriced > 0).filter_map(|row| row.name(1)).collect();
    let unpriced = unpriced.into_iter().map(str::to_owned).collect();
    Ok((Covers { share_of_spend: (whole.0 > 0).then(|| part.usd() / whole.usd()), apps }, unpriced))
}

fn next_step(proof: &Proof, has_holdout: bool, is_idle: bool) -> &'static str {
    match proof.verdict {
        _ if is_idle => "Turn a saver on for these apps, or end the holdout.",
        Verdict::Harms => "Turn the savers off for these apps, starting with cheaper calls.",
        Verdict::Loses => "Turn off the saver whose own estimate is lowest, and measure again.",
        Verdict::Saves => "Keep the savers on, and keep a small holdout to watch for harm.",
        Verdict::Unclear if has_holdout => "Leave the holdout on, and look again later.",
        Verdict::Unclear => "Set a holdout to measure the saving.",
    }
}

impl Covers {
    fn in_words(&self) -> String {
        const MOST_NAMED: usize = 3;
        let named: Vec<&str> = self.apps.iter().take(MOST_NAMED).map(String::as_str).collect();
        let more = if self.apps.len() > MOST_NAMED { " and more" } else { "" };
        let share = self
            .share_of_spend
            .map(|share| format!(" ({} of the project's spend)", share.as_percent()));
        format!("{}{more}{}", named.join(", "), share.unwrap_or_default())
    }
}

impl Measured {
    pub(crate) fn headline(&self) -> String {
        let apps = self.covers.in_words();
        match (self.proof.verdict, self.proof.saving) {
            (Verdict::Harms, _) => format!("The savers harm the work of {apps}."),
            (Verdict::Saves, Some(Saving { share, usd, .. })) => {
                format!(
                    "Proxium saves about {}, or {}, on {apps}.",
                    share.as_percent(),
                    usd.dollars()
                )
            }
            (Verdict::Loses, Some(Saving { share, usd, .. })) => {
                format!(
                    "Proxium costs about {} more, or {}, on {apps}.",
                    (-share).as_percent(),
                    (-usd).dollars()
                )
            }
            _ if self.is_idle => "Nothing to measure.".to_owned(),
            _ if !self.proof.warnings.is_empty() => "The saving cannot be measured.".to_owned(),
            (_, Some(_)) => "Not clear yet.".to_owned(),
            (_, None) => "Too early to tell.".to_owned(),
        }
    }

    pub(crate) fn explanation(&self) -> String {
        let proof = &self.proof;
        let known = match proof.saving {
            _ if proof.verdict == Verdict::Harms => return proof.outcomes.harms.join(" "),
            _ if self.is_idle && proof.verdict == Verdict::Unclear => {
                return "No saver is on, so both groups get the same.".to_owned();
            }
            _ if !proof.warnings.is_empty() => {
                let models =
                    self.unpriced_models.iter().map(|model| format!("{model} has no price."));
                return models.chain(proof.warnings.clone()).collect::<Vec<_>>().join(" ");
            }
            Some(Saving { low, high, .. }) => {
                format!(
                    "The truth very likely lies between {} and {}.",
                    in_words(low),
                    in_words(high)
                )
            }
            None => format!(
                "It takes {MIN_UNITS} conversations in each group. So far {} had the savers, and {} went without.",
                proof.treated.conversations.grouped(),
                proof.holdout.conversations.grouped(),
            ),
        };
        match proof.more_conversations {
            Some(more) => {
                format!(
                    "{known} A verdict is likely to need about {}.",
                    more.of("more conversation")
                )
            }
            None => known,
        }
    }
}

pub(crate) fn in_words(saving: f64) -> String {
    format!("a {} of {}", if saving < 0.0 { "loss" } else { "saving" }, saving.abs().as_percent())
}

/// Keep a share of an app's new sessions without any saver, so that `read_proof` can measure the saving. Sessions under
/// way keep their arm. It takes thousands of conversations, so it is for a team.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetHoldout {
    /// An app, or `*` for every app with no row of its own.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// In basis points. Default: 0, which is no holdout.
    #[schemars(range(max = 5000))]
    share_bp: Option<u16>,
    /// Removes the app's row, so that it follows `*`.
    inherit: Option<bool>,
}

impl Operation for SetHoldout {
    const NAME: &'static str = "set_holdout";
    const ACCESS: Access = Access::REPLACE;
    type Output = InForce<Settings>;

    async fn run(self, cx: &mut Context<'_>) -> Result<Self::Output> {
        let inherits = self.inherit == Some(true);
        if inherits && self.share_bp.is_some() {
            return Err(Error::invalid("inherit", "cannot be given beside a share"));
        }
        let row = Row::read(&self.source, cx).await?;
        let own =
            (!inherits).then_some(Settings { share_bp: BasisPoints(self.share_bp.unwrap_or(0)) });
        cx.tenant.set_settings(&cx.project, Settings::NAME, &row.source, own).await?;
        cx.changed(&row.source, row.before.rows::<Settings>().get(&row.source), own);

        let after = cx.tenant.all_settings(&cx.project, None).await?;
        // Pods look up a session's arm only in projects that have a row, and earlier sessions keep theirs.
        if after.sources(Settings::NAME).is_empty() {
            cx.tenant
                .set_settings(&cx.project, Settings::NAME, EVERY_APP, Some(Settings::default()))
                .await?;
        }
        let settings: Settings = after.of_app(&row.source).get();
        Ok(InForce {
            inherited: inherits,
            in_force: if settings.share_bp.0 > 0 { "on" } else { "off" }.to_owned(),
            keeps_its_mode: false,
            warnings: Vec::from_iter(row.never_seen(cx).await?.filter(|_| !inherits)),
            source: row.source,
            settings,
        })
    }

    fn summary(now: &Self::Output) -> String {
        now.in_words("The holdout", now.settings.share_bp.exact_percent())
    }
}
