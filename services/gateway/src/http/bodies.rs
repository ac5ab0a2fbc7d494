//! Bodies, from axum's type to the gateway's and back.

use std::io;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::call::{AgentRequest, Reply, ReplyBody, UnreadBody};

pub(super) fn into_agent_request(request: Request) -> AgentRequest {
    request.map(|body| {
        if body.is_end_stream() {
            return UnreadBody::default();
        }
        UnreadBody::new(body.into_data_stream().map_err(io::Error::other).boxed())
    })
}

pub(super) fn into_response(reply: Reply) -> Response {
    reply.map(|body| match body {
        ReplyBody::Stream(chunks) => Body::from_stream(chunks),
        ReplyBody::Whole(pieces) => match <[Bytes; 1]>::try_from(pieces) {
            Ok([only]) => only.into(),
            Err(pieces) => Body::from_stream(stream::iter(pieces).map(io::Result::Ok)),
        },
    })
}
