//! The installed router while it runs: the routes for its hooks and its page.

use std::sync::Arc;

use axum::extract::{Form, Path, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use proxium_backend::digest;
use proxium_engine::savers;
use proxium_outbound::Network;
use serde::Deserialize;
use tokio::sync::Notify;

use super::announced::Announced;
use super::document::{Action, edit};
use super::guard::{self, Announcement, Guard};
use super::settings::CLAUDE_PATH;
use super::{InstallError, Installed};
use crate::agent::Syntax;
use crate::backend::PROJECT;
use crate::{LocalRouter, Options};

pub(crate) struct Running {
    /// As they were at its start. Only the modes and the window are read again.
    settings: Installed,
    guard: Arc<Guard>,
    stop: Notify,
}

impl LocalRouter {
    pub async fn start_installed(settings: Installed) -> Result<Self, InstallError> {
        let failed = |error: &dyn std::fmt::Display| InstallError::Other(error.to_string());
        let files = ["NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"]
            .iter()
            .filter_map(|name| settings.environment.get(*name));
        let extra_certificates: Vec<u8> =
            files.flat_map(|path| std::fs::read(path).unwrap_or_default()).collect();
        let announced = Announced::read(&settings.state_dir);
        let guard = Guard::new(settings.claude.usual().to_owned(), announced, &extra_certificates)
            .map_err(|error| failed(&error))?;
        let options = Options {
            state_dir: settings.state_dir.clone(),
            upstreams: settings.routed_upstreams()?,
            allow_private_upstreams: true,
            settings: settings.app_settings(),
            apps_without_window: settings.apps_without_window.clone(),
            prices: Default::default(),
            cache_lifetime_seconds: None,
            agent_folder: None,
        };
        let router = Self::start(options, &Network { proxies: None, extra_certificates })
            .await
            .map_err(|error| failed(&error))?;
        Ok(Self {
            installed: Some(Arc::new(Running {
                settings,
                guard: Arc::new(guard),
                stop: Notify::new(),
            })),
            ..router
        })
    }

    /// Ends when `install` or `uninstall` has asked the router to stop.
    pub async fn asked_to_stop(&self) {
        match &self.installed {
            Some(running) => running.stop.notified().await,
            None => std::future::pending().await,
        }
    }

    async fn read_settings_again(&self) {
        if let Ok(Some(settings)) = Installed::read(&self.file.options().state_dir) {
            self.file.set_settings(settings.app_settings());
            self.gateway.reload(&[PROJECT]).await;
        }
    }
}

type Shared = (LocalRouter, Arc<Running>);

pub(crate) fn routes(router: &LocalRouter) -> Router {
    let any_router = Router::new().route("/_router", get(async || crate::agent::ROUTER_GREETING));
    let Some(running) = router.installed.clone() else { return any_router };
    let (_, entrance) = router.file.options().upstreams.entrances().remove(0);
    let of_claude = Router::new()
        .nest("/v1", router.gateway.api(entrance))
        .layer(from_fn_with_state(running.guard.clone(), guard::check));
    let own = Router::new()
        .route("/_router/session", post(announce))
        .route(
            "/_router/end",
            post(async |State((router, _)): State<Shared>, Json(session): Json<String>| {
                router.gateway.end_session(&session)
            }),
        )
        .route(
            "/_router/stop",
            post(async |State((_, running)): State<Shared>| running.stop.notify_one()),
        )
        .route_layer(from_fn_with_state(running.clone(), with_the_secret))
        .route(
            "/_router/proof/{challenge}",
            get(async |State((_, running)): State<Shared>, Path(challenge): Path<String>| {
                running.settings.proof(&challenge)
            }),
        )
        .route("/_router/mode", post(set_mode));
    own.with_state((router.clone(), running)).merge(any_router).nest(CLAUDE_PATH, of_claude)
}

async fn with_the_secret(
    State(running): State<Arc<Running>>,
    request: Request,
    next: Next,
) -> Response {
    let given = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    if given.map(digest) != Some(digest(&running.settings.secret)) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    next.run(request).await
}

async fn announce(State((router, running)): State<Shared>, Json(announcement): Json<Announcement>) {
    running.guard.note(announcement);
    router.read_settings_again().await;
}

#[derive(Deserialize)]
struct ModeChoice {
    saver: String,
    mode: String,
}

async fn set_mode(
    State((router, running)): State<Shared>,
    Form(ModeChoice { saver, mode }): Form<ModeChoice>,
) -> Response {
    if !savers::named(&saver).is_some_and(|saver| saver.modes.contains(&mode.as_str())) {
        return (StatusCode::BAD_REQUEST, "there is no such saver or mode").into_response();
    }
    let path = Installed::path_in(&running.settings.state_dir);
    let store = || {
        let text = super::read(&path)?.unwrap_or_else(|| running.settings.text());
        let text = edit(Syntax::Toml, &text, &[saver], Action::Set(&mode.into()))
            .map_err(|cause| InstallError::file(&path, cause))?;
        super::write(&path, Some(text.as_bytes()), 0o600)
    };
    if let Err(error) = store() {
        return (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response();
    }
    router.read_settings_again().await;
    ([("hx-trigger", "changed")], StatusCode::NO_CONTENT).into_response()
}
