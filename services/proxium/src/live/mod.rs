//! `proxium doctor --live`: tries Proxium's assumptions on the user's own provider, with made-up conversations.

mod bench;
mod checks;

use std::fmt;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::{Args, ValueEnum};
use proxium_gateway::{OPENAI_URL, is_anthropic_login};
use proxium_simulator::Api;
use serde::Serialize;
use url::Url;

use self::bench::Bench;
use crate::commands::local::base_url;

const MAX_USD: f64 = 0.95;

#[derive(Args)]
#[command(next_help_heading = "With --live")]
pub(crate) struct Flags {
    /// The key is ANTHROPIC_API_KEY for messages, and OPENAI_API_KEY for the others [default: by the key that is set]
    #[arg(long, env = "PROXIUM_FORMAT", value_name = "FORMAT")]
    format: Option<Format>,
    /// A base URL such as https://host/v1 [default: ANTHROPIC_BASE_URL or OPENAI_BASE_URL, else the provider's own]
    #[arg(long, env = "PROXIUM_UPSTREAM", value_name = "URL", value_parser = base_url)]
    upstream: Option<Url>,
    /// [default: claude-opus-5-6, or gpt-6.3-astra]
    #[arg(long, env = "PROXIUM_MODEL", value_name = "MODEL")]
    model: Option<String>,
    /// How long the provider's cache lasts, if not for the usual time
    #[arg(long, env = "PROXIUM_CACHE_LIFETIME", value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=3000))]
    cache_lifetime: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Messages,
    Responses,
    Chat,
}

/// It has no `Debug`, since it has the key.
pub(crate) struct Trial {
    api: Api,
    upstream: Url,
    key: String,
    model: String,
    cache_lifetime: Duration,
}

impl Trial {
    pub(crate) fn new(flags: &Flags) -> anyhow::Result<Self> {
        let variable = |name: &str| {
            std::env::var(name)
                .ok()
                .map(|value| value.trim().to_owned())
                .filter(|value| !value.is_empty())
        };
        let api = match flags.format {
            Some(Format::Messages) => Api::Messages,
            Some(Format::Chat) => Api::Chat,
            None if variable("ANTHROPIC_API_KEY").is_some() => Api::Messages,
            Some(Format::Responses) | None => Api::Responses,
        };
        let (key, address, model, seconds) = if api == Api::Messages {
            let root =
                variable("ANTHROPIC_BASE_URL").unwrap_or("https://api.anthropic.com".to_owned());
            (
                variable("ANTHROPIC_API_KEY"),
                format!("{}/v1", root.trim_end_matches('/')),
                "claude-opus-5-6",
                300,
            )
        } else {
            (
                variable("OPENAI_API_KEY"),
                variable("OPENAI_BASE_URL").unwrap_or(OPENAI_URL.to_owned()),
                "gpt-6.3-astra",
                1800,
            )
        };
        let Some(key) = key else {
            bail!(
                "--live needs an API key in ANTHROPIC_API_KEY or OPENAI_API_KEY. It never uses a subscription"
            )
        };
        ensure!(
            !is_anthropic_login(&key) && !key.starts_with("eyJ"),
            "that key is a subscription's login, which --live never uses"
        );
        Ok(Self {
            api,
            key,
            upstream: flags.upstream.clone().map_or_else(|| base_url(&address), Ok)?,
            model: flags.model.as_deref().unwrap_or(model).to_owned(),
            cache_lifetime: Duration::from_secs(flags.cache_lifetime.unwrap_or(seconds).into()),
        })
    }

    /// What the user agrees to.
    pub(crate) fn offer(&self) -> String {
        let minutes =
            if self.api == Api::Chat { 1 } else { self.cache_lifetime.as_secs() * 12 / 600 + 1 };
        let host = self.upstream.host_str().unwrap_or_default();
        format!(
            "This sends made-up conversations to {} at {host}. It costs ${MAX_USD} at most, and takes about {minutes} min.",
            self.model
        )
    }

    pub(crate) async fn run(self) -> anyhow::Result<Report> {
        let bench = Bench::start(self).await?;
        let checks = checks::all(&bench).await;
        Ok(Report {
            version: env!("CARGO_PKG_VERSION"),
            model: bench.trial.model.clone(),
            endpoint: bench.trial.api.path(),
            checks,
            usd: bench.spent().usd(),
        })
    }
}

/// It has no key, address or text of the user's.
#[derive(Serialize)]
pub(crate) struct Report {
    version: &'static str,
    model: String,
    endpoint: &'static str,
    checks: Vec<Check>,
    /// Calls with no known price are in it at a cautious rate.
    usd: f64,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    #[serde(skip)]
    title: &'static str,
    #[serde(flatten)]
    finding: Finding,
}

#[derive(Clone, Serialize)]
#[serde(tag = "result", content = "detail", rename_all = "snake_case")]
enum Finding {
    Holds(String),
    /// The provider answered, and the assumption is wrong for it.
    Refused(String),
    /// No answer came that says anything of the assumption.
    NoConnection(String),
    NotTried(String),
    /// A count, which is neither right nor wrong.
    Measured(String),
}

impl Report {
    pub(crate) fn has_failed(&self) -> bool {
        self.checks
            .iter()
            .any(|check| matches!(check.finding, Finding::Refused(_) | Finding::NoConnection(_)))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Check { title, finding, .. } in &self.checks {
            let (word, detail) = match finding {
                Finding::Holds(detail) => ("holds", detail),
                Finding::Refused(detail) => ("REFUSED", detail),
                Finding::NoConnection(detail) => ("no connection", detail),
                Finding::NotTried(detail) => ("not tried", detail),
                Finding::Measured(detail) => ("measured", detail),
            };
            writeln!(f, "{title}: {word}. {}", detail.replace(char::is_control, " "))?;
        }
        write!(f, "It cost ${:.2}.", self.usd)
    }
}
