//! Commands and flags. Every flag also has a `PROXIUM_*` variable.

mod flags;

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use proxium_worker::Job;
use url::Url;

pub(crate) use self::flags::*;
use crate::commands;

#[derive(Parser)]
#[command(name = "proxium", version, about)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) telemetry: Telemetry,
}

#[derive(Args)]
#[command(next_help_heading = "Telemetry")]
pub(crate) struct Telemetry {
    /// error, warn, info or debug. Logs go to stderr
    #[arg(
        long,
        env = "PROXIUM_LOG_LEVEL",
        value_name = "LEVEL",
        global = true,
        default_value = "info"
    )]
    pub(crate) log_level: tracing::Level,
    /// How log lines are written
    #[arg(
        long,
        env = "PROXIUM_LOG_FORMAT",
        value_name = "FORMAT",
        global = true,
        default_value = "text"
    )]
    pub(crate) log_format: LogFormat,
    /// Send a trace of each call to this collector, by OTLP over HTTP, such as http://collector:4318
    #[arg(long, env = "PROXIUM_OTLP_ENDPOINT", value_name = "URL", global = true, value_parser = http_url)]
    pub(crate) otlp_endpoint: Option<Url>,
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
    /// Point the agents on this machine at a local router, for good
    Install(commands::install::InstallFlags),
    /// Take out what `install` put in
    Uninstall(commands::install::UninstallFlags),
    /// Sign in to a deployment, so that agents on this machine need no key
    Login {
        /// The address of its console
        url: url::Url,
        #[command(flatten)]
        state: StateDir,
    },
    /// Print a short-lived gateway credential, for an agent's key helper
    Token(StateDir),
    /// End the sign-in, here and at the deployment
    Logout(StateDir),
    /// What an installed agent runs at its events
    #[command(hide = true)]
    Hook {
        agent: String,
        #[command(flatten)]
        state: StateDir,
    },
    /// Run the installed router
    #[command(hide = true)]
    Router(StateDir),
    /// Run the router on this machine, with no account and no Postgres
    Local(commands::local::Flags),
    /// Report what your agents have spent, and what could be saved, from their transcripts
    Replay(commands::replay::Flags),
    /// Show what the local router has seen
    Stats(commands::laptop::StatsFlags),
    /// Say what would work for each agent on this machine; or, with --live, try your provider
    Doctor(commands::laptop::DoctorFlags),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Run the `plan` MCP server, which starts a program's tool calls while it is being written
    Eager(commands::eager::Flags),
    /// Serve the simulator's tools over MCP, on stdio
    #[command(hide = true)]
    SimulatedTools,
    /// Run a gateway pod
    Gateway(GatewayRole),
    /// Run the control plane: console, MCP and REST
    Control(ControlRole),
    /// Run the jobs on their schedule, or one now
    Worker(WorkerRole),
    /// Encrypt what is stored again, under PROXIUM_SECRET, during a rotation
    Reseal(Reseal),
    /// Bring the database's schema up to date
    Migrate(Database),
    /// Manage organisations
    #[command(subcommand)]
    Org(Org),
}

impl Command {
    /// `None` if it runs no gateway pod.
    pub(crate) fn pod_threads(&self) -> Option<usize> {
        match self {
            Self::Up(Up { all_roles: Demo { pod, .. }, .. })
            | Self::Demo(Demo { pod, .. })
            | Self::Gateway(GatewayRole { pod, .. }) => Some(pod.threads.into()),
            _ => None,
        }
    }
}

#[derive(Args)]
pub(crate) struct StateDir {
    /// Holds the local router's gates, journal and figures [default: the user's state folder]
    #[arg(long, env = "PROXIUM_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

impl StateDir {
    pub(crate) fn path(&self) -> anyhow::Result<PathBuf> {
        let own = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("proxium"));
        self.state_dir.clone().or_else(own).context("there is no home folder; give --state-dir")
    }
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
    pub(crate) pod: Pod,
    #[command(flatten)]
    pub(crate) console: Console,
    #[command(flatten)]
    pub(crate) jobs: Jobs,
}

#[derive(Args)]
pub(crate) struct GatewayRole {
    #[command(flatten)]
    pub(crate) database: Database,
    #[command(flatten)]
    pub(crate) server: Server,
    #[command(flatten)]
    pub(crate) upstreams: Upstreams,
    #[command(flatten)]
    pub(crate) pod: Pod,
}

#[derive(Args)]
pub(crate) struct ControlRole {
    #[command(flatten)]
    pub(crate) database: Database,
    #[command(flatten)]
    pub(crate) server: Server,
    #[command(flatten)]
    pub(crate) upstreams: Upstreams,
    #[command(flatten)]
    pub(crate) console: Console,
}

#[derive(Args)]
pub(crate) struct WorkerRole {
    #[command(flatten)]
    pub(crate) database: Database,
    /// Run `rescore`, `retention`, `harm` or `leavers` now, and exit
    #[arg(long, env = "PROXIUM_ONCE", value_name = "JOB", value_parser = job)]
    pub(crate) once: Option<Job>,
    /// Serve /healthz and /readyz on this address
    #[arg(long, env = "PROXIUM_LISTEN", value_name = "ADDR")]
    pub(crate) listen: Option<String>,
    /// Once listening, print one JSON object with `url`
    #[arg(long, env = "PROXIUM_JSON", value_parser = BoolishValueParser::new())]
    pub(crate) json: bool,
    #[command(flatten)]
    pub(crate) upstreams: Upstreams,
    #[command(flatten)]
    pub(crate) jobs: Jobs,
}

#[derive(Args)]
pub(crate) struct Reseal {
    #[command(flatten)]
    pub(crate) database: Database,
    /// The database's secret is lost: take on PROXIUM_SECRET. Stored credentials must then be set again
    #[arg(long, env = "PROXIUM_SECRET_LOST", value_parser = BoolishValueParser::new())]
    pub(crate) secret_lost: bool,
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

fn job(text: &str) -> anyhow::Result<Job> {
    text.parse().ok().context("it must be rescore, retention, harm or leavers")
}
