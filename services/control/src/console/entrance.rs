//! Signing in, up and out, and setting a password by link.

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect};
use axum_extra::extract::CookieJar;
use proxium_store::{Account, LinkPurpose, NewAuditEntry, Tenant};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::sentence::Sentence;
use super::sessions::Sessions;
use super::visit::Visit;
use super::{Shown, render, sso};
use crate::auth::attempts::Client;
use crate::auth::password;
use crate::error::{Error, Result};
use crate::operation::Interface;
use crate::operations::members::CreateResetLink;
use crate::{Control, onboarding};

const MAX_SIGN_UPS: i32 = 20;
const SIGN_UP_MINUTES: i32 = 15;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    email: String,
    password: String,
    organisation: String,
    /// From the page's address.
    #[serde(skip)]
    next: String,
}

#[derive(PartialEq, Eq)]
enum EntranceForm {
    SignIn,
    SignUp,
    /// For a member of this organisation, whose address may already be fixed.
    Password {
        organisation: String,
        has_email: bool,
    },
}

#[derive(Template)]
#[template(path = "entrance.html")]
struct Page<'a> {
    form: EntranceForm,
    fields: &'a Fields,
    error: Option<Error>,
    allow_sign_up: bool,
}

impl Page<'_> {
    fn is_wrong(&self, field: &str) -> bool {
        self.error.as_ref().and_then(Error::argument) == Some(field)
    }
}

fn show(control: &Control, form: EntranceForm, fields: &Fields, error: Option<Error>) -> Shown {
    let status = error.as_ref().map(Error::report).unwrap_or_default();
    Ok((
        status,
        render(&Page { form, fields, error, allow_sign_up: control.options.allow_sign_up })?,
    )
        .into_response())
}

/// Commits the transaction with a new session in it, and sends the member on.
pub(super) async fn enter(
    control: &Control,
    cookies: &CookieJar,
    tenant: Tenant,
    member: Uuid,
    path: &str,
) -> Shown {
    let mut sessions = Sessions::of(control, cookies).await?;
    sessions.begin(control, tenant, member).await?;
    Ok(sessions.enter(control, path)?)
}

/// The page that was asked for before signing in.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Destination {
    pub(super) next: String,
}

pub(super) async fn sign_in_page(
    State(control): State<Control>,
    Query(to): Query<Destination>,
) -> Shown {
    show(&control, EntranceForm::SignIn, &Fields { next: to.next, ..Fields::default() }, None)
}

pub(super) async fn sign_in(
    State(control): State<Control>,
    cookies: CookieJar,
    client: Client,
    Query(to): Query<Destination>,
    Form(fields): Form<Fields>,
) -> Shown {
    let organisation = Some(fields.organisation.trim())
        .filter(|name| !name.is_empty() && !name.contains(char::is_control));
    let accounts = match password::sign_in(
        &control.store,
        &fields.email,
        &fields.password,
        organisation,
        &client,
    )
    .await
    {
        Ok(accounts) => accounts,
        Err(error) => return show(&control, EntranceForm::SignIn, &fields, Some(error)),
    };
    if let Some(account) =
        accounts.first().filter(|_| accounts.iter().all(|account| account.needs_sso))
    {
        return Ok(Redirect::to(&sso::start_path(account.org, &to.next)).into_response());
    }
    let mut sessions = Sessions::of(&control, &cookies).await?;
    for account in accounts.iter().rev().filter(|account| !account.needs_sso) {
        sessions.begin(&control, control.store.tenant(account.org).await?, account.member).await?;
    }
    Ok(sessions.enter(&control, &to.next)?)
}

async fn linked(control: &Control, link: &str, purpose: LinkPurpose) -> Result<Account> {
    control.store.linked_account(link.trim(), purpose).await?.ok_or_else(dead_link)
}

fn dead_link() -> Error {
    Error::NotFound("this link was used, replaced or has expired. Ask an admin for a new one; `proxium up` makes one at each start".to_owned())
}

pub(super) async fn follow_sign_in_link(
    State(control): State<Control>,
    cookies: CookieJar,
    Path(link): Path<String>,
) -> Shown {
    let account = linked(&control, &link, LinkPurpose::SignIn).await?;
    let mut tenant = control.store.tenant(account.org).await?;
    if !tenant.use_link(link.trim()).await? {
        return Err(dead_link().into());
    }
    take_over_if_suspended(&mut tenant, &account).await?;
    enter(&control, &cookies, tenant, account.member, "/requests").await
}

/// The operator gets the account, and whoever has left gets none of its credentials back.
async fn take_over_if_suspended(tenant: &mut Tenant, account: &Account) -> Result<()> {
    if !tenant.lift_suspension(account.member).await? {
        return Ok(());
    }
    tenant.end_credentials(account.member).await?;
    tenant.revoke_keys_of(account.member, &[]).await?;
    let entry = NewAuditEntry {
        actor: "operator",
        face: Interface::Console.into(),
        operation: "lift_suspension",
        project: None,
        subject: account.email.as_deref().unwrap_or_default(),
        before: json!({"suspended": true}),
        after: json!({"suspended": false}),
    };
    Ok(tenant.audit(entry).await?)
}

fn sign_up_is_open(control: &Control) -> Result<()> {
    control
        .options
        .allow_sign_up
        .then_some(())
        .ok_or_else(|| Error::NotFound("sign-up is closed here; ask for an invitation".to_owned()))
}

pub(super) async fn sign_up_page(State(control): State<Control>) -> Shown {
    sign_up_is_open(&control)?;
    show(&control, EntranceForm::SignUp, &Fields::default(), None)
}

pub(super) async fn sign_up(
    State(control): State<Control>,
    cookies: CookieJar,
    Form(fields): Form<Fields>,
) -> Shown {
    sign_up_is_open(&control)?;
    let founding = async {
        let email = password::email(&fields.email)?;
        // No address that a client gives can be trusted, so all sign-ups share one count.
        if control.store.count_attempt("sign-up", SIGN_UP_MINUTES).await? > MAX_SIGN_UPS {
            return Err(Error::Throttled(SIGN_UP_MINUTES));
        }
        let hash = password::hash(&fields.password).await?;
        if !control
            .store
            .accounts(&email, Some(fields.organisation.replace(char::is_control, "").trim()), 1)
            .await?
            .is_empty()
        {
            return Err(Error::invalid(
                "organisation",
                "is one that this address has already; sign in instead",
            ));
        }
        let (_, mut tenant, owner, _) = onboarding::create_organisation(
            &control.store,
            &fields.organisation,
            Some(&email),
            Interface::Console,
        )
        .await?;
        tenant.set_password(owner, &email, &hash).await?;
        Ok((tenant, owner))
    };
    match founding.await {
        Ok((tenant, owner)) => enter(&control, &cookies, tenant, owner, "/connect").await,
        Err(error) => show(&control, EntranceForm::SignUp, &fields, Some(error)),
    }
}

fn password_form(account: &Account) -> EntranceForm {
    EntranceForm::Password {
        organisation: account.org_name.clone(),
        has_email: account.email.is_some(),
    }
}

/// Only looking does not use the link up: chat programs fetch links to preview them.
pub(super) async fn password_page(
    State(control): State<Control>,
    Path(link): Path<String>,
) -> Shown {
    let account = linked(&control, &link, LinkPurpose::Password).await?;
    if account.needs_sso {
        return Ok(Redirect::to(&sso::start_path(account.org, "")).into_response());
    }
    show(
        &control,
        password_form(&account),
        &Fields { email: account.email.clone().unwrap_or_default(), ..Fields::default() },
        None,
    )
}

pub(super) async fn set_password(
    State(control): State<Control>,
    cookies: CookieJar,
    Path(link): Path<String>,
    Form(fields): Form<Fields>,
) -> Shown {
    let account = linked(&control, &link, LinkPurpose::Password).await?;
    if account.needs_sso {
        return Ok(Redirect::to(&sso::start_path(account.org, "")).into_response());
    }
    let setting = async {
        let email = password::email(account.email.as_deref().unwrap_or(&fields.email))?;
        let hash = password::hash(&fields.password).await?;
        let mut tenant = control.store.tenant(account.org).await?;
        tenant.lock_organisation().await?;
        tenant.use_link(link.trim()).await?.then_some(()).ok_or_else(dead_link)?;
        if tenant
            .members()
            .await?
            .iter()
            .any(|member| member.id != account.member && member.email.as_ref() == Some(&email))
        {
            return Err(Error::invalid("email", "is another member's"));
        }
        tenant.set_password(account.member, &email, &hash).await?;
        tenant.lift_suspension(account.member).await?;
        let before = json!({"email": account.email});
        let after = json!({"email": email, "password": "(new)"});
        let entry = NewAuditEntry {
            actor: &email,
            face: Interface::Console.into(),
            operation: "set_password",
            project: None,
            subject: &email,
            before,
            after,
        };
        tenant.audit(entry).await?;
        Ok(tenant)
    };
    match setting.await {
        Ok(tenant) => enter(&control, &cookies, tenant, account.member, "/").await,
        Err(error) => show(&control, password_form(&account), &fields, Some(error)),
    }
}

pub(super) async fn sign_out(visit: Visit, cookies: CookieJar) -> Shown {
    Ok((visit.sessions.end(&visit.control, cookies).await?, Redirect::to("/sign-in"))
        .into_response())
}

/// Sends a member who has signed in by link to the page that sets their password.
pub(super) async fn choose_password(visit: Visit) -> Shown {
    let link = visit
        .read_without::<CreateResetLink>(&["id"], &[("id", &visit.who.member.to_string())])
        .await?
        .link;
    Ok(Redirect::to(&format!("/password/{}", link.rsplit('/').next().unwrap_or_default()))
        .into_response())
}
