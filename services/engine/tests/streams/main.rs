//! The cut, on streams as providers really send them.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail as the test does")]

mod marks;
mod odd;
mod properties;

use bytes::Bytes;
use proxium_engine::conversation::{Lookup, Recall};
use proxium_engine::plan::{Mode, Settings};
use proxium_engine::savers::{AppSettings, AppState};
use proxium_engine::wire::{Answer, Doc, Format, Relay, Request};
use proxium_engine::{Exchange, Policy, Settle, prune};
use proxium_simulator::Api;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Off,
    /// Off, for an app that has been on.
    GoneOff,
    On,
    /// Only pruning is on.
    Pruning,
}

/// What the provider gets for `body`, and the relay for its answer.
fn begin(api: Api, state: State, body: &str) -> (Vec<u8>, Relay) {
    let format = [Format::Messages, Format::Chat, Format::Responses][api as usize];
    let doc = Doc::parse(body).unwrap();
    let request = Request::read(format, &doc).unwrap();
    let mut app = AppState::default();
    app.gates.fills.extend((state == State::GoneOff).then(Default::default));
    let policy = Policy {
        settings: &AppSettings::default()
            .with(Settings {
                mode: if state == State::On { Mode::Shadow } else { Mode::Off },
                ..Settings::default()
            })
            .with(prune::Settings {
                mode: if state == State::Pruning { prune::Mode::On } else { prune::Mode::Off },
                ..prune::Settings::default()
            }),
        app: &app,
        model: &request.model,
        ..Policy::default()
    };
    let mut exchange =
        Exchange::begin(&request, &Lookup::new(&request, "app"), &Recall::default(), &policy);
    (exchange.upstream_body(&request, &Bytes::from(body.to_owned())).concat(), exchange.relay())
}

fn relay(api: Api, state: State) -> Relay {
    let tool = r#"{"type":"function","name":"read","function":{"name":"read"},"input_schema":{}}"#;
    let tool = if api == Api::Messages {
        tool.replace("function\",", "custom\",")
    } else {
        tool.to_owned()
    };
    begin(api, state, &format!(r#"{{"tools":[{tool}],"messages":[]}}"#)).1
}

/// What the agent gets for these chunks.
fn through<'a>(mut relay: Relay, chunks: impl IntoIterator<Item = &'a [u8]>) -> (Vec<u8>, Answer) {
    let mut out = Vec::new();
    chunks.into_iter().for_each(|chunk| relay.push(chunk, &mut out));
    relay.close(&mut out);
    relay.release(&mut out);
    (out, relay.take_answer())
}

fn sse(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| {
            format!("data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned))
        })
        .collect()
}
