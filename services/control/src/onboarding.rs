//! A new organisation, and a new project.

use chrono::{TimeDelta, Utc};
use proxium_engine::Profile;
use proxium_engine::wire::Format;
use proxium_store::{
    KeyLimits, LinkPurpose, NewAuditEntry, NewToken, OrgId, Project, Provider, ProviderConfig,
    Role, Store, Tenant, TokenKind,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use uuid::Uuid;

use crate::auth::token;
use crate::error::{Error, Result};
use crate::link;
use crate::operation::Interface;

/// An organisation made from the command line, with what its owner needs to start.
#[derive(Clone, Serialize, Deserialize)]
pub struct Founded {
    pub organisation: OrgId,
    pub project: String,
    pub gateway_key: String,
    pub admin_token: String,
}

pub async fn found_organisation(store: &Store, name: &str) -> Result<Founded> {
    let (organisation, mut tenant, owner, project) =
        create_organisation(store, name, None, Interface::Cli).await?;
    let (_, gateway_key) = tenant.create_key(&project, "first key", &KeyLimits::default()).await?;
    let expires_at = Utc::now() + TimeDelta::days(365);
    let first = NewToken {
        member: owner,
        kind: TokenKind::Admin,
        name: "first token",
        only_project: None,
        read_only: false,
        expires_at,
        made_by_token: None,
    };
    let (_, admin_token) = token::issue(store, &mut tenant, &first).await?;
    tenant.commit().await?;
    Ok(Founded { organisation, project: project.name, gateway_key, admin_token })
}

/// The first key and token, each only while it works.
pub struct FirstCredentials<'a> {
    pub gateway_key: Option<&'a str>,
    pub admin_token: Option<&'a str>,
}

impl Founded {
    pub async fn credentials(&self, store: &Store) -> Result<FirstCredentials<'_>> {
        let has_key = store.tenant(self.organisation).await?.is_live_key(&self.gateway_key).await?;
        let has_token = match token::verify(store, &self.admin_token, TokenKind::Admin).await {
            Err(Error::Unauthenticated) => false,
            verified => verified.map(|_| true)?,
        };
        Ok(FirstCredentials {
            gateway_key: has_key.then_some(&self.gateway_key),
            admin_token: has_token.then_some(&self.admin_token),
        })
    }
}

/// A link that signs the organisation's oldest owner in once, within a day. It replaces any earlier one.
/// It is for a suspended owner only if there is no other.
pub async fn sign_in_link(store: &Store, organisation: OrgId, public_url: &Url) -> Result<String> {
    let mut tenant = store.tenant(organisation).await?;
    let owners = tenant.members().await?.into_iter().filter(|member| member.role == Role::Owner);
    let owner = owners
        .min_by_key(|owner| owner.suspended_at.is_some())
        .ok_or_else(|| Error::NotFound("this database has no such organisation".to_owned()))?;
    let secret = tenant
        .create_link(owner.id, LinkPurpose::SignIn, None, Utc::now() + TimeDelta::days(1))
        .await?;
    tenant.commit().await?;
    Ok(link(public_url, &format!("/sign-in/{secret}")))
}

/// With its owner and the project `default`, in a transaction that the caller commits.
pub(crate) async fn create_organisation(
    store: &Store,
    name: &str,
    email: Option<&str>,
    interface: Interface,
) -> Result<(OrgId, Tenant, Uuid, Project)> {
    let name = name.trim();
    if !(1..=64).contains(&name.chars().count()) || name.contains(char::is_control) {
        return Err(Error::invalid("organisation", "must be a name of 1 to 64 characters"));
    }
    let organisation = OrgId(Uuid::now_v7());
    let mut tenant = store.tenant(organisation).await?;
    tenant.create_organisation(name).await?;
    let owner = tenant.add_member(email, Role::Owner).await?;
    let project = create_project(&mut tenant, "default").await?;
    let entry = NewAuditEntry {
        actor: email.unwrap_or("operator"),
        face: interface.into(),
        operation: "create_organisation",
        project: None,
        subject: name,
        before: Value::Null,
        after: json!({"name": name}),
    };
    tenant.audit(entry).await?;
    Ok((organisation, tenant, owner, project))
}

/// A project starts with pass-through providers, so that an agent's own login works at once.
pub(crate) async fn create_project(tenant: &mut Tenant, name: &str) -> Result<Project> {
    let project = tenant.create_project(name).await?;
    for (profile, base_url, formats) in [
        (Profile::OpenAi, "https://api.openai.com/v1", vec![Format::Chat, Format::Responses]),
        (Profile::Anthropic, "https://api.anthropic.com/v1", vec![Format::Messages]),
    ] {
        let config = ProviderConfig {
            base_url: base_url.to_owned(),
            formats,
            passthrough: true,
            models: vec!["*".to_owned()],
            profile,
            ..ProviderConfig::default()
        };
        let provider = Provider {
            name: profile.to_string(),
            config,
            has_api_key: false,
            everywhere: false,
            position: 1,
        };
        tenant.set_provider(&project, &provider, None).await?;
    }
    tenant.mark_starters(&project).await?;
    Ok(project)
}
