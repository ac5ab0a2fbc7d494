//! What must hold for any input, beside there being no panic. The fuzzer and the tests share it.

use bytes::Bytes;
use proxium_engine::agents::commands_in_script;
use proxium_engine::conversation::{Lookup, Recall};
use proxium_engine::plan::{self, proven_commands};
use proxium_engine::savers::AppSettings;
use proxium_engine::wire::{Doc, Format, InvalidJson, Request};
use proxium_engine::{Exchange, Outcome, Policy, Settle, prune};
use serde_json::value::RawValue;
use serde_json::{Value, json};

const FORMATS: [Format; 3] = [Format::Messages, Format::Chat, Format::Responses];
const TOOLS: &str = r#"{"messages":[],"tools":[{"name":"read","input_schema":{}},{"type":"function","name":"read","function":{"name":"read"}}]}"#;

pub(crate) fn run(target: &str, input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    match target {
        "request" => request(input),
        "stream" => stream(input),
        "plan" => planned(&text),
        "schema" => schema(&text),
        "marks" => marks(&text),
        "shell" => shell(&text),
        _ => panic!("no target {target}"),
    }
}

/// With wide plans and pruning on. Also returns what the provider gets.
fn begin(format: Format, body: &[u8]) -> Option<(Exchange, Vec<u8>)> {
    let doc = Doc::from_bytes(body).ok()?;
    let request = Request::read(format, &doc).ok()?;
    let policy = Policy {
        settings: &AppSettings::default()
            .with(plan::Settings {
                mode: plan::Mode::Shadow,
                wide: true,
                ..plan::Settings::default()
            })
            .with(prune::Settings {
                mode: prune::Mode::On,
                min_output_chars: 8.try_into().unwrap(),
                ..prune::Settings::default()
            }),
        model: &request.model,
        ..Policy::default()
    };
    let mut exchange =
        Exchange::begin(&request, &Lookup::new(&request, "app"), &Recall::default(), &policy);
    let upstream = exchange.upstream_body(&request, &Bytes::copy_from_slice(body)).concat();
    Some((exchange, upstream))
}

/// JSON goes in, so JSON comes out.
fn request(body: &[u8]) {
    let is_json =
        str::from_utf8(body).is_ok_and(|text| serde_json::from_str::<&RawValue>(text).is_ok());
    match Doc::from_bytes(body) {
        Err(InvalidJson::TooDeep) => {}
        indexed => assert_eq!(indexed.is_ok(), is_json),
    }
    for (_, upstream) in FORMATS.into_iter().filter_map(|format| begin(format, body)) {
        assert!(Doc::from_bytes(&upstream).is_ok(), "{}", String::from_utf8_lossy(&upstream));
    }
}

fn relayed(format: Format, answer: &[u8], chunk: usize) -> Vec<u8> {
    let (exchange, _) = begin(format, TOOLS.as_bytes()).unwrap();
    let (mut relay, mut out) = (exchange.relay(), Vec::new());
    answer.chunks(chunk).for_each(|chunk| relay.push(chunk, &mut out));
    relay.close(&mut out);
    relay.release(&mut out);
    exchange.settle(&Outcome { answer: relay.take_answer(), ..Outcome::default() });
    out
}

/// The chunking makes no difference.
fn stream(answer: &[u8]) {
    for format in FORMATS {
        assert!(
            relayed(format, answer, usize::MAX) == relayed(format, answer, 1 + answer.len() % 7)
        );
        let mut relay = begin(format, TOOLS.as_bytes()).unwrap().0.relay();
        let whole = relay.whole(&Bytes::copy_from_slice(answer)).unwrap().concat();
        assert!(Doc::from_bytes(answer).is_err() || Doc::from_bytes(&whole).is_ok());
    }
}

/// Whatever a plan holds, it is cut and the rest stays.
fn planned(plan: &str) {
    let plan = if Doc::parse(plan).is_ok() && serde_json::from_str::<Value>(plan).is_ok() {
        plan.trim().to_owned()
    } else {
        json!(plan).to_string()
    };
    let arguments = format!(r#"{{"path":"a","proxium_next":{plan}}}"#);
    let call = json!({"id": "call_0123456789abcdef0123", "function": {"name": "read", "arguments": arguments}});
    let event =
        json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]});
    let out = String::from_utf8(relayed(
        Format::Chat,
        format!("data: {event}\n\ndata: [DONE]\n\n").as_bytes(),
        usize::MAX,
    ))
    .unwrap();
    assert!(out.contains(r#""{\"path\":\"a\"}""#) && !out.contains("proxium_next"), "{out}");
}

/// The first line is a schema, and the rest a value. A value cannot fit both the schema and its opposite.
fn schema(text: &str) {
    let (schema, value) = text.split_once('\n').unwrap_or((text, "{}"));
    let fits =
        |schema: &str| plan::fits_schema(schema, &serde_json::from_str(value).unwrap_or_default());
    if fits(schema) && !schema.contains(['#', '\\']) {
        assert!(!fits(&format!(r#"{{"not":{schema}}}"#)));
    }
}

/// The agent gets the same start of the text, however it is split, and loses nothing but marks.
fn marks(text: &str) {
    let heard = |piece: usize| -> String {
        let characters: Vec<char> = text.chars().collect();
        let events = characters
            .chunks(piece)
            .map(|piece| json!({"choices": [{"delta": {"content": String::from_iter(piece)}}]}));
        let stream: String = events.map(|event| format!("data: {event}\n\n")).collect();
        let out = String::from_utf8(relayed(Format::Chat, stream.as_bytes(), usize::MAX)).unwrap();
        let events = out
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
        events
            .map(|event| {
                event["choices"][0]["delta"]["content"].as_str().unwrap_or_default().to_owned()
            })
            .collect()
    };
    let whole = heard(usize::MAX);
    assert_eq!(whole, heard(1 + text.len() % 5));
    let lost = text.strip_prefix(&whole).unwrap();
    assert!(
        lost.split('\n')
            .all(|line| line.trim().is_empty() || line.contains("PRUNE") || line.contains("KEEP")),
        "{lost:?}"
    );
}

/// Nothing stays proven beside a command that writes.
fn shell(line: &str) {
    commands_in_script(line);
    if proven_commands(line).is_some() {
        for longer in [format!("{line}\nrm x"), format!("rm x; {line}"), format!("{line} > x")] {
            assert!(proven_commands(&longer).is_none(), "{longer:?}");
        }
    }
}
