//! Whole conversations with no process, socket or real time.

mod network;
mod pod;
mod situations;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use proxium_backend::{Details, ProjectConfig, ProviderConfig, Record, StoredKey};
use proxium_engine::ledger::{Counts, Price, Scope, Series};
use proxium_engine::savers::{AppSettings, AppState, EVERY_APP, SaverSettings};
use proxium_engine::units::Money;
use proxium_engine::wire::Format;
use proxium_engine::{autopilot, holdout, plan, prune, warm};
use proxium_reports::plan::PlanReport;
use proxium_reports::prune::PruneReport;
use proxium_reports::warm::CachingReport;
use proxium_reports::window::WindowReport;
use proxium_reports::{AutopilotReport, Books, Controls};
pub(crate) use proxium_simulator::examples::*;
use proxium_simulator::{Api, Heard, Script};
use serde_json::{Value, json};

use self::network::Network;
pub(crate) use self::network::{Keep, Line, Mock};
use self::pod::{Pod, START_MS};

pub(crate) use self::situations::failing_stream;

const APP: &str = "default";
pub(crate) const KEY: &str = "pxk_test";

/// Dollars per million: 10 for input, 1 to read the cache, 12.5 to write it, 50 for output.
pub(crate) fn price() -> Price {
    let [input, cache_read, cache_write, cache_write_1h, output] =
        [10.0, 1.0, 12.5, 20.0, 50.0].map(Money::from_usd);
    Price { input, cache_read, cache_write, cache_write_1h, output }
}

/// One app, with every saver off.
#[derive(Clone)]
pub(crate) struct App {
    /// The provider that takes every model.
    pub(crate) mock: Arc<Mock>,
    /// That one, and two more for routes.
    pub(crate) mocks: [Arc<Mock>; 3],
    pub(crate) pod: Rc<Pod>,
    tasks: Rc<Cell<usize>>,
}

impl App {
    pub(crate) fn new() -> Self {
        let mocks = ["a", "b", "c"].map(Mock::new);
        let providers = mocks.iter().map(|mock| {
            let config = ProviderConfig {
                base_url: format!("https://{}.example/v1", mock.name),
                formats: vec![Format::Messages, Format::Chat, Format::Responses],
                models: vec!["*".to_owned()],
                ..ProviderConfig::default()
            };
            (mock.name.to_owned(), config, StoredKey::Present("sk-stored".into()))
        });
        let project = ProjectConfig { providers: providers.collect(), ..ProjectConfig::default() };
        let pod = Pod::start(project, Network(mocks.to_vec()));
        Self { mock: mocks[0].clone(), mocks, pod: pod.into(), tasks: Rc::default() }
    }

    pub(crate) fn change_settings<S: SaverSettings>(&self, changes: Value) {
        self.pod.change(|project| {
            let before = project.settings.rows::<S>().remove(EVERY_APP).unwrap_or_default();
            let after: S = serde_json::from_value(merged(json!(before), changes)).unwrap();
            project.settings.set_for_app(EVERY_APP, &AppSettings::default().with(after));
        });
    }

    /// Changes plan reuse's settings.
    pub(crate) fn set(&self, changes: Value) {
        self.change_settings::<plan::Settings>(changes);
    }

    pub(crate) fn set_pruning(&self, changes: Value) {
        self.change_settings::<prune::Settings>(changes);
    }

    pub(crate) fn set_caching(&self, changes: Value) {
        self.change_settings::<warm::Settings>(changes);
    }

    pub(crate) fn change_provider(&self, change: impl FnOnce(&mut ProviderConfig)) {
        self.pod.change(|project| change(&mut project.providers[0].1));
    }

    pub(crate) fn set_profile(&self, profile: &str) {
        self.change_provider(|provider| {
            provider.profile = serde_json::from_value(profile.into()).unwrap()
        });
    }

    /// Gives the models `simulated` and `other` the [`price`].
    pub(crate) fn set_price(&self) {
        self.pod.change(|project| {
            project.prices = ["simulated", "other"].map(|model| (model.to_owned(), price())).into()
        });
    }

    pub(crate) fn remove_prices(&self) {
        self.pod.change(|project| project.prices.clear());
    }

    pub(crate) fn reset_gates(&self) {
        self.pod.change(|project| {
            project.apps.entry(APP.to_owned()).or_default().gates.reset(None);
        });
    }

    pub(crate) fn wait(&self, seconds: u64) {
        self.pod.wait(Duration::from_secs(seconds));
    }

    pub(crate) fn set_journal_away(&self, is_away: bool) {
        self.pod.backend.tables().is_journal_away = is_away;
    }

    pub(crate) fn state(&self) -> AppState {
        self.pod.backend.tables().project.apps.get(APP).cloned().unwrap_or_default()
    }

    pub(crate) fn records(&self) -> Vec<Record> {
        self.pod.backend.tables().records.clone()
    }

    pub(crate) fn last_record(&self) -> Record {
        self.pod.backend.tables().records.last().unwrap().clone()
    }

    pub(crate) fn last_trace(&self) -> plan::Trace {
        let details = self.last_record().request.trace.unwrap_or_else(|| "{}".to_owned());
        serde_json::from_str::<Details>(&details).unwrap().plan_reuse
    }

    pub(crate) fn totals(&self) -> Counts {
        let whole_app = Series { app: APP.to_owned(), scope: Scope::App, name: String::new() };
        self.pod.backend.tables().sums.get(&whole_app).cloned().unwrap_or_default()
    }

    fn reported<R>(&self, report: impl FnOnce(&Books<'_>) -> R) -> R {
        let states = &BTreeMap::from([(APP.to_owned(), self.state())]);
        let recent = &BTreeMap::from([(APP.to_owned(), self.totals())]);
        let tables = self.pod.backend.tables();
        let window_ms = START_MS..self.pod.now_ms();
        report(&Books {
            settings: &tables.project.settings,
            states,
            sums: &tables.sums,
            window_ms,
            recent,
            controls: Controls::Settings,
        })
    }

    pub(crate) fn report(&self) -> Value {
        json!(self.reported(PlanReport::new))
    }

    /// Pruning's report.
    pub(crate) fn ledger(&self) -> Value {
        let marks_of =
            |record: Record| Some((record.request.conversation, record.entry?.1.marks(APP)));
        let latest: BTreeMap<_, _> = self.records().into_iter().filter_map(marks_of).collect();
        json!(self.reported(PruneReport::new).with_marks(latest.into_values().flatten().collect()))
    }

    pub(crate) fn caching(&self) -> Value {
        json!(self.reported(CachingReport::new))
    }

    pub(crate) fn window(&self) -> Value {
        json!(self.reported(WindowReport::new))
    }

    /// The app, as `read_autopilot` has it.
    pub(crate) fn savings(&self) -> Value {
        json!(self.reported(AutopilotReport::new).apps[0])
    }

    /// What each saver is doing.
    pub(crate) fn statuses(&self) -> Value {
        self.savings()["savers"].take()
    }

    /// Puts the three savers into `auto`, under this cap.
    pub(crate) fn set_autopilot(&self, cap: Value) {
        let auto = json!({"mode": "auto"});
        self.set(auto.clone());
        self.set_pruning(auto.clone());
        self.set_caching(auto);
        self.change_settings::<autopilot::Settings>(cap);
    }

    pub(crate) fn set_holdout(&self, share_bp: u16) {
        self.change_settings::<holdout::Settings>(json!({"share_bp": share_bp}));
    }

    /// A new conversation, with the tools `read`, `grep` and `run`.
    pub(crate) fn agent(&self, api: Api) -> Agent {
        static UNUSED: LazyLock<reqwest::Client> =
            LazyLock::new(|| reqwest::Client::builder().tls_certs_only([]).build().unwrap());
        let task = format!("Task {}.", self.tasks.replace(self.tasks.get() + 1));
        Agent {
            own: with_usual_tools(proxium_simulator::Agent::new(&UNUSED, api, "", KEY, &task)),
            app: self.clone(),
        }
    }

    /// The agent asks, and the provider, if it is called, gives `answer`.
    pub(crate) fn step(&self, agent: &mut Agent, answer: impl Into<Script>) -> Heard {
        self.mock.will(answer);
        let heard = agent.ask();
        self.mock.queue.lock().clear();
        heard
    }
}

/// The simulator's agent, whose calls go straight to the gateway.
#[derive(Clone)]
pub(crate) struct Agent {
    own: proxium_simulator::Agent,
    app: App,
}

impl Agent {
    /// Makes a call, and does not keep its answer, so that the next one is a retry.
    pub(crate) fn send(&self) -> Heard {
        self.send_body(self.body().to_string())
    }

    pub(crate) fn send_body(&self, body: String) -> Heard {
        let request =
            http::Request::post(self.api.path()).header("content-type", "application/json");
        let request = self
            .headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, value));
        self.app.pod.call(self.api, request.body(body.into()).unwrap())
    }

    /// Makes a call, and adds its answer to the history.
    pub(crate) fn ask(&mut self) -> Heard {
        let heard = self.send();
        self.keep(&heard);
        heard
    }
}

impl Deref for Agent {
    type Target = proxium_simulator::Agent;

    fn deref(&self) -> &Self::Target {
        &self.own
    }
}

impl DerefMut for Agent {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.own
    }
}
