//! A real gateway on loopback, with its books in memory, and the limit on what it may spend.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proxium_backend::{
    Details, Memory, ProjectConfig, ProviderConfig, Record, Refuser, RunningGateway, StoredKey,
};
use proxium_engine::Profile;
use proxium_engine::ledger::{Price, Usage};
use proxium_engine::savers::AppSettings;
use proxium_engine::units::Money;
use proxium_engine::wire::Format;
use proxium_gateway::{Gateway, MemoryLimits, Options, Surroundings};
use proxium_outbound::{Network, Outbound};
use proxium_simulator::{Agent, Api, Heard};
use serde_json::{Value, json};

use super::{Finding, MAX_USD, Trial};
use crate::cli;
use crate::connections::Connections;

const MAX_OUTPUT_TOKENS: u64 = 1200;
/// What the savers add to a request is less than this.
const ADDED_TOKENS: u64 = 1000;

pub(super) struct Bench {
    pub(super) trial: Trial,
    backend: Arc<Memory>,
    gateway: Gateway,
    url: String,
    key: String,
    client: reqwest::Client,
    /// For each answer: the input and output tokens that it reported, and its call's record.
    pub(super) answers: Mutex<Vec<(u64, Record)>>,
}

impl Bench {
    pub(super) async fn start(trial: Trial) -> anyhow::Result<Self> {
        let (format, profile) = match trial.api {
            Api::Messages => (Format::Messages, Profile::Anthropic),
            Api::Responses => (Format::Responses, Profile::OpenAi),
            Api::Chat => {
                (Format::Chat, Profile::of_host(trial.upstream.host_str().unwrap_or_default()))
            }
        };
        let provider = ProviderConfig {
            base_url: trial.upstream.as_str().trim_end_matches('/').to_owned(),
            formats: vec![format],
            models: vec!["*".to_owned()],
            cache_lifetime_seconds: trial.cache_lifetime.as_secs().try_into().ok(),
            profile,
            ..ProviderConfig::default()
        };
        let key = uuid::Uuid::new_v4().to_string();
        let backend = Arc::new(
            Memory::new(ProjectConfig {
                providers: vec![(
                    "live".to_owned(),
                    provider,
                    StoredKey::Present(trial.key.clone().into()),
                )],
                ..ProjectConfig::default()
            })
            .with_key(&key),
        );
        let outbound = Outbound::new(true, Duration::from_secs(600), &Network::default())
            .map_err(anyhow::Error::from_boxed)?;
        let options = Options {
            database_wait: Duration::from_secs(5),
            memory: MemoryLimits::divide(256 << 20, None, None),
            prices: Default::default(),
        };
        let gateway =
            Gateway::start_alone(backend.clone(), options, Surroundings::new(outbound)).await?;
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        Connections::serve(listener, gateway.router(), cli::IDLE_TIMEOUT);
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Self { trial, backend, gateway, url, key, client, answers: Mutex::default() })
    }

    /// A conversation in an app of its own, which shares no cache with another.
    pub(super) async fn conversation(&self, app: &str, settings: AppSettings, task: &str) -> Agent {
        let project = {
            let project = &mut self.backend.tables().project;
            project.settings.set_for_app(app, &settings);
            project.id
        };
        self.gateway.reload(&[project]).await;
        let mut agent = Agent::new(&self.client, self.trial.api, &self.url, &self.key, task);
        agent.headers.extend([
            ("x-proxium-source", app.to_owned()),
            ("anthropic-version", "2023-06-01".to_owned()),
        ]);
        agent.model.clone_from(&self.trial.model);
        agent.stream = false;
        agent.system = format!("You are a coding agent. This is run {}.", uuid::Uuid::new_v4());
        agent.offer("read", &["path"]);
        let limit =
            if self.trial.api == Api::Responses { "max_output_tokens" } else { "max_tokens" };
        agent.extra.insert(limit.to_owned(), json!(MAX_OUTPUT_TOKENS));
        agent
    }

    pub(super) fn spent(&self) -> Money {
        let records = &self.backend.tables().records;
        records
            .iter()
            .map(|Record { request, .. }| request.cost.unwrap_or_else(|| request.assumed_cost()))
            .sum()
    }

    pub(super) fn records(&self) -> Vec<Record> {
        self.backend.tables().records.clone()
    }

    /// Makes the conversation's next call, unless that could pass the stated cost.
    pub(super) async fn ask(&self, agent: &mut Agent) -> Result<(Heard, Record), Finding> {
        let input = agent.body().to_string().len() as u64 / 3 + ADDED_TOKENS;
        let at_worst = Price::CAUTIOUS.cost(Usage {
            cache_write_1h: input,
            output: MAX_OUTPUT_TOKENS,
            ..Usage::default()
        });
        if (self.spent() + at_worst).usd() > MAX_USD {
            return Err(Finding::NotTried("It could have passed the stated cost.".to_owned()));
        }
        let heard = agent
            .ask()
            .await
            .map_err(|error| Finding::NoConnection(error.without_url().to_string()))?;
        self.gateway.flush(Duration::from_secs(5)).await;
        let record = self.records().into_iter().rfind(|record| !record.request.ping);
        let record = record.ok_or(Finding::NoConnection("The call was not booked.".to_owned()))?;
        if heard.status == 200 {
            self.answers.lock().push((reported_tokens(&heard), record.clone()));
            return Ok((heard, record));
        }
        let error = details(&record).error.filter(|error| error.by == Refuser::Provider);
        Err(match error.filter(|_| matches!(heard.status, 400 | 422)) {
            Some(error) => Finding::Refused(format!("The provider said: {}", error.message)),
            None => Finding::NoConnection(format!(
                "The call ended with status {}. Check the address, the key and the model.",
                heard.status
            )),
        })
    }
}

pub(super) fn details(record: &Record) -> Details {
    record
        .request
        .trace
        .as_deref()
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default()
}

/// Read apart from the gateway's own reading, which it checks.
fn reported_tokens(heard: &Heard) -> u64 {
    let answer: Value = serde_json::from_str(&heard.raw).unwrap_or_default();
    let counts = [
        "input_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "output_tokens",
        "prompt_tokens",
        "completion_tokens",
    ];
    counts.iter().filter_map(|name| answer["usage"][name].as_u64()).sum()
}
