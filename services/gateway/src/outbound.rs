//! Calls to addresses that a tenant has chosen: providers, issuers, token endpoints and webhooks.

use std::time::Duration;

use axum::BoxError;
use axum::http::{HeaderMap, Method, Request, Response, StatusCode};
use bytes::Bytes;
use url::Url;

use crate::client::{Client, Download};
use crate::{Network, address};

const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_FETCHED_BYTES: usize = 1 << 20;

/// Every call goes through the address rules, and no redirect is followed.
pub struct Outbound {
    client: Client,
    allow_private: bool,
}

impl Outbound {
    /// For [`Self::fetch`] alone.
    pub fn new(allow_private: bool) -> Result<Self, BoxError> {
        Self::through(&Network::default(), allow_private, FETCH_TIMEOUT)
    }

    pub(crate) fn through(
        network: &Network,
        allow_private: bool,
        read_timeout: Duration,
    ) -> Result<Self, BoxError> {
        Ok(Self { client: Client::new(allow_private, read_timeout, network)?, allow_private })
    }

    pub(crate) async fn send(
        &self,
        method: &Method,
        url: Url,
        headers: HeaderMap,
        body: &[Bytes],
    ) -> Result<Response<Download>, BoxError> {
        if !self.allow_private {
            address::check(&url)?;
        }
        let mut request = Request::builder().method(method).uri(String::from(url)).body(())?;
        *request.headers_mut() = headers;
        self.client.send(request, body).await
    }

    /// A small exchange: a POST if it has a body, and otherwise a GET. The error has no address in it.
    pub async fn fetch(
        &self,
        url: &str,
        headers: &[(&'static str, &str)],
        body: Option<String>,
    ) -> Result<(StatusCode, Bytes), String> {
        let exchange = async {
            let method = if body.is_some() { Method::POST } else { Method::GET };
            let mut sent = HeaderMap::new();
            for (name, value) in headers {
                sent.insert(*name, value.parse()?);
            }
            let body = Vec::from_iter(body.map(Bytes::from));
            let (head, mut answer) =
                self.send(&method, url.parse()?, sent, &body).await?.into_parts();
            while answer.read().await? {
                if answer.arrived.len() > MAX_FETCHED_BYTES {
                    return Err("its answer is larger than 1 MB".into());
                }
            }
            Ok::<_, BoxError>((head.status, std::mem::take(&mut answer.arrived).into()))
        };
        match tokio::time::timeout(FETCH_TIMEOUT, exchange).await {
            Ok(answered) => answered.map_err(|error| innermost(&*error)),
            Err(_) => Err("it did not answer in time".to_owned()),
        }
    }
}

/// The innermost cause has no URL in it.
pub(crate) fn innermost(error: &dyn std::error::Error) -> String {
    let mut cause = error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}
