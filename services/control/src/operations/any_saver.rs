//! `set_NAME` and `read_NAME`, for each saver that has no operations of its own.

use proxium_engine::savers::{self, AnySaver};
use proxium_pages::show::Dollars;
use proxium_reports::{AutopilotReport, SaverStatus, SettingsRow};
use proxium_store::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::selection::Selection;
use super::settings_rows::{INHERIT, InForce, Row};
use crate::error::Result;
use crate::operation::{Access, Context, Descriptor, Operation, schema_settings};

type Settings = Map<String, Value>;

pub(super) fn add_missing(operations: &mut Vec<Descriptor>) {
    for saver in savers::all() {
        let AnySaver { name, title, description, .. } = saver;
        let about_setting =
            format!("{title}: set it for an app. {description} What is left out keeps its value.");
        let mut set = Descriptor::of::<SetSaver>().renamed(format!("set_{name}"), about_setting);
        set.parameters
            .extend((saver.settings_schema)(&mut schema_settings().into_generator()).as_value());
        let about_reading =
            format!("{title}: read its settings, and its state and net saving for each app.");
        let read = Descriptor::of::<ReadSaver>().renamed(format!("read_{name}"), about_reading);
        for operation in [read, set] {
            if operations.iter().all(|own| own.name != operation.name) {
                operations.push(operation);
            }
        }
    }
}

fn saver_of(cx: &Context<'_>) -> &'static AnySaver {
    let saver = cx.operation.split_once('_').and_then(|(_, name)| savers::named(name));
    saver.expect("these operations are named after their saver")
}

#[derive(Deserialize, JsonSchema)]
struct SetSaver {
    /// An app, or `*` for every app with no row of its own.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// Removes the app's row, so that it follows `*`.
    inherit: Option<bool>,
    #[serde(flatten)]
    #[schemars(skip)]
    changes: Settings,
}

impl Operation for SetSaver {
    const NAME: &'static str = "set_NAME";
    const ACCESS: Access = Access::REPLACE;
    type Output = InForce<Settings>;

    async fn run(self, cx: &mut Context<'_>) -> Result<Self::Output> {
        let mut changes = self.changes;
        changes.extend(self.inherit.map(|inherit| (INHERIT.to_owned(), inherit.into())));
        Row::read(&self.source, cx).await?.change(saver_of(cx), changes, cx).await
    }

    fn summary(now: &Self::Output) -> String {
        now.in_words("The saver", json!(now.settings))
    }
}

#[derive(Deserialize, JsonSchema)]
struct ReadSaver {
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Serialize, JsonSchema)]
struct Report {
    project: String,
    #[serde(flatten)]
    period: Period,
    settings: Vec<SettingsRow<Settings>>,
    apps: Vec<App>,
    /// Null when nothing could be priced.
    net_all_in_usd: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
struct App {
    source: String,
    #[serde(flatten)]
    status: SaverStatus,
}

impl Operation for ReadSaver {
    const NAME: &'static str = "read_NAME";
    const ACCESS: Access = Access::READ;
    type Output = Report;

    async fn run(self, cx: &mut Context<'_>) -> Result<Report> {
        let saver = saver_of(cx);
        let (period, report) = self.selection.report(cx, AutopilotReport::new).await?;
        let mut apps = Vec::new();
        for app in report.apps {
            let status = app.savers.into_iter().find(|status| status.saver == saver.name);
            apps.extend(status.map(|status| App { source: app.source, status }));
        }
        let net = apps.iter().filter_map(|app| app.status.net_all_in_usd).sum();
        let row = |source: &String| {
            let settings =
                (saver.read_settings)(&report.project.of_app(source).json(saver.settings_name));
            Some(SettingsRow {
                source: source.clone(),
                settings: settings.and_then(serde_json::from_value).ok()?,
            })
        };
        Ok(Report {
            project: cx.project.name.clone(),
            period,
            settings: report
                .project
                .sources(saver.settings_name)
                .into_iter()
                .filter_map(row)
                .collect(),
            apps,
            net_all_in_usd: report.totals.net_all_in_usd.and(Some(net)),
        })
    }

    fn summary(Report { project, period, net_all_in_usd, .. }: &Report) -> String {
        format!("Project {project}, {period}: net saving {}.", net_all_in_usd.dollars())
    }
}
