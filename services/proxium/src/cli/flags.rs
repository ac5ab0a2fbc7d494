//! The groups of flags that several commands share, and what each group starts.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use clap::builder::BoolishValueParser;
use proxium_engine::ledger::Price;
use proxium_gateway::{Gateway, MemoryLimits, Surroundings};
use proxium_outbound::{Network, Outbound};
use proxium_store::{PodBackend, Secret, Store};
use proxium_worker::Worker;
use url::Url;

pub(crate) const DEFAULT_ADDRESS: &str = "127.0.0.1:8790";

/// Proxies keep idle connections for 60 seconds, and must be the ones to close them.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

#[derive(Args)]
pub(crate) struct Database {
    /// Postgres 15 or newer. The user must own the database
    #[arg(long, env = "PROXIUM_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    pub(crate) database_url: String,
}

impl Database {
    pub(crate) async fn open(&self) -> anyhow::Result<Store> {
        Ok(Store::open(&self.database_url, required_secret()?).await?)
    }
}

pub(crate) fn required_secret() -> anyhow::Result<Secret> {
    secret(|| None)?.context(
        "PROXIUM_SECRET is not set; every role needs the same one, of 32 characters or more",
    )
}

/// Secrets have no flags, because other users can read a process's arguments.
pub(crate) fn secret(otherwise: impl FnOnce() -> Option<String>) -> anyhow::Result<Option<Secret>> {
    let [present, previous] = ["PROXIUM_SECRET", "PROXIUM_PREVIOUS_SECRET"]
        .map(|name| std::env::var(name).ok().filter(|secret| !secret.is_empty()));
    Ok(present
        .or_else(otherwise)
        .map(|present| Secret::new(&present, previous.as_deref()))
        .transpose()?)
}

#[derive(Args)]
pub(crate) struct Server {
    /// The address to serve on. Port 0 takes a free one
    #[arg(long, env = "PROXIUM_LISTEN", value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    pub(crate) listen: String,
    /// Once ready, print one JSON object with `url`
    #[arg(long, env = "PROXIUM_JSON", value_parser = BoolishValueParser::new())]
    pub(crate) json: bool,
    /// After SIGTERM, keep serving this long with /readyz failing, so that load balancers notice
    #[arg(long, env = "PROXIUM_SHUTDOWN_DELAY", value_name = "SECONDS", default_value = "0", value_parser = seconds)]
    pub(crate) shutdown_delay: Duration,
    /// Then wait this long for calls under way. A second signal ends the wait
    #[arg(long, env = "PROXIUM_DRAIN_TIMEOUT", value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    pub(crate) drain_timeout: Duration,
    /// Close a connection that is idle this long. It must be longer than a load balancer keeps one
    #[arg(long, env = "PROXIUM_IDLE_TIMEOUT", value_name = "SECONDS", default_value = "75", value_parser = seconds)]
    pub(crate) idle_timeout: Duration,
}

impl Server {
    /// For a command that has none of these flags but the address.
    pub(crate) fn on(listen: String) -> Self {
        Self {
            listen,
            json: false,
            shutdown_delay: Duration::ZERO,
            drain_timeout: Duration::from_secs(600),
            idle_timeout: IDLE_TIMEOUT,
        }
    }
}

#[derive(Args)]
pub(crate) struct Upstreams {
    /// Allow providers, identity providers and webhooks on loopback, private and link-local addresses [default: only for `local`, and `up` and `demo` on loopback]
    #[arg(long, env = "PROXIUM_ALLOW_PRIVATE_UPSTREAMS", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    allow_private_upstreams: Option<bool>,
}

impl Upstreams {
    pub(crate) fn allows_private(&self, by_default: bool) -> bool {
        self.allow_private_upstreams.unwrap_or(by_default)
    }
}

#[derive(Args)]
pub(crate) struct Pod {
    /// Threads that serve calls. A stream that trickles costs least with one, so add pods before threads
    #[arg(long, env = "PROXIUM_THREADS", value_name = "COUNT", default_value = "1", value_parser = clap::value_parser!(u8).range(1..))]
    pub(super) threads: u8,
    /// Give up on a provider that is silent this long
    #[arg(long, env = "PROXIUM_UPSTREAM_TIMEOUT", value_name = "SECONDS", default_value = "3600", value_parser = seconds)]
    upstream_timeout: Duration,
    /// The most that Postgres may add to a call. Past it, the call goes on and only its saving is lost
    #[arg(long, env = "PROXIUM_DATABASE_WAIT", value_name = "SECONDS", default_value = default_database_wait(), value_parser = seconds)]
    database_wait: Duration,
    /// All that the pod holds of requests, answers, pings and waiting records. Give it 1.5 times this
    #[arg(long, env = "PROXIUM_MEMORY_MB", value_name = "MB", default_value = "1024", value_parser = clap::value_parser!(u32).range(64..=1_000_000))]
    memory_mb: u32,
    /// The part of --memory-mb for records that wait for Postgres, up to a quarter [default: a sixteenth]
    #[arg(long, env = "PROXIUM_EVENT_BUFFER_MB", value_name = "MB", value_parser = clap::value_parser!(u16).range(1..))]
    event_buffer_mb: Option<u16>,
    /// The part of --memory-mb for requests that are held for pings, up to half [default: a quarter]
    #[arg(long, env = "PROXIUM_PING_MEMORY_MB", value_name = "MB")]
    ping_memory_mb: Option<u16>,
    /// Serve Prometheus metrics at /metrics on this address. They need no key, so keep it private
    #[arg(long, env = "PROXIUM_METRICS_LISTEN", value_name = "ADDR")]
    pub(crate) metrics_listen: Option<String>,
    /// Let this one organisation call Bedrock and Vertex with the pod's own cloud role
    #[arg(long, env = "PROXIUM_CLOUD_ROLE_ORGANISATION", value_name = "ID")]
    cloud_role_organisation: Option<uuid::Uuid>,
    #[command(flatten)]
    prices: Prices,
}

#[derive(Args)]
pub(crate) struct Prices {
    /// A JSON object from model names to prices, such as {"m": {"input": 2, "cache_read": 0.2, "cache_write": 2.5, "output": 10}}
    #[arg(long, env = "PROXIUM_PRICES", value_name = "FILE", value_parser = price_file)]
    prices: Option<PriceTable>,
}

type PriceTable = BTreeMap<String, Price>;

impl Prices {
    pub(crate) fn by_model(&self) -> PriceTable {
        self.prices.clone().unwrap_or_default()
    }
}

fn price_file(path: &str) -> anyhow::Result<PriceTable> {
    Ok(proxium_prices::read_price_file(std::fs::File::open(path)?)?)
}

impl Pod {
    pub(crate) async fn start(
        &self,
        store: Store,
        allow_private_upstreams: bool,
    ) -> anyhow::Result<Gateway> {
        let outbound =
            Outbound::new(allow_private_upstreams, self.upstream_timeout, &Network::default());
        let surroundings = Surroundings {
            cloud_role_user: self.cloud_role_organisation.map(proxium_backend::OrgId),
            ..Surroundings::new(outbound.map_err(anyhow::Error::from_boxed)?)
        };
        let memory = MemoryLimits::divide(
            (self.memory_mb as usize) << 20,
            self.ping_memory_mb.map(|mb| usize::from(mb) << 20),
            self.event_buffer_mb.map(|mb| usize::from(mb) << 20),
        );
        let options = proxium_gateway::Options {
            database_wait: self.database_wait,
            memory,
            prices: self.prices.by_model(),
        };
        Ok(Gateway::start(PodBackend::new(store), options, surroundings).await?)
    }
}

#[derive(Args)]
pub(crate) struct Jobs {
    /// How long the request log goes back. Reports are not affected
    #[arg(long, env = "PROXIUM_REQUEST_RETENTION_DAYS", value_name = "DAYS", default_value = "31")]
    request_retention_days: u16,
}

impl Jobs {
    pub(crate) fn worker(&self, store: Store, allow_private_upstreams: bool) -> Worker {
        Worker {
            store,
            allow_private_upstreams,
            request_retention_days: self.request_retention_days,
        }
    }
}

#[derive(Args)]
pub(crate) struct Console {
    #[command(flatten)]
    addresses: Addresses,
    /// Let anyone start an organisation from the sign-in page
    #[arg(long, env = "PROXIUM_ALLOW_SIGN_UP", value_parser = BoolishValueParser::new())]
    allow_sign_up: bool,
}

impl Console {
    pub(crate) fn options(
        &self,
        own_url: &Url,
        allow_private_upstreams: bool,
    ) -> proxium_control::Options {
        let (public_url, gateway_url) = self.addresses.or(own_url);
        proxium_control::Options {
            public_url,
            gateway_url,
            allow_private_upstreams,
            allow_sign_up: self.allow_sign_up,
            simulated: false,
        }
    }
}

#[derive(Args)]
pub(crate) struct Addresses {
    /// The console's address in links [default: the one listened on]
    #[arg(long, env = "PROXIUM_PUBLIC_URL", value_name = "URL", value_parser = http_url)]
    public_url: Option<Url>,
    /// The address that agents are told to use [default: --public-url]
    #[arg(long, env = "PROXIUM_GATEWAY_URL", value_name = "URL", value_parser = http_url)]
    gateway_url: Option<Url>,
}

impl Addresses {
    /// The console's address and the gateway's.
    pub(crate) fn or(&self, own_url: &Url) -> (Url, Url) {
        let public_url = self.public_url.as_ref().unwrap_or(own_url);
        (public_url.clone(), self.gateway_url.as_ref().unwrap_or(public_url).clone())
    }
}

fn default_database_wait() -> &'static str {
    proxium_gateway::Options::DEFAULT_DATABASE_WAIT.as_secs_f64().to_string().leak()
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse::<f64>()?.min(1e9))?)
}

pub(super) fn http_url(text: &str) -> anyhow::Result<Url> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .context("it must be like https://host")
}
