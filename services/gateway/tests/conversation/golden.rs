//! The very bytes of a conversation with a plan, a sample, a skip and an inventory, in each format.
//!
//! Each call in a file of `golden` has four sections. The test sends the `request`, lets the provider give its
//! `stream`, and compares the `upstream` body and the agent's `answer`. `RECORD_GOLDEN=1` writes the files anew.

use proxium_simulator::{Api, Raw};
use serde_json::json;

use crate::harness::*;

const SECTIONS: [&str; 4] = ["request", "upstream", "stream", "answer"];

fn app() -> App {
    let app = App::pruning();
    app.set(json!({"mode": "skip", "min_samples": 1}));
    app
}

/// Returns the call's four sections.
fn exchange(app: &App, agent: &mut Agent, request: String) -> [String; 4] {
    let heard = agent.send_body(request.clone());
    agent.keep(&heard);
    if heard.was_skipped() {
        return [request, String::new(), String::new(), heard.raw];
    }
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    [request, text(app.mock.last().raw.to_vec()), text(app.mock.last_answer()), heard.raw]
}

fn record(api: Api) -> String {
    let app = app();
    let mut agent = app.agent(api);
    app.mock.will(thinking([grep().planning(json!([reading("a.rs")]))]));
    app.mock.will(saying("Reading.", read("a.rs").planning(json!([reading("b.rs")]))));
    let mut file = String::new();
    for result in ["a.rs", "b.rs", &listing("b", 25), ""] {
        let request = agent.body().to_string();
        for (name, text) in SECTIONS.iter().zip(exchange(&app, &mut agent, request)) {
            file += &format!("\n=== {name}\n{text}");
        }
        agent.give(&[result]);
    }
    file
}

#[test]
fn the_upstream_body_and_the_agents_stream_are_as_recorded() {
    for api in Api::ALL {
        let path = format!(
            "{}/tests/golden/{}.txt",
            env!("CARGO_MANIFEST_DIR"),
            format!("{api:?}").to_lowercase()
        );
        if std::env::var_os("RECORD_GOLDEN").is_some() {
            std::fs::write(&path, record(api)).unwrap();
        }
        let file = std::fs::read_to_string(&path).unwrap();
        let sections: Vec<&str> =
            file.split("\n=== ").filter_map(|section| Some(section.split_once('\n')?.1)).collect();
        let app = app();
        for call in sections.chunks(SECTIONS.len()) {
            app.mock.always(Raw::events([call[2].to_owned()]));
            assert_eq!(exchange(&app, &mut app.agent(api), call[0].to_owned()), call, "{api:?}");
        }
        assert_has!(app.report(), {"requests": 4, "samples": 1, "skips": 1});
    }
}
