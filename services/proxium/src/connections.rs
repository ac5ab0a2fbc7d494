//! Accepts connections and serves them. `axum::serve` would let each keep a read buffer of 400 KB.

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// It also bounds a request's headers.
const BUFFER_BYTES: usize = 32 << 10;

#[derive(Clone, Default)]
pub(crate) struct Connections {
    closing: CancellationToken,
    cut: CancellationToken,
    tasks: TaskTracker,
}

impl Connections {
    pub(crate) fn serve(mut listener: TcpListener, routes: Router) -> Self {
        let connections = Self::default();
        let own = connections.clone();
        connections.tasks.spawn(async move {
            while let Some((socket, _)) =
                own.closing.run_until_cancelled(Listener::accept(&mut listener)).await
            {
                drop(socket.set_nodelay(true));
                let service = TowerToHyperService::new(routes.clone());
                let connection = http1::Builder::new()
                    .max_buf_size(BUFFER_BYTES)
                    .serve_connection(TokioIo::new(socket), service);
                let (closing, cut) = (own.closing.child_token(), own.cut.child_token());
                own.tasks.spawn(async move {
                    let mut connection = std::pin::pin!(connection);
                    if closing.run_until_cancelled(&mut connection).await.is_none() {
                        connection.as_mut().graceful_shutdown();
                        cut.run_until_cancelled(connection).await;
                    }
                });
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
