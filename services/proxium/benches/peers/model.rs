//! A provider that costs next to nothing, and writes each event on its own as a real one does.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};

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

/// Returns its address.
pub(crate) fn start() -> String {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let listener = socket.listen(4096).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let answers: &'static (String, Vec<String>) = Box::leak(Box::new(answers()));
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(serve(socket, answers));
        }
    });
    address
}

async fn serve(socket: TcpStream, (whole, events): &(String, Vec<String>)) -> std::io::Result<()> {
    socket.set_nodelay(true)?;
    let (mut socket, mut body) = (BufReader::new(socket), Vec::new());
    loop {
        let mut line = String::new();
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
            memchr::memmem::find(&body[..body.len().min(50_000)], answer.words().as_bytes()).is_some()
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
        let mut pace = tokio::time::interval(Duration::from_millis(1));
        pace.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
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
    }
}

/// Text, and then a read of `a.rs` that plans the same read again. Whole, and as chunks of one event each.
fn answers() -> (String, Vec<String>) {
    let arguments = json!({"path": "a.rs", "proxium_next": [crate::support::reading("a.rs")]}).to_string();
    let call = |arguments: &str| json!([{"index": 0, "id": ID, "type": "function", "function": {"name": "read", "arguments": arguments}}]);
    let usage = json!({"prompt_tokens": 100_000, "completion_tokens": 200, "total_tokens": 100_200, "prompt_tokens_details": {"cached_tokens": 98_000}});
    let envelope = |choices: Value, usage: &Value| json!({"id": "chatcmpl-0123456789", "object": "chat.completion.chunk", "created": 1, "model": "simulated", "choices": choices, "usage": usage});
    let message = json!({"role": "assistant", "content": "I will read it.", "tool_calls": call(&arguments)});
    let whole = envelope(json!([{"index": 0, "message": message, "finish_reason": "tool_calls"}]), &usage);

    let pieces = arguments.as_bytes().chunks(4).map(|piece| json!({"tool_calls": [{"index": 0, "function": {"arguments": str::from_utf8(piece).unwrap()}}]}));
    let text = std::iter::repeat_n(json!({"content": " word"}), EVENTS - 4 - pieces.len());
    let deltas = text.chain([json!({"tool_calls": call("")})]).chain(pieces).map(|delta| (delta, None));
    let chunks = deltas.chain([(json!({}), Some("tool_calls"))]).map(|(delta, finish)| {
        envelope(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), &Value::Null)
    });
    let data = chunks
        .chain([envelope(json!([]), &usage)])
        .map(|chunk| chunk.to_string())
        .chain(["[DONE]".to_owned()]);
    (whole.to_string(), data.map(|data| format!("{:x}\r\ndata: {data}\n\n\r\n", data.len() + 8)).collect())
}
