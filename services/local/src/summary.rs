//! What the router says when its agent has ended.

use proxium_engine::autopilot;
use proxium_engine::plan::PlanReuse;
use proxium_engine::prune::Pruning;
use proxium_engine::savers::{self, AnySaver};
use proxium_engine::warm::CacheKeeping;
use proxium_pages::show::{Count, Dollars};
use proxium_reports::plan::PlanReport;
use proxium_reports::prune::PruneReport;
use proxium_reports::warm::CachingReport;
use proxium_reports::{Activity, AutopilotReport, Books, Coverage, SaverStatus};

use crate::LocalRouter;
use crate::stored::Stored;

impl LocalRouter {
    /// What this process's calls saved, and what kept them from saving more.
    pub async fn summary(&self) -> String {
        self.gateway.stop_pings().await;
        let is_stored = self.flush().await;
        let settings = self.file.options().settings.clone();
        // Without the file the figures still hold, and only the advice is less exact.
        let mut stored =
            self.file.read(move |file| Stored::under(&settings, file)).await.unwrap_or_default();
        stored.sums = self.file.own.lock().clone();
        stored.since_ms = self.started_ms;
        let used = stored.sums.keys().map(|series| &series.app);
        stored.apps = used
            .map(|app| (app.clone(), stored.apps.get(app).cloned().unwrap_or_default()))
            .collect();
        let books = stored.books();
        let autopilot = AutopilotReport::new(&books);
        let plans = PlanReport::new(&books);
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
            let last = self.file.last_error.lock().clone();
            let last = last.map(|message| {
                format!(" The last said: {}", message.replace(char::is_control, ""))
            });
            lines.push(format!(
                "{} failed.{}",
                autopilot.totals.errors.of("call"),
                last.unwrap_or_default()
            ));
        }
        lines.extend(self.by_saver(&books, &autopilot, &plans));
        if plans.totals.plans.instructed_answers > 0
            || PruneReport::new(&books).totals.net_all_in != 0
        {
            lines.push("Resume this session under proxium local too, or it loses its cache. After proxium install, any resume keeps it.".to_owned());
        }
        lines.join("\n")
    }

    /// The figures of each saver that was chosen by hand, the state of each that is not off, and any other advice.
    fn by_saver(
        &self,
        books: &Books<'_>,
        savers: &AutopilotReport,
        plans: &PlanReport,
    ) -> Vec<String> {
        let settings = &self.file.options().settings;
        let (pruning, caching) = (PruneReport::new(books), CachingReport::new(books));
        let is_chosen = |saver: &AnySaver| (saver.is_on)(settings) && !saver.is_auto(settings);
        let mut lines = Vec::new();
        lines.extend(is_chosen(savers::of::<PlanReuse>()).then(|| of_plan_reuse(plans)));
        lines.extend(is_chosen(savers::of::<Pruning>()).then(|| of_pruning(&pruning)));
        lines.extend(is_chosen(savers::of::<CacheKeeping>()).then(|| of_caching(&caching)));
        for app in &savers.apps {
            let on = app.savers.iter().filter(|saver| saver.status.state != Activity::Off);
            lines.extend(on.map(|saver| of_saver(saver, app.totals.coverage)));
        }
        for advice in [&plans.advice, &pruning.advice, &caching.advice].into_iter().flatten() {
            if !lines.iter().any(|line| line.ends_with(advice)) {
                lines.push(advice.clone());
            }
        }
        if autopilot::Mode::of(settings) == autopilot::Mode::On {
            lines.push(format!(
                "Saved net, all in: {}.",
                net(savers.totals.net_all_in_usd, savers.totals.coverage)
            ));
        }
        lines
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
