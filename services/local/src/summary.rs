//! What the router says when its agent has ended.

use proxium_engine::savers::ProjectSettings;
use proxium_engine::{autopilot, plan, prune, warm};
use proxium_pages::show::{Count, Dollars};
use proxium_reports::plan::PlanReport;
use proxium_reports::prune::PruneReport;
use proxium_reports::warm::CachingReport;
use proxium_reports::{Controls, Coverage, Reports, SaverStatus};

use crate::{LocalRouter, traffic};

impl LocalRouter {
    /// What this process's calls saved, and what kept them from saving more.
    pub async fn summary(&self) -> String {
        let is_stored = self.flush().await;
        let settings = &self.file.options.settings;
        let sums = self.file.own.lock().clone();
        // Without the gates the figures still hold, and only the advice is less exact.
        let mut gates = self.file.apps().await.unwrap_or_default();
        let used =
            sums.keys().map(|series| series.app.clone()).collect::<std::collections::BTreeSet<_>>();
        let apps = used
            .into_iter()
            .map(|app| gates.remove_entry(&app).unwrap_or((app, Default::default())));
        let window_ms = self.started_ms..chrono::Utc::now().timestamp_millis();
        let Reports { plans, pruning, caching, autopilot, .. } = Reports::new(
            &ProjectSettings::for_every_app(settings),
            &apps.collect(),
            &sums,
            &window_ms,
            Controls::Flags,
        );

        let totals = &plans.totals;
        let calls = if totals.requests == 1 { "call" } else { "calls" };
        let remedy =
            if totals.coverage.unpriced_requests > 0 { " Give a price with --prices." } else { "" };
        let mut lines = vec![format!(
            "Proxium: {} {calls}, spend {}{}.{}{remedy}",
            totals.requests.grouped(),
            totals.spend.usd.or_tokens(totals.coverage.unpriced_tokens),
            totals.spend.usd.partial(totals.coverage.unpriced_requests),
            totals.coverage.in_words(),
        )];
        if !is_stored {
            lines.push(
                "The state file is locked or the disk is full, so some calls are missing."
                    .to_owned(),
            );
        }
        if autopilot.totals.errors > 0 {
            let calls =
                self.file.read(|file| traffic::latest_calls(file)).await.unwrap_or_default();
            let last = calls.into_iter().find_map(|call| call.error).map(|error| {
                format!(" The last said: {}", error.message.replace(char::is_control, ""))
            });
            lines.push(format!(
                "{} failed.{}",
                autopilot.totals.errors.of("call"),
                last.unwrap_or_default()
            ));
        }
        if settings.get::<autopilot::Settings>().is_on() {
            for app in &autopilot.apps {
                lines.extend(app.savers.iter().map(|saver| of_saver(saver, app.totals.coverage)));
            }
            let saved = net(autopilot.totals.net_all_in_usd, autopilot.totals.coverage);
            lines.push(format!("Saved net, all in: {saved}."));
            return lines.join("\n");
        }
        if settings.get::<plan::Settings>().mode != plan::Mode::Off {
            lines.push(of_plan_reuse(&plans));
            lines.extend(plans.advice);
        }
        if settings.get::<prune::Settings>().mode == prune::Mode::On {
            lines.push(of_pruning(&pruning));
            lines.extend(pruning.advice);
        }
        if settings.get::<warm::Settings>().mode == warm::Mode::On {
            lines.push(of_caching(&caching));
        }
        lines.extend(caching.advice);
        lines.join("\n")
    }
}

/// A net saving, marked if it is partial.
fn net(usd: Option<f64>, coverage: Coverage) -> String {
    format!("{}{}", usd.signed(), usd.partial(coverage.unpriced_requests))
}

fn of_saver(
    SaverStatus { title, status, net_all_in_usd, .. }: &SaverStatus,
    coverage: Coverage,
) -> String {
    let state = status.state.to_string().to_lowercase();
    format!("{title}: {state} ({}). {}", net(*net_all_in_usd, coverage), status.sentence)
}

fn of_plan_reuse(PlanReport { totals, .. }: &PlanReport) -> String {
    format!(
        "Plan reuse: {} skipped, {} of {} samples matched. Saved net, all in: {}.",
        totals.skips.grouped(),
        totals.matches.grouped(),
        totals.samples.grouped(),
        net(totals.net_all_in.usd, totals.coverage),
    )
}

fn of_pruning(PruneReport { totals, .. }: &PruneReport) -> String {
    let tokens = totals.net_all_in.grouped();
    let usd = net(totals.net_all_in_usd, totals.coverage);
    format!("Pruning: saved net, all in: {tokens} equivalent input tokens ({usd}).")
}

fn of_caching(CachingReport { totals, .. }: &CachingReport) -> String {
    format!(
        "Cache keeping: pings {}, pauses kept {}. Saved net, all in: {}.",
        totals.pings.count.grouped(),
        totals.kept.count.grouped(),
        net(totals.net_all_in_usd, totals.coverage),
    )
}
