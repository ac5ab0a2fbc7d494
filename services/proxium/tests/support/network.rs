//! TLS and proxies on loopback.

use std::sync::{Arc, Mutex};

use proxium_simulator::Provider;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

const HOSTS: [&str; 6] = [
    "localhost",
    "accounts.google.com",
    "api.anthropic.com",
    "api.openai.com",
    "chatgpt.com",
    "relay.example",
];

pub(crate) fn port_of(provider: &Provider) -> u16 {
    url::Url::parse(&provider.base_url()).unwrap().port().unwrap()
}

/// A proxy behind which every host is one scripted provider. Nothing that is sent to it leaves loopback.
pub(crate) struct FakeInternet {
    pub(crate) proxy: String,
    /// The authority that signed the hosts' certificate.
    pub(crate) certificate: NamedTempFile,
}

impl FakeInternet {
    pub(crate) async fn before(provider: &Provider) -> Self {
        let (port, certificate) = tls_before(port_of(provider)).await;
        Self { proxy: proxy_to(port).await.0, certificate }
    }

    pub(crate) fn variables(&self) -> [(&str, &str); 3] {
        let certificate = self.certificate.path().to_str().unwrap();
        [
            ("HTTPS_PROXY", &self.proxy),
            ("SSL_CERT_FILE", certificate),
            ("NODE_EXTRA_CA_CERTS", certificate),
        ]
    }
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

/// Puts TLS before a server. Returns its port, and the certificate to trust.
pub(crate) async fn tls_before(behind: u16) -> (u16, NamedTempFile) {
    tls_offering(b"http/1.1", behind).await
}

/// Also returns the certificate to trust.
pub(crate) fn tls_acceptor(protocol: &[u8]) -> (TlsAcceptor, NamedTempFile) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Proxium's tests");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let own = CertificateParams::new(HOSTS.map(str::to_owned))
        .unwrap()
        .signed_by(&key, &authority)
        .unwrap();
    let certificate = NamedTempFile::new().unwrap();
    std::fs::write(&certificate, authority.pem()).unwrap();
    let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![own.into()], key.into())
        .unwrap();
    config.alpn_protocols = vec![protocol.to_vec()];
    (TlsAcceptor::from(Arc::new(config)), certificate)
}

pub(crate) async fn tls_offering(protocol: &[u8], behind: u16) -> (u16, NamedTempFile) {
    let (acceptor, certificate) = tls_acceptor(protocol);
    let serve = move |socket| {
        let accepting = acceptor.accept(socket);
        async move {
            copy_bidirectional(
                &mut accepting.await?,
                &mut TcpStream::connect(("127.0.0.1", behind)).await?,
            )
            .await
        }
    };
    (listen(serve).await, certificate)
}

/// A proxy that leads only to `behind`. Returns its URL, and the head of each connection's first request.
pub(crate) async fn proxy_to(behind: u16) -> (String, Arc<Mutex<Vec<String>>>) {
    let heads = Arc::<Mutex<Vec<String>>>::default();
    let seen = heads.clone();
    let serve = move |mut socket: TcpStream| {
        let seen = seen.clone();
        async move {
            let (mut head, mut onward) =
                (String::new(), TcpStream::connect(("127.0.0.1", behind)).await?);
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
