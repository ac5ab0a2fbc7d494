//! The client against a server that writes exactly what each test says.

use std::io::Write;

use bytes::Bytes;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::*;

const OK: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
/// More than the sockets' buffers hold.
const LARGE: usize = 24 << 20;

struct Rig {
    client: Outbound,
    listener: TcpListener,
}

type Peer = BufReader<TcpStream>;

impl Rig {
    async fn new(read_timeout: Duration) -> Self {
        Self {
            client: Outbound::new(true, read_timeout, &Network::default()).unwrap(),
            listener: TcpListener::bind("127.0.0.1:0").await.unwrap(),
        }
    }

    async fn patient() -> Self {
        Self::new(Duration::from_secs(60)).await
    }

    fn request(&self, body: &[Bytes]) -> Request<Upload> {
        Request::post(format!("http://{}/v1?a=b", self.listener.local_addr().unwrap()))
            .body(Upload::new(body.to_vec()))
            .unwrap()
    }

    /// The answer's status and body, or the error.
    async fn post(&self, body: &[Bytes]) -> String {
        let calling = async {
            let mut answer = self.client.send(self.request(body)).await?;
            while answer.body_mut().read().await? {}
            Ok::<_, BoxError>(format!(
                "{} {}",
                answer.status().as_u16(),
                String::from_utf8_lossy(&answer.body().arrived)
            ))
        };
        calling.await.unwrap_or_else(|error| crate::innermost(&*error))
    }

    async fn accept(&self) -> Peer {
        let (socket, _) = self.listener.accept().await.unwrap();
        socket.set_nodelay(true).unwrap();
        BufReader::new(socket)
    }

    /// One call, on `peer` or else on a new connection. The answer is written in pieces of `piece` bytes.
    async fn call(
        &self,
        peer: Option<Peer>,
        answer: &[u8],
        piece: usize,
        stays: bool,
    ) -> (String, Option<Peer>) {
        let serving = async {
            let mut peer = match peer {
                Some(peer) => peer,
                None => self.accept().await,
            };
            assert!(head(&mut peer).await.starts_with("POST /v1?a=b HTTP/1.1\r\n"));
            assert_eq!(peer.read_u16().await.unwrap().to_be_bytes(), *b"{}");
            for piece in answer.chunks(piece) {
                drop(peer.write_all(piece).await);
                tokio::task::yield_now().await;
            }
            stays.then_some(peer)
        };
        let body = ["{".into(), "}".into()];
        tokio::join!(self.post(&body), serving)
    }
}

async fn head(peer: &mut Peer) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(peer.read_line(&mut head).await.unwrap(), 0, "the client hung up");
    }
    head
}

fn gzipped(body: &[u8]) -> Vec<u8> {
    let head = b"HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\n\r\n".to_vec();
    let mut gzip = flate2::write::GzEncoder::new(head, Default::default());
    gzip.write_all(body).unwrap();
    gzip.finish().unwrap()
}

#[tokio::test]
async fn a_gzipped_answer_comes_in_bounded_steps_and_must_be_whole() {
    let (rig, answer) = (Rig::patient().await, gzipped(&vec![b'\n'; 8 << 20]));
    let reading = async {
        let (mut body, mut total) =
            (rig.client.send(rig.request(&["{}".into()])).await.unwrap().into_body(), 0);
        while body.read().await.unwrap() {
            assert!(body.arrived.len() < 2 << 20);
            total += std::mem::take(&mut body.arrived).len();
        }
        total
    };
    let serving = async {
        let mut peer = rig.accept().await;
        head(&mut peer).await;
        peer.read_u16().await.unwrap();
        peer.write_all(&answer).await.unwrap();
    };
    assert_eq!(tokio::join!(reading, serving).0, 8 << 20);
    let error = rig
        .call(None, gzipped(b"ok").split_last_chunk::<4>().unwrap().0, usize::MAX, false)
        .await
        .0;
    assert!(error.contains("end of file"), "{error}");
}

#[tokio::test]
async fn every_framing_gives_the_same_body_however_it_is_split() {
    let answers = [
        OK,
        b"HTTP/1.0 200 OK\r\n\r\nok",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;a=b\r\no\r\n1\r\nk\r\n0\r\nlate: header\r\n\r\n",
        &[b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nlink: a\r\n\r\n", OK].concat(),
        &gzipped(b"ok"),
    ];
    for (answer, piece) in
        answers.into_iter().flat_map(|answer| [1, 2, 7, 1000].map(|piece| (answer, piece)))
    {
        assert_eq!(Rig::patient().await.call(None, answer, piece, false).await.0, "200 ok");
    }
}

#[tokio::test]
async fn a_broken_answer_is_an_error_that_names_the_cause() {
    let long = format!("HTTP/1.1 200 OK\r\na: {}", "b".repeat(1 << 20));
    for (answer, cause) in [
        ("", "closed"),
        ("SSH-2.0\r\n\r\n", "HTTP version"),
        (&long, "too large"),
        ("HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\nok", "end of file"),
        ("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nok\r\n", "EOF"),
        ("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nzz\r\nok\r\n", "chunk"),
        ("HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\n\r\nthis is plain text", "gzip"),
    ] {
        let error = Rig::patient().await.call(None, answer.as_bytes(), usize::MAX, false).await.0;
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn silence_before_or_within_an_answer_ends_the_call() {
    for answer in [&OK[..0], &OK[..OK.len() - 1]] {
        let rig = Rig::new(Duration::from_millis(300)).await;
        let error = rig.call(None, answer, usize::MAX, true).await.0;
        assert!(error.contains("timed out"), "{error}");
    }
}

#[tokio::test]
async fn a_connection_serves_the_next_call_until_the_server_closes_it() {
    let (rig, mut peer) = (Rig::patient().await, None);
    for _ in 0..3 {
        let outcome;
        (outcome, peer) = rig.call(peer, OK, usize::MAX, true).await;
        assert_eq!(outcome, "200 ok");
    }
    drop(peer);
    tokio::time::sleep(Duration::from_millis(50)).await;
    assert_eq!(rig.call(None, OK, usize::MAX, true).await.0, "200 ok");
}

#[tokio::test]
async fn a_connection_with_anything_left_on_it_is_closed_and_never_serves_another_call() {
    let closing = b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\n\r\nok";
    for answer in [closing.to_vec(), [OK, OK].concat()] {
        let rig = Rig::patient().await;
        let (outcome, peer) = rig.call(None, &answer, usize::MAX, true).await;
        assert_eq!(outcome, "200 ok");
        assert!(peer.unwrap().read_u8().await.is_err());
    }
}

#[tokio::test]
async fn a_refusal_arrives_though_the_server_never_reads_the_request() {
    let (rig, body) = (Rig::patient().await, [vec![0; LARGE].into()]);
    let refusing = async {
        let mut peer = rig.accept().await;
        peer.write_all(b"HTTP/1.1 413 Too Large\r\ncontent-length: 2\r\n\r\nno").await.unwrap();
        peer
    };
    let (outcome, _still_open) = tokio::join!(rig.post(&body), refusing);
    assert_eq!(outcome, "413 no");
    // Half a request is on that connection, so this takes a new one.
    assert_eq!(rig.call(None, OK, usize::MAX, true).await.0, "200 ok");
}

#[tokio::test]
async fn a_server_that_accepts_early_still_gets_the_whole_request() {
    let (rig, body) = (Rig::patient().await, [vec![0; LARGE].into()]);
    let accepting = async {
        let mut peer = rig.accept().await;
        peer.write_all(&OK[..OK.len() - 2]).await.unwrap();
        assert!(head(&mut peer).await.contains(&format!("content-length: {LARGE}\r\n")));
        peer.read_exact(&mut vec![0; LARGE]).await.unwrap();
        peer.write_all(b"ok").await.unwrap();
    };
    assert_eq!(tokio::join!(rig.post(&body), accepting).0, "200 ok");
}

#[tokio::test]
async fn calls_under_way_are_spread_over_pools() {
    let client = Rig::patient().await.client;
    let calls: Vec<_> =
        (0..=2 * CALLS_PER_POOL).map(|_| client.pool_with_room().unwrap()).collect();
    let under_way: Vec<usize> =
        client.pools.lock().iter().map(|pool| Arc::strong_count(pool) - 1).collect();
    assert_eq!(under_way, [CALLS_PER_POOL, CALLS_PER_POOL, 1]);
    drop(calls);
    let next = client.pool_with_room().unwrap();
    assert!(Arc::ptr_eq(&next, &client.pools.lock()[0]));
}
