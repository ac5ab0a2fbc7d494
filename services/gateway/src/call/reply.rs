//! What the agent gets.

use std::io;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use http::{HeaderValue, StatusCode, header};

pub(crate) type Reply = http::Response<ReplyBody>;

pub(crate) enum ReplyBody {
    /// In pieces, which share the provider's own bytes.
    Whole(Vec<Bytes>),
    /// An error breaks the connection off.
    Stream(BoxStream<'static, io::Result<Bytes>>),
}

impl ReplyBody {
    pub(super) fn of(bytes: impl Into<Bytes>) -> Self {
        Self::Whole(vec![bytes.into()])
    }
}

/// A reply that Proxium has written itself.
pub(super) fn own_reply(
    status: StatusCode,
    content_type: &'static str,
    body: impl Into<Bytes>,
) -> Reply {
    let mut reply = Reply::new(ReplyBody::of(body));
    *reply.status_mut() = status;
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply
}
