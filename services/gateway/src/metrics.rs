//! Prometheus metrics. Only the dollars have labels that name a tenant, and their number is bounded.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use proxium_backend::{Record, RequestLog};
use proxium_engine::units::Money;
use tokio::runtime::Handle;

use crate::Health;

type Labels<const N: usize> = [(&'static str, &'static str); N];

#[derive(Debug)]
pub(crate) struct Metrics {
    requests: Family<Labels<2>, Counter>,
    tokens: Family<Labels<1>, Counter>,
    failed_attempts: Family<Labels<1>, Counter>,
    passed_over: Counter,
    duration: Histogram,
    database_wait: Histogram,
    pub(crate) open_calls: Gauge,
    pub(crate) unreadable_journal: Counter,
    pub(crate) dropped_events: Counter,
    pub(crate) dollars: Arc<Dollars>,
}

/// Past this many combinations of project, app and model, new ones share the labels `other`.
const MAX_DOLLAR_SERIES: usize = 1000;

type TenantLabels = [(&'static str, String); 3];
type DollarFamily = Family<TenantLabels, Counter<f64, AtomicU64>>;

/// A counter cannot fall, so the net saving is `saved` less `lost`.
#[derive(Debug, Default)]
pub(crate) struct Dollars {
    series: Mutex<HashSet<TenantLabels>>,
    spend: DollarFamily,
    saved: DollarFamily,
    lost: DollarFamily,
}

impl Dollars {
    pub(crate) fn count(&self, Record { project, request, .. }: &Record, net: Money) {
        let Some(cost) = request.cost else { return };
        let own = [
            ("project", project.0.to_string()),
            ("app", escaped(&request.source)),
            ("model", escaped(&request.model)),
        ];
        let mut series = self.series.lock();
        if series.len() < MAX_DOLLAR_SERIES {
            series.insert(own.clone());
        }
        let labels = if series.contains(&own) {
            own
        } else {
            own.map(|(name, _)| (name, "other".to_owned()))
        };
        for (family, usd) in
            [(&self.spend, cost.usd()), (&self.saved, net.usd()), (&self.lost, -net.usd())]
        {
            family.get_or_create(&labels).inc_by(usd.max(0.0));
        }
    }
}

/// The encoder writes a label's value as it is.
fn escaped(name: &str) -> String {
    name.replace('\\', r"\\").replace('"', "\\\"")
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            tokens: Family::default(),
            failed_attempts: Family::default(),
            passed_over: Counter::default(),
            duration: Histogram::new(exponential_buckets(0.01, 3.0, 11)),
            database_wait: Histogram::new([0.001, 0.005, 0.025, 0.1, 0.25, 1.0]),
            open_calls: Gauge::default(),
            unreadable_journal: Counter::default(),
            dropped_events: Counter::default(),
            dollars: Arc::default(),
        }
    }
}

impl Metrics {
    pub(crate) fn count(&self, request: &RequestLog) {
        let outcome = match request.status {
            _ if request.skipped => "skipped",
            _ if request.ping => "ping",
            ..400 => "answered",
            402 | 429 => "limited",
            499 => "hung_up",
            400..500 => "refused",
            500.. => "failed",
        };
        if request.fell_back {
            self.failed_attempts.get_or_create(&[("outcome", outcome)]).inc();
        } else {
            self.requests
                .get_or_create(&[("endpoint", request.endpoint), ("outcome", outcome)])
                .inc();
            self.duration.observe(Duration::from_millis(request.duration_ms).as_secs_f64());
        }
        self.passed_over.inc_by(request.passed_over_until.is_some().into());
        for (kind, tokens) in [
            ("input", request.usage.uncached()),
            ("cached_input", request.usage.cache_read),
            ("output", request.usage.output),
        ] {
            self.tokens.get_or_create(&[("kind", kind)]).inc_by(tokens);
        }
    }

    pub(crate) fn end_call(&self, database_wait: Duration) {
        self.open_calls.dec();
        self.database_wait.observe(database_wait.as_secs_f64());
    }

    pub(crate) fn render(
        &self,
        call_bytes: usize,
        buffered_bytes: usize,
        held_bytes: usize,
        health: Health,
    ) -> Result<String, std::fmt::Error> {
        let gauge = |value: usize| {
            let gauge = Gauge::<i64>::default();
            gauge.set(i64::try_from(value).unwrap_or(i64::MAX));
            gauge
        };
        let mut registry = Registry::with_prefix("proxium");
        registry.register("requests", "Calls that have ended", self.requests.clone());
        registry.register(
            "failed_attempts",
            "Attempts that failed, after which the call was tried again",
            self.failed_attempts.clone(),
        );
        registry.register(
            "passed_over",
            "Times that a failing target was put last",
            self.passed_over.clone(),
        );
        registry.register("tokens", "Tokens that providers billed", self.tokens.clone());
        registry.register(
            "request_duration_seconds",
            "From a call's first byte to its last",
            self.duration.clone(),
        );
        registry.register(
            "database_wait_seconds",
            "What Postgres added to a call",
            self.database_wait.clone(),
        );
        registry.register("spend_usd", "What providers billed", self.dollars.spend.clone());
        registry.register(
            "saved_usd",
            "The savers' net, on calls that gained",
            self.dollars.saved.clone(),
        );
        registry.register(
            "lost_usd",
            "The savers' loss, on calls that lost",
            self.dollars.lost.clone(),
        );
        registry.register("open_calls", "Calls under way", self.open_calls.clone());
        registry.register(
            "unreadable_journal",
            "Calls that went on without all of the journal",
            self.unreadable_journal.clone(),
        );
        registry.register(
            "dropped_events",
            "Calls that could not be booked",
            self.dropped_events.clone(),
        );
        registry.register("call_bytes", "Memory that calls under way hold", gauge(call_bytes));
        registry.register(
            "buffered_event_bytes",
            "Records that wait for Postgres",
            gauge(buffered_bytes),
        );
        registry.register(
            "held_request_bytes",
            "Requests that are held for pings",
            gauge(held_bytes),
        );
        for (name, help, value) in [
            (
                "disconnected",
                "1 while the pod does not hear of changes",
                health.is_disconnected.into(),
            ),
            ("cannot_write", "1 while calls' records cannot be stored", health.cannot_write.into()),
            ("unreadable_projects", "Projects whose calls are refused", health.unreadable_projects),
        ] {
            registry.register(name, help, gauge(value));
        }
        registry.register(
            "tasks",
            "Tasks alive in the process",
            gauge(Handle::try_current().map_or(0, |runtime| runtime.metrics().num_alive_tasks())),
        );
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)?;
        Ok(text)
    }
}
