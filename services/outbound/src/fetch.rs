//! A small request, whose answer is read whole.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response};
use url::Url;

use crate::{BoxError, Transport, Upload, innermost};

pub(crate) const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_FETCHED_BYTES: usize = 1 << 20;

/// A POST if it has a body, and otherwise a GET. The error has no address in it.
pub async fn fetch(
    transport: &dyn Transport,
    url: &str,
    headers: &[(&'static str, &str)],
    body: Option<String>,
) -> Result<Response<Bytes>, String> {
    let exchange = async {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = Request::builder().method(method).uri(Url::parse(url)?.as_str());
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        if headers.iter().all(|(name, _)| *name != "user-agent") {
            request = request.header("user-agent", concat!("Proxium/", env!("CARGO_PKG_VERSION")));
        }
        let request = request.body(Upload::new(Vec::from_iter(body.map(Bytes::from))))?;
        let (head, mut answer) = transport.send(request).await?.into_parts();
        while answer.read().await? {
            if answer.arrived.len() > MAX_FETCHED_BYTES {
                return Err("its answer is larger than 1 MB".into());
            }
        }
        Ok::<_, BoxError>(Response::from_parts(head, std::mem::take(&mut answer.arrived).into()))
    };
    match tokio::time::timeout(FETCH_TIMEOUT, exchange).await {
        Ok(answered) => answered.map_err(|error| innermost(&*error)),
        Err(_) => Err("it did not answer in time".to_owned()),
    }
}
