//! What surrounds every page, and the addresses of its links.

use chrono::{Datelike, NaiveDate, Utc};
use proxium_store::{Period, Role, Window};
use serde::Serialize;
use url::form_urlencoded;

use super::savings::DETAILS;
use super::sessions::is_own_path;
use super::visit::Visit;
use crate::operation::{find, fingerprint};
use crate::operations::projects::Projects;

/// The parameters that choose a period.
pub(super) const PERIOD: [&str; 3] = ["window", "from", "to"];
/// These go from page to page, beside the organisation and the project.
pub(super) const SHARED: [&str; 4] = ["window", "from", "to", "source"];

pub(super) struct Frame<'a> {
    pub(super) visit: &'a Visit,
    pub(super) projects: Projects,
}

/// One of several links, of which one may be the page that is shown.
pub(super) struct Choice {
    pub(super) label: String,
    pub(super) address: String,
    pub(super) is_current: bool,
}

impl Frame<'_> {
    pub(super) fn project(&self) -> &str {
        &self.projects.selected
    }

    /// Links and forms name the project by this, so that they follow it when it is renamed.
    pub(super) fn project_id(&self) -> String {
        self.projects.selected_id.to_string()
    }

    pub(super) fn organisation(&self) -> String {
        self.visit.who.org.0.to_string()
    }

    pub(super) fn takes_project(&self, operation: &str) -> bool {
        find(operation).is_ok_and(|operation| operation.takes_project)
    }

    pub(super) fn is_about_project(&self, operation: &str) -> bool {
        find(operation).is_ok_and(|operation| !operation.access.organisation_wide)
    }

    /// For a form's `seen`: the object, as the operation's audit entry will have it under `before`.
    pub(super) fn seen(&self, object: impl Serialize) -> String {
        fingerprint(&object)
    }

    pub(super) fn can_change(&self) -> bool {
        self.visit.who.role >= Role::Admin
    }

    pub(super) fn may(&self, operation: &str) -> bool {
        find(operation).is_ok_and(|operation| operation.access.check(&self.visit.who).is_ok())
    }

    pub(super) fn is_at(&self, path: &str) -> bool {
        self.visit.path == path
    }

    /// Whether this page is Savings, or one of its details.
    pub(super) fn is_in_savings(&self) -> bool {
        let details = DETAILS.map(|(_, path)| path);
        ["/savings", "/autopilot", "/instruction"]
            .iter()
            .chain(&details)
            .any(|path| self.is_at(path))
    }

    /// Why the page goes without this filter, if it does.
    pub(super) fn refusal(&self, filter: &str) -> Option<String> {
        self.visit.refused.lock().get(filter).cloned()
    }

    /// The form for a model's price, in the model's project.
    pub(super) fn to_price(&self, project: &str, model: &str) -> String {
        let place =
            [("organisation", &*self.organisation()), ("project", project), ("price_of", model)];
        address("/providers", place) + "#prices"
    }

    pub(super) fn parameter(&self, name: &str) -> &str {
        self.visit.parameter(name)
    }

    /// The organisation, the project, and those of the query's parameters that are wanted.
    fn parameters(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(&str, String)> {
        let own = self.visit.query.iter().filter(|(name, _)| name != "project" && is_wanted(name));
        let place = [("organisation", self.organisation()), ("project", self.project_id())];
        place.into_iter().chain(own.map(|(name, value)| (name.as_str(), value.clone()))).collect()
    }

    /// The hidden fields of a form that sets the parameters in `own`, which has commas between them.
    pub(super) fn kept_beside(&self, own: &str) -> Vec<(&str, String)> {
        self.parameters(|name| name != "cursor" && own.split(',').all(|set| set != name))
    }

    /// The address with which this page refreshes itself.
    pub(super) fn here(&self) -> String {
        address(&self.visit.path, self.parameters(|_| true))
    }

    /// This page from its start, with one parameter changed.
    pub(super) fn with(&self, name: &str, value: impl ToString) -> String {
        address(
            &self.visit.path,
            self.kept_beside(name).into_iter().chain([(name, value.to_string())]),
        )
    }

    /// Another page, for the same project, period and app.
    pub(super) fn to(&self, path: &str) -> String {
        self.to_with(path, "", "")
    }

    pub(super) fn to_with(&self, path: &str, name: &str, value: impl ToString) -> String {
        let is_kept = |kept: &str| {
            if name == "project" { PERIOD.contains(&kept) } else { SHARED.contains(&kept) }
        };
        let same = self.parameters(is_kept).into_iter().filter(|(key, _)| *key != name);
        address(path, same.chain([(name, value.to_string())]))
    }

    /// The export of what this page shows.
    pub(super) fn to_export(&self, by: &str) -> String {
        let kept =
            self.parameters(|name| PERIOD.contains(&name) || ["within", "then"].contains(&name));
        address("/spend.csv", kept.into_iter().chain([("by", by.to_owned())]))
    }

    /// A conversation, at a request if one is given. Its page leads back to this one, as it is filtered now.
    pub(super) fn to_conversation(&self, id: impl ToString, request: impl ToString) -> String {
        let own = [("id", id.to_string()), ("request", request.to_string()), ("back", self.here())];
        address(
            "/conversation",
            self.parameters(|name| SHARED.contains(&name)).into_iter().chain(own),
        )
    }

    pub(super) fn back(&self) -> String {
        Some(self.parameter("back"))
            .filter(|back| is_own_path(back))
            .map_or_else(|| self.to("/requests"), str::to_owned)
    }

    /// This page for another project, without the filters that belong to this one.
    pub(super) fn switch_to(&self, project: impl ToString) -> String {
        self.to_with(
            if self.is_at("/conversation") { "/requests" } else { &self.visit.path },
            "project",
            project,
        )
    }

    /// Those that this browser has signed in to.
    pub(super) fn organisations(&self) -> Vec<Choice> {
        let sessions = &self.visit.sessions;
        let choices = sessions.all().map(|who| {
            let id = who.org.0.to_string();
            let is_ambiguous =
                sessions.all().filter(|other| other.org_name == who.org_name).count() > 1;
            Choice {
                label: if is_ambiguous {
                    format!("{} ({})", who.org_name, &id[id.len() - 4..])
                } else {
                    who.org_name.clone()
                },
                address: address("/", [("organisation", id)]),
                is_current: who.org == self.visit.who.org,
            }
        });
        choices.collect()
    }

    pub(super) fn periods(&self, shown: &Period) -> Vec<Choice> {
        let link = |own: Vec<(&'static str, String)>| {
            address(&self.visit.path, self.kept_beside("window,from,to").into_iter().chain(own))
        };
        let windows = Window::RECENT.map(|window| Choice {
            label: window.to_string(),
            address: link(vec![("window", window.to_string())]),
            is_current: window == shown.window,
        });
        let this_month = month_of(Utc::now().date_naive());
        let last_month = month_of(this_month.0.pred_opt().unwrap_or_default());
        let months =
            [("This month", this_month), ("Last month", last_month)].map(|(label, (from, to))| {
                Choice {
                    label: label.to_owned(),
                    address: link(vec![("from", from.to_string()), ("to", to.to_string())]),
                    is_current: (shown.window, shown.from, shown.to) == (Window::Dates, from, to),
                }
            });
        windows.into_iter().chain(months).collect()
    }
}

/// Its first day and its last.
fn month_of(day: NaiveDate) -> (NaiveDate, NaiveDate) {
    (day.with_day(1).unwrap_or(day), day.with_day(day.num_days_in_month().into()).unwrap_or(day))
}

pub(super) fn address<'a>(
    path: &str,
    parameters: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>,
) -> String {
    let given = parameters.into_iter().filter(|(_, value)| !value.as_ref().is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}
