//! The HTTP client for tool servers.
//!
//! The MCP library's own client parses an answer before it hands it over, which is too late to
//! keep its [`digits`]. So tool calls are posted here, and all other messages by the library.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Response, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ServerJsonRpcMessage};
use rmcp::transport::common::http_header::{EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::{Sse, SseStream};

use super::digits;
use crate::shorten::shorten;

const MAX_ANSWER_BYTES: usize = 16 << 20;
const MAX_REDIRECTS: usize = 10;
const MAX_ERROR_CHARS: usize = 4000;

type Error = StreamableHttpError<reqwest::Error>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

#[derive(Clone)]
pub(super) struct HttpClient(reqwest::Client);

impl HttpClient {
    pub(super) fn new() -> reqwest::Result<Self> {
        // Reusing a connection whose event stream was not read to its end stalls for 40 ms.
        let client = reqwest::Client::builder().pool_max_idle_per_host(0);
        client.redirect(Policy::custom(follow_within_origin)).build().map(Self)
    }
}

/// Any other redirect would lose the request's body, or take its session to another host.
fn follow_within_origin(attempt: Attempt<'_>) -> Action {
    let keeps_body =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let earlier = attempt.previous();
    let is_same_origin = earlier.iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_body && is_same_origin && earlier.len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<StreamableHttpPostResponse, Error> {
        if !is_tool_call(&message) {
            return self.0.post_message(uri, message, session, token, headers).await;
        }
        let request = self.0.post(&*uri).header(ACCEPT, "text/event-stream, application/json");
        let mut request = request.headers(headers.into_iter().collect::<HeaderMap>());
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(session) = &session {
            request = request.header(HEADER_SESSION_ID, &**session);
        }
        let response = request.json(&message).send().await.map_err(Error::Client)?;
        match response.status() {
            StatusCode::ACCEPTED | StatusCode::NO_CONTENT => {
                Ok(StreamableHttpPostResponse::Accepted)
            }
            StatusCode::NOT_FOUND if session.is_some() => Err(Error::SessionExpired),
            status if status.is_success() && is_event_stream(&response) => {
                Ok(StreamableHttpPostResponse::Sse(read_events(response), None))
            }
            _ => Ok(StreamableHttpPostResponse::Json(read_message(response).await?, None)),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<(), Error> {
        self.0.delete_session(uri, session, token, headers).await
    }

    /// An answer whose stream broke off is resumed here.
    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<Events, Error> {
        let events = self.0.get_stream(uri, session, last_event, token, headers).await?;
        Ok(events.map_ok(wrap_event).boxed())
    }
}

fn is_tool_call(message: &ClientJsonRpcMessage) -> bool {
    let ClientJsonRpcMessage::Request(request) = message else { return false };
    matches!(request.request, ClientRequest::CallToolRequest(_))
}

fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM_MIME_TYPE))
}

fn wrap_event(event: Sse) -> Sse {
    Sse { data: event.data.map(|data| digits::prepare(&data)), ..event }
}

fn read_events(response: Response) -> Events {
    let mut bytes = 0;
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(Error::Client)?;
        bytes += chunk.len();
        if bytes > MAX_ANSWER_BYTES {
            return Err(Error::ResponseBodyTooLarge { max_size: MAX_ANSWER_BYTES });
        }
        Ok(chunk)
    });
    SseStream::from_bytes_stream(chunks).map_ok(wrap_event).boxed()
}

async fn read_message(mut response: Response) -> Result<ServerJsonRpcMessage, Error> {
    let status = response.status();
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(Error::Client)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_ANSWER_BYTES {
            return Err(Error::ResponseBodyTooLarge { max_size: MAX_ANSWER_BYTES });
        }
    }
    let body = digits::prepare(&String::from_utf8_lossy(&body));
    // A throttle or a refused key is known by its status, whatever its body says.
    let is_refusal = matches!(status.as_u16(), 401 | 403 | 429);
    match serde_json::from_str::<ServerJsonRpcMessage>(&body) {
        Ok(message) if status.is_success() => Ok(message),
        Ok(error @ ServerJsonRpcMessage::Error(_)) if !is_refusal => Ok(error),
        _ => {
            let start = shorten(&body, MAX_ERROR_CHARS);
            Err(Error::UnexpectedServerResponse(format!("HTTP {status}: {start}").into()))
        }
    }
}
