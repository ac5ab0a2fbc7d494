//! The pages that set a project or an organisation up.

use askama::Template;
use proxium_engine::savers::ProjectSettings;
use proxium_engine::wire::Format;
use proxium_engine::{Profile, autopilot};
use proxium_pages::show::{Count, Dollars, Moment};
use proxium_store::{KeyKind, Provider, ProviderConfig, Refuser, Role};
use strum::VariantArray;

use super::frame::{Frame, SHARED};
use super::visit::{A_PAGE, Visit};
use super::{Shown, render};
use crate::connect::{Recipe, agent_recipes, managed_settings, mcp_recipe, signed_in_settings};
use crate::operations::autopilot::ReadAutopilot;
use crate::operations::keys::{Keys, ListKeys};
use crate::operations::members::{ListMembers, Members};
use crate::operations::providers::{ListProviders, Providers};
use crate::operations::requests::{ListRequests, Requests};
use crate::operations::tokens::{ListTokens, Tokens};

#[derive(Template)]
#[template(path = "connect.html")]
struct ConnectPage<'a> {
    frame: Frame<'a>,
    agents: [Recipe; 3],
    mcp: Recipe,
    managed: [Recipe; 2],
    signed_in: [Recipe; 4],
    keys: Keys,
    latest: Requests,
    /// For the app of the latest request.
    is_autopilot_on: bool,
}

pub(super) async fn connect(visit: Visit) -> Shown {
    let options = &visit.control.options;
    let frame = visit.frame().await?;
    // An admin who sets the project up waits for anyone's call, and everyone else for their own.
    let person = visit.who.email.as_deref().filter(|_| !frame.can_change()).unwrap_or_default();
    let newest = [("limit", "1"), ("window", "30d"), ("person", person)];
    let mut settings = ProjectSettings::default();
    if frame.may("read_autopilot") {
        settings = visit
            .read_without::<ReadAutopilot>(&SHARED, &[("window", "1h")])
            .await?
            .figures
            .project;
    }
    let latest = visit.read_without::<ListRequests>(&SHARED, &newest).await?;
    let is_autopilot_on = latest.requests.first().is_some_and(|request| {
        autopilot::Mode::of(&settings.of_app(&request.source)) == autopilot::Mode::On
    });
    render(&ConnectPage {
        frame,
        agents: agent_recipes(&options.gateway_url),
        mcp: mcp_recipe(&options.public_url),
        managed: managed_settings(&options.gateway_url, &settings),
        signed_in: signed_in_settings(options, &settings),
        keys: visit.read::<ListKeys>(&[("limit", "1")]).await?,
        latest,
        is_autopilot_on,
    })
}

#[derive(Template)]
#[template(path = "keys.html")]
struct KeysPage<'a> {
    frame: Frame<'a>,
    keys: Keys,
    tokens: Tokens,
}

pub(super) async fn keys(visit: Visit) -> Shown {
    render(&KeysPage {
        frame: visit.frame().await?,
        keys: visit.read::<ListKeys>(&A_PAGE).await?,
        tokens: visit.read_without::<ListTokens>(&["cursor"], &A_PAGE).await?,
    })
}

#[derive(Template)]
#[template(path = "providers.html")]
struct ProvidersPage<'a> {
    frame: Frame<'a>,
    list: Providers,
    /// What the form for a new provider starts with.
    blank: Provider,
}

impl ProvidersPage<'_> {
    fn has_price(&self, model: &str) -> bool {
        self.list.prices.iter().any(|price| price.model == model.to_lowercase())
    }
}

pub(super) async fn providers(visit: Visit) -> Shown {
    let config = ProviderConfig::default();
    let blank = Provider {
        name: String::new(),
        config,
        has_api_key: false,
        everywhere: false,
        position: 1,
    };
    render(&ProvidersPage {
        frame: visit.frame().await?,
        list: visit.read::<ListProviders>(&A_PAGE).await?,
        blank,
    })
}

#[derive(Template)]
#[template(path = "members.html")]
struct MembersPage<'a> {
    frame: Frame<'a>,
    list: Members,
}

impl MembersPage<'_> {
    fn reaches(&self, role: &Role) -> bool {
        self.frame.may("set_member_role") && *role <= self.frame.visit.who.role
    }
}

pub(super) async fn members(visit: Visit) -> Shown {
    render(&MembersPage {
        frame: visit.frame().await?,
        list: visit.read::<ListMembers>(&A_PAGE).await?,
    })
}
