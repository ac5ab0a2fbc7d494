//! Whole conversations with no process, socket or real time.

mod pod;
mod situations;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use proxium_engine::ledger::{Controls, Counts, Price, Scope, Series};

use proxium_engine::savers::{ProjectSettings, Reports, SaverSettings};
use proxium_engine::units::Money;

pub(crate) use proxium_simulator::examples::*;
use proxium_simulator::{Api, Heard, Model, Move, Raw, Script, Seen};
use serde_json::{Value, json};

use self::pod::{APP, Pod};

type Behaviour = Box<dyn Fn(&Seen) -> Script>;

/// A provider that gives the answers in its queue, and then behaves as it was told, or says "Done.".
pub(crate) struct Mock {
    pub(crate) provider: Model,
    queue: RefCell<VecDeque<Script>>,
    behaviour: RefCell<Behaviour>,
}

impl Mock {
    pub(crate) fn will(&self, answer: impl Into<Script>) {
        self.queue.borrow_mut().push_back(answer.into());
    }

    pub(crate) fn behaves(&self, behaviour: impl Fn(&Seen) -> Script + 'static) {
        *self.behaviour.borrow_mut() = Box::new(behaviour);
    }

    pub(crate) fn calls(&self) -> usize {
        self.provider.seen().len()
    }

    pub(crate) fn last(&self) -> Arc<Seen> {
        self.provider.seen().pop().unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_grew(&self, count: usize) {
        assert_grew(&self.provider.seen(), count);
    }

    fn answer(&self, api: Api, body: Bytes) -> Raw {
        let next = |seen: &Seen| {
            self.queue.borrow_mut().pop_front().unwrap_or_else(|| self.behaviour.borrow()(seen))
        };
        self.provider.call(api, body, next)
    }
}

/// One app, with every saver off.
#[derive(Clone)]
pub(crate) struct App {
    pub(crate) mock: Rc<Mock>,
    pub(crate) pod: Rc<RefCell<Pod>>,
    tasks: Rc<Cell<usize>>,
}

impl App {
    pub(crate) fn new() -> Self {
        let behaviour: Behaviour = Box::new(|_| Move::says("Done.").into());
        let mock = Mock {
            provider: Model::recording(),
            queue: RefCell::default(),
            behaviour: behaviour.into(),
        };
        Self { mock: mock.into(), pod: Rc::default(), tasks: Rc::default() }
    }

    /// Changes plan reuse's settings.
    pub(crate) fn set(&self, changes: Value) {
        change(&mut self.pod.borrow_mut().settings.plan, changes);
    }

    pub(crate) fn set_pruning(&self, changes: Value) {
        change(&mut self.pod.borrow_mut().settings.prune, changes);
    }

    pub(crate) fn set_caching(&self, changes: Value) {
        change(&mut self.pod.borrow_mut().settings.warm, changes);
    }

    pub(crate) fn set_profile(&self, profile: &str) {
        self.pod.borrow_mut().profile = serde_json::from_value(profile.into()).unwrap();
    }

    /// Dollars per million: 10 for input, 1 to read the cache, 12.5 to write it, 50 for output.
    pub(crate) fn set_price(&self) {
        let [input, cache_read, cache_write, cache_write_1h, output] =
            [10.0, 1.0, 12.5, 20.0, 50.0].map(Money::from_usd);
        self.pod.borrow_mut().price =
            Some(Price { input, cache_read, cache_write, cache_write_1h, output });
    }

    pub(crate) fn reset_gates(&self) {
        self.pod.borrow_mut().state.gates.reset(None);
    }

    pub(crate) fn wait(&self, seconds: i64) {
        let mut pod = self.pod.borrow_mut();
        for _ in 0..seconds {
            pod.now_ms += 1000;
            self.mock.provider.skip_ahead(Duration::from_secs(1));
            pod.send_due_pings(&self.mock);
        }
    }

    pub(crate) fn totals(&self) -> Counts {
        let whole_app = Series { app: APP.to_owned(), scope: Scope::App, name: String::new() };
        self.pod.borrow().sums.get(&whole_app).cloned().unwrap_or_default()
    }

    fn reports(&self) -> Reports {
        let pod = self.pod.borrow();
        let states = BTreeMap::from([(APP.to_owned(), pod.state.clone())]);
        Reports::new(
            &ProjectSettings::for_every_app(pod.settings),
            &states,
            &pod.sums,
            &(0..pod.now_ms),
            Controls::Settings,
        )
    }

    pub(crate) fn report(&self) -> Value {
        json!(self.reports().plans)
    }

    /// Pruning's report.
    pub(crate) fn ledger(&self) -> Value {
        json!(
            self.reports()
                .pruning
                .with_marks(self.pod.borrow().marks.values().flatten().cloned().collect())
        )
    }

    pub(crate) fn caching(&self) -> Value {
        json!(self.reports().caching)
    }

    /// What each saver is doing.
    pub(crate) fn statuses(&self) -> Value {
        json!(self.reports().autopilot.apps[0].savers)
    }

    pub(crate) fn set_autopilot(&self, changes: Value) {
        change(&mut self.pod.borrow_mut().settings.autopilot, changes);
    }

    pub(crate) fn set_holdout(&self, share_bp: u16) {
        self.pod.borrow_mut().settings.holdout.share_bp.0 = share_bp;
    }

    /// A new conversation, with the tools `read`, `grep` and `run`.
    pub(crate) fn agent(&self, api: Api) -> Agent {
        static UNUSED: LazyLock<reqwest::Client> =
            LazyLock::new(|| reqwest::Client::builder().tls_certs_only([]).build().unwrap());
        let task = format!("Task {}.", self.tasks.replace(self.tasks.get() + 1));
        Agent {
            own: with_usual_tools(proxium_simulator::Agent::new(&UNUSED, api, "", "", &task)),
            app: self.clone(),
        }
    }

    /// The agent asks, and the provider, if it is called, gives `answer`.
    pub(crate) fn step(&self, agent: &mut Agent, answer: impl Into<Script>) -> Heard {
        self.mock.will(answer);
        let heard = agent.ask();
        self.mock.queue.borrow_mut().clear();
        heard
    }
}

fn change<S: SaverSettings>(settings: &mut S, changes: Value) {
    *settings = serde_json::from_value(merged(json!(settings), changes)).unwrap();
}

/// The simulator's agent, whose calls go straight to the engine.
#[derive(Clone)]
pub(crate) struct Agent {
    own: proxium_simulator::Agent,
    app: App,
}

impl Agent {
    /// Makes a call, and does not keep its answer, so that the next one is a retry.
    pub(crate) fn send(&self) -> Heard {
        self.app.pod.borrow_mut().call(self.api, self.body().to_string().into(), &self.app.mock)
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
