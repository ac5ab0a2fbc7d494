//! Routes and tiers.

use proxium_store::Target;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Removed, not_found, room_for_one_more};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

const MAX_ROUTES: usize = 1000;

/// Make a model name stand for providers' models, in order of fallback. The next target is tried after a
/// connection error, a 429 or a 5xx. A tier is a route named for a class of model, such as `fast` or `smart`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetRoute {
    /// The model name that agents ask for.
    #[schemars(length(min = 1, max = 128))]
    name: String,
    #[schemars(length(min = 1, max = 10))]
    targets: Vec<Target>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Route {
    pub(crate) name: String,
    pub(crate) targets: Vec<Target>,
}

impl Route {
    pub(crate) fn targets_in_words(&self) -> Vec<String> {
        self.targets.iter().map(|target| format!("{}/{}", target.provider, target.model)).collect()
    }
}

impl Operation for SetRoute {
    const NAME: &'static str = "set_route";
    const ACCESS: Access = Access::REPLACE;
    type Output = Route;

    async fn run(mut self, cx: &mut Context<'_>) -> Result<Route> {
        let providers: Vec<String> =
            cx.tenant.providers(&cx.project).await?.into_iter().map(|provider| provider.name).collect();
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
        let route = Route { name: self.name.to_lowercase(), targets: self.targets };
        let mut others = cx.tenant.routes(&cx.project).await?;
        let before = others.remove(&route.name).map(|targets| Route { name: route.name.clone(), targets });
        room_for_one_more(others.len(), MAX_ROUTES, "name", "routes")?;
        cx.tenant.set_route(&cx.project, &route.name, &route.targets).await?;
        cx.changed(&route.name, before, &route);
        Ok(route)
    }

    fn summary(route: &Route) -> String {
        format!("Route {} goes to {}.", route.name, route.targets_in_words().join(", then "))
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
        let targets =
            cx.tenant.routes(&cx.project).await?.remove(&name).ok_or_else(|| not_found("route", "name"))?;
        cx.tenant.delete_route(&cx.project, &name).await?;
        cx.changed(&name, Route { name: name.clone(), targets }, ());
        Ok(Removed { removed: name })
    }

    fn summary(gone: &Removed) -> String {
        format!("Route {} is deleted.", gone.removed)
    }
}
