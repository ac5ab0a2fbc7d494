//! The books against the providers' price pages: in the request log, a key's spend, the local router and replay.

use proxium_simulator::{Agent, Api, End, Move, Raw};
use serde_json::{Value, json};

use crate::mcp::Mcp;
use crate::replay::{lines, replay_of};
use crate::support::*;

const OPUS: &str = "claude-opus-5-5";
const FABLE: &str = "claude-fable-5-2";

struct Case {
    api: Api,
    model: &'static str,
    usage: Value,
    service_tier: &'static str,
    /// The blocks of an answer of Messages.
    content: Vec<Value>,
    /// The members that say why an answer of Messages stopped.
    stop: Value,
    usd: f64,
}

/// Unless a case says otherwise, a call has 100,000 tokens of input and 10,000 of output.
fn cases() -> Vec<Case> {
    let case = |api, model, usage: Value, usd| {
        let usage = merged(json!({"input_tokens": 100_000, "output_tokens": 10_000}), usage);
        let stop = json!({"stop_reason": "end_turn"});
        Case { api, model, usage, service_tier: "default", content: Vec::new(), stop, usd }
    };
    let messages = |model, usage, usd| case(Api::Messages, model, usage, usd);
    let responses = |model, usage, usd| case(Api::Responses, model, usage, usd);
    let chat = |model, usage, usd| Case { usage, ..case(Api::Chat, model, json!({}), usd) };
    let iterations = |kind: &str, model: Value| {
        json!({"iterations": [
            {"type": "message", "input_tokens": 100_000, "output_tokens": 10_000},
            {"type": kind, "model": model, "input_tokens": 50_000, "output_tokens": 5000},
        ]})
    };
    let refusal = |category: Value, output: u64, usd| Case {
        stop: json!({"stop_reason": "refusal", "stop_details": {"type": "refusal", "category": category}}),
        ..messages("claude-opus-5-6", json!({"output_tokens": output}), usd)
    };
    // Each refusal is a model, its category and its output. Opus answers in the end, for $0.60.
    let fallback = |refusals: &[(&str, &str, u64)], usd| {
        let (mut content, mut attempts) = (Vec::new(), Vec::new());
        for (place, (model, category, output)) in refusals.iter().enumerate() {
            let next = refusals.get(place + 1).map_or(OPUS, |refusal| refusal.0);
            content
                .push(json!({"type": "fallback", "from": {"model": model}, "to": {"model": next},
                                "trigger": {"type": "refusal", "category": category}}));
            attempts.push(json!({"type": "message", "model": model, "input_tokens": 100_000, "output_tokens": output}));
        }
        attempts.push(json!({"type": "fallback_message", "model": OPUS, "input_tokens": 100_000, "output_tokens": 10_000}));
        Case { content, ..messages(OPUS, json!({"iterations": attempts}), usd) }
    };
    let for_an_hour = json!({"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 100_000,
                             "cache_creation": {"ephemeral_1h_input_tokens": 100_000}});
    let for_12_hours = json!({"output_tokens": 0, "input_tokens_details": {"cache_write_tokens_details": {"ttl_12h_tokens": 100_000}}});
    let thinking_apart =
        json!({"prompt_tokens": 10_000, "completion_tokens": 200, "total_tokens": 15_200});
    vec![
        Case { service_tier: "priority", ..responses("gpt-5.5", json!({}), 2.0) },
        Case { service_tier: "flex", ..responses("gpt-5.5", json!({}), 0.4) },
        responses("gpt-5.5", json!({}), 0.8),
        messages(OPUS, json!({"speed": "fast"}), 1.2),
        messages(OPUS, json!({"inference_geo": "us"}), 0.66),
        messages(OPUS, json!({"speed": "fast", "inference_geo": "us"}), 1.32),
        messages(OPUS, json!({"server_tool_use": {"web_search_requests": 10}}), 0.7),
        messages(OPUS, for_an_hour, 0.8),
        messages(OPUS, iterations("compaction", Value::Null), 0.9),
        messages("claude-sonnet-5-5", iterations("advisor_message", OPUS.into()), 0.6),
        responses("gpt-6.1-sol", for_12_hours, 0.5),
        responses(
            "gpt-5.6-terra",
            json!({"output_tokens": 0, "cache_write_input_tokens": 100_000}),
            0.25,
        ),
        chat("gemini-3.1-pro-preview", thinking_apart.clone(), 0.0824),
        chat("models/gemini-3.1-pro-preview", thinking_apart, 0.0824),
        chat(
            "some/model",
            json!({"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.777}),
            0.777,
        ),
        messages(
            "claude-haiku-5-5",
            json!({"input_tokens": 98_000, "output_tokens": 1000}),
            0.0103,
        ),
        messages("claude-sonnet-5-6", json!({}), 0.3),
        messages("claude-fable-5-2", json!({}), 1.2),
        messages("claude-mythos-5-2", json!({}), 1.2),
        responses("gpt-6.2-sol", json!({}), 0.3),
        responses("gpt-6.3-astra", json!({}), 1.2),
        messages("anthropic/claude-opus-5.6", json!({}), 0.6),
        messages("global.anthropic.claude-opus-5-6", json!({}), 0.6),
        messages("us.anthropic.claude-opus-5-6", json!({}), 0.66),
        Case { service_tier: "ultrafast", ..responses("gpt-6-astra", json!({}), 9.0) },
        messages("claude-opus-5-5-fast", json!({}), 1.2),
        messages("claude-opus-5-5-fast", json!({"speed": "fast"}), 1.2),
        refusal(json!("cyber"), 0, 0.0),
        refusal(Value::Null, 0, 0.0),
        refusal(json!("cyber"), 1000, 0.42),
        refusal(json!("bio"), 0, 0.4),
        refusal(json!("frontier_llm"), 0, 0.4),
        refusal(json!("reasoning_extraction"), 0, 0.4),
        fallback(&[(FABLE, "cyber", 0)], 0.6),
        fallback(&[(FABLE, "bio", 0)], 1.4),
        fallback(&[(FABLE, "cyber", 1000)], 1.44),
        fallback(&[(FABLE, "cyber", 0), ("claude-opus-5-6", "bio", 0)], 1.0),
    ]
}

impl Case {
    fn answer(&self, stream: bool) -> Raw {
        let mut whole = json!({"id": "a", "model": self.model, "usage": self.usage, "service_tier": self.service_tier});
        let events = match self.api {
            Api::Messages => {
                whole = merged(whole, json!({"type": "message", "content": self.content}));
                whole = merged(whole, self.stop.clone());
                // A stream that falls back midway has started under the first model's name.
                let first_model = match self.content.first() {
                    Some(block) => block["from"]["model"].clone(),
                    None => json!(self.model),
                };
                let start = json!({"id": "a", "model": first_model, "usage": {"input_tokens": 1, "output_tokens": 1}});
                let mut events = vec![json!({"type": "message_start", "message": start})];
                for (index, block) in self.content.iter().enumerate() {
                    events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
                    events.push(json!({"type": "content_block_stop", "index": index}));
                }
                events.push(
                    json!({"type": "message_delta", "delta": self.stop, "usage": self.usage}),
                );
                events.push(json!({"type": "message_stop"}));
                events
            }
            Api::Chat => {
                whole["choices"] =
                    json!([{"index": 0, "message": {}, "delta": {}, "finish_reason": "stop"}]);
                vec![whole.clone()]
            }
            Api::Responses => {
                whole = merged(whole, json!({"status": "completed", "output": []}));
                vec![json!({"type": "response.completed", "response": whole})]
            }
        };
        let done = (self.api == Api::Chat).then(|| "data: [DONE]\n\n".to_owned());
        if stream {
            Raw::events(events.iter().map(event).chain(done))
        } else {
            Raw::json(200, whole)
        }
    }

    /// No agent's transcript holds the usage of Chat.
    fn transcript(&self) -> Option<String> {
        match self.api {
            Api::Messages => Some(lines([
                json!({"type": "assistant", "message": {"id": "a", "model": self.model, "content": self.content, "usage": self.usage,
                                                        "stop_reason": self.stop["stop_reason"], "stop_details": self.stop["stop_details"]}}),
            ])),
            Api::Responses => Some(lines([
                json!({"type": "turn_context", "payload": {"model": self.model, "service_tier": self.service_tier}}),
                json!({"type": "response_item", "payload": {"type": "message", "role": "assistant"}}),
                json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"last_token_usage": self.usage}}}),
            ])),
            Api::Chat => None,
        }
    }

    async fn send(&self, mut agent: Agent, mock: &Mock, stream: bool) {
        (agent.model, agent.stream) = (self.model.to_owned(), stream);
        mock.will(self.answer(stream));
        assert_eq!(agent.send().await.unwrap().status, 200);
    }
}

fn event(data: &Value) -> String {
    let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    format!("{name}data: {data}\n\n")
}

#[track_caller]
fn assert_usd(figure: &Value, expected: f64, what: &str) {
    let is_right = figure.as_f64().is_some_and(|usd| (usd - expected).abs() < 1e-6);
    assert!(is_right, "{what}: {figure}, and not {expected}");
}

async fn with_budget(app: &App, api: Api, usd: f64) -> Agent {
    let key =
        app.op("create_key", json!({"name": "limited", "monthly_budget_usd": usd})).await["key"]
            .take();
    Agent::new(&app.client, api, &app.url, key.as_str().unwrap(), &"Go on. ".repeat(3500))
}

#[tokio::test]
async fn the_request_log_and_the_keys_spend_equal_the_price_pages() {
    let (app, mut sum) = (App::new().await, 0.0);
    for (case, stream) in cases().iter().flat_map(|case| [(case, true), (case, false)]) {
        case.send(app.agent(case.api), &app.mock, stream).await;
        let request = app.last_request().await;
        assert_usd(&request["usd"], case.usd, &format!("{} {} {request}", case.model, case.usage));
        assert_eq!(request["estimated"], false);
        sum += case.usd;
    }
    assert_usd(&app.op("list_keys", json!({})).await["keys"][0]["spent_usd"], sum, "the key");
}

#[test]
fn replay_equals_the_price_pages() {
    for case in cases() {
        let Some(transcript) = case.transcript() else { continue };
        assert_usd(&replay_of(&[transcript.as_bytes()])["usd"], case.usd, &transcript);
    }
}

#[tokio::test]
async fn the_local_router_equals_the_price_pages_takes_a_price_file_and_names_what_it_leaves_out() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let prices = dir.path().join("prices.json");
    std::fs::write(
        &prices,
        r#"{"Mine": {"input": 1, "cache_read": 0, "cache_write": 0, "output": 2}}"#,
    )
    .unwrap();
    let router = Process::start(&mut crate::local::local(
        dir.path(),
        &mock,
        &["--prices", prices.to_str().unwrap()],
    ));
    let mut all = cases();
    all.push(Case { model: "mine", usd: 0.12, ..cases().remove(2) });
    all.push(Case { model: "gpt-99-unreleased", usd: 0.0, ..cases().remove(2) });
    for case in &all {
        case.send(
            Agent::new(&client(), case.api, &router.get("url"), "sk-own", "Go."),
            &mock,
            true,
        )
        .await;
    }
    let stats = crate::local::stats(&router, "/_plan/stats").await;
    assert_usd(&stats["spend"]["usd"], all.iter().map(|case| case.usd).sum(), &stats.to_string());
    let page = client().get(router.get("url")).send().await.unwrap().text().await.unwrap();
    assert!(page.contains("leave out 1 call with no known price"), "{page}");
}

#[tokio::test]
async fn a_stream_that_ends_before_its_usage_is_estimated_and_spends_the_budget() {
    for (api, end) in
        [Api::Chat, Api::Responses].into_iter().flat_map(|api| [(api, End::Hang), (api, End::Cut)])
    {
        let app = App::new().await;
        app.set_price().await;
        let agent = with_budget(&app, api, 0.01).await;
        let first = match api {
            Api::Chat => json!({"choices": [{"index": 0, "delta": {"content": "Well"}}]}),
            _ => json!({"type": "response.output_text.delta", "delta": "Well"}),
        };
        let pause = (std::time::Duration::from_millis(50), ": wait\n\n".into());
        let mut answer = Raw { end, ..Raw::events([event(&first)]) };
        answer.chunks.push(pause);
        app.mock.will(answer);
        let mut response = agent.post(api.path()).json(&agent.body()).send().await.unwrap();
        response.chunk().await.unwrap();
        while end == End::Cut && matches!(response.chunk().await, Ok(Some(_))) {}
        drop(response);

        eventually("the call is booked", async || app.report().await["requests"] == 1).await;
        let request = app.last_request().await;
        assert!(
            request["estimated"] == true
                && (0.05..0.08).contains(&request["usd"].as_f64().unwrap()),
            "{request}"
        );
        assert_has!(app.op("read_overview", json!({})).await["total"], {"estimated_requests": 1});
        assert_eq!(agent.send().await.unwrap().status, 429);
    }
}

#[tokio::test]
async fn unpriced_calls_are_named_wherever_dollars_are_and_a_budget_binds_on_them() {
    let app = App::new().await;
    cases()[2].send(app.agent(Api::Responses), &app.mock, true).await;
    Case { model: "gpt-oss-120b", ..cases().remove(2) }
        .send(app.agent(Api::Responses), &app.mock, true)
        .await;
    let agent = with_budget(&app, Api::Responses, 50.0).await;
    let huge = Case {
        model: "gpt-99-unreleased",
        usage: json!({"input_tokens": 500_000_000}),
        ..cases().remove(2)
    };
    huge.send(agent.clone(), &app.mock, true).await;

    let left_out =
        json!({"spend_usd": 0.8, "unpriced_requests": 2, "unpriced_tokens": 500_110_000});
    let total = app.op("read_overview", json!({})).await["total"].take();
    assert_eq!(merged(total.clone(), left_out), total);
    assert_eq!(agent.send().await.unwrap().status, 429);
    let (mcp, mut session) =
        (Mcp::connect(&app.url, &app.token).await.unwrap(), app.owner_session().await);
    for tool in ["read_overview", "read_plan_reuse", "read_pruning"] {
        assert!(
            crate::mcp::text(&mcp.call(tool, json!({})).await).contains("leave out 2 calls"),
            "{tool}"
        );
    }
    assert!(session.get("/").await.text.contains("leave out 2 calls"));
    let requests = session.get("/requests").await.text;
    assert!(requests.contains("<b>$0.80<small> (partial: 2 unpriced)</small></b>"), "{requests}");
}

#[tokio::test]
async fn absurd_usage_overflows_no_sum() {
    let app = App::new().await;
    let usage = json!({"input_tokens": u64::MAX, "output_tokens": 1e300, "cache_read_input_tokens": -5,
                       "server_tool_use": {"web_search_requests": u64::MAX}});
    for cost in [json!(null), json!(1e300), json!(null), json!(-1e300)] {
        let case =
            Case { usage: merged(usage.clone(), json!({"cost": cost})), ..cases().remove(3) };
        case.send(app.agent(Api::Messages), &app.mock, false).await;
    }
    assert_has!(app.report().await, {"requests": 4, "dropped_events": 0, "spend": {"usd": 4_000_000}});
}

#[tokio::test]
async fn the_overview_the_csv_mcp_and_the_request_log_agree_with_every_saver_on() {
    let app = App::pruning().await;
    app.op(
        "set_price",
        json!({"model": "simulated", "input": 1000, "cache_read": 100, "cache_write": 1250, "output": 5000}),
    )
    .await;
    app.open_gate().await;
    app.add_expiring_provider(&app.mock.provider, "anthropic").await;
    app.set_caching(json!({"mode": "on", "pings": 1})).await;
    let mut paused = app.large_agent("paused");
    app.go_on(&mut paused).await;
    tokio::time::sleep(PAUSE).await;
    app.set_caching(json!({"pings": 0})).await;
    app.go_on(&mut paused).await;
    for api in Api::ALL {
        app.go_on(&mut app.pruned(api).await).await;
        app.step(&mut app.skipped(api).await, Move::says("Done.")).await;
    }
    let total = app.op("read_overview", json!({})).await["total"].take();
    let [spend, net] = ["spend_usd", "net_all_in_usd"].map(|name| total[name].as_f64().unwrap());
    assert!(
        spend > 1.0
            && total["caching_net_all_in_usd"].as_f64() > Some(1.0)
            && total["skips"] == 3
            && total["pruning_net_all_in_usd"].as_f64().unwrap().abs() > 0.01,
        "{total}"
    );

    let mcp = Mcp::connect(&app.url, &app.token).await.unwrap();
    assert_eq!(
        mcp.call("read_overview", json!({})).await.structured_content.unwrap()["total"],
        total
    );
    let log = app.op("list_requests", json!({"limit": 200})).await["requests"].take();
    let logged: f64 =
        log.as_array().unwrap().iter().filter_map(|request| request["usd"].as_f64()).sum();
    assert_usd(&logged.into(), spend, "the log");
    let csv =
        app.op("read_spend", json!({"format": "csv", "group_by": ["app"]})).await["csv"].take();
    let rows: Vec<Vec<&str>> =
        csv.as_str().unwrap().lines().map(|row| row.split(',').collect()).collect();
    for (column, expected) in [("spend_usd", spend), ("net_all_in_usd", net)] {
        let at = rows[0].iter().position(|name| *name == column).unwrap();
        assert_usd(
            &rows[1..].iter().map(|row| row[at].parse::<f64>().unwrap()).sum::<f64>().into(),
            expected,
            column,
        );
    }
}

#[tokio::test]
async fn a_price_set_everywhere_reaches_present_and_later_projects() {
    let app = App::new().await;
    app.op("create_project", json!({"name": "before"})).await;
    let price = json!({"project": "default", "model": "m", "input": 3, "cache_read": 0, "cache_write": 0, "output": 9});
    app.op("set_price", merged(price.clone(), json!({"everywhere": true}))).await;
    app.op("set_price", merged(price, json!({"model": "only-here"}))).await;
    app.op("create_project", json!({"name": "later"})).await;
    for project in ["before", "later"] {
        let prices = app.op("list_providers", json!({"project": project})).await["prices"].take();
        assert_eq!(prices.as_array().unwrap().len(), 1);
        assert_has!(prices[0], {"model": "m", "input": 3, "cache_write_1h": 6});
    }
}

#[test]
fn a_bad_price_file_is_refused_with_the_model_and_field_at_fault() {
    let dir = scratch();
    let path = dir.path().join("prices.json");
    let good = json!({"input": 1, "cache_read": 1, "cache_write": 1, "output": 1});
    for (text, cause) in [
        (
            json!({"m": merged(good.clone(), json!({"output": -1}))}).to_string(),
            "`m` needs `output`",
        ),
        (
            json!({"m": merged(good.clone(), json!({"ouput": 1}))}).to_string(),
            "`m` has the field `ouput`",
        ),
        (json!({"m": {"input": 1}}).to_string(), "`m` lacks `cache_read`"),
        (json!({"m": good, "M": good}).to_string(), "is given twice"),
        ("{\"m\": {,}}".to_owned(), "line 1 column 8"),
    ] {
        std::fs::write(&path, text).unwrap();
        let said = complaint(&mut proxium(&["replay", "--prices", path.to_str().unwrap()]));
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn a_defaulted_hour_write_stays_out_of_the_form_and_follows_the_input() {
    let app = App::new().await;
    let price = json!({"model": "m", "input": 3, "cache_read": 0, "cache_write": 0, "output": 9});
    app.op("set_price", price.clone()).await;
    app.op("set_price", merged(price.clone(), json!({"model": "own", "cache_write_1h": 7}))).await;
    let page = app.owner_session().await.get("/providers").await.text;
    let is_prefilled =
        |value: u8| page.contains(&format!(r#"name="cache_write_1h" value="{value}""#));
    assert!(is_prefilled(7) && !is_prefilled(6));
    assert_has!(app.op("set_price", merged(price, json!({"input": 5}))).await, {"cache_write_1h": 10});
}
