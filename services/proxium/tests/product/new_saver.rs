//! All that a saver that does nothing needs, and all that it then has.

use std::sync::Arc;

use proxium_control::Control;
use proxium_engine::cache::PromptCache;
use proxium_engine::register_saver;
use proxium_engine::savers::{Incoming, Pass, Saver, SaverSettings};
use proxium_gateway::{Gateway, MemoryLimits, Options, Surroundings};
use proxium_outbound::Outbound;
use proxium_simulator::Api;
use proxium_store::{PodBackend, Secret, Store};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::support::*;

#[derive(Debug)]
struct Idling;

register_saver!(Idling);

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    on: bool,
    #[schemars(range(max = 9))]
    level: u8,
}

impl SaverSettings for Settings {
    const NAME: &'static str = "idling";
}

impl Saver for Idling {
    const NAME: &'static str = "idling";
    const TITLE: &'static str = "Idling";
    const DESCRIPTION: &'static str = "It does nothing at all.";
    const ORDER: u8 = 200;
    type Settings = Settings;
    type State = ();

    fn is_on(settings: &Settings) -> bool {
        settings.on
    }

    fn begin((): (), _: Settings, _: &Incoming<'_>, _: &mut PromptCache) -> Box<dyn Pass> {
        Box::new(Self)
    }
}

impl Pass for Idling {}

/// Serves the gateway and the control plane from this program, which has the saver. Returns their address.
async fn serve(database_url: &str) -> String {
    let store = Store::open(database_url, Secret::new(SECRET, None).unwrap()).await.unwrap();
    let options = Options {
        database_wait: Options::DEFAULT_DATABASE_WAIT,
        memory: MemoryLimits::divide(1 << 30, None, None),
        prices: Default::default(),
    };
    let surroundings = Surroundings::new(Outbound::for_fetching(true).unwrap());
    let gateway =
        Gateway::start(PodBackend::new(store.clone()), options, surroundings).await.unwrap();

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let url: url::Url = address.parse().unwrap();
    let options = proxium_control::Options {
        public_url: url.clone(),
        gateway_url: url,
        allow_private_upstreams: true,
        allow_sign_up: false,
        simulated: false,
    };
    let control = Control::new(store, options, Some(Arc::new(gateway.clone())));
    tokio::spawn(axum::serve(listener, control.router().merge(gateway.router())).into_future());
    address
}

#[tokio::test]
async fn it_has_its_settings_its_two_operations_and_its_row_in_the_console() {
    let mut app = App::new().await;
    let mut session = app.owner_session().await;
    app.url = serve(&app.deployment().process.get("database_url")).await;
    session.url.clone_from(&app.url);

    app.op("set_idling", json!({"source": "*", "level": 3})).await;
    assert_has!(app.op("set_idling", json!({"source": "default", "on": true})).await, {"on": true, "level": 3});
    let (status, refusal) = app.try_op("set_idling", json!({"source": "*", "level": 10})).await;
    assert_has!(json!([status, refusal["error"]["argument"]]), [400, "level"]);

    assert_eq!(app.agent(Api::Chat).send().await.unwrap().text, "Done.");
    assert_has!(app.op("read_idling", json!({})).await, {
        "settings": [{"source": "*", "on": false}, {"source": "default", "on": true}],
        "apps": [{"source": "default", "saver": "idling", "sentence": "It does nothing at all."}]});
    assert!(session.get("/autopilot").await.text.contains("It does nothing at all."));
    assert_has!(app.op("set_idling", json!({"source": "default", "inherit": true})).await, {"on": false, "inherited": true});
}
