//! The MCP face, through a real client.

use proxium_simulator::Api;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};

use crate::support::*;

pub(crate) struct Mcp(pub(crate) RunningService<RoleClient, ()>);

impl Mcp {
    pub(crate) async fn connect(url: &str, token: &str) -> Option<Self> {
        let config =
            StreamableHttpClientTransportConfig::with_uri(format!("{url}/mcp")).auth_header(token);
        ().serve(StreamableHttpClientTransport::with_client(client(), config)).await.ok().map(Self)
    }

    pub(crate) async fn call(&self, name: &str, arguments: Value) -> CallToolResult {
        let call = CallToolRequestParams::new(format!("proxium_{name}"))
            .with_arguments(arguments.as_object().unwrap().clone());
        self.0.call_tool(call).await.unwrap()
    }
}

pub(crate) fn text(result: &CallToolResult) -> &str {
    &result.content[0].as_text().unwrap().text
}

#[tokio::test]
async fn a_client_lists_the_tools_and_drives_plan_reuse_with_them() {
    let app = App::new().await;
    let mcp = Mcp::connect(&app.url, &app.token).await.unwrap();
    let tools = mcp.0.list_all_tools().await.unwrap();
    let call = async |name: &str, arguments: Value| {
        let tool = tools.iter().find(|tool| tool.name == format!("proxium_{name}")).unwrap();
        assert!(tool.input_schema["properties"].get("project").is_some());
        let result = mcp.call(name, arguments).await;
        let output =
            result.structured_content.clone().unwrap_or_else(|| panic!("{}", text(&result)));
        jsonschema::validate(&json!(tool.output_schema), &output).unwrap();
        (text(&result).to_owned(), output)
    };

    call(
        "set_provider",
        json!({"name": "mock", "base_url": app.mock.provider.base_url(), "formats": ["chat"]}),
    )
    .await;
    call(
        "set_price",
        json!({"model": "simulated", "input": 1, "cache_read": 0.1, "cache_write": 1.25, "output": 5}),
    )
    .await;
    call(
        "set_plan_reuse",
        json!({"source": "*", "mode": "skip", "min_samples": 1, "project": "default"}),
    )
    .await;
    app.sample(true).await;
    app.skipped(Api::Chat).await;
    let (summary, report) = call("read_plan_reuse", json!({"window": "1h"})).await;
    assert!(
        summary.contains("1 skips") && report["saved"]["usd"].as_f64() > Some(0.0),
        "{summary}"
    );
    assert_has!(report["settings"], [{
        "source": "*", "mode": "skip", "min_samples": 1, "min_precision_bp": 9900, "max_regret_bp": 100,
        "regret_window": 200, "min_fill_bp": 2000, "fill_window": 50, "fill_retry": 500,
    }]);
    assert_has!(call("list_requests", json!({"limit": 1})).await.1, {"total": 4, "requests": [{"skipped": true}]});
    call("reset_plan_gates", json!({"source": "default"})).await;
    app.sample(true).await;
}

#[tokio::test]
async fn every_tool_is_described_and_says_whether_it_reads_or_destroys() {
    let app = App::new().await;
    for tool in Mcp::connect(&app.url, &app.token).await.unwrap().0.list_all_tools().await.unwrap()
    {
        let is = |verbs: &[&str]| {
            verbs.iter().any(|verb| tool.name.starts_with(&format!("proxium_{verb}_")))
        };
        let annotations = tool.annotations.as_ref().unwrap();
        assert!(
            tool.description.as_ref().unwrap().ends_with('.')
                && tool.input_schema["type"] == "object",
            "{}",
            tool.name
        );
        assert_eq!(
            annotations.read_only_hint,
            Some(is(&["read", "list", "export"])),
            "{}",
            tool.name
        );
        assert_eq!(
            annotations.destructive_hint,
            Some(is(&[
                "set",
                "reset",
                "update",
                "rename",
                "delete",
                "revoke",
                "remove",
                "create_own"
            ])),
            "{}",
            tool.name
        );
    }
}

#[tokio::test]
async fn a_bad_argument_is_a_tool_error_that_names_it_and_its_range_and_changes_nothing() {
    let app = App::new().await;
    let mcp = Mcp::connect(&app.url, &app.token).await.unwrap();
    let before = app.op("list_audit", json!({})).await;
    let setting =
        |change: Value| ("set_plan_reuse", merged(json!({"source": "*", "mode": "skip"}), change));
    let provider = |change: Value| {
        (
            "set_provider",
            merged(
                json!({"name": "p", "base_url": "https://host.example/v1", "formats": ["chat"]}),
                change,
            ),
        )
    };
    for ((name, arguments), expected) in [
        (setting(json!({"mode": "on"})), "`mode` must be one of: off, shadow, skip, auto, inherit"),
        (
            setting(json!({"min_samples": 0})),
            "`min_samples` must be a whole number from 1 to 1000000000",
        ),
        (setting(json!({"fill_window": 1.5})), "`fill_window` must be a whole number from 1 to"),
        (setting(json!({"regret_window": -1})), "`regret_window` must be a whole number from 1 to"),
        (
            setting(json!({"min_precision_bp": 10_001})),
            "`min_precision_bp` must be a whole number from 0 to 10000",
        ),
        (
            setting(json!({"source": "a".repeat(65)})),
            "`source` must be a text of 1 to 64 characters",
        ),
        (setting(json!({"source": "a\u{0}b"})), "`source` must not hold control characters"),
        (setting(json!({"source": null})), "`source` is required"),
        (
            setting(json!({"min_sample": 1})),
            "`min_sample` is not an argument; they are: source, mode, min_samples",
        ),
        (setting(json!({"project": "nope"})), "no such `project`; yours are: default"),
        (("read_plan_reuse", json!({"window": "2h"})), "`window` must be one of: 1h, 24h, 7d, 30d"),
        (("list_requests", json!({"cursor": "x"})), "`cursor` must be an id"),
        (
            provider(json!({"formats": ["grpc"]})),
            "`formats` must be a list of 1 to 3 items, each one of: messages, chat, responses",
        ),
        (provider(json!({"base_url": "host/v1"})), "`base_url` must be like https://host/v1"),
        (provider(json!({"models": ["["]})), "`models` must be globs"),
        (
            (
                "set_price",
                json!({"model": "m", "input": -1, "cache_read": 0, "cache_write": 0, "output": 0}),
            ),
            "`input` must be a number from 0 to",
        ),
        (
            ("set_route", json!({"name": "r", "targets": [{"provider": "nope", "model": "m"}]})),
            "`targets` names the provider nope",
        ),
    ] {
        let result = mcp.call(name, arguments).await;
        assert!(
            result.is_error == Some(true) && text(&result).contains(expected),
            "{}",
            text(&result)
        );
    }
    assert_eq!(app.op("list_audit", json!({})).await, before);
    assert_has!(app.report().await, {"settings": []});
}

#[tokio::test]
async fn a_client_is_offered_only_what_its_token_may_call_in_formats_that_it_knows() {
    let app = App::new().await;
    let token =
        app.op("create_token", json!({"name": "reader", "read_only": true})).await["token"].take();
    let tools = Mcp::connect(&app.url, token.as_str().unwrap())
        .await
        .unwrap()
        .0
        .list_all_tools()
        .await
        .unwrap();
    let only_reads =
        |tool: &rmcp::model::Tool| tool.annotations.as_ref().unwrap().read_only_hint.unwrap();
    assert!(tools.len() > 5 && tools.iter().all(only_reads));

    let all = Mcp::connect(&app.url, &app.token).await.unwrap().0.list_all_tools().await.unwrap();
    assert!(!json!(all).to_string().contains(r#""format":"uint"#));
}

#[tokio::test]
async fn an_agent_gets_only_the_points_of_the_overview_that_had_calls() {
    let app = App::new().await;
    app.agent(Api::Chat).send().await.unwrap();
    let mcp = Mcp::connect(&app.url, &app.token).await.unwrap();
    let overview =
        mcp.call("read_overview", json!({"window": "1h"})).await.structured_content.unwrap();
    assert_has!(overview["series"], [{"requests": 1}]);
    assert!(
        app.op("read_overview", json!({"window": "1h"})).await["series"].as_array().unwrap().len()
            >= 60
    );
}

#[tokio::test]
async fn a_foreign_origin_is_refused_and_allow_lists_only_methods_that_work() {
    let app = App::new().await;
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    for (origin, status) in [("https://elsewhere.example", 403), (app.url.as_str(), 200)] {
        let request = client()
            .post(format!("{}/mcp", app.url))
            .bearer_auth(&app.token)
            .header("origin", origin);
        let request = request.header("accept", "application/json, text/event-stream").json(&list);
        assert_eq!(request.send().await.unwrap().status(), status);
    }
    for (path, allowed) in [
        ("api/v1/create_key", "POST"),
        ("api/v1/list_keys", "GET, HEAD, POST"),
        ("v1/messages", "POST"),
    ] {
        let refusal = client()
            .put(format!("{}/{path}", app.url))
            .bearer_auth(&app.token)
            .send()
            .await
            .unwrap();
        assert_eq!(refusal.headers()["allow"], allowed);
    }
}
