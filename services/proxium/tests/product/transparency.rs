//! What Proxium does not edit goes through byte for byte.

use std::io::Write;

use proxium_simulator::{Api, Heard, Raw};
use serde_json::json;

use crate::support::*;

const ODD_BODY: &str = r#"{ "zeta" : 1.50e0, "model":"m", "unknown_field": {"big": 12345678901234567890123, "half": "\ud83d"},
  "tools":[{"name":"t","input_schema":{"type":"object","properties":{"z":{"type":"object","properties":{"y":{},"b":{}}},"a":{}}}}],
  "system":[{"type":"text","text":"caf\u00e9"}],
  "messages":[{"role":"user","content":"Hi"},{"role":"system","content":"In the middle"},{"role":"user","content":"\/"}] }"#;

#[tokio::test]
async fn with_everything_off_both_directions_are_byte_for_byte() {
    let app = App::new().await;
    let stream = ": hello\r\n\r\nevent: novel\ndata: {\"type\": \"novel\", \"n\": 1.0}\n\ndata: not json\n\ndata: {\"half";
    for api in Api::ALL {
        for answer in [Raw::events([stream]), Raw::json(200, stream), Raw::json(418, stream)] {
            let status = answer.status;
            app.mock.will(Raw {
                headers: [answer.headers.clone(), vec![("retry-after", "7".into())]].concat(),
                ..answer
            });
            let heard = Heard::read(
                api,
                app.agent(api).post(api.path()).body(ODD_BODY).send().await.unwrap(),
            )
            .await;
            assert_eq!(
                (heard.status, heard.raw.as_str(), heard.headers["retry-after"].as_bytes()),
                (status, stream, &b"7"[..])
            );
            assert_eq!(app.mock.last().raw, ODD_BODY);
        }
    }
}

#[tokio::test]
async fn an_injection_only_adds_bytes_and_is_the_same_every_time() {
    let app = App::in_mode("shadow").await;
    for _ in 0..5 {
        let request = app
            .agent(Api::Messages)
            .post("/v1/messages?beta=true")
            .header("anthropic-beta", "not-invented-yet");
        assert_eq!(request.body(ODD_BODY).send().await.unwrap().status(), 200);
    }
    let seen = app.mock.provider.seen();
    assert!(seen.iter().all(|each| each.raw == seen[0].raw));
    assert_eq!(
        (seen[0].uri.query(), seen[0].headers["anthropic-beta"].as_bytes()),
        (Some("beta=true"), &b"not-invented-yet"[..])
    );
    let added = regex::Regex::new(
        r##","proxium_next":.*?instructions"\}|,\{"type":"text","text":"# Planning ahead.*?plans\."\}"##,
    )
    .unwrap();
    assert!(seen[0].is_instructed());
    assert_eq!(added.replace_all(std::str::from_utf8(&seen[0].raw).unwrap(), ""), ODD_BODY);
}

#[tokio::test]
async fn a_compressed_request_is_as_if_it_were_plain() {
    let app = App::skipping().await;
    let gzip = |plain: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    };
    let zstd = |plain: &[u8]| zstd::encode_all(plain, 1).unwrap();
    for (encoding, compress) in [("gzip", &gzip as &dyn Fn(&[u8]) -> Vec<u8>), ("zstd", &zstd)] {
        let agent = app.agent(Api::Responses);
        let send = |body: &[u8]| {
            agent
                .post("/v1/responses")
                .header("content-encoding", encoding)
                .body(compress(body))
                .send()
        };
        agent.send().await.unwrap();
        let plain = app.mock.last();
        assert_eq!(send(agent.body().to_string().as_bytes()).await.unwrap().status(), 200);
        assert!(
            app.mock.last().raw == plain.raw
                && !app.mock.last().headers.contains_key("content-encoding")
        );
        assert_eq!(send(&vec![b' '; 32 * 1024 * 1024 + 1]).await.unwrap().status(), 413);
    }
}

#[tokio::test]
async fn a_chat_stream_is_asked_for_its_usage_which_the_agent_sees_only_if_it_asked() {
    let app = App::new().await;
    for asks in [false, true] {
        let mut agent = app.agent(Api::Chat);
        agent.extra.insert("stream_options".into(), json!({"include_usage": asks}));
        assert_eq!(agent.send().await.unwrap().raw.contains("prompt_tokens"), asks);
        assert!(app.last_request().await["output_tokens"].as_u64() > Some(0));
    }
    app.mock.will(Raw::error(422, "Extra inputs are not permitted: stream_options"));
    assert_eq!(app.agent(Api::Chat).send().await.unwrap().text, "Done.");
    app.set_mock(json!({"profile": "mistral"})).await;
    app.agent(Api::Chat).send().await.unwrap();
    assert!(app.mock.provider.seen()[3..].iter().all(|seen| !seen.contains("stream_options")));
}
