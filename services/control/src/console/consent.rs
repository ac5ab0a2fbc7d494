//! The pages on which a person lets an agent sign in as them.

use askama::Template;
use axum::Form;
use proxium_store::{Credential, Project};
use serde::Deserialize;
use url::Url;

use super::sso::leave_for;
use super::visit::Visit;
use super::{Shown, render};
use crate::error::{Error, Result};
use crate::link;
use crate::oauth::client::{Client, is_loopback};
use crate::oauth::device::as_shown;
use crate::oauth::grant::{Code, Consent, Ticket, may_sign_in};
use crate::operation::fingerprint;

#[derive(Template)]
#[template(path = "consent.html")]
struct Page<'a> {
    step: Step<'a>,
    places: &'a [Place<'a>],
}

enum Step<'a> {
    EnterCode { was_wrong: bool },
    Gateway { client: String, user_code: String },
    Mcp { client: String, destination: &'a str },
    Done { is_allowed: bool },
}

/// A project, or all of an organisation's.
struct Place<'a> {
    who: &'a Credential,
    project: Option<Project>,
}

impl Place<'_> {
    fn id(&self) -> String {
        self.project.as_ref().map_or(self.who.org.0, |project| project.id.0).to_string()
    }

    fn label(&self) -> String {
        let project = self.project.as_ref().map_or("all projects", |project| &project.name);
        format!(
            "{} · {project}, as {}",
            self.who.org_name,
            self.who.email.as_deref().unwrap_or("the first owner")
        )
    }
}

/// In every organisation that the browser has signed in to.
async fn places(visit: &Visit) -> Result<Vec<Place<'_>>> {
    let mut places = Vec::new();
    for who in visit.sessions.all() {
        let projects = visit.control.store.tenant(who.org).await?.projects().await?;
        let own = projects.into_iter().filter(|project| who.sees(project.id)).map(Some);
        places.extend(own.chain([None]).map(|project| Place { who, project }));
    }
    Ok(places)
}

async fn gateway_places(visit: &Visit) -> Result<Vec<Place<'_>>> {
    let mut places = places(visit).await?;
    places.retain(|place| {
        place.project.as_ref().is_some_and(|project| may_sign_in(place.who, project))
    });
    if places.is_empty() {
        let step = "no project of yours lets its members' agents sign in. An admin can allow that on the Keys page";
        return Err(Error::Forbidden(step.to_owned()));
    }
    Ok(places)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Answer {
    place: String,
    read_only: bool,
    allow: bool,
}

impl Answer {
    async fn consent<'a>(
        &self,
        visit: &Visit,
        places: &'a [Place<'_>],
        client_name: &'a str,
    ) -> Result<(Consent<'a>, Option<&'a Project>)> {
        let place = places.iter().find(|place| place.id() == self.place);
        let place = place
            .ok_or_else(|| Error::invalid("place", "is none of yours. Load the page again"))?;
        let tenant = visit.control.store.tenant(place.who.org).await?;
        Ok((Consent { tenant, who: place.who, client_name }, place.project.as_ref()))
    }
}

pub(super) async fn device_page(visit: Visit) -> Shown {
    let typed = visit.parameter("user_code");
    let user_code = as_shown(typed);
    match visit.control.store.waiting_device(&user_code).await? {
        Some(client) => render(&Page {
            step: Step::Gateway { client, user_code },
            places: &gateway_places(&visit).await?,
        }),
        None => {
            render(&Page { step: Step::EnterCode { was_wrong: !typed.is_empty() }, places: &[] })
        }
    }
}

pub(super) async fn answer_device(visit: Visit, Form(answer): Form<Answer>) -> Shown {
    let (store, user_code) = (&visit.control.store, as_shown(visit.parameter("user_code")));
    let Some(client) = store.waiting_device(&user_code).await? else {
        return render(&Page { step: Step::EnterCode { was_wrong: true }, places: &[] });
    };
    let mut ticket: Option<Ticket> = None;
    if answer.allow
        && let (consent, Some(project)) =
            answer.consent(&visit, &gateway_places(&visit).await?, &client).await?
    {
        ticket = Some(consent.grant_gateway(project).await?);
    }
    store.answer_device(&user_code, ticket.as_ref()).await?;
    render(&Page { step: Step::Done { is_allowed: ticket.is_some() }, places: &[] })
}

/// The client that asks, and where its code is to go. A fault is shown, and never sent to that address.
async fn asking(visit: &Visit) -> Result<(Client, Url)> {
    let client = Client::with_id(&visit.control, visit.parameter("client_id")).await?;
    let redirect =
        Url::parse(visit.parameter("redirect_uri")).ok().filter(|uri| client.redirects_to(uri));
    let redirect = redirect.ok_or_else(|| {
        Error::invalid("redirect_uri", "is not one that the client has registered")
    })?;
    if visit.parameter("response_type") != "code" {
        return Err(Error::invalid("response_type", "must be code"));
    }
    if visit.parameter("code_challenge_method") != "S256"
        || visit.parameter("code_challenge").len() != 43
    {
        return Err(Error::invalid("code_challenge", "is needed, by the method S256"));
    }
    let mcp = link(&visit.control.options.public_url, "/mcp");
    if !["", &mcp].contains(&visit.parameter("resource")) {
        return Err(Error::invalid("resource", format!("must be {mcp}")));
    }
    Ok((client, redirect))
}

pub(super) async fn mcp_page(visit: Visit) -> Shown {
    let (client, redirect) = asking(&visit).await?;
    let destination = if is_loopback(&redirect) {
        "a program on this computer"
    } else {
        redirect.host_str().unwrap_or_default()
    };
    render(&Page {
        step: Step::Mcp { client: client.name(), destination },
        places: &places(&visit).await?,
    })
}

pub(super) async fn answer_mcp(visit: Visit, Form(answer): Form<Answer>) -> Shown {
    let (client, mut redirect) = asking(&visit).await?;
    let outcome = if answer.allow {
        let (places, name) = (places(&visit).await?, client.name());
        let (consent, project) = answer.consent(&visit, &places, &name).await?;
        let client_id = fingerprint(&visit.parameter("client_id"));
        let code = Code {
            ticket: consent.grant_mcp(client_id, project, answer.read_only).await?,
            redirect_uri: visit.parameter("redirect_uri").to_owned(),
            challenge: visit.parameter("code_challenge").to_owned(),
        };
        ("code", code.sign(&visit.control.store)?)
    } else {
        ("error", "access_denied".to_owned())
    };
    let state = Some(("state", visit.parameter("state"))).filter(|(_, state)| !state.is_empty());
    redirect.query_pairs_mut().append_pair(outcome.0, &outcome.1).extend_pairs(state);
    leave_for(&redirect)
}
