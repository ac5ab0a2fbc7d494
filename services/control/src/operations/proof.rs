//! The holdout, and the saving that it measures.

use chrono::{DateTime, Utc};
use proxium_engine::holdout::Settings;
use proxium_engine::proof::{MIN_UNITS, Proof, Saving, Verdict, add_sums};
use proxium_engine::savers::{EVERY_APP, SaverSettings};
use proxium_engine::units::BasisPoints;
use proxium_pages::show::{Count, Percent, Share};
use proxium_reports::SettingsRow;
use proxium_store::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::settings_rows::{InForce, Row};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

/// Read the measured saving: what conversations cost with the savers, against those that the holdout kept without them.
/// It counts those that began in the period, and cannot see a shorter window, which both arms have. `verdict` is `saves` or `loses` only once the 95% interval leaves out zero.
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
    /// Oldest first: the saving over the conversations that began up to the end of each minute, hour or day.
    pub(crate) series: Vec<Point>,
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
        for of_bar in rows.chunk_by(|(a, _), (b, _)| period.bar(*a) == period.bar(*b)) {
            of_bar.iter().for_each(|(_, sums)| add_sums(&mut so_far, *sums));
            series.extend(
                Proof::new(&so_far)
                    .saving
                    .map(|saving| Point { start: period.bar(of_bar[0].0), saving }),
            );
        }
        let settings = cx.tenant.all_settings(&cx.project, source.as_deref()).await?;
        Ok(Measured {
            project: cx.project.name.clone(),
            period,
            settings: SettingsRow::list(&settings),
            proof: Proof::new(&so_far),
            series,
        })
    }

    fn summary(measured: &Measured) -> String {
        format!(
            "Project {}, {}: {} {}",
            measured.project,
            measured.period,
            measured.headline(),
            measured.explanation()
        )
    }
}

impl Measured {
    pub(crate) fn headline(&self) -> String {
        match (self.proof.verdict, self.proof.saving) {
            (Verdict::Saves, Some(saving)) => {
                format!("Proxium saves about {}.", saving.share.as_percent())
            }
            (Verdict::Loses, Some(saving)) => {
                format!("Proxium costs about {} more.", (-saving.share).as_percent())
            }
            _ if !self.proof.warnings.is_empty() => "The saving cannot be measured.".to_owned(),
            (_, Some(_)) => "Not clear yet.".to_owned(),
            (_, None) => "Too early to tell.".to_owned(),
        }
    }

    pub(crate) fn explanation(&self) -> String {
        let proof = &self.proof;
        let known = match proof.saving {
            _ if !proof.warnings.is_empty() => return proof.warnings.join(" "),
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
