//! Projects.

use proxium_store::{Project, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::room_for_one_more;
use crate::error::{Error, Result};
use crate::onboarding;
use crate::operation::{Access, Context, Operation};

const MAX_PROJECTS: usize = 2000;

/// List the projects that the token can see, oldest first.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListProjects {}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Projects {
    pub(crate) organisation: String,
    /// The one that other operations would use, given the same `project`.
    pub(crate) selected: String,
    pub(crate) projects: Vec<NamedProject>,
    /// Those that have called in the selected one.
    pub(crate) apps: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct NamedProject {
    id: Uuid,
    pub(crate) name: String,
}

impl From<&Project> for NamedProject {
    fn from(project: &Project) -> Self {
        Self { id: project.id.0, name: project.name.clone() }
    }
}

impl Operation for ListProjects {
    const NAME: &'static str = "list_projects";
    const ACCESS: Access = Access::READ;
    type Output = Projects;

    async fn run(self, cx: &mut Context<'_>) -> Result<Projects> {
        let projects = cx.projects.iter().map(NamedProject::from).collect();
        Ok(Projects {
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
