//! Gateway keys.

use proxium_engine::units::Money;
use proxium_store::{GatewayKey, KeyLimits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Removed, app, not_found, room_for_one_more};
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

const MAX_LIVE_KEYS: usize = 10_000;

/// List the project's gateway keys, with their limits and this month's spend. The keys themselves are not stored.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListKeys {}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Keys {
    pub(crate) keys: Vec<GatewayKey>,
}

impl Operation for ListKeys {
    const NAME: &'static str = "list_keys";
    const ACCESS: Access = Access::READ;
    type Output = Keys;

    async fn run(self, cx: &mut Context<'_>) -> Result<Keys> {
        Ok(Keys { keys: cx.tenant.keys(&cx.project).await? })
    }

    fn summary(list: &Keys) -> String {
        format!("Live keys: {}.", list.keys.iter().filter(|key| key.revoked_at.is_none()).count())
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
    /// For each gateway pod.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    requests_per_minute: Option<i32>,
    /// For each calendar month, in UTC. Calls with no known price count at a cautious rate.
    #[schemars(range(min = 0, max = 1_000_000_000))]
    monthly_budget_usd: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct NewKey {
    id: Uuid,
    name: String,
    key: String,
}

impl Operation for CreateKey {
    const NAME: &'static str = "create_key";
    const ACCESS: Access = Access::ADD;
    type Output = NewKey;

    async fn run(self, cx: &mut Context<'_>) -> Result<NewKey> {
        let limits = KeyLimits {
            source: app(self.source.as_deref())?,
            requests_per_minute: self.requests_per_minute,
            monthly_budget: self.monthly_budget_usd.map(Money::from_usd),
        };
        let (id, key) = cx.tenant.create_key(&cx.project, &self.name, &limits).await?;
        let (new, others): (Vec<_>, Vec<_>) =
            cx.tenant.keys(&cx.project).await?.into_iter().partition(|key| key.id == id);
        room_for_one_more(
            others.iter().filter(|key| key.revoked_at.is_none()).count(),
            MAX_LIVE_KEYS,
            "name",
            "keys",
        )?;
        cx.changed(&self.name, (), new.first());
        Ok(NewKey { id, name: self.name, key })
    }

    fn summary(new: &NewKey) -> String {
        format!("Key {} is ready. Keep it now: it is not shown again.", new.name)
    }
}

/// Revoke a gateway key for good. Every pod refuses it within a second.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RevokeKey {
    id: Uuid,
}

impl Operation for RevokeKey {
    const NAME: &'static str = "revoke_key";
    const ACCESS: Access = Access::REPLACE;
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        let before = cx.tenant.keys(&cx.project).await?.into_iter().find(|key| key.id == self.id);
        let before = before.ok_or_else(|| not_found("key of this project", "id"))?;
        cx.tenant.revoke_key(&cx.project, self.id).await?;
        let after = GatewayKey { revoked_at: before.revoked_at.or(Some(cx.now)), ..before.clone() };
        cx.changed(&after.name, before, &after);
        Ok(Removed { removed: after.name })
    }

    fn summary(gone: &Removed) -> String {
        format!("Key {} is revoked.", gone.removed)
    }
}
