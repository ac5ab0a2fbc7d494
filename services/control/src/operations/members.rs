//! Members. Nobody can give, or act on, a role above their own.

use chrono::{DateTime, TimeDelta, Utc};
use proxium_store::{LinkPurpose, Member, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::paging::{Listed, Paging};
use super::{Removed, not_found};
use crate::auth::password;
use crate::error::{Error, Result};
use crate::link;
use crate::operation::{Access, Context, Operation};

/// List the organisation's members and their roles.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListMembers {
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Members {
    pub(crate) members: Vec<Member>,
    pub(crate) next_cursor: Option<String>,
}

impl Listed for Member {
    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn names(&self) -> Vec<Option<&str>> {
        vec![self.email.as_deref(), self.team.as_deref()]
    }
}

impl Operation for ListMembers {
    const NAME: &'static str = "list_members";
    const ACCESS: Access = Access::READ.of_organisation(Role::Viewer);
    type Output = Members;

    async fn run(self, cx: &mut Context<'_>) -> Result<Members> {
        let mut members = cx.tenant.members().await?;
        for names in members.iter_mut().filter_map(|member| member.projects.as_mut()) {
            names.retain(|name| cx.projects.iter().any(|project| project.name == *name));
        }
        Ok(Members { next_cursor: self.paging.cut(&mut members, cx.interface)?, members })
    }

    fn summary(list: &Members) -> String {
        format!("Members on this page: {}.", list.members.len())
    }
}

/// Invite someone. No mail is sent: pass the returned link on. It works once, for 7 days. A member sees
/// their own spend, a viewer reads all, an admin also changes, and an owner also manages owners. It also lets someone
/// who was removed back in.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct InviteMember {
    #[schemars(length(min = 3, max = 254))]
    email: String,
    role: Role,
    /// The names or ids of the projects that the role is limited to. Default: all.
    #[schemars(length(max = 2000), inner(length(min = 1, max = 64)))]
    projects: Option<Vec<String>>,
    /// Their spend counts for this team from now on. An empty text is none.
    #[schemars(length(max = 128))]
    team: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct PasswordLink {
    /// The member's id.
    id: Uuid,
    pub(crate) link: String,
    expires_at: DateTime<Utc>,
}

impl Operation for InviteMember {
    const NAME: &'static str = "invite_member";
    const ACCESS: Access = Access::ADD.of_organisation(Role::Admin);
    const REFUSES_PROJECT: Option<&'static str> =
        Some("to limit a role to some projects, give `projects`");
    type Output = PasswordLink;

    async fn run(self, cx: &mut Context<'_>) -> Result<PasswordLink> {
        let email = password::email(&self.email)?;
        within_reach(cx, self.role)?;
        if cx.tenant.members().await?.iter().any(|member| member.email.as_ref() == Some(&email)) {
            return Err(Error::invalid(
                "email",
                "is a member's already; make them a reset link instead",
            ));
        }
        let id = cx.tenant.add_member(Some(&email), self.role).await?;
        limit_to(self.projects.as_deref(), id, self.role, cx).await?;
        join(self.team.as_deref(), id, cx).await?;
        cx.changed(
            &email,
            (),
            json!({"email": email, "role": self.role, "projects": self.projects, "team": self.team}),
        );
        password_link(cx, id, TimeDelta::days(7)).await
    }

    fn summary(_: &PasswordLink) -> String {
        "Pass this invitation on. It works once, for 7 days.".to_owned()
    }
}

/// Make a link with which a member sets a new password. It works once, for a day. Whoever is no admin can make only their own.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CreateResetLink {
    id: Uuid,
}

impl Operation for CreateResetLink {
    const NAME: &'static str = "create_reset_link";
    const ACCESS: Access = Access::ADD.of_organisation(Role::Member);
    type Output = PasswordLink;

    async fn run(self, cx: &mut Context<'_>) -> Result<PasswordLink> {
        let member = manageable(cx, self.id).await?;
        if member.has_password_link {
            cx.require_confirmation(format!(
                "The link that {} was given earlier stops working.",
                name_of(&member)
            ));
        }
        let link = password_link(cx, member.id, TimeDelta::days(1)).await?;
        cx.changed(name_of(&member), (), json!({"link_expires_at": link.expires_at}));
        Ok(link)
    }

    fn summary(_: &PasswordLink) -> String {
        "This link sets a new password. It works once, for a day.".to_owned()
    }
}

/// Change a member's role. Their sessions and tokens follow at once. The last owner stays an owner.
/// A password link ends if whoever made it could not make it under the new roles.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetMemberRole {
    id: Uuid,
    role: Role,
    /// The names or ids of the projects to limit the role to. An empty list is all. Default: as it was.
    #[schemars(length(max = 2000), inner(length(min = 1, max = 64)))]
    projects: Option<Vec<String>>,
    /// Their spend counts for this team from now on. An empty text is none.
    #[schemars(length(max = 128))]
    team: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ChangedMember {
    #[serde(flatten)]
    member: Member,
    /// Why the change may not last.
    warnings: Vec<String>,
}

impl Operation for SetMemberRole {
    const NAME: &'static str = "set_member_role";
    const ACCESS: Access = Access::REPLACE.of_organisation(Role::Admin);
    type Output = ChangedMember;

    async fn run(self, cx: &mut Context<'_>) -> Result<ChangedMember> {
        let before = manageable(cx, self.id).await?;
        within_reach(cx, self.role)?;
        limit_to(self.projects.as_deref(), self.id, self.role, cx).await?;
        join(self.team.as_deref(), self.id, cx).await?;
        let ended_links = cx.tenant.set_role(self.id, self.role).await?;
        an_owner_remains(&before, cx).await?;
        if self.id == cx.who.member
            && (self.role < before.role
                || self.projects.is_some_and(|projects| !projects.is_empty()))
        {
            cx.require_confirmation(format!(
                "You give up the role {}, and cannot take it back yourself.",
                before.role
            ));
        }
        for member in
            cx.tenant.members().await?.iter().filter(|member| ended_links.contains(&member.id))
        {
            cx.require_confirmation(format!(
                "The link that {} was given stops working, so they need a new one.",
                name_of(member)
            ));
        }
        let after = manageable(cx, self.id).await?;
        if before.projects.as_ref().is_some_and(Vec::is_empty) && after.projects.is_none() {
            cx.require_confirmation(format!(
                "{} has no project now, and gets the role in all.",
                name_of(&after)
            ));
        }
        let warnings = Vec::from_iter((before.is_role_from_groups && after.role != before.role).then(|| {
            format!("The role {} comes from a group at the identity provider, so their next sign-in gives it back.", before.role)
        }));
        warnings.iter().for_each(|warning| cx.require_confirmation(warning.clone()));
        cx.changed(name_of(&after), before, &after);
        Ok(ChangedMember { member: after, warnings })
    }

    fn summary(ChangedMember { member, warnings }: &ChangedMember) -> String {
        let said = format!("The role of {} is now {}.", name_of(member), member.role);
        warnings.iter().fold(said, |said, warning| said + " " + warning)
    }
}

/// Remove a member. Their sessions, their admin tokens, the gateway keys that they own, and the links that they
/// were given or made stop working at once. Their past spend stays in the reports. Single sign-on refuses
/// them until they are invited again.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RemoveMember {
    id: Uuid,
}

impl Operation for RemoveMember {
    const NAME: &'static str = "remove_member";
    const ACCESS: Access = Access::REPLACE.of_organisation(Role::Admin);
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        let before = manageable(cx, self.id).await?;
        cx.tenant.revoke_keys_of(self.id, &[]).await?;
        cx.tenant.remove_member(self.id).await?;
        an_owner_remains(&before, cx).await?;
        cx.changed(name_of(&before), &before, ());
        Ok(Removed { removed: name_of(&before).to_owned() })
    }

    fn summary(gone: &Removed) -> String {
        format!("{} is removed.", gone.removed)
    }
}

async fn join(team: Option<&str>, member: Uuid, cx: &mut Context<'_>) -> Result<()> {
    let Some(team) = team else { return Ok(()) };
    Ok(cx.tenant.set_team(member, Some(team).filter(|team| !team.is_empty())).await?)
}

async fn limit_to(
    projects: Option<&[String]>,
    member: Uuid,
    role: Role,
    cx: &mut Context<'_>,
) -> Result<()> {
    let Some(names) = projects else { return Ok(()) };
    if names.is_empty() {
        return Ok(cx.tenant.limit_member(member, None).await?);
    }
    if role == Role::Owner {
        return Err(Error::invalid("projects", "cannot be given for an owner, who has them all"));
    }
    let ids = names
        .iter()
        .map(|name| Ok(Context::find_project(&cx.projects, name)?.id.0))
        .collect::<Result<Vec<_>>>()?;
    cx.tenant.limit_member(member, Some(&ids)).await?;
    if cx.tenant.revoke_keys_of(member, &ids).await? > 0 {
        cx.require_confirmation("The keys that they own in other projects are revoked.".to_owned());
    }
    Ok(())
}

/// For an argument named `person`.
pub(super) async fn member_at(cx: &mut Context<'_>, address: &str) -> Result<Member> {
    let address = address.to_lowercase();
    let member = cx
        .tenant
        .members()
        .await?
        .into_iter()
        .find(|member| member.email.as_ref() == Some(&address));
    member.ok_or_else(|| Error::invalid("person", "must be the address of a member"))
}

fn name_of(member: &Member) -> &str {
    member.email.as_deref().unwrap_or("first owner")
}

fn within_reach(cx: &Context<'_>, role: Role) -> Result<()> {
    let needed = role.max(Role::Admin);
    (cx.who.organisation_role() >= needed).then_some(()).ok_or_else(|| {
        Error::Forbidden(format!(
            "this needs the role {needed}, and yours is {}",
            cx.who.organisation_role()
        ))
    })
}

/// The caller themselves, or a member whose role is within their reach.
pub(super) async fn manageable(cx: &mut Context<'_>, id: Uuid) -> Result<Member> {
    let member = cx
        .tenant
        .members()
        .await?
        .into_iter()
        .find(|member| member.id == id)
        .ok_or_else(|| not_found("member", "id"))?;
    if id != cx.who.member {
        within_reach(cx, member.role)?;
    }
    Ok(member)
}

/// An owner who is suspended, or has only been invited, does not count: nobody would be left to let them in.
async fn an_owner_remains(changed: &Member, cx: &mut Context<'_>) -> Result<()> {
    if changed.role != Role::Owner {
        return Ok(());
    }
    let remains = cx
        .tenant
        .members()
        .await?
        .iter()
        .any(|member| member.role == Role::Owner && member.can_sign_in());
    remains.then_some(()).ok_or_else(|| {
        Error::invalid("id", "is that of the last owner; make someone else an owner first")
    })
}

async fn password_link(
    cx: &mut Context<'_>,
    id: Uuid,
    lifetime: TimeDelta,
) -> Result<PasswordLink> {
    let expires_at = cx.who.limit_expiry(cx.now + lifetime);
    let secret = cx.tenant.create_link(id, LinkPurpose::Password, Some(cx.who), expires_at).await?;
    Ok(PasswordLink {
        id,
        link: link(&cx.control.options.public_url, &format!("/password/{secret}")),
        expires_at,
    })
}
