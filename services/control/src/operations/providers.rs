//! Providers.

use std::collections::BTreeMap;

use proxium_engine::Profile;
use proxium_engine::wire::Format;
use proxium_outbound::address;
use proxium_store::{Provider, ProviderConfig, ProviderHealth};
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use url::Url;

use super::cloud::{self, CloudArguments};
use super::paging::{Listed, Paging};
use super::prices::ModelPrice;
use super::routes::{CheckedRoute, Route};
use super::{Removed, check_globs, not_found, room_for_one_more};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

const MAX_PROVIDERS: usize = 100;

/// List the project's providers, in the order that they are chosen in, with its routes and its own prices.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListProviders {
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Providers {
    pub(crate) providers: Vec<ListedProvider>,
    pub(crate) routes: Vec<CheckedRoute>,
    pub(crate) prices: Vec<ModelPrice>,
    pub(crate) next_cursor: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct ListedProvider {
    #[serde(flatten)]
    pub(crate) provider: Provider,
    pub(crate) health: ProviderHealth,
}

/// Every page has the providers, and the next of these.
enum Entry {
    Route(CheckedRoute),
    Price(ModelPrice),
}

impl Listed for Entry {
    fn cursor(&self) -> String {
        match self {
            Self::Route(checked) => format!("route {}", checked.route.name),
            Self::Price(price) => format!("price {}", price.model),
        }
    }

    fn names(&self) -> Vec<Option<&str>> {
        match self {
            Self::Route(checked) => vec![Some(&checked.route.name)],
            Self::Price(price) => vec![Some(&price.model)],
        }
    }
}

impl Operation for ListProviders {
    const NAME: &'static str = "list_providers";
    const ACCESS: Access = Access::READ;
    type Output = Providers;

    async fn run(self, cx: &mut Context<'_>) -> Result<Providers> {
        let providers = cx.tenant.providers(&cx.project).await?;
        let routes = cx.tenant.routes(&cx.project).await?.into_iter();
        let routes = routes.map(|(name, targets)| {
            Entry::Route(Route { name, targets }.checked_against(&providers))
        });
        let prices = cx.tenant.prices(&cx.project).await?.into_iter();
        let mut entries: Vec<Entry> = routes
            .chain(prices.map(|(model, price)| Entry::Price(ModelPrice::new(model, price))))
            .collect();
        let next_cursor = self.paging.cut(&mut entries, cx.interface)?;

        let mut health = cx.tenant.provider_health(&cx.project, cx.now).await?;
        let found =
            providers.into_iter().filter(|provider| self.paging.finds(&[Some(&provider.name)]));
        let providers = found.map(|provider| ListedProvider {
            health: health.remove(&provider.name).unwrap_or_default(),
            provider,
        });
        let mut list = Providers {
            providers: providers.collect(),
            routes: Vec::new(),
            prices: Vec::new(),
            next_cursor,
        };
        for entry in entries {
            match entry {
                Entry::Route(route) => list.routes.push(route),
                Entry::Price(price) => list.prices.push(price),
            }
        }
        Ok(list)
    }

    fn summary(list: &Providers) -> String {
        let names: Vec<&str> =
            list.providers.iter().map(|listed| listed.provider.name.as_str()).collect();
        format!(
            "Providers: {}. Routes: {}. Own prices: {}.",
            names.join(", "),
            list.routes.len(),
            list.prices.len()
        )
    }
}

/// Add or change a provider. A call goes to the first provider that speaks its format and lists its model.
/// What is left out keeps its value, but no credential follows a provider to a new address.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetProvider {
    #[schemars(length(min = 1, max = 64))]
    name: String,
    /// Such as `https://host/v1`.
    #[schemars(length(min = 1, max = 2000))]
    base_url: String,
    #[schemars(length(min = 1, max = 3))]
    formats: Vec<Format>,
    /// Stored encrypted, and never shown again. It is cleared when `base_url` changes, or by an empty text.
    #[schemars(length(max = 8192))]
    api_key: Option<String>,
    /// Lets an agent's own credential through, when the gateway key comes as `x-proxium-key`. It goes off
    /// when the host changes, unless this sets it.
    passthrough: Option<bool>,
    /// Globs such as `claude-*`. Default: all.
    #[schemars(length(max = 100), inner(length(min = 1, max = 128)))]
    models: Option<Vec<String>>,
    /// The server's peculiarities. Default: from the host.
    profile: Option<Profile>,
    /// For a server whose prompt cache lasts another time than its profile's. 0 goes back to the profile's.
    #[schemars(range(max = 86_400))]
    cache_lifetime_seconds: Option<u32>,
    /// Its place in the order of choice. A provider keeps its place, and a new one goes first.
    #[schemars(range(min = 1, max = 100))]
    position: Option<u16>,
    /// From the name that agents ask for to the name at the provider, such as a Bedrock id or an Azure deployment.
    #[schemars(extend("maxProperties" = 200))]
    model_map: Option<BTreeMap<String, String>>,
    /// Makes it the organisation's, so that it serves every project that has none of this name. Default: as it was.
    everywhere: Option<bool>,
    #[serde(flatten)]
    cloud: CloudArguments,
}

impl Operation for SetProvider {
    const NAME: &'static str = "set_provider";
    const ACCESS: Access = Access::REPLACE;
    type Output = Provider;

    async fn run(mut self, cx: &mut Context<'_>) -> Result<Provider> {
        let name = self.name.to_lowercase();
        if name.contains(['/', ',']) {
            return Err(Error::invalid("name", "must not hold `/` or `,`"));
        }
        let url = base_url(&self.base_url, cx.control.options.allow_private_upstreams)?;
        let base_url = url.as_str().trim_end_matches('/').to_owned();
        if self.api_key.as_ref().is_some_and(|key| !key.is_ascii()) {
            return Err(Error::invalid("api_key", "must be ASCII; copy it again"));
        }
        let mut others = cx.tenant.providers(&cx.project).await?;
        let before = others.extract_if(.., |provider| provider.name == name).next();
        room_for_one_more(others.len(), MAX_PROVIDERS, "name", "providers")?;

        let old = before.as_ref().map(|provider| &provider.config);
        let was_shared = before.as_ref().is_some_and(|provider| provider.everywhere);
        let everywhere = self.everywhere.unwrap_or(was_shared);
        if everywhere {
            cx.needs_whole_organisation("change a provider of all projects")?;
        }
        if everywhere && !was_shared {
            cx.require_confirmation(format!(
                "Every project's calls can then go to {name}, with its key."
            ));
        }
        // A key must never follow a provider to another address.
        let same_place = before.as_ref().filter(|provider| provider.config.base_url == base_url);
        let models =
            self.models.or(old.map(|old| old.models.clone())).filter(|models| !models.is_empty());
        let models = models.unwrap_or_else(|| vec!["*".to_owned()]);
        check_globs(&models)?;
        self.formats.dedup();
        let host = url.host_str().unwrap_or_default();
        let of_cloud = Profile::of_cloud_host(host, self.formats == [Format::Messages]);
        let of_host = of_cloud.unwrap_or(Profile::of_host(host));
        let model_map = self.model_map.or(old.map(|old| old.model_map.clone())).unwrap_or_default();
        if model_map.iter().any(|(asked, sent)| {
            asked.is_empty() || !(1..=2048).contains(&sent.len()) || asked.len() > 128
        }) {
            return Err(Error::invalid(
                "model_map",
                "must have a name on both sides of each entry",
            ));
        }
        let profile = self.profile.or(same_place.map(|old| old.config.profile)).unwrap_or(of_host);
        let keeps_passthrough = old.is_some_and(|old| keeps_passthrough(old, &url, profile));
        if self.passthrough.is_none()
            && !keeps_passthrough
            && old.is_some_and(|old| old.passthrough)
        {
            cx.require_confirmation(format!(
                "Agents' own credentials no longer pass through to {name}."
            ));
        }
        let mut config = ProviderConfig {
            model_map: model_map
                .into_iter()
                .map(|(asked, sent)| (asked.to_lowercase(), sent))
                .collect(),
            formats: self.formats,
            passthrough: self.passthrough.unwrap_or(keeps_passthrough),
            models,
            profile,
            cache_lifetime_seconds: self
                .cache_lifetime_seconds
                .or(old.and_then(|old| old.cache_lifetime_seconds))
                .filter(|seconds| *seconds > 0),
            base_url,
            ..ProviderConfig::default()
        };

        let kept =
            same_place.filter(|old| cloud::keeps_credential(old.config.profile, config.profile));
        // Nor does the organisation's key pass to a project.
        let kept = kept.filter(|_| everywhere || !was_shared);
        let api_key = self.cloud.without_stale(old, &config).apply(
            self.api_key,
            kept.map(|old| &old.config),
            &mut config,
            cx,
        )?;
        let has_api_key =
            api_key.as_ref().map_or(kept.is_some_and(|old| old.has_api_key), |key| !key.is_empty());
        if !has_api_key && before.as_ref().is_some_and(|old| old.has_api_key) {
            cx.require_confirmation(format!("This removes the stored key of {name}."));
        }
        let position = self.position.or(before.as_ref().map(|old| old.position)).unwrap_or(1);
        let position = position.min(others.len() as u16 + 1);
        let provider = Provider { name, config, has_api_key, position, everywhere };
        let api_key = api_key.filter(|_| has_api_key).map(SecretString::from);
        cx.tenant.set_provider(&cx.project, &provider, api_key.as_ref()).await?;
        // A project's own come before the organisation's, whatever place was asked for.
        let stored = cx
            .tenant
            .providers(&cx.project)
            .await?
            .into_iter()
            .find(|stored| stored.name == provider.name);
        let provider = stored.unwrap_or(provider);

        let mut after = serde_json::json!(provider);
        if api_key.is_some() {
            after["api_key"] = "(new)".into();
        }
        cx.changed(&provider.name, before, after);
        Ok(provider)
    }

    fn summary(provider: &Provider) -> String {
        let key = if provider.has_api_key { "a stored key" } else { "no stored key" };
        let Provider { name, config, position, .. } = provider;
        format!(
            "Provider {name} is at {}, with {key}. It is number {position} in the order.",
            config.base_url
        )
    }
}

/// Whoever let agents' own credentials through meant them for that host, and not for a cloud.
fn keeps_passthrough(old: &ProviderConfig, url: &Url, profile: Profile) -> bool {
    let is_same_host = Url::parse(&old.base_url).is_ok_and(|old| old.origin() == url.origin());
    old.passthrough && is_same_host && (!profile.is_cloud() || old.profile == profile)
}

fn base_url(written: &str, allow_private: bool) -> Result<Url> {
    let url = address::base_url(written).map_err(|rule| Error::invalid("base_url", rule))?;
    if !allow_private {
        address::check(&url)
            .map_err(|error| Error::invalid("base_url", format!("is refused: {error}")))?;
    }
    Ok(url)
}

/// Delete a provider and its stored key. A provider that a route uses cannot be deleted.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct DeleteProvider {
    #[schemars(length(min = 1, max = 64))]
    name: String,
}

impl Operation for DeleteProvider {
    const NAME: &'static str = "delete_provider";
    const ACCESS: Access = Access::REPLACE;
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        let name = self.name.to_lowercase();
        let before = cx
            .tenant
            .providers(&cx.project)
            .await?
            .into_iter()
            .find(|provider| provider.name == name);
        let before = before.ok_or_else(|| not_found("provider", "name"))?;
        if before.everywhere {
            cx.needs_whole_organisation("change a provider of all projects")?;
        }
        cx.tenant.delete_provider(&cx.project, &before).await?;
        for project in
            if before.everywhere { &cx.projects[..] } else { std::slice::from_ref(&cx.project) }
        {
            let routes = cx.tenant.routes(project).await?;
            let mut using = routes
                .iter()
                .filter(|(_, targets)| targets.iter().any(|target| target.provider == name));
            if let Some((route, _)) = using.next()
                && cx.tenant.providers(project).await?.iter().all(|other| other.name != name)
            {
                let problem = format!(
                    "is a target of the route {route} in {}; change that route first",
                    project.name
                );
                return Err(Error::invalid("name", problem));
            }
        }
        cx.changed(&name, before, ());
        Ok(Removed { removed: name })
    }

    fn summary(gone: &Removed) -> String {
        format!("Provider {} is deleted.", gone.removed)
    }
}
