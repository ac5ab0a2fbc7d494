//! Single sign-on with OpenID Connect. Whoever controls the issuer can be any member, so only an owner sets it.

use std::collections::BTreeMap;

use proxium_outbound::issuer::Issuer;
use proxium_store::{Role, SsoConfig};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Removed;
use crate::auth::oidc::{callback_url, start_url};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

/// Read the organisation's single sign-on, the address that members sign in at, and the redirect URI to register.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadSso {}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Sso {
    pub(crate) settings: Option<SsoConfig>,
    pub(crate) sign_in_url: String,
    pub(crate) redirect_uri: String,
}

impl Sso {
    fn new(settings: Option<SsoConfig>, cx: &Context<'_>) -> Self {
        Self {
            settings,
            sign_in_url: start_url(cx.control, cx.who.org),
            redirect_uri: callback_url(cx.control, cx.who.org),
        }
    }
}

impl Operation for ReadSso {
    const NAME: &'static str = "read_sso";
    const ACCESS: Access = Access::READ.of_organisation(Role::Admin);
    type Output = Sso;

    async fn run(self, cx: &mut Context<'_>) -> Result<Sso> {
        Ok(Sso::new(cx.tenant.sso().await?.map(|(config, _)| config), cx))
    }

    fn summary(sso: &Sso) -> String {
        match &sso.settings {
            Some(config) => {
                format!("Members sign in through {}, at {}.", config.issuer, sso.sign_in_url)
            }
            None => "Single sign-on is not set.".to_owned(),
        }
    }
}

/// Let people sign in through an OpenID Connect provider. Each becomes a member at their first sign-in. What is left
/// out keeps its value. An owner can always get back in with `proxium org sign-in`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetSso {
    /// Such as `https://login.example.com`, exactly as the provider names itself.
    #[schemars(length(min = 1, max = 2000))]
    issuer: String,
    #[schemars(length(min = 1, max = 256))]
    client_id: String,
    /// Stored encrypted, and never shown again. It is needed at first, and when the issuer changes.
    #[schemars(length(min = 1, max = 1024))]
    client_secret: Option<String>,
    /// Addresses at these domains may join. Either this or `anyone` is needed.
    #[schemars(length(max = 100), inner(length(min = 1, max = 253)))]
    domains: Option<Vec<String>>,
    /// In place of `domains`: everyone whom the issuer signs in may join. It goes off when the issuer changes.
    anyone: Option<bool>,
    /// Takes addresses that the issuer does not call verified, as Entra's. Only for an issuer whose users cannot choose
    /// their own. It goes off when the issuer changes.
    trust_addresses: Option<bool>,
    /// The claim that has the groups. Default: `groups`.
    #[schemars(length(max = 256))]
    groups_claim: Option<String>,
    /// The groups that count as teams. Someone who is in several gets the first.
    #[schemars(length(max = 500), inner(length(min = 1, max = 128)))]
    teams: Option<Vec<String>>,
    /// From a group to a role. The highest wins. Others get the role `member`.
    #[schemars(extend("maxProperties" = 200))]
    group_roles: Option<BTreeMap<String, Role>>,
    /// Passwords then sign nobody in, and all other sessions end. Default: false.
    required: Option<bool>,
}

impl Operation for SetSso {
    const NAME: &'static str = "set_sso";
    const ACCESS: Access = Access::REPLACE.of_organisation(Role::Owner);
    type Output = Sso;

    async fn run(self, cx: &mut Context<'_>) -> Result<Sso> {
        let issuer = cx.outbound_url("issuer", &self.issuer)?;
        if issuer.query().is_some()
            || (issuer.scheme() != "https" && !cx.control.options.allow_private_upstreams)
        {
            return Err(Error::invalid("issuer", "must be like https://host/path, with no query"));
        }
        let (before, old_secret) = cx.tenant.sso().await?.unzip();
        let old = before.clone().unwrap_or_default();
        let is_same_issuer = old.issuer == self.issuer;
        // A secret must never follow the settings to another issuer.
        let kept = old_secret.flatten().filter(|_| is_same_issuer);
        let has_new_secret = self.client_secret.is_some();
        let secret = self
            .client_secret
            .map(Into::into)
            .or(kept)
            .ok_or_else(|| Error::invalid("client_secret", "is needed for a new issuer"))?;
        let (domains, anyone) = who_may_join(self.domains, self.anyone, &old, is_same_issuer)?;
        let config = SsoConfig {
            issuer: self.issuer,
            client_id: self.client_id,
            domains: domains
                .iter()
                .map(|domain| domain.trim_start_matches('@').to_lowercase())
                .collect(),
            anyone,
            trust_addresses: self.trust_addresses.unwrap_or(old.trust_addresses && is_same_issuer),
            groups_claim: self.groups_claim.or(old.groups_claim).filter(|claim| !claim.is_empty()),
            teams: self.teams.unwrap_or(old.teams),
            group_roles: self.group_roles.unwrap_or(old.group_roles),
            required: self.required.unwrap_or(old.required),
        };
        if config.required && !(old.required && is_same_issuer) {
            let issuer =
                Issuer::discover(&config.issuer, cx.control.options.allow_private_upstreams).await;
            issuer.map_err(|error| {
                Error::invalid(
                    "required",
                    format!("would lock everyone out of this issuer: {error}"),
                )
            })?;
        }
        if config.client_id != old.client_id {
            cx.tenant.forget_refresh_tokens().await?;
        }
        cx.tenant.set_sso(&config, secrecy::ExposeSecret::expose_secret(&secret)).await?;
        if !is_same_issuer {
            cx.tenant.forget_sso_identities().await?;
        }
        if config.required && !old.required {
            cx.tenant.end_other_sessions(cx.who.token).await?;
            cx.require_confirmation(
                "Everyone else is signed out, and passwords stop working.".to_owned(),
            );
        }
        let mut after = json!(config);
        if has_new_secret {
            after["client_secret"] = "(new)".into();
        }
        cx.changed("single sign-on", before, after);
        Ok(Sso::new(Some(config), cx))
    }

    fn summary(sso: &Sso) -> String {
        ReadSso::summary(sso)
    }
}

/// The domains, or that anyone may join. Giving one of the two replaces the other.
fn who_may_join(
    domains: Option<Vec<String>>,
    anyone: Option<bool>,
    old: &SsoConfig,
    is_same_issuer: bool,
) -> Result<(Vec<String>, bool)> {
    let domains = match (domains, anyone) {
        (Some(given), _) => given,
        (None, Some(true)) => Vec::new(),
        (None, _) => old.domains.clone(),
    };
    let anyone = anyone.unwrap_or(old.anyone && is_same_issuer && domains.is_empty());
    match (domains.is_empty(), anyone) {
        (true, false) => Err(Error::invalid(
            "domains",
            "is needed, such as example.com. To admit everyone whom the issuer signs in, set `anyone`",
        )),
        (false, true) => {
            Err(Error::invalid("anyone", "cannot be set beside `domains`; empty those first"))
        }
        _ => Ok((domains, anyone)),
    }
}

/// Turn single sign-on off. Members stay, and those with no password need a password link.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct DeleteSso {}

impl Operation for DeleteSso {
    const NAME: &'static str = "delete_sso";
    const ACCESS: Access = Access::REPLACE.of_organisation(Role::Owner);
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        let (before, _) = cx
            .tenant
            .sso()
            .await?
            .ok_or_else(|| Error::NotFound("single sign-on is not set".to_owned()))?;
        cx.tenant.delete_sso().await?;
        if !cx
            .tenant
            .members()
            .await?
            .iter()
            .any(|member| member.role == Role::Owner && member.can_sign_in())
        {
            let step = "no owner has a password, so none could sign in. Set one first, with `required` off";
            return Err(Error::Conflict(step.to_owned()));
        }
        cx.changed("single sign-on", &before, ());
        Ok(Removed { removed: before.issuer })
    }

    fn summary(gone: &Removed) -> String {
        format!("Nobody signs in through {} any more.", gone.removed)
    }
}
