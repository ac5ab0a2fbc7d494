//! Projects, and the organisation's name.

use proxium_store::{Project, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::paging::{Listed, Paging};
use super::{Removed, room_for_one_more};
use crate::error::{Error, Result};
use crate::onboarding;
use crate::operation::{Access, Context, Operation};

const MAX_PROJECTS: usize = 2000;

/// List the projects that the token can see, oldest first.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListProjects {
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Projects {
    pub(crate) organisation: String,
    /// The one that other operations would use, given the same `project`.
    pub(crate) selected: String,
    pub(crate) selected_id: Uuid,
    pub(crate) projects: Vec<NamedProject>,
    pub(crate) next_cursor: Option<String>,
    /// Those that have called in the selected one.
    pub(crate) apps: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct NamedProject {
    pub(crate) id: Uuid,
    pub(crate) name: String,
}

impl From<&Project> for NamedProject {
    fn from(project: &Project) -> Self {
        Self { id: project.id.0, name: project.name.clone() }
    }
}

impl Listed for NamedProject {
    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn names(&self) -> Vec<Option<&str>> {
        vec![Some(&self.name)]
    }
}

impl Operation for ListProjects {
    const NAME: &'static str = "list_projects";
    const ACCESS: Access = Access::READ_OWN;
    type Output = Projects;

    async fn run(self, cx: &mut Context<'_>) -> Result<Projects> {
        let mut projects = cx.projects.iter().map(NamedProject::from).collect();
        Ok(Projects {
            next_cursor: self.paging.cut(&mut projects, cx.interface)?,
            selected_id: cx.project.id.0,
            organisation: cx.who.org_name.clone(),
            selected: cx.project.name.clone(),
            projects,
            apps: cx.tenant.app_names(&cx.project).await?,
        })
    }

    fn summary(list: &Projects) -> String {
        format!("Projects of {}: {}.", list.organisation, list.projects.len())
    }
}

/// Create a project, with its own keys, providers, settings and report. It starts with pass-through
/// providers for Anthropic and OpenAI, and plan reuse off.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CreateProject {
    #[schemars(length(min = 1, max = 64))]
    name: String,
}

impl Operation for CreateProject {
    const NAME: &'static str = "create_project";
    const ACCESS: Access = Access::ADD.of_organisation(Role::Admin);
    type Output = NamedProject;

    async fn run(self, cx: &mut Context<'_>) -> Result<NamedProject> {
        let name = self.name.to_lowercase();
        if Context::find_project(&cx.projects, &name).is_ok() {
            return Err(Error::invalid("name", "is taken by another project"));
        }
        room_for_one_more(cx.projects.len(), MAX_PROJECTS, "name", "projects")?;
        let created = onboarding::create_project(&mut cx.tenant, &name).await?;
        cx.tenant.inherit_prices(&created).await?;
        let project = NamedProject::from(&created);
        cx.changed(&name, (), &project);
        Ok(project)
    }

    fn summary(project: &NamedProject) -> String {
        format!("Project {} is ready.", project.name)
    }
}

/// Rename a project. Its keys and tokens go on working; calls that name it by its old name do not.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RenameProject {
    /// The new name.
    #[schemars(length(min = 1, max = 64))]
    name: String,
}

impl Operation for RenameProject {
    const NAME: &'static str = "rename_project";
    const ACCESS: Access = Access::REPLACE.of_organisation(Role::Admin);
    type Output = NamedProject;

    async fn run(self, cx: &mut Context<'_>) -> Result<NamedProject> {
        let name = self.name.to_lowercase();
        if Context::find_project(&cx.projects, &name).is_ok_and(|other| other.id != cx.project.id) {
            return Err(Error::invalid("name", "is taken by another project"));
        }
        let before = std::mem::replace(&mut cx.project.name, name.clone());
        cx.tenant.update_project(&cx.project).await?;
        cx.changed(&name, json!({"name": before}), json!({"name": name}));
        Ok(NamedProject::from(&cx.project))
    }

    fn summary(project: &NamedProject) -> String {
        format!("The project is now {}.", project.name)
    }
}

/// Delete a project for good, with its keys, providers, settings, requests and reports. The last project stays.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct DeleteProject {
    /// The project's name, to show that it is the one that is meant.
    #[schemars(length(min = 1, max = 64))]
    confirm: String,
    /// Another way to give `project`.
    #[schemars(length(min = 1, max = 64))]
    name: Option<String>,
}

impl Operation for DeleteProject {
    const NAME: &'static str = "delete_project";
    const ACCESS: Access = Access::REPLACE.of_organisation(Role::Admin);
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        if let Some(name) = &self.name {
            let named = Context::find_project(&cx.projects, name)?;
            if cx.is_project_named && named.id != cx.project.id {
                return Err(Error::invalid("name", "is not the project that is given beside it"));
            }
            cx.project = named;
        }
        let name = cx.project.name.clone();
        if self.confirm.to_lowercase() != name {
            return Err(Error::invalid("confirm", format!("must be the project's name, {name}")));
        }
        if cx.projects.len() == 1 {
            return Err(Error::invalid("project", "is the last one; create another first"));
        }
        let members = cx.tenant.members().await?;
        let left_without =
            members.iter().filter(|member| member.projects == Some(vec![name.clone()])).count();
        if left_without > 0 {
            cx.require_confirmation(format!(
                "Members who will have no project left: {left_without}."
            ));
        }
        cx.tenant.delete_project(&cx.project).await?;
        cx.changed(&name, json!({"name": name}), ());
        Ok(Removed { removed: name })
    }

    fn summary(gone: &Removed) -> String {
        format!("Project {} is deleted, with its data.", gone.removed)
    }
}

/// Rename the organisation.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RenameOrganisation {
    #[schemars(length(min = 1, max = 64))]
    name: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Renamed {
    name: String,
}

impl Operation for RenameOrganisation {
    const NAME: &'static str = "rename_organisation";
    const ACCESS: Access = Access::REPLACE.of_organisation(Role::Admin);
    type Output = Renamed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Renamed> {
        cx.tenant.rename_organisation(&self.name).await?;
        cx.changed(&self.name, json!({"name": cx.who.org_name}), json!({"name": self.name}));
        Ok(Renamed { name: self.name })
    }

    fn summary(now: &Renamed) -> String {
        format!("The organisation is now {}.", now.name)
    }
}
