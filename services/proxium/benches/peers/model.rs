//! A provider that costs next to nothing, and writes each event on its own as a real one does.

use std::time::Duration;

use proxium_simulator::{Api, Bill, Call, Model, Move};
use serde_json::json;
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio_rustls::server::TlsStream;

use crate::support::{reading, tls_acceptor};

const EVENTS: usize = 200;
/// Where a call's id goes. It is as long as one.
const ID: &str = "call_########################";

/// What the model does, which a request says by these words in its task.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answer {
    Whole,
    Streamed,
    Paced,
    Endless,
}

impl Answer {
    pub(crate) fn words(self) -> &'static str {
        ["Answer whole.", "Answer streamed.", "Answer paced.", "Answer endlessly."][self as usize]
    }
}

/// It speaks TLS, as `localhost`.
pub(crate) struct Server {
    pub(crate) port: u16,
    pub(crate) certificate: NamedTempFile,
}

impl Server {
    pub(crate) fn root(&self) -> String {
        format!("https://localhost:{}", self.port)
    }
}

/// In one format: whole, and as chunks of one event each.
type Answers = (Api, String, Vec<String>);

pub(crate) fn start() -> Server {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let listener = socket.listen(4096).unwrap();
    let port = listener.local_addr().unwrap().port();
    let (acceptor, certificate) = tls_acceptor(b"http/1.1");
    let answers: &'static [Answers; 3] = Box::leak(Box::new(Api::ALL.map(answers)));
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            socket.set_nodelay(true).unwrap();
            let accepting = acceptor.accept(socket);
            tokio::spawn(async move { serve(accepting.await?, answers).await });
        }
    });
    Server { port, certificate }
}

async fn serve(socket: TlsStream<TcpStream>, answers: &[Answers]) -> std::io::Result<()> {
    let (mut socket, mut body) = (BufReader::new(socket), Vec::new());
    loop {
        let mut line = String::new();
        socket.read_line(&mut line).await?;
        let Some((_, whole, events)) = answers.iter().find(|(api, ..)| line.contains(api.path()))
        else {
            return Ok(());
        };
        while line != "\r\n" {
            line.clear();
            if socket.read_line(&mut line).await? == 0 {
                return Ok(());
            }
            if let Some(length) = line.to_lowercase().strip_prefix("content-length:") {
                body.resize(length.trim().parse().unwrap(), 0);
            }
        }
        socket.read_exact(&mut body).await?;
        let id = format!("call_{:.23}x", uuid::Uuid::new_v4().simple().to_string());
        let asks = |answer: Answer| {
            memchr::memmem::find(&body[..body.len().min(50_000)], answer.words().as_bytes())
                .is_some()
        };
        if asks(Answer::Whole) {
            let head = format!(
                "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n",
                whole.len()
            );
            socket.write_all((head + whole.replace(ID, &id).as_str()).as_bytes()).await?;
            continue;
        }
        let (is_paced, is_endless) = (asks(Answer::Paced), asks(Answer::Endless));
        socket
            .write_all(
                b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n",
            )
            .await?;
        // A late tick is made up, so that a busy machine does not lengthen the answer.
        let mut pace = tokio::time::interval(Duration::from_millis(1));
        for event in events {
            if is_paced {
                pace.tick().await;
            }
            socket.write_all(event.replace(ID, &id).as_bytes()).await?;
            if is_endless {
                return socket.read_u8().await.map(drop);
            }
        }
        socket.write_all(b"0\r\n\r\n").await?;
        socket.flush().await?;
    }
}

/// Text, and then a read of `a.rs` that plans the same read again.
fn answers(api: Api) -> Answers {
    let call = Call { id: ID.to_owned(), ..Call::new("read", json!({"path": "a.rs"})) };
    let bill = Some(Bill {
        input: 3,
        cache_read: 98_000,
        cache_write: 2000,
        output: 200,
        ..Bill::default()
    });
    let render = |stream: bool, text: String| {
        let answer = Move {
            text,
            bill,
            thinks: true,
            ..Move::calls([call.clone().planning(json!([reading("a.rs")]))])
        };
        let request = json!({"model": "simulated", "stream": stream, "stream_options": {"include_usage": true}});
        let chunks = Model::default()
            .call(
                axum::http::Request::post(api.path()).body(request.to_string().into()).unwrap(),
                |_| answer.into(),
            )
            .chunks;
        chunks.into_iter().map(|(_, chunk)| String::from_utf8(chunk.to_vec()).unwrap())
    };
    // The simulator puts this much text in one event.
    let text = |events: usize| "Twenty-three characters".repeat(events);
    let events = render(true, text(1 + EVENTS - render(true, text(1)).len()));
    (
        api,
        render(false, text(1)).collect(),
        events.map(|event| format!("{:x}\r\n{event}\r\n", event.len())).collect(),
    )
}
