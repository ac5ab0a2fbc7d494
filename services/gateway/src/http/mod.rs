//! The routes. They turn axum's requests into the gateway's own, and its replies into axum's.

mod bodies;

use std::any::Any;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderMap, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any};
use proxium_backend::OPENAI_BASE_PATH;
use proxium_engine::wire::Format;
use tower_http::catch_panic::CatchPanicLayer;

use self::bodies::{into_agent_request, into_response};
use crate::Gateway;
use crate::call::{self, API_ROUTES, Entrance, Refusal, guess_format, is_websocket};

/// Routes that hold no conversation, and that Codex expects beside `/responses`.
const CODEX_ROUTES: [&str; 3] = ["/alpha/search", "/images/generations", "/images/edits"];

impl Gateway {
    /// Everything under `/v1`, for callers with a gateway key.
    pub fn router(&self) -> Router {
        let api = self.api(Entrance::Keyed);
        Router::new().nest("/v1", api.clone()).nest(OPENAI_BASE_PATH, api)
    }

    /// The routes that follow a base URL. The local router passes on whatever it has no route for.
    pub fn api(&self, entrance: Entrance) -> Router {
        let pod = self.0.clone();
        let pass_on = {
            let pod = pod.clone();
            async move |request: Request| {
                into_response(call::pass_on(pod, entrance, into_agent_request(request)).await)
            }
        };
        let is_keyed = entrance == Entrance::Keyed;
        let other_method: MethodRouter =
            if is_keyed { any(wrong_method) } else { any(pass_on.clone()) };

        let mut routes = Router::new();
        for route in API_ROUTES {
            let pod = pod.clone();
            let serve = async move |request: Request| {
                into_response(call::serve(pod, entrance, route, into_agent_request(request)).await)
            };
            routes = routes.route(route.path, other_method.clone().post(serve));
        }
        if is_keyed {
            let post_outcome = {
                let pod = pod.clone();
                async move |request: Request| {
                    into_response(call::post_outcome(pod, into_agent_request(request)).await)
                }
            };
            routes = routes.route("/outcomes", other_method.clone().post(post_outcome));
            let list = async move |request: Request| {
                into_response(call::list_models(&pod, &request.into_parts().0).await)
            };
            routes =
                routes.route("/models", other_method.clone().get(list)).fallback(no_such_route);
            for path in CODEX_ROUTES {
                routes = routes.route(path, other_method.clone().post(pass_on.clone()));
            }
        } else {
            routes = routes.fallback(pass_on);
        }
        routes.layer(CatchPanicLayer::custom(after_panic))
    }
}

/// Codex tries a WebSocket first. On 426 it falls back at once; anything else costs it seven attempts.
async fn wrong_method(uri: Uri, headers: HeaderMap) -> Response {
    let refusal = if is_websocket(&headers) { Refusal::WebSocket } else { Refusal::WrongMethod };
    let allowed = if uri.path() == "/models" { "GET, HEAD" } else { "POST" };
    ([(header::ALLOW, allowed)], into_response(refusal.reply(guess_format(uri.path(), &headers))))
        .into_response()
}

async fn no_such_route(uri: Uri, headers: HeaderMap) -> Response {
    into_response(Refusal::NoRoute.reply(guess_format(uri.path(), &headers)))
}

/// Clients of every format find the message in this format's error.
fn after_panic(_: Box<dyn Any + Send>) -> Response {
    into_response(Refusal::Internal.reply(Format::Messages))
}
