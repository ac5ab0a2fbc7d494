//! Keeps other sites' pages away from a server that has no sign-in.

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use url::{Host, Url};

pub fn only_from_this_machine(routes: Router) -> Router {
    routes.layer(from_fn(async |request: Request, next: Next| match is_own(request.headers()) {
        true => next.run(request).await,
        false => (
            StatusCode::FORBIDDEN,
            "Proxium answers only programs on this machine, and its own pages.\n",
        )
            .into_response(),
    }))
}

/// A name that was pointed at loopback shows in Host, and another site's script or form in Origin.
fn is_own(headers: &HeaderMap) -> bool {
    let Some(own) =
        headers.get(header::HOST).and_then(|host| Some(format!("http://{}", host.to_str().ok()?)))
    else {
        return false;
    };
    let on_loopback = Url::parse(&own).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    });
    on_loopback && headers.get(header::ORIGIN).is_none_or(|origin| origin == own.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_must_be_loopback_and_an_origin_must_be_that_host() {
        let own = |host: &str, origin: Option<&str>| {
            let headers = [(header::HOST, Some(host)), (header::ORIGIN, origin)].into_iter();
            is_own(
                &headers
                    .filter_map(|(name, value)| Some((name, value?.parse().unwrap())))
                    .collect(),
            )
        };
        assert!(
            own("127.0.0.1:9", None)
                && own("[::1]:9", None)
                && own("localhost:9", Some("http://localhost:9"))
        );
        assert!(
            !own("rebound.example:9", None) && !own("127.0.0.1.example", None) && !own("", None)
        );
        assert!(
            !own("127.0.0.1:9", Some("https://site.example")) && !own("127.0.0.1:9", Some("null"))
        );
        assert!(!own("127.0.0.1:9", Some("http://127.0.0.1:3000")));
    }
}
