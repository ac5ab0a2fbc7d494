//! Reaching a provider over TLS, and through a proxy.

use proxium_simulator::{Api, End, Raw};
use serde_json::json;

use crate::support::*;

fn mock_port(app: &App) -> u16 {
    port_of(&app.mock.provider)
}

async fn pod_for(app: &App, base_url: String, environment: &[(&str, &str)]) -> Process {
    app.set_mock(json!({"base_url": base_url})).await;
    Process::start(
        app.deployment()
            .command(&["gateway", "--allow-private-upstreams"])
            .envs(environment.iter().copied()),
    )
}

/// A request that fills many TLS records. Returns the answer's status and text.
async fn ask(app: &App, pod: &Process) -> (u16, String) {
    let body = merged(app.agent(Api::Chat).body(), json!({"user": "x".repeat(1 << 20)}));
    let request =
        client().post(pod.get("url") + Api::Chat.path()).bearer_auth(&app.key).json(&body);
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn a_provider_is_reached_over_tls_only_if_its_certificate_is_trusted_and_names_it() {
    let app = App::new().await;
    let ((port, own), (_, other)) =
        (tls_before(mock_port(&app)).await, tls_before(mock_port(&app)).await);
    for (host, trusted, status, says) in [
        ("localhost", &own, 200, "[DONE]"),
        ("localhost", &other, 502, "certificate"),
        ("127.0.0.1", &own, 502, "certificate"),
    ] {
        let environment = [("SSL_CERT_FILE", trusted.path().to_str().unwrap())];
        let answer =
            ask(&app, &pod_for(&app, format!("https://{host}:{port}/v1"), &environment).await)
                .await;
        assert!(answer.0 == status && answer.1.contains(says), "{answer:?}");
    }
    assert_eq!(app.mock.calls(), 1);
}

#[tokio::test]
async fn a_proxy_from_the_environment_gets_its_credentials_and_one_connection_for_many_calls() {
    let app = App::new().await;
    let (plain, (secure, certificate)) = (mock_port(&app), tls_before(mock_port(&app)).await);
    for (variable, scheme, port, line) in [
        ("HTTPS_PROXY", "https", secure, format!("CONNECT localhost:{secure} ")),
        (
            "HTTP_PROXY",
            "http",
            plain,
            format!("POST http://localhost:{plain}/v1/chat/completions "),
        ),
    ] {
        let (proxy, heads) = proxy_to(port).await;
        let environment =
            [("SSL_CERT_FILE", certificate.path().to_str().unwrap()), (variable, &proxy)];
        let pod = pod_for(&app, format!("{scheme}://localhost:{port}/v1"), &environment).await;
        for _ in 0..3 {
            assert_eq!(ask(&app, &pod).await.0, 200);
        }
        let heads = heads.lock().unwrap();
        assert!(
            heads.len() == 1
                && heads[0].starts_with(&line)
                && heads[0].contains("Basic dXNlcjp3b3Jk"),
            "{heads:?}"
        );
        // Through a tunnel, the provider itself would see them.
        assert!(scheme == "http" || !app.mock.last().headers.contains_key("proxy-authorization"));
    }
}

#[tokio::test]
async fn over_http_2_agents_that_stop_reading_hold_up_no_other_and_a_hang_up_reaches_the_provider()
{
    let app = App::new().await;
    let (port, certificate) = tls_offering(b"h2", mock_port(&app)).await;
    let environment = [("SSL_CERT_FILE", certificate.path().to_str().unwrap())];
    let pod = pod_for(&app, format!("https://localhost:{port}/v1"), &environment).await;
    let comment = axum::body::Bytes::from(format!(": {}\n\n", "x".repeat(1 << 16)));
    let mut unread = Vec::new();
    for _ in 0..4 {
        app.mock.will(Raw { end: End::Hang, ..Raw::events(vec![comment.clone(); 200]) });
        let mut agent = app.agent(Api::Chat);
        agent.url = pod.get("url");
        unread.push(agent.post(Api::Chat.path()).json(&agent.body()).send().await.unwrap());
    }
    let (status, text) = ask(&app, &pod).await;
    assert!(status == 200 && text.contains("[DONE]"), "{text}");
    // Only HTTP/2 sends the scheme.
    assert_eq!(app.mock.last().uri.scheme_str(), Some("https"));
    drop(unread);
    eventually("the provider has stopped", async || app.mock.provider.open_answers() == 0).await;
}
