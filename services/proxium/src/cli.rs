//! Commands and flags. Every flag also has a `PROXIUM_*` variable.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use proxium_store::{Secret, Store};
use url::Url;

#[derive(Parser)]
#[command(name = "proxium", version, about)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// error, warn, info or debug. Logs go to stderr
    #[arg(long, env = "PROXIUM_LOG_LEVEL", global = true, default_value = "info")]
    pub(crate) log_level: tracing::Level,
    #[arg(long, env = "PROXIUM_LOG_FORMAT", global = true, default_value = "text")]
    pub(crate) log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run everything in one process, on a private Postgres unless given a URL
    Up(Up),
    /// Run `up` in a scratch folder, with simulated traffic and no API key
    Demo(Demo),
    /// Run a gateway pod
    Gateway(GatewayRole),
    /// Run the control plane: console, MCP and REST
    Control(ControlRole),
    /// Bring the database's schema up to date
    Migrate(Database),
    /// Manage organisations
    #[command(subcommand)]
    Org(Org),
}

#[derive(Subcommand)]
pub(crate) enum Org {
    /// Make an organisation with an owner, a project, a gateway key and an admin token
    Create(OrgCreate),
    /// Print a new sign-in link for an organisation's oldest owner
    SignIn(OrgSignIn),
}

#[derive(Args)]
pub(crate) struct Up {
    /// Holds the credentials and the private Postgres [default: the user's data folder; as root, /var/lib/proxium]
    #[arg(long, env = "PROXIUM_DATA_DIR", value_name = "DIR")]
    pub(crate) data_dir: Option<PathBuf>,
    /// Use this Postgres in place of a private one
    #[arg(long, env = "PROXIUM_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    pub(crate) database_url: Option<String>,
    #[command(flatten)]
    pub(crate) all_roles: Demo,
}

#[derive(Args)]
pub(crate) struct Demo {
    #[command(flatten)]
    pub(crate) server: Server,
    #[command(flatten)]
    pub(crate) upstreams: Upstreams,
    #[command(flatten)]
    pub(crate) console: Console,
}

#[derive(Args)]
pub(crate) struct GatewayRole {
    #[command(flatten)]
    pub(crate) database: Database,
    #[command(flatten)]
    pub(crate) server: Server,
    #[command(flatten)]
    pub(crate) upstreams: Upstreams,
}

#[derive(Args)]
pub(crate) struct ControlRole {
    #[command(flatten)]
    pub(crate) role: GatewayRole,
    #[command(flatten)]
    pub(crate) console: Console,
}

#[derive(Args)]
pub(crate) struct OrgCreate {
    pub(crate) name: String,
    #[command(flatten)]
    pub(crate) database: Database,
    #[command(flatten)]
    pub(crate) addresses: Addresses,
    /// Print one JSON object
    #[arg(long, env = "PROXIUM_JSON", value_parser = BoolishValueParser::new())]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct OrgSignIn {
    /// The organisation's id, as `org create` printed it
    pub(crate) id: uuid::Uuid,
    #[command(flatten)]
    pub(crate) database: Database,
    #[command(flatten)]
    pub(crate) addresses: Addresses,
}

#[derive(Args)]
pub(crate) struct Database {
    /// Postgres 15 or newer. The user must own the database
    #[arg(long, env = "PROXIUM_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    pub(crate) database_url: String,
}

impl Database {
    pub(crate) async fn open(&self) -> anyhow::Result<Store> {
        let secret = given_secret()
            .context("PROXIUM_SECRET is not set; every role needs the same one, of 32 characters or more")?;
        Ok(Store::open(&self.database_url, Secret::new(&secret)?).await?)
    }
}

/// It has no flag, because other users can read a process's arguments.
pub(crate) fn given_secret() -> Option<String> {
    std::env::var("PROXIUM_SECRET").ok().filter(|secret| !secret.is_empty())
}

#[derive(Args)]
pub(crate) struct Server {
    /// The address to serve on. Port 0 takes a free one
    #[arg(long, env = "PROXIUM_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8790")]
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
}

#[derive(Args)]
pub(crate) struct Upstreams {
    /// Allow providers on loopback, private and link-local addresses [default: only for `up` and `demo` on loopback]
    #[arg(long, env = "PROXIUM_ALLOW_PRIVATE_UPSTREAMS", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    allow_private_upstreams: Option<bool>,
    /// Give up on a provider that is silent this long
    #[arg(long, env = "PROXIUM_UPSTREAM_TIMEOUT", value_name = "SECONDS", default_value = "3600", value_parser = seconds)]
    upstream_timeout: Duration,
}

impl Upstreams {
    pub(crate) fn options(&self, allow_private_by_default: bool) -> proxium_gateway::Options {
        let allow_private_upstreams = self.allow_private_upstreams.unwrap_or(allow_private_by_default);
        proxium_gateway::Options { allow_private_upstreams, upstream_timeout: self.upstream_timeout }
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
        upstreams: proxium_gateway::Options,
    ) -> proxium_control::Options {
        let (public_url, gateway_url) = self.addresses.or(own_url);
        let allow_private_upstreams = upstreams.allow_private_upstreams;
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

fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse::<f64>()?.min(1e9))?)
}

fn http_url(text: &str) -> anyhow::Result<Url> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .context("it must be like https://host")
}
