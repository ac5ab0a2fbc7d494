//! Accepts connections and serves them, and closes those that go silent.
//!
//! `axum::serve` has no timeouts, and would let each connection keep a read buffer of 400 KB.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::Request;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower_http::timeout::RequestBodyTimeoutLayer;

/// It also bounds a request's headers.
const BUFFER_BYTES: usize = 32 << 10;
/// For a new connection's first request head.
const FIRST_REQUEST: Duration = Duration::from_secs(10);
/// The same while the server stops. The request may be on its way.
const FIRST_REQUEST_WHILE_CLOSING: Duration = Duration::from_secs(1);
/// Between two pieces of a request's body.
const BODY_SILENCE: Duration = Duration::from_secs(30);
/// For a client that takes none of its answer.
#[cfg(target_os = "linux")]
const UNREAD_ANSWER: Duration = Duration::from_secs(300);

#[derive(Clone, Default)]
pub(crate) struct Connections {
    closing: CancellationToken,
    cut: CancellationToken,
    tasks: TaskTracker,
}

impl Connections {
    pub(crate) fn serve(mut listener: TcpListener, routes: Router, idle_timeout: Duration) -> Self {
        let routes = routes.layer(RequestBodyTimeoutLayer::new(BODY_SILENCE));
        let connections = Self::default();
        let own = connections.clone();
        connections.tasks.spawn(async move {
            while let Some((socket, peer)) =
                own.closing.run_until_cancelled(Listener::accept(&mut listener)).await
            {
                own.tasks.spawn(serve_one(
                    socket,
                    peer,
                    routes.clone(),
                    idle_timeout,
                    own.closing.child_token(),
                    own.cut.child_token(),
                ));
            }
        });
        connections.tasks.close();
        connections
    }

    /// Takes no more calls, and waits for those under way.
    pub(crate) async fn drain(&self) {
        self.closing.cancel();
        self.tasks.wait().await;
    }

    /// Ends the calls under way, which books them as far as they got.
    pub(crate) async fn cut(&self) {
        self.cut.cancel();
        self.drain().await;
    }
}

async fn serve_one(
    socket: TcpStream,
    peer: SocketAddr,
    routes: Router,
    idle_timeout: Duration,
    closing: CancellationToken,
    cut: CancellationToken,
) {
    drop(socket.set_nodelay(true));
    #[cfg(target_os = "linux")]
    drop(socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(UNREAD_ANSWER)));

    let first_request = CancellationToken::new();
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|mut request: Request<_>| {
        first_request.cancel();
        request.extensions_mut().insert(ConnectInfo(peer));
        routes.call(request)
    });
    let connection = http1::Builder::new()
        .max_buf_size(BUFFER_BYTES)
        .timer(TokioTimer::new())
        .header_read_timeout(idle_timeout)
        .serve_connection(TokioIo::new(socket), service);
    let mut connection = std::pin::pin!(connection);

    let last_chance = async {
        closing.cancelled().await;
        sleep(FIRST_REQUEST_WHILE_CLOSING).await;
    };
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = first_request.cancelled() => {}
        () = sleep(FIRST_REQUEST) => return,
        () = last_chance => return,
    }
    if closing.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        cut.run_until_cancelled(connection).await;
    }
}
