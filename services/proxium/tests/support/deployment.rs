//! The whole product in one process, which tests can share.

use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, Weak};

use proxium_control::{found_organisation, sign_in_link};
use proxium_store::{Secret, Store};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use super::{Process, SECRET, proxium, scratch_with_cluster, up};

/// `proxium up`, on its private Postgres.
pub(crate) struct Deployment {
    pub(crate) process: Process,
    pub(crate) dir: TempDir,
    store: OnceCell<Store>,
}

impl Deployment {
    pub(crate) fn new() -> Self {
        let dir = scratch_with_cluster();
        Self { process: Process::start(&mut up(dir.path())), dir, store: OnceCell::new() }
    }

    /// One for all tests that run at the same time. Each makes an organisation of its own in it.
    pub(crate) fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Deployment>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap();
        shared.upgrade().unwrap_or_else(|| {
            let deployment = Arc::new(Self::new());
            *shared = Arc::downgrade(&deployment);
            deployment
        })
    }

    /// Does `work` on connections that stay open. Postgres takes longer to start a command's
    /// connections than most tests take to run.
    async fn with_store<T: Send + 'static>(
        self: Arc<Self>,
        work: impl AsyncFnOnce(&Store, String) -> T + Send + 'static,
    ) -> T {
        // A connection works only as long as its runtime, and each test has a runtime of its own.
        static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
        let run = async move || {
            let [url, database_url] = ["url", "database_url"].map(|field| self.process.get(field));
            let open = || Store::open(&database_url, Secret::new(SECRET, None).unwrap());
            work(self.store.get_or_try_init(open).await.unwrap(), url).await
        };
        spawn_blocking(move || RUNTIME.block_on(run())).await.unwrap()
    }

    /// Does what `proxium org create` does.
    pub(crate) async fn create_organisation(self: Arc<Self>) -> Value {
        self.with_store(async |store, url| {
            let founded = found_organisation(store, "Test").await.unwrap();
            let login_url =
                sign_in_link(store, founded.organisation, &url.parse().unwrap()).await.unwrap();
            json!({
                "url": url,
                "organisation": founded.organisation,
                "gateway_key": founded.gateway_key,
                "admin_token": founded.admin_token,
                "login_url": login_url,
            })
        })
        .await
    }

    /// Does what `proxium org sign-in` does.
    pub(crate) async fn sign_in_link(self: Arc<Self>, organisation: &str) -> String {
        let organisation = serde_json::from_value(json!(organisation)).unwrap();
        self.with_store(async move |store, url| {
            sign_in_link(store, organisation, &url.parse().unwrap()).await.unwrap().to_string()
        })
        .await
    }

    /// A command on the same database.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = proxium(arguments);
        command.env("PROXIUM_DATABASE_URL", self.process.get("database_url"));
        command
    }

    /// Another gateway pod.
    pub(crate) fn pod(&self) -> Process {
        Process::start(&mut self.command(&["gateway", "--allow-private-upstreams"]))
    }
}
