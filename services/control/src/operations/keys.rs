//! Gateway keys.

use chrono::TimeDelta;
use proxium_engine::units::Money;
use proxium_store::{GatewayKey, KeyKind, KeyLimits, Project, Role, Tenant};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::members::member_at;
use super::paging::{Listed, Paging};
use super::{Removed, app, check_globs, not_found, room_for_one_more};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

const MAX_LIVE_KEYS: usize = 10_000;

/// List the project's gateway keys, with their limits and this month's spend. The keys themselves are not stored.
/// The role `member` sees only their own.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListKeys {
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Keys {
    pub(crate) keys: Vec<GatewayKey>,
    pub(crate) next_cursor: Option<String>,
    /// Every member may make a key of their own.
    pub(crate) personal_keys: bool,
    /// Every member may sign an agent in.
    pub(crate) sign_in: bool,
}

impl Listed for GatewayKey {
    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn names(&self) -> Vec<Option<&str>> {
        vec![Some(&self.name), self.person.as_deref(), self.source.as_deref(), Some(&self.hint)]
    }
}

impl Operation for ListKeys {
    const NAME: &'static str = "list_keys";
    const ACCESS: Access = Access::READ_OWN;
    type Output = Keys;

    async fn run(self, cx: &mut Context<'_>) -> Result<Keys> {
        let mut keys =
            cx.tenant.keys(&cx.project, cx.who.only_person().map(|_| cx.who.member)).await?;
        // Every sign-in leaves one behind.
        keys.retain(|key| {
            key.kind != KeyKind::SignIn || (key.revoked_at.is_none() && !key.has_expired())
        });
        Ok(Keys {
            next_cursor: self.paging.cut(&mut keys, cx.interface)?,
            keys,
            personal_keys: cx.project.personal_keys,
            sign_in: cx.project.allows_sign_in,
        })
    }

    fn summary(list: &Keys) -> String {
        format!(
            "Live keys on this page: {}.",
            list.keys.iter().filter(|key| key.revoked_at.is_none()).count()
        )
    }
}

/// Create a gateway key, for an agent to call models with. The key is returned this once.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CreateKey {
    #[schemars(length(min = 1, max = 64))]
    name: String,
    /// Count every call with this key as this app's.
    #[schemars(length(min = 1, max = 64))]
    source: Option<String>,
    /// Over all gateway pods.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    requests_per_minute: Option<i32>,
    /// For each calendar month, in UTC. Calls with no known price count at a cautious rate.
    #[schemars(range(min = 0, max = 1_000_000_000))]
    monthly_budget_usd: Option<f64>,
    /// Default: never.
    #[schemars(range(min = 1, max = 3650))]
    expires_in_days: Option<u16>,
    #[serde(flatten)]
    more: OwnerAndModels,
}

#[derive(Deserialize, JsonSchema)]
struct OwnerAndModels {
    /// The address of the member who owns it. An empty text is nobody.
    #[schemars(length(max = 254))]
    person: Option<String>,
    /// Globs such as `claude-*`. A call for another model gets 403. An empty list is any model.
    #[schemars(length(max = 100), inner(length(min = 1, max = 128)))]
    models: Option<Vec<String>>,
    /// Whether calls are refused once its budget is spent. A soft one only gives alerts. Default: true.
    hard: Option<bool>,
}

impl OwnerAndModels {
    async fn apply(self, limits: &mut KeyLimits, cx: &mut Context<'_>) -> Result<()> {
        if let Some(person) = self.person {
            let before = limits.owner;
            limits.owner =
                if person.is_empty() { None } else { Some(owner_at(&person, cx).await?) };
            if limits.kind != KeyKind::Given && limits.owner != before {
                return Err(Error::invalid(
                    "person",
                    "cannot change for a key that its owner made. Revoke it instead",
                ));
            }
        }
        limits.models = self.models.unwrap_or(std::mem::take(&mut limits.models));
        check_globs(&limits.models)?;
        limits.budget_is_soft = self.hard.map_or(limits.budget_is_soft, |hard| !hard);

        Ok(())
    }
}

async fn owner_at(address: &str, cx: &mut Context<'_>) -> Result<Uuid> {
    let member = member_at(cx, address).await?;
    if member.projects.is_some_and(|projects| !projects.contains(&cx.project.name)) {
        return Err(Error::invalid("person", "has no role in this project"));
    }
    Ok(member.id)
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct NewKey {
    pub(super) id: Uuid,
    pub(super) name: String,
    pub(super) key: String,
}

impl Operation for CreateKey {
    const NAME: &'static str = "create_key";
    const ACCESS: Access = Access::ADD;
    type Output = NewKey;

    async fn run(self, cx: &mut Context<'_>) -> Result<NewKey> {
        let mut limits = KeyLimits {
            source: app(self.source.as_deref())?,
            expires_at: self.expires_in_days.map(|days| cx.now + TimeDelta::days(days.into())),
            requests_per_minute: self.requests_per_minute,
            monthly_budget: self.monthly_budget_usd.map(Money::from_usd),
            ..KeyLimits::default()
        };
        self.more.apply(&mut limits, cx).await?;
        create(self.name, &limits, cx).await
    }

    fn summary(new: &NewKey) -> String {
        format!("Key {} is ready. Keep it now: it is not shown again.", new.name)
    }
}

pub(super) async fn create(
    name: String,
    limits: &KeyLimits,
    cx: &mut Context<'_>,
) -> Result<NewKey> {
    room_for_a_key(&mut cx.tenant, &cx.project).await?;
    let (id, key) = cx.tenant.create_key(&cx.project, &name, limits).await?;
    let new = key_with(id, cx).await?;
    cx.changed(&name, (), new);
    Ok(NewKey { id, name, key })
}

pub(crate) async fn room_for_a_key(tenant: &mut Tenant, project: &Project) -> Result<()> {
    room_for_one_more(tenant.count_live_keys(project).await?, MAX_LIVE_KEYS, "name", "keys")
}

async fn key_with(id: Uuid, cx: &mut Context<'_>) -> Result<GatewayKey> {
    let key = cx.tenant.keys(&cx.project, Some(id)).await?.into_iter().find(|key| key.id == id);
    key.ok_or_else(|| not_found("key of this project", "id"))
}

/// Change a gateway key's name, owner or limits. What is left out keeps its value.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct UpdateKey {
    id: Uuid,
    #[schemars(length(min = 1, max = 64))]
    name: Option<String>,
    #[schemars(range(min = 1, max = 1_000_000_000))]
    requests_per_minute: Option<i32>,
    #[schemars(range(min = 0, max = 1_000_000_000))]
    monthly_budget_usd: Option<f64>,
    #[serde(flatten)]
    more: OwnerAndModels,
    /// Limits to take away, unless they are given anew.
    #[schemars(length(max = 2))]
    remove: Option<Vec<Limit>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Limit {
    RequestsPerMinute,
    MonthlyBudgetUsd,
}

impl Operation for UpdateKey {
    const NAME: &'static str = "update_key";
    const ACCESS: Access = Access::REPLACE;
    type Output = GatewayKey;

    async fn run(self, cx: &mut Context<'_>) -> Result<GatewayKey> {
        let before = key_with(self.id, cx).await?;
        let stays = |limit| self.remove.as_ref().is_none_or(|removed| !removed.contains(&limit));
        let mut limits = KeyLimits {
            requests_per_minute: self
                .requests_per_minute
                .or(before.requests_per_minute.filter(|_| stays(Limit::RequestsPerMinute))),
            monthly_budget: self
                .monthly_budget_usd
                .or(before.monthly_budget_usd.filter(|_| stays(Limit::MonthlyBudgetUsd)))
                .map(Money::from_usd),
            ..before.limits()
        };
        self.more.apply(&mut limits, cx).await?;
        cx.tenant
            .update_key(&cx.project, self.id, self.name.as_ref().unwrap_or(&before.name), &limits)
            .await?;
        let after = key_with(self.id, cx).await?;
        cx.changed(&after.name, before.settings(), after.settings());
        Ok(after)
    }

    fn summary(key: &GatewayKey) -> String {
        format!("Key {} is changed.", key.name)
    }
}

/// Revoke a gateway key for good. Every pod refuses it within a second. Anyone can revoke a key or a sign-in that
/// they made themselves.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RevokeKey {
    id: Uuid,
}

impl Operation for RevokeKey {
    const NAME: &'static str = "revoke_key";
    const ACCESS: Access = Access { role: Role::Member, ..Access::REPLACE };
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        let before = key_with(self.id, cx).await?;
        if before.kind == KeyKind::Given || before.owner != Some(cx.who.member) {
            Access::REPLACE.check(cx.who)?;
        }
        cx.tenant.revoke_key(&cx.project, self.id).await?;
        let after = GatewayKey { revoked_at: before.revoked_at.or(Some(cx.now)), ..before.clone() };
        cx.changed(&after.name, before, &after);
        Ok(Removed { removed: after.name })
    }

    fn summary(gone: &Removed) -> String {
        format!("Key {} is revoked.", gone.removed)
    }
}
