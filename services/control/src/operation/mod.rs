//! What every operation shares: its arguments' check, the permission check, one transaction, and the audit log.

mod arguments;
mod expectation;
mod registry;

use std::time::Duration;

use chrono::{DateTime, Utc};
use proxium_outbound::address;
use proxium_store::{Credential, NewAuditEntry, Project, Role, Tenant};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use url::Url;

pub(crate) use arguments::Arguments;
pub(crate) use expectation::{Expectation, fingerprint};
pub(crate) use registry::{Descriptor, OPERATIONS, Performed, find, schema_settings};

use crate::Control;
use crate::error::{Error, Result};
use crate::turns::Work;

/// How long a report waits for this process's gateway to store the calls that have ended.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// The type is the operation's arguments, and its doc comment is the description that agents read.
pub(crate) trait Operation: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const ACCESS: Access;
    /// Why `project` is refused, where ignoring it would grant more than the caller meant.
    const REFUSES_PROJECT: Option<&'static str> = None;
    /// Its output can be so large that it is streamed.
    const IS_LARGE: bool = false;
    type Output: Serialize + JsonSchema + Send + Sync + 'static;

    fn run(self, cx: &mut Context<'_>) -> impl Future<Output = Result<Self::Output>> + Send;

    /// One or two sentences, with no secret in them.
    fn summary(output: &Self::Output) -> String;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    /// The lowest role that may.
    pub(crate) role: Role,
    pub(crate) effect: Effect,
    /// It is about the organisation, so a token that is limited to one project may not.
    pub(crate) organisation_wide: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Read,
    /// Adds something, and takes nothing away.
    Add,
    /// Can overwrite or remove.
    Replace,
    /// Replaces something with a new one each time.
    Renew,
}

impl Access {
    pub(crate) const READ: Self =
        Self { role: Role::Viewer, effect: Effect::Read, organisation_wide: false };
    /// The operation shows the role `member` only what is their own.
    pub(crate) const READ_OWN: Self = Self { role: Role::Member, ..Self::READ };
    pub(crate) const ADD: Self =
        Self { role: Role::Admin, effect: Effect::Add, organisation_wide: false };
    pub(crate) const REPLACE: Self =
        Self { role: Role::Admin, effect: Effect::Replace, organisation_wide: false };

    pub(crate) const fn of_organisation(self, role: Role) -> Self {
        Self { role, organisation_wide: true, ..self }
    }

    pub(crate) fn check(self, who: &Credential) -> Result<()> {
        let refusal = if who.role < self.role {
            format!("this needs the role {}, and yours is {}", self.role, who.role)
        } else if self.organisation_wide && who.organisation_role() < self.role {
            "your role is limited to some projects".to_owned()
        } else if who.read_only && self.effect != Effect::Read {
            "this token can only read".to_owned()
        } else if who.only_project.is_some() && self.organisation_wide {
            "this token is limited to one project".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::Forbidden(refusal))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Interface {
    Console,
    Mcp,
    Api,
    Cli,
}

#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    pub(crate) control: &'a Control,
    pub(crate) who: &'a Credential,
    pub(crate) interface: Interface,
    pub(crate) expects: Expectation<'a>,
}

pub(crate) struct Context<'a> {
    pub(crate) control: &'a Control,
    pub(crate) who: &'a Credential,
    pub(crate) tenant: Tenant,
    /// The one that was asked for, else the caller's first.
    pub(crate) project: Project,
    pub(crate) is_project_named: bool,
    /// All that the caller may see.
    pub(crate) projects: Vec<Project>,
    pub(crate) now: DateTime<Utc>,
    pub(crate) interface: Interface,
    /// The name that it was called by.
    pub(crate) operation: &'static str,
    change: Option<(String, Value, Value)>,
    losses: Vec<String>,
}

impl Context<'_> {
    /// What the audit log will say. It must hold no secret.
    pub(crate) fn changed(&mut self, subject: &str, before: impl Serialize, after: impl Serialize) {
        self.change = Some((subject.to_owned(), json!(before), json!(after)));
    }

    /// Something that this change destroys on its way, as a sentence. The console asks before it goes ahead.
    pub(crate) fn require_confirmation(&mut self, loss: String) {
        self.losses.push(loss);
    }

    /// For an operation on one project that can also reach beyond it.
    pub(crate) fn needs_whole_organisation(&self, what: &str) -> Result<()> {
        match self.who.is_limited_to_projects() {
            true => Err(Error::Forbidden(format!(
                "this token or role is limited to some projects, so it cannot {what}"
            ))),
            false => Ok(()),
        }
    }

    /// An address that Proxium will call. It may have a query.
    pub(crate) fn outbound_url(&self, argument: &str, written: &str) -> Result<Url> {
        let url = Url::parse(written).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().is_none()
        });
        let url = url.ok_or_else(|| {
            Error::invalid(argument, "must be like https://host/path, with no password")
        })?;
        if !self.control.options.allow_private_upstreams {
            address::check(&url)
                .map_err(|error| Error::invalid(argument, format!("is refused: {error}")))?;
        }
        Ok(url)
    }

    /// By name or id. Another tenant's project is as unknown as one that does not exist.
    pub(crate) fn find_project(projects: &[Project], wanted: &str) -> Result<Project> {
        let wanted = wanted.to_lowercase();
        let found = projects
            .iter()
            .find(|project| project.name == wanted || project.id.0.to_string() == wanted);
        found.cloned().ok_or_else(|| {
            let names: Vec<&str> =
                projects.iter().take(20).map(|project| project.name.as_str()).collect();
            Error::NotFound(format!("no such `project`; yours are: {}", names.join(", ")))
        })
    }
}

impl<'a> Caller<'a> {
    pub(crate) fn new(control: &'a Control, who: &'a Credential, interface: Interface) -> Self {
        Self { control, who, interface, expects: Expectation::default() }
    }

    pub(crate) async fn perform<O: Operation>(self, arguments: Arguments) -> Result<O::Output> {
        self.perform_as::<O>(find(O::NAME)?, arguments).await
    }

    /// One type can stand behind several descriptors, as it does for savers with no operations of their own.
    async fn perform_as<O: Operation>(
        self,
        descriptor: &'static Descriptor,
        arguments: Arguments,
    ) -> Result<O::Output> {
        O::ACCESS.check(self.who)?;
        let mut arguments: Map<String, Value> = descriptor.parameters.check(arguments)?;
        let wanted = arguments.shift_remove("project");
        if let Some(reason) = O::REFUSES_PROJECT.filter(|_| wanted.is_some()) {
            return Err(Error::invalid("project", format!("cannot be given: {reason}")));
        }
        let operation: O = serde_json::from_value(arguments.into())
            .map_err(|error| Error::invalid("arguments", format!("are not valid: {error}")))?;

        let writes = O::ACCESS.effect != Effect::Read;
        if let Some(gateway) = &self.control.gateway {
            gateway.flush(FLUSH_TIMEOUT).await;
        }
        let turn = self
            .control
            .turns
            .take(self.who.org, if writes { Work::Change } else { Work::Read })
            .await?;
        let mut tenant = self.control.store.tenant(self.who.org).await?;
        if writes {
            tenant.lock_organisation().await?;
        }
        let mut projects = tenant.projects().await?;
        projects.retain(|project| self.who.sees(project.id));
        let Some(first) = projects.first().map(|project| &project.name) else {
            return Err(Error::Forbidden(
                "this token or role has no project left; ask an admin for one".to_owned(),
            ));
        };
        let project = Context::find_project(
            &projects,
            wanted.as_ref().and_then(Value::as_str).unwrap_or(first),
        )?;

        let mut cx = Context {
            control: self.control,
            who: self.who,
            tenant,
            project,
            is_project_named: wanted.is_some(),
            projects,
            now: Utc::now(),
            interface: self.interface,
            operation: descriptor.name,
            change: None,
            losses: Vec::new(),
        };
        let output = operation.run(&mut cx).await?;
        if writes {
            let (subject, before, after) = cx
                .change
                .ok_or_else(|| Error::internal(format!("{} left no audit entry", O::NAME)))?;
            self.expects.check(&subject, &before, &cx.losses)?;
            let project = Some(&cx.project).filter(|_| !O::ACCESS.organisation_wide);
            let entry = NewAuditEntry {
                actor: &self.actor(),
                face: self.interface.into(),
                operation: descriptor.name,
                project,
                subject: &subject,
                before,
                after,
            };
            cx.tenant.audit(entry).await?;
        }
        cx.tenant.commit().await?;
        drop(turn);
        if writes {
            self.control.catch_up().await;
        }
        Ok(output)
    }

    fn actor(self) -> String {
        let member = self.who.email.as_deref().unwrap_or("first owner");
        if self.interface == Interface::Console {
            member.to_owned()
        } else {
            format!("{member} ({})", self.who.token_name)
        }
    }
}
