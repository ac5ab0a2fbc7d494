//! Reaching a provider over TLS, and through a proxy.

use std::sync::{Arc, Mutex};

use proxium_simulator::Api;
use serde_json::json;
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use crate::support::*;

fn mock_port(app: &App) -> u16 {
    url::Url::parse(&app.mock.provider.base_url()).unwrap().port().unwrap()
}

/// Returns its port.
async fn listen<F: Future<Output: Send> + Send + 'static>(
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(serve(socket));
        }
    });
    port
}

/// Puts TLS for `localhost` before the mock. Returns its port and its certificate.
async fn tls_before(behind: u16) -> (u16, NamedTempFile) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let certificate = NamedTempFile::new().unwrap();
    std::fs::write(&certificate, made.cert.pem()).unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.into()], made.signing_key.into());
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let serve = move |socket| {
        let accepting = acceptor.accept(socket);
        async move {
            copy_bidirectional(&mut accepting.await?, &mut TcpStream::connect(("127.0.0.1", behind)).await?)
                .await
        }
    };
    (listen(serve).await, certificate)
}

/// A proxy that leads only to `behind`. Returns its URL, and the head of each connection's first request.
async fn proxy_to(behind: u16) -> (String, Arc<Mutex<Vec<String>>>) {
    let heads = Arc::<Mutex<Vec<String>>>::default();
    let seen = heads.clone();
    let serve = move |mut socket: TcpStream| {
        let seen = seen.clone();
        async move {
            let (mut head, mut onward) = (String::new(), TcpStream::connect(("127.0.0.1", behind)).await?);
            while !head.ends_with("\r\n\r\n") {
                head.push(socket.read_u8().await?.into());
            }
            seen.lock().unwrap().push(head.clone());
            match head.starts_with("CONNECT") {
                true => socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?,
                false => onward.write_all(head.as_bytes()).await?,
            }
            copy_bidirectional(&mut socket, &mut onward).await
        }
    };
    (format!("http://user:word@127.0.0.1:{}", listen(serve).await), heads)
}

async fn pod_for(app: &App, base_url: String, environment: &[(&str, &str)]) -> Process {
    app.set_mock(json!({"base_url": base_url})).await;
    Process::start(
        app.deployment().command(&["gateway", "--allow-private-upstreams"]).envs(environment.iter().copied()),
    )
}

/// A request that fills many TLS records. Returns the answer's status and text.
async fn ask(app: &App, pod: &Process) -> (u16, String) {
    let body = merged(app.agent(Api::Chat).body(), json!({"user": "x".repeat(1 << 20)}));
    let request = client().post(pod.get("url") + Api::Chat.path()).bearer_auth(&app.key).json(&body);
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn a_provider_is_reached_over_tls_only_if_its_certificate_is_trusted_and_names_it() {
    let app = App::new().await;
    let ((port, own), (_, other)) = (tls_before(mock_port(&app)).await, tls_before(mock_port(&app)).await);
    for (host, trusted, status, says) in [
        ("localhost", &own, 200, "[DONE]"),
        ("localhost", &other, 502, "certificate"),
        ("127.0.0.1", &own, 502, "certificate"),
    ] {
        let environment = [("SSL_CERT_FILE", trusted.path().to_str().unwrap())];
        let answer = ask(&app, &pod_for(&app, format!("https://{host}:{port}/v1"), &environment).await).await;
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
        ("HTTP_PROXY", "http", plain, format!("POST http://localhost:{plain}/v1/chat/completions ")),
    ] {
        let (proxy, heads) = proxy_to(port).await;
        let environment = [("SSL_CERT_FILE", certificate.path().to_str().unwrap()), (variable, &proxy)];
        let pod = pod_for(&app, format!("{scheme}://localhost:{port}/v1"), &environment).await;
        for _ in 0..3 {
            assert_eq!(ask(&app, &pod).await.0, 200);
        }
        let heads = heads.lock().unwrap();
        assert!(
            heads.len() == 1 && heads[0].starts_with(&line) && heads[0].contains("Basic dXNlcjp3b3Jk"),
            "{heads:?}"
        );
        // Through a tunnel, the provider itself would see them.
        assert!(scheme == "http" || !app.mock.last().headers.contains_key("proxy-authorization"));
    }
}
