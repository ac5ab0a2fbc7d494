//! The console interface: pages that show operations' output, and forms that call them.

mod action;
mod audit;
mod cheaper_calls;
mod consent;
mod conversation;
mod entrance;
mod frame;
mod instruction;
mod known_browser;
mod organisation;
mod own_spend;
mod proof;

mod requests;
mod savings;
mod sentence;
mod sessions;
mod settings;
mod spend;
mod sso;
mod visit;

use askama::Template;
use axum::Router;
use axum::http::Method;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use tower_http::csrf::CsrfLayer;

use self::sentence::Sentence;
use crate::error::Error;
use crate::{Control, Options};

fn table() -> Vec<(Method, &'static str, MethodRouter<Control>)> {
    vec![
        (Method::GET, "/", get(spend::overview)),
        (Method::GET, "/spend", get(spend::page)),
        (Method::GET, "/spend.csv", get(spend::csv)),
        (Method::GET, "/requests", get(requests::page)),
        (Method::GET, "/conversations", get(conversation::list)),
        (Method::GET, "/proof", get(proof::page)),
        (Method::GET, "/savings", get(savings::page)),
        (Method::GET, "/autopilot", get(savings::page)),
        (Method::GET, "/plan-reuse", get(savings::plan_reuse)),
        (Method::GET, "/pruning", get(savings::pruning)),
        (Method::GET, "/caching", get(savings::caching)),
        (Method::GET, "/window", get(savings::window)),
        (Method::GET, "/cheaper-calls", get(cheaper_calls::page)),
        (Method::GET, "/conversation", get(conversation::page)),
        (Method::GET, "/instruction", get(instruction::page)),
        (Method::GET, "/connect", get(settings::connect)),
        (Method::GET, "/keys", get(settings::keys)),
        (Method::GET, "/providers", get(settings::providers)),
        (Method::GET, "/members", get(settings::members)),
        (Method::GET, "/budgets", get(organisation::budgets)),
        (Method::GET, "/settings", get(organisation::settings)),
        (Method::GET, "/audit", get(audit::page)),
        (Method::POST, "/do/{operation}", post(action::perform)),
        (Method::GET, "/me", get(own_spend::page)),
        (Method::GET, "/device", get(consent::device_page)),
        (Method::POST, "/device", post(consent::answer_device)),
        (Method::GET, "/oauth/authorize", get(consent::mcp_page)),
        (Method::POST, "/oauth/authorize", post(consent::answer_mcp)),
        (Method::GET, "/sign-in", get(entrance::sign_in_page)),
        (Method::POST, "/sign-in", post(entrance::sign_in)),
        (Method::GET, "/sign-in/{link}", get(entrance::follow_sign_in_link)),
        (Method::GET, "/sso", get(sso::find)),
        (Method::GET, "/sso/{organisation}", get(sso::start)),
        (Method::GET, "/sso/{organisation}/callback", get(sso::finish)),
        (Method::GET, "/sign-up", get(entrance::sign_up_page)),
        (Method::POST, "/sign-up", post(entrance::sign_up)),
        (Method::GET, "/password/{link}", get(entrance::password_page)),
        (Method::POST, "/password/{link}", post(entrance::set_password)),
        (Method::POST, "/password", post(entrance::choose_password)),
        (Method::POST, "/sign-out", post(entrance::sign_out)),
        (Method::GET, "/static/{file}", get(proxium_pages::assets::serve)),
    ]
}

/// Every route of the console, so that a test of their access rules cannot miss one.
pub fn routes() -> Vec<(Method, &'static str)> {
    table().into_iter().map(|(method, path, _)| (method, path)).collect()
}

pub(crate) fn router(options: &Options) -> Router<Control> {
    let routes = table()
        .into_iter()
        .fold(Router::new(), |router, (_, path, handler)| router.route(path, handler));
    let routes =
        routes.fallback(async || Failure(Error::NotFound("there is no such page".to_owned())));
    // A proxy in front may change the Host header, so the public address counts as this site too.
    let csrf = CsrfLayer::new()
        .add_trusted_origin(options.public_url.origin().ascii_serialization())
        .unwrap_or_default();
    proxium_pages::with_strict_headers(routes.layer(csrf))
}

type Shown = Result<Response, Failure>;

fn render(page: &impl Template) -> Shown {
    Ok(Html(page.render().map_err(Error::internal)?).into_response())
}

/// An error, as a page.
#[derive(Template)]
#[template(path = "failure.html")]
struct Failure(Error);

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0.report(), Html(self.render().unwrap_or_default())).into_response()
    }
}

/// An error, as a line for a page that is already shown.
#[derive(Template)]
#[template(path = "parts/refused.html")]
struct Refused(Error);

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        (self.0.report(), Html(self.render().unwrap_or_default())).into_response()
    }
}
