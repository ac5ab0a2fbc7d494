//! Connections to providers that wait for their next call.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::Uri;
use axum::http::uri::{Authority, Scheme};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::task::coop::unconstrained;

use super::dial::Socket;

/// Load balancers commonly close an idle connection after a minute, and a call must not cross with that.
const MAX_IDLE: Duration = Duration::from_secs(50);
const SWEEP_EVERY: Duration = Duration::from_secs(5);

type Origin = (Option<Scheme>, Option<Authority>);

#[derive(Default)]
pub(super) struct Pool(Mutex<HashMap<Origin, Vec<(Socket, Instant)>>>);

/// Where a connection goes once its answer has been read to the end.
pub(super) struct Place(Arc<Pool>, Origin);

impl Pool {
    pub(super) fn start() -> Arc<Self> {
        let pool = Arc::<Self>::default();
        let weak = Arc::downgrade(&pool);
        tokio::spawn(async move {
            while weak.upgrade().map(|pool| pool.sweep()).is_some() {
                tokio::time::sleep(SWEEP_EVERY).await;
            }
        });
        pool
    }

    /// The connection that was used last, if one is still open.
    pub(super) fn take(self: &Arc<Self>, uri: &Uri) -> (Place, Option<Socket>) {
        let origin = (uri.scheme().cloned(), uri.authority().cloned());
        let mut idle = std::iter::from_fn(|| self.0.lock().get_mut(&origin)?.pop());
        let socket = idle.find_map(|(mut socket, _)| is_quiet(&mut socket).then_some(socket));
        (Place(self.clone(), origin), socket)
    }

    fn sweep(&self) {
        self.0.lock().retain(|_, idle| {
            idle.retain(|(_, since)| since.elapsed() < MAX_IDLE);
            !idle.is_empty()
        });
    }
}

impl Place {
    pub(super) fn put(self, socket: Socket) {
        self.0.0.lock().entry(self.1).or_default().push((socket, Instant::now()));
    }
}

/// Anything to read, the end too, means that it is of no more use.
fn is_quiet(socket: &mut Socket) -> bool {
    unconstrained(socket.read_u8()).now_or_never().is_none()
}
