//! What holds for any answer, any split into deltas, and any chunking.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use proxium_simulator::{Api, Heard};
use serde_json::{Value, json};

use crate::{State, begin, relay, sse, through};

#[derive(Clone, Debug)]
struct Written {
    /// The arguments' members as spelled, and the plan's place among them.
    members: Vec<String>,
    plan: Option<(Index, Value)>,
}

impl Written {
    fn arguments(&self, with_plan: bool) -> String {
        let mut members = self.members.clone();
        if let Some((place, plan)) = self.plan.as_ref().filter(|_| with_plan) {
            members.insert(place.index(members.len() + 1), format!("\"proxium_next\": {plan}"));
        }
        format!("{{{}}}", members.join(", "))
    }
}

#[derive(Clone, Debug)]
struct Answer {
    api: Api,
    text: String,
    calls: Vec<Written>,
    /// Characters in a delta.
    piece: usize,
    newline: &'static str,
}

fn text() -> impl Strategy<Value = String> {
    "[a-z \"\\\\{}\\[\\],:\n\u{e9}\u{20ac}\u{1f600}]{0,24}"
}

fn answers() -> impl Strategy<Value = Answer> {
    let value = prop_oneof![
        text().prop_map(|text| json!(text).to_string()),
        select(&["1.50", "1e400", "null", "[ {\"a\" :[]} ]"][..]).prop_map(String::from)
    ];
    let members = prop::collection::vec(value, 0..4).prop_map(|values| {
        values.iter().enumerate().map(|(n, value)| format!("\"k{n}\": {value}")).collect()
    });
    let plan = text().prop_flat_map(|text| {
        let plan = json!([{"tool": "PLANNED", "args": {"path": text}}]);
        select(vec![json!(plan.to_string()), plan, Value::Null])
    });
    let call = (members, prop::option::weighted(0.7, (any::<Index>(), plan)))
        .prop_map(|(members, plan)| Written { members, plan });
    (
        select(&Api::ALL[..]),
        text(),
        prop::collection::vec(call, 0..4),
        1..40usize,
        select(&["\n", "\r\n"][..]),
    )
        .prop_map(|(api, text, calls, piece, newline)| Answer {
            api,
            text,
            calls,
            piece,
            newline,
        })
}

impl Answer {
    /// Without plans, each call's arguments come whole: that is the stream that the agent should get.
    fn stream(&self, with_plans: bool) -> String {
        let split = |text: &str, size: usize| {
            text.chars().collect::<Vec<_>>().chunks(size).map(String::from_iter).collect::<Vec<_>>()
        };
        let texts = split(&self.text, self.piece);
        let calls = self.calls.iter().enumerate().map(|(n, call)| {
            let arguments = call.arguments(with_plans);
            (
                n,
                format!("call_{n}"),
                split(&arguments, if with_plans { self.piece } else { usize::MAX }),
                arguments,
            )
        });
        let mut events = vec![json!({"type": "novel", "n": 1})];
        match self.api {
            Api::Messages => {
                events.extend(texts.iter().map(|text| json!({"type": "content_block_delta", "index": 9, "delta": {"type": "text_delta", "text": text}})));
                for (index, id, pieces, _) in calls {
                    events.push(json!({"type": "content_block_start", "index": index, "content_block": {"type": "tool_use", "id": id, "name": "read", "input": {}}}));
                    events.extend(pieces.iter().map(|piece| json!({"type": "content_block_delta", "index": index, "delta": {"type": "input_json_delta", "partial_json": piece}})));
                    events.push(json!({"type": "content_block_stop", "index": index}));
                }
                events.extend([
                    json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
                    json!({"type": "message_stop"}),
                ]);
            }
            Api::Chat => {
                let chunk = |delta: Value, finish: Option<&str>| json!({"id": "c", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
                events.extend(texts.iter().map(|text| chunk(json!({"content": text}), None)));
                for (index, id, pieces, _) in calls {
                    let first = json!({"index": index, "id": id, "type": "function", "function": {"name": "read", "arguments": pieces[0]}});
                    let rest = pieces[1..]
                        .iter()
                        .map(|piece| json!({"index": index, "function": {"arguments": piece}}));
                    events.extend(
                        [first]
                            .into_iter()
                            .chain(rest)
                            .map(|call| chunk(json!({"tool_calls": [call]}), None)),
                    );
                }
                events.extend([chunk(json!({}), Some("tool_calls")), json!("[DONE]")]);
            }
            Api::Responses => {
                events.extend(
                    texts
                        .iter()
                        .map(|text| json!({"type": "response.output_text.delta", "delta": text})),
                );
                let mut output = Vec::new();
                for (index, id, pieces, arguments) in calls {
                    let item = |arguments: &str| json!({"type": "function_call", "id": id, "call_id": id, "name": "read", "arguments": arguments});
                    events.push(json!({"type": "response.output_item.added", "output_index": index, "item": item("")}));
                    events.extend(pieces.iter().map(|piece| json!({"type": "response.function_call_arguments.delta", "item_id": id, "delta": piece})));
                    events.push(json!({"type": "response.function_call_arguments.done", "item_id": id, "arguments": arguments}));
                    events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item(&arguments)}));
                    output.push(item(&arguments));
                }
                events.push(json!({"type": "response.completed", "response": {"status": "completed", "output": output}}));
                events
                    .iter_mut()
                    .enumerate()
                    .for_each(|(n, event)| event["sequence_number"] = json!(n));
            }
        }
        format!(": a comment\n\n{}", sse(&events)).replace('\n', self.newline)
    }
}

fn chunked<'a>(bytes: &'a [u8], cuts: &[Index]) -> Vec<&'a [u8]> {
    let mut places: Vec<usize> =
        cuts.iter().map(|cut| cut.index(bytes.len() + 1)).chain([0, bytes.len()]).collect();
    places.sort_unstable();
    places.windows(2).map(|span| &bytes[span[0]..span[1]]).collect()
}

fn cuts() -> impl Strategy<Value = Vec<Index>> {
    prop::collection::vec(any::<Index>(), 0..80)
}

fn json() -> impl Strategy<Value = Value> {
    let key = || {
        select(
            &[
                "role",
                "type",
                "content",
                "tools",
                "messages",
                "input",
                "id",
                "call_id",
                "tool_calls",
                "function",
                "choices",
                "delta",
                "item",
                "index",
            ][..],
        )
    };
    let word = select(
        &[
            "assistant",
            "tool",
            "tool_use",
            "tool_result",
            "function",
            "function_call",
            "thinking",
            "content_block_start",
            "response.output_item.done",
        ][..],
    );
    prop_oneof![Just(Value::Null), any::<i8>().prop_map(Value::from), word.prop_map(Value::from)]
        .prop_recursive(5, 60, 5, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((key(), inner), 0..5).prop_map(Value::from_iter)
            ]
        })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_agent_gets_exactly_the_stream_that_a_model_with_no_plans_would_send(answer in answers(), cuts in cuts()) {
        let stream = answer.stream(true);
        let (out, seen) = through(relay(answer.api, State::On), chunked(stream.as_bytes(), &cuts));
        // A Chat call goes out in a chunk of Proxium's own, with plain line ends.
        let plain = |text: String| if answer.api == Api::Chat { text.replace('\r', "") } else { text };
        prop_assert_eq!(plain(String::from_utf8(out).unwrap()), plain(answer.stream(false)));
        let plans: Vec<_> = answer.calls.iter().map(|call| call.plan.as_ref().map(|(_, plan)| plan.to_string())).collect();
        prop_assert_eq!(seen.calls.into_iter().map(|call| call.plan).collect::<Vec<_>>(), plans);
    }

    #[test]
    fn nothing_leaks_wherever_the_stream_breaks(answer in answers(), cuts in cuts(), end in any::<Index>(), state in select(&[State::On, State::GoneOff][..])) {
        let stream = answer.stream(true);
        let (out, _) = through(relay(answer.api, state), chunked(&stream.as_bytes()[..end.index(stream.len() + 1)], &cuts));
        let heard = Heard::parse(answer.api, &out);
        let pieces = heard.events.iter().flat_map(|event| ["/delta/partial_json", "/delta", "/choices/0/delta/tool_calls/0/function/arguments"].map(|path| event.pointer(path)?.as_str()));
        let all = heard.raw.clone() + &pieces.flatten().collect::<String>();
        prop_assert!(!all.contains("proxium_next") && !all.contains("PLANNED"), "{}", heard.raw);
    }

    #[test]
    fn after_going_off_a_stream_with_no_plan_is_byte_for_byte(mut answer in answers(), cuts in cuts()) {
        answer.calls.iter_mut().for_each(|call| call.plan = None);
        let stream = answer.stream(true).into_bytes();
        prop_assert_eq!(through(relay(answer.api, State::GoneOff), chunked(&stream, &cuts)).0, stream);
    }

    #[test]
    fn with_everything_off_any_bytes_reach_the_agent_as_they_came(answer in answers(), noise in any::<Vec<u8>>(), place in any::<Index>(), cuts in cuts()) {
        let mut stream = answer.stream(true).into_bytes();
        let place = place.index(stream.len());
        stream.splice(place..place, noise);
        prop_assert_eq!(&through(relay(answer.api, State::Off), chunked(&stream, &cuts)).0, &stream);
        prop_assert_eq!(relay(answer.api, State::Off).whole(&stream.clone().into()).unwrap().concat(), stream);
    }

    #[test]
    fn with_everything_off_any_request_reaches_the_provider_as_it_came(api in select(&Api::ALL[..]), tools in json(), history in json(), pretty: bool) {
        let body = json!({"tools": tools, "messages": history, "input": history});
        let body = if pretty { format!("{body:#}") } else { body.to_string() };
        prop_assert_eq!(begin(api, State::Off, &body).0, body.as_bytes());
        prop_assert!(serde_json::from_slice::<Value>(&begin(api, State::On, &body).0).is_ok());
    }

    #[test]
    fn events_of_any_shape_come_out_as_json(api in select(&Api::ALL[..]), events in prop::collection::vec(json(), 0..8)) {
        let stream: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
        let out = String::from_utf8(through(relay(api, State::On), [stream.as_bytes()]).0).unwrap();
        prop_assert!(out.lines().filter_map(|line| line.strip_prefix("data: ")).all(|data| serde_json::from_str::<Value>(data).is_ok()));
    }
}
