//! Keys that members make for themselves.

use proxium_store::{GatewayKey, KeyLimits, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::keys::{self, CreateKey, NewKey};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

/// Let every member of the project, viewers too, make and replace a gateway key of their own. Keys that were made stay
/// when this is turned off.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetPersonalKeys {
    allowed: bool,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct PersonalKeys {
    allowed: bool,
}

impl Operation for SetPersonalKeys {
    const NAME: &'static str = "set_personal_keys";
    const ACCESS: Access = Access::REPLACE;
    type Output = PersonalKeys;

    async fn run(self, cx: &mut Context<'_>) -> Result<PersonalKeys> {
        let before = std::mem::replace(&mut cx.project.personal_keys, self.allowed);
        cx.tenant.update_project(&cx.project).await?;
        cx.changed("personal keys", json!({"allowed": before}), json!({"allowed": self.allowed}));
        Ok(PersonalKeys { allowed: self.allowed })
    }

    fn summary(now: &PersonalKeys) -> String {
        format!("Members {} make their own keys.", if now.allowed { "may" } else { "may not" })
    }
}

/// Make your own gateway key, where an admin has allowed that. If you have one, it gets a new secret and keeps its
/// limits and its spend. The key is returned this once.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CreateOwnKey {}

impl Operation for CreateOwnKey {
    const NAME: &'static str = "create_own_key";
    const ACCESS: Access = Access { role: Role::Viewer, ..Access::REPLACE };
    type Output = NewKey;

    async fn run(self, cx: &mut Context<'_>) -> Result<NewKey> {
        if !cx.project.personal_keys {
            return Err(Error::Forbidden(
                "an admin has to allow personal keys in this project first".to_owned(),
            ));
        }
        let email =
            cx.who.email.clone().ok_or_else(|| {
                Error::Forbidden("set an address and a password first".to_owned())
            })?;
        let mut owned = cx.tenant.keys(&cx.project).await?;
        owned.retain(|key| key.owner == Some(cx.who.member));
        let Some(own) = owned.iter().rfind(|key| key.revoked_at.is_none()).cloned() else {
            // Revoking a key must not lift its limits.
            let unlimited = KeyLimits { owner: Some(cx.who.member), ..KeyLimits::default() };
            let limits = owned.last().map_or(unlimited, GatewayKey::limits);
            return keys::create(email.chars().take(64).collect(), &limits, cx).await;
        };
        let key = cx.tenant.replace_key(&cx.project, own.id).await?;
        cx.require_confirmation(format!(
            "Your key {}, which ends in {}, stops working.",
            own.name, own.hint
        ));
        cx.changed(&own.name, json!({"hint": own.hint}), json!({"hint": key[key.len() - 4..]}));
        Ok(NewKey { id: own.id, name: own.name, key })
    }

    fn summary(new: &NewKey) -> String {
        CreateKey::summary(new)
    }
}
