//! Routes and tiers.

use proxium_engine::Profile;
use proxium_engine::model::{Capabilities, Family};
use proxium_engine::wire::Format;
use proxium_store::{Provider, RouteTarget};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Removed, not_found, room_for_one_more};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

const MAX_ROUTES: usize = 1000;

/// Make a model name stand for providers' models, in order of fallback. The next target is tried after a
/// connection error, a 429, a 5xx or an error before any output, and one that keeps failing is passed over for a while.
/// A tier is a route named for a class of model, such as `fast` or `smart`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetRoute {
    /// The model name that agents ask for.
    #[schemars(length(min = 1, max = 128))]
    name: String,
    #[schemars(length(min = 1, max = 10))]
    targets: Vec<RouteTarget>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Route {
    pub(crate) name: String,
    pub(crate) targets: Vec<RouteTarget>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct CheckedRoute {
    #[serde(flatten)]
    pub(crate) route: Route,
    /// What may go wrong with a call.
    pub(crate) warnings: Vec<String>,
}

/// Other servers may take calls with no credential.
fn needs_a_key(provider: &Provider) -> bool {
    let host = Url::parse(&provider.config.base_url).ok();
    provider.config.profile.is_cloud()
        || Profile::of_host(host.as_ref().and_then(Url::host_str).unwrap_or_default())
            != Profile::Generic
        || (provider.config.passthrough
            && matches!(provider.config.profile, Profile::Anthropic | Profile::OpenAi))
}

impl Route {
    pub(super) fn checked_against(self, providers: &[Provider]) -> CheckedRoute {
        let without_a_key = self.fallbacks_without_a_key(providers).into_iter();
        let mut warnings: Vec<String> = without_a_key
            .map(|provider| {
                format!(
                    "{} gets no credential, since an agent's own never goes to a fallback.",
                    provider.name
                )
            })
            .collect();
        warnings.extend(self.other_format(providers));
        if self.moves_signed_thinking(providers) {
            warnings.push(
                "A conversation that moves between Anthropic and a cloud loses its earlier thinking, unless the two accounts are linked."
                    .to_owned(),
            );
        }
        CheckedRoute { route: self, warnings }
    }

    /// Proxium translates no format, so a target must speak the one that the name's usual agent does.
    fn other_format(&self, providers: &[Provider]) -> Option<String> {
        let (agent, format) = match Family::of(&self.name) {
            Family::Claude => ("Claude Code", Format::Messages),
            Family::Gpt => ("Codex", Format::Responses),
            _ => return None,
        };
        let speaking =
            providers.iter().filter(|provider| provider.config.formats.contains(&format));
        let speaking: Vec<&str> = speaking.map(|provider| provider.name.as_str()).collect();
        if self.targets.iter().any(|target| speaking.contains(&target.provider.as_str())) {
            return None;
        }
        let others = if speaking.is_empty() {
            String::new()
        } else {
            format!(" These do: {}.", speaking.join(", "))
        };
        Some(format!(
            "No target speaks {format}, so {agent}'s calls for {} will fail.{others}",
            self.name
        ))
    }

    /// Whether it spans Anthropic and a cloud, for a model that checks who signed its thinking.
    fn moves_signed_thinking(&self, providers: &[Provider]) -> bool {
        let signing = self.targets.iter().filter(|target| {
            let model = Capabilities::of(&target.model);
            model.family == Family::Claude && model.checks_signatures
        });
        let used = signing.filter_map(|target| {
            providers.iter().find(|provider| provider.name == target.provider)
        });
        let profiles: Vec<Profile> = used.map(|provider| provider.config.profile).collect();
        profiles.contains(&Profile::Anthropic) && profiles.iter().any(|profile| profile.is_cloud())
    }

    /// The targets that are never the first for any format, and so get no credential at all.
    fn fallbacks_without_a_key<'a>(&self, providers: &'a [Provider]) -> Vec<&'a Provider> {
        let targets: Vec<&Provider> = self
            .targets
            .iter()
            .filter_map(|target| providers.iter().find(|provider| provider.name == target.provider))
            .collect();
        let is_fallback = |place: usize| {
            let is_taken = |format| {
                targets[..place].iter().any(|earlier| earlier.config.formats.contains(format))
            };
            targets[place].config.formats.iter().all(is_taken)
        };
        (0..targets.len())
            .filter(|place| is_fallback(*place) && !targets[*place].has_api_key)
            .map(|place| targets[place])
            .collect()
    }

    pub(crate) fn targets_in_words(&self) -> Vec<String> {
        let in_words = |RouteTarget { provider, model, weight }: &RouteTarget| match weight {
            Some(weight) => format!("{provider}/{model} weight={weight}"),
            None => format!("{provider}/{model}"),
        };
        self.targets.iter().map(in_words).collect()
    }
}

impl Operation for SetRoute {
    const NAME: &'static str = "set_route";
    const ACCESS: Access = Access::REPLACE;
    type Output = CheckedRoute;

    async fn run(mut self, cx: &mut Context<'_>) -> Result<CheckedRoute> {
        let stored = cx.tenant.providers(&cx.project).await?;
        let providers: Vec<String> = stored.iter().map(|provider| provider.name.clone()).collect();
        for target in &mut self.targets {
            target.provider = target.provider.to_lowercase();
            if !providers.contains(&target.provider) {
                let problem = format!(
                    "names the provider {}, which is not one of: {}",
                    target.provider,
                    providers.join(", ")
                );
                return Err(Error::invalid("targets", problem));
            }
        }
        if self.name.contains(['*', '?']) {
            let problem = "must be one whole model name, and not a pattern. To send `claude-opus-*` to one provider, put that in the provider's `models`";
            return Err(Error::invalid("name", problem));
        }
        let route = Route { name: self.name.to_lowercase(), targets: self.targets };
        if let Some(provider) = route
            .fallbacks_without_a_key(&stored)
            .into_iter()
            .find(|provider| needs_a_key(provider))
        {
            let problem = format!(
                "has {} as a fallback, which has no stored key. An agent's own credential never goes to a fallback, so store one first",
                provider.name
            );
            return Err(Error::invalid("targets", problem));
        }
        let mut others = cx.tenant.routes(&cx.project).await?;
        let before =
            others.remove(&route.name).map(|targets| Route { name: route.name.clone(), targets });
        room_for_one_more(others.len(), MAX_ROUTES, "name", "routes")?;
        cx.tenant.set_route(&cx.project, &route.name, &route.targets).await?;
        cx.changed(&route.name, before, &route);
        Ok(route.checked_against(&stored))
    }

    fn summary(CheckedRoute { route, warnings }: &CheckedRoute) -> String {
        let summary =
            format!("Route {} goes to {}.", route.name, route.targets_in_words().join(", then "));
        warnings.iter().fold(summary, |summary, warning| summary + " " + warning)
    }
}

/// Delete a route.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct DeleteRoute {
    #[schemars(length(min = 1, max = 128))]
    name: String,
}

impl Operation for DeleteRoute {
    const NAME: &'static str = "delete_route";
    const ACCESS: Access = Access::REPLACE;
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        let name = self.name.to_lowercase();
        let targets = cx
            .tenant
            .routes(&cx.project)
            .await?
            .remove(&name)
            .ok_or_else(|| not_found("route", "name"))?;
        cx.tenant.delete_route(&cx.project, &name).await?;
        cx.changed(&name, Route { name: name.clone(), targets }, ());
        Ok(Removed { removed: name })
    }

    fn summary(gone: &Removed) -> String {
        format!("Route {} is deleted.", gone.removed)
    }
}
