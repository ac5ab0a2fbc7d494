//! One organisation, whose only provider is a scripted one on loopback.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use proxium_simulator::{Agent, Api, Bill, Call, Heard, Move, Provider, Script, Seen};
use serde_json::{Value, json};

use super::{
    Deployment, FakeInternet, Process, assert_grew, grep, merged, read, reading, with_usual_tools,
};

pub(crate) fn client() -> reqwest::Client {
    // Plain HTTP only, so no certificates need loading.
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap()
}

/// A provider that gives the answers in its queue, and then says "Done.".
pub(crate) struct Mock {
    pub(crate) provider: Provider,
    queue: Arc<Mutex<VecDeque<Script>>>,
}

impl Mock {
    pub(crate) async fn new() -> Self {
        let queue = Arc::<Mutex<VecDeque<Script>>>::default();
        let next = queue.clone();
        let provider = Provider::recording(move |_| {
            next.lock().unwrap().pop_front().unwrap_or(Move::says("Done.").into())
        });
        Self { provider: provider.await.unwrap(), queue }
    }

    pub(crate) fn will(&self, answer: impl Into<Script>) {
        self.queue.lock().unwrap().push_back(answer.into());
    }

    pub(crate) fn calls(&self) -> usize {
        self.provider.seen().len()
    }

    pub(crate) fn last(&self) -> Arc<Seen> {
        self.provider.seen().pop().unwrap()
    }

    /// Asserts that each of the last `count` requests starts with the one before.
    pub(crate) fn assert_grew(&self, count: usize) {
        assert_grew(&self.provider.seen(), count);
    }
}

pub(crate) struct App {
    pub(crate) url: String,
    pub(crate) key: String,
    pub(crate) token: String,
    pub(crate) login_url: String,
    pub(crate) organisation: String,
    pub(crate) mock: Mock,
    pub(crate) client: reqwest::Client,
    deployment: Option<Arc<Deployment>>,
}

impl App {
    /// Plan reuse is off.
    pub(crate) async fn new() -> Self {
        Self::within(Deployment::shared()).await
    }

    /// In a deployment that no other test shares.
    pub(crate) async fn alone() -> Self {
        Self::within(Arc::new(Deployment::new())).await
    }

    pub(crate) async fn within(deployment: Arc<Deployment>) -> Self {
        let created = deployment.clone().create_organisation().await;
        Self { deployment: Some(deployment), ..Self::of(&created).await }
    }

    /// For the credentials that a command printed.
    pub(crate) async fn of(printed: &Value) -> Self {
        let [url, key, token, login_url, organisation] =
            ["url", "gateway_key", "admin_token", "login_url", "organisation"]
                .map(|field| printed[field].as_str().unwrap().to_owned());
        let app = Self { login_url, organisation, ..Self::at(url, key, token).await };
        for name in ["anthropic", "openai"] {
            app.op("delete_provider", json!({"name": name})).await;
        }
        app.set_mock(json!({})).await;
        app
    }

    /// Changes nothing in the project.
    pub(crate) async fn at(url: String, key: String, token: String) -> Self {
        let (login_url, organisation, deployment) = Default::default();
        Self {
            url,
            key,
            token,
            login_url,
            organisation,
            mock: Mock::new().await,
            client: client(),
            deployment,
        }
    }

    pub(crate) async fn in_mode(mode: &str) -> Self {
        let app = Self::new().await;
        app.set(json!({"mode": mode})).await;
        app
    }

    /// In skip mode, with the gate of `read|contains` open after one sample.
    pub(crate) async fn skipping() -> Self {
        let app = Self::new().await;
        app.open_gate().await;
        app
    }

    pub(crate) fn deployment(&self) -> &Arc<Deployment> {
        self.deployment.as_ref().unwrap()
    }

    /// Another pod, for which every host is a scripted provider.
    pub(crate) fn pod_behind(&self, internet: &FakeInternet) -> Process {
        Process::start(
            self.deployment()
                .command(&["gateway", "--allow-private-upstreams"])
                .envs(internet.variables()),
        )
    }

    pub(crate) async fn open_gate(&self) {
        self.set(json!({"mode": "skip", "min_samples": 1})).await;
        self.sample(true).await;
    }

    /// Takes one sample of `read|contains`, in a conversation of its own.
    pub(crate) async fn sample(&self, matches: bool) {
        let mut agent = self.planned(Api::Chat).await;
        assert!(
            !self
                .step(&mut agent, read(if matches { "a.rs" } else { "other.rs" }))
                .await
                .was_skipped()
        );
        self.report().await;
    }

    pub(crate) async fn try_op_as(
        &self,
        token: &str,
        name: &str,
        arguments: Value,
    ) -> (u16, Value) {
        let response = self
            .client
            .post(format!("{}/api/v1/{name}", self.url))
            .bearer_auth(token)
            .json(&arguments)
            .send()
            .await
            .unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub(crate) async fn try_op(&self, name: &str, arguments: Value) -> (u16, Value) {
        self.try_op_as(&self.token, name, arguments).await
    }

    pub(crate) async fn op(&self, name: &str, arguments: Value) -> Value {
        let (status, body) = self.try_op(name, arguments).await;
        assert_eq!(status, 200, "{name}: {body}");
        body
    }

    /// Changes the `*` row, unless the settings name a source.
    pub(crate) async fn set(&self, settings: Value) {
        self.op("set_plan_reuse", merged(json!({"source": "*"}), settings)).await;
    }

    pub(crate) async fn set_mock(&self, changes: Value) {
        self.add_provider("mock", &self.mock.provider, changes).await;
    }

    pub(crate) async fn add_provider(&self, name: &str, provider: &Provider, changes: Value) {
        let provider = json!({"name": name, "base_url": provider.base_url(), "formats": ["messages", "chat", "responses"]});
        self.op("set_provider", merged(provider, changes)).await;
    }

    /// Dollars per million: 10 for input, 1 to read the cache, 12.5 to write it, 50 for output.
    pub(crate) async fn set_price(&self) {
        self.op(
            "set_price",
            json!({"model": "simulated", "input": 10, "cache_read": 1, "cache_write": 12.5, "output": 50}),
        )
        .await;
    }

    /// A provider at which every call costs $1.
    pub(crate) async fn dear_model(&self) -> Provider {
        let bill = Some(Bill { input: 100_000, ..Bill::default() });
        let provider = Provider::recording(move |_| Move { bill, ..Move::says("Done.") }.into())
            .await
            .unwrap();
        self.add_provider("mock", &provider, json!({})).await;
        self.set_price().await;
        provider
    }

    pub(crate) async fn project_id(&self) -> String {
        self.op("list_projects", json!({})).await["projects"][0]["id"].as_str().unwrap().to_owned()
    }

    /// Of a call with this credential.
    pub(crate) async fn status_with(&self, secret: &str) -> u16 {
        self.status_at(&self.url, secret).await
    }

    pub(crate) async fn status_at(&self, url: &str, secret: &str) -> u16 {
        Agent::new(&self.client, Api::Chat, url, secret, "Go.").send().await.unwrap().status
    }

    /// The message of an operation that must fail.
    pub(crate) async fn refusal(&self, name: &str, arguments: Value) -> String {
        let (status, body) = self.try_op(name, arguments).await;
        assert_ne!(status, 200, "{name}: {body}");
        body["error"]["message"].as_str().unwrap().to_owned()
    }

    pub(crate) fn sql(&self, sql: &str) -> String {
        super::psql(&self.deployment().process.get("database_url"), sql)
    }

    /// Runs one of the worker's jobs. Other tests' tenants would feel that, so the deployment must be the test's own.
    pub(crate) async fn run_job(&self, job: &str) {
        let command =
            self.deployment().command(&["worker", "--allow-private-upstreams", "--once", job]);
        let output = tokio::process::Command::from(command).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    pub(crate) async fn report(&self) -> Value {
        self.op("read_plan_reuse", json!({})).await
    }

    pub(crate) async fn last_request(&self) -> Value {
        self.op("list_requests", json!({"limit": 1})).await["requests"][0].clone()
    }

    /// A new conversation, with the tools `read`, `grep` and `run`.
    pub(crate) fn agent(&self, api: Api) -> Agent {
        static TASKS: LazyLock<AtomicU64> = LazyLock::new(AtomicU64::default);
        with_usual_tools(Agent::new(
            &self.client,
            api,
            &self.url,
            &self.key,
            &format!("Task {}.", TASKS.fetch_add(1, Ordering::Relaxed)),
        ))
    }

    /// The agent asks, and the provider, if it is called, gives `answer`.
    pub(crate) async fn step(&self, agent: &mut Agent, answer: impl Into<Script>) -> Heard {
        self.mock.will(answer);
        let heard = agent.ask().await.unwrap();
        self.mock.queue.lock().unwrap().clear();
        heard
    }

    /// A conversation whose next request selects a read of `a.rs`.
    pub(crate) async fn planned(&self, api: Api) -> Agent {
        self.planned_with(api, json!([reading("a.rs")]), "a.rs:1: hit").await
    }

    pub(crate) async fn planned_with(&self, api: Api, plan: Value, result: &str) -> Agent {
        let mut agent = self.agent(api);
        assert_eq!(self.step(&mut agent, grep().planning(plan)).await.status, 200);
        agent.give(&[result]);
        agent
    }

    /// A conversation that has just had that read skipped, and holds its result.
    pub(crate) async fn skipped(&self, api: Api) -> Agent {
        let mut agent = self.planned(api).await;
        assert!(agent.ask().await.unwrap().was_skipped());
        agent.give(&["the text of a.rs"]);
        agent
    }
}
