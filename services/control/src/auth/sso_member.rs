//! The member that an identity provider has signed in: found, or made at their first sign-in.

use proxium_store::{Member, NewAuditEntry, Role, SsoConfig, Tenant};
use serde_json::{Value, json};
use uuid::Uuid;

use super::oidc::{GOOGLE, Identity};
use super::password;
use crate::error::{Error, Result};
use crate::operation::Interface;

/// Google runs these mailboxes, so its word on them needs no organisation behind it.
const GMAIL: [&str; 2] = ["gmail.com", "googlemail.com"];

pub(crate) async fn admit(
    tenant: &mut Tenant,
    config: &SsoConfig,
    identity: &Identity,
) -> Result<Uuid> {
    let email = password::email(&identity.email)?;
    tenant.lock_organisation().await?;
    let members = tenant.members().await?;
    let name = json!([config.issuer, identity.subject]).to_string();
    let linked = members.iter().find(|member| member.sso_identity.as_ref() == Some(&name));
    let known = linked.or(members.iter().find(|member| member.email.as_ref() == Some(&email)));
    check_admission(config, identity, &email, known.is_some())?;
    if known.is_none() && tenant.was_removed(&email, &name).await? {
        return Err(Error::Forbidden(format!(
            "{email} was removed from this organisation. Ask an admin for a new invitation"
        )));
    }
    // An address can be given to a new person, who must not get the rights of the one before.
    if linked.is_none() && known.is_some_and(|member| member.has_sso) {
        return Err(Error::Forbidden(format!(
            "{email} has signed in as someone else before. Ask an admin to remove that member, and to invite you"
        )));
    }

    let of_groups = match &identity.groups {
        Some(groups) => {
            groups.iter().filter_map(|group| config.group_roles.get(group)).copied().max()
        }
        None => known.filter(|member| member.is_role_from_groups).map(|member| member.role),
    };
    let role = role_for(known, of_groups, &members);
    let member = match known {
        Some(member) => member.id,
        None => tenant.add_member(Some(&email), role).await?,
    };
    // An admin who invited this address may have taken the invitation, and must not become an owner by it.
    if role == Role::Owner && known.is_some_and(|member| member.role != role) {
        tenant.end_credentials(member).await?;
    }
    if known.is_none_or(|member| member.role != role) {
        tenant.set_role(member, role).await?;
        let before = known.map_or(Value::Null, |member| json!({"role": member.role}));
        let entry = NewAuditEntry {
            actor: &email,
            face: Interface::Console.into(),
            operation: "sign_in_with_sso",
            project: None,
            subject: &email,
            before,
            after: json!({"role": role}),
        };
        tenant.audit(entry).await?;
    }
    let was_from_groups =
        known.is_some_and(|member| member.is_role_from_groups && member.role == role);
    tenant
        .link_sso_identity(
            member,
            &name,
            of_groups.is_some() || was_from_groups && role > Role::Member,
        )
        .await?;
    tenant.set_team(member, team_for(known, config, identity)).await?;
    if members.iter().all(|other| other.email.as_ref() != Some(&email)) {
        tenant.set_email(member, &email).await?;
    }
    tenant.note_sign_in(member, identity.refresh_token.as_deref()).await?;
    Ok(member)
}

/// Groups decide. A team that was given by hand stays while none of them applies.
fn team_for<'a>(
    known: Option<&'a Member>,
    config: &'a SsoConfig,
    identity: &Identity,
) -> Option<&'a str> {
    let before = known.and_then(|member| member.team.as_ref());
    let Some(groups) = &identity.groups else { return before.map(String::as_str) };
    let of_groups = config.teams.iter().find(|team| groups.contains(team));
    of_groups.or(before.filter(|team| !config.teams.contains(team))).map(String::as_str)
}

/// Refuses someone whom the organisation has not chosen to admit.
fn check_admission(
    config: &SsoConfig,
    identity: &Identity,
    email: &str,
    is_member: bool,
) -> Result<()> {
    let domain = email.rsplit('@').next().unwrap_or_default();
    let is_listed = |domain: &str| config.domains.iter().any(|allowed| allowed == domain);
    if config.domains.is_empty() && !config.anyone && !is_member {
        return Err(Error::Forbidden(format!(
            "{email} is not a member of this organisation. Ask an admin for an invitation"
        )));
    }
    if !config.domains.is_empty() && !is_listed(domain) {
        return Err(Error::Forbidden(format!(
            "addresses at {domain} may not sign in to this organisation"
        )));
    }
    // Anyone who once received mail at an address can keep a personal Google account with it.
    let is_managed =
        identity.hosted_domain.as_deref().is_some_and(|own| own == domain || is_listed(own));
    if config.issuer.trim_end_matches('/') == GOOGLE && !is_managed && !GMAIL.contains(&domain) {
        return Err(Error::Forbidden(format!(
            "this Google account is not managed by {domain}. Sign in with the one that is"
        )));
    }
    Ok(())
}

/// Groups decide. A role that was given by hand stays while none of them applies, and the last owner stays one.
fn role_for(known: Option<&Member>, of_groups: Option<Role>, members: &[Member]) -> Role {
    let Some(member) = known else { return of_groups.unwrap_or(Role::Member) };
    let is_another_owner =
        |other: &Member| other.id != member.id && other.role == Role::Owner && other.can_sign_in();
    match of_groups {
        _ if member.role == Role::Owner && !members.iter().any(is_another_owner) => Role::Owner,
        Some(role) => role,
        None if member.is_role_from_groups => Role::Member,
        None => member.role,
    }
}
