//! Everything that the control plane can do.

pub(crate) mod alerts;
mod any_saver;
pub(crate) mod audit;
pub(crate) mod autopilot;
pub(crate) mod budgets;
pub(crate) mod caching;
pub(crate) mod cheaper_calls;
mod cloud;
pub(crate) mod conversations;

pub(crate) mod instruction;
pub(crate) mod keys;
pub(crate) mod members;
pub(crate) mod overview;
mod own_keys;
mod paging;
pub(crate) mod plan_reuse;
pub(crate) mod prices;
pub(crate) mod projects;
pub(crate) mod proof;
pub(crate) mod providers;
pub(crate) mod pruning;
pub(crate) mod requests;
pub(crate) mod routes;
pub(crate) mod selection;
mod settings_rows;
pub(crate) mod spend;
mod spreadsheet;
pub(crate) mod sso;
pub(crate) mod tokens;
pub(crate) mod window;

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::operation::Descriptor;

pub(crate) fn all() -> Vec<Descriptor> {
    let mut all = vec![
        Descriptor::of::<autopilot::ReadAutopilot>(),
        Descriptor::of::<autopilot::SetAutopilot>(),
        Descriptor::of::<proof::ReadProof>(),
        Descriptor::of::<proof::SetHoldout>(),
        Descriptor::of::<plan_reuse::ReadPlanReuse>(),
        Descriptor::of::<plan_reuse::SetPlanReuse>(),
        Descriptor::of::<plan_reuse::ResetPlanGates>(),
        Descriptor::of::<pruning::ReadPruning>(),
        Descriptor::of::<pruning::SetPruning>(),
        Descriptor::of::<caching::ReadCaching>(),
        Descriptor::of::<caching::SetCaching>(),
        Descriptor::of::<window::ReadWindow>(),
        Descriptor::of::<window::SetWindow>(),
        Descriptor::of::<cheaper_calls::ReadCheaperCalls>(),
        Descriptor::of::<cheaper_calls::SetCheaperCalls>(),
        Descriptor::of::<instruction::ReadInstruction>(),
        Descriptor::of::<instruction::ResetInstruction>(),
        Descriptor::of::<overview::ReadOverview>(),
        Descriptor::of::<spend::ReadSpend>(),
        Descriptor::of::<requests::ListRequests>(),
        Descriptor::of::<conversations::ListConversations>(),
        Descriptor::of::<conversations::ReadConversation>(),
        Descriptor::of::<providers::ListProviders>(),
        Descriptor::of::<providers::SetProvider>(),
        Descriptor::of::<providers::DeleteProvider>(),
        Descriptor::of::<routes::SetRoute>(),
        Descriptor::of::<routes::DeleteRoute>(),
        Descriptor::of::<prices::SetPrice>(),
        Descriptor::of::<prices::DeletePrice>(),
        Descriptor::of::<keys::ListKeys>(),
        Descriptor::of::<keys::CreateKey>(),
        Descriptor::of::<keys::UpdateKey>(),
        Descriptor::of::<keys::RevokeKey>(),
        Descriptor::of::<own_keys::SetPersonalKeys>(),
        Descriptor::of::<own_keys::CreateOwnKey>(),
        Descriptor::of::<budgets::ListBudgets>(),
        Descriptor::of::<budgets::SetBudget>(),
        Descriptor::of::<budgets::DeleteBudget>(),
        Descriptor::of::<alerts::ReadAlerts>(),
        Descriptor::of::<alerts::SetAlerts>(),
        Descriptor::of::<alerts::DeleteAlerts>(),
        Descriptor::of::<projects::ListProjects>(),
        Descriptor::of::<projects::CreateProject>(),
        Descriptor::of::<projects::RenameProject>(),
        Descriptor::of::<projects::DeleteProject>(),
        Descriptor::of::<projects::RenameOrganisation>(),
        Descriptor::of::<sso::ReadSso>(),
        Descriptor::of::<sso::SetSso>(),
        Descriptor::of::<sso::DeleteSso>(),
        Descriptor::of::<members::ListMembers>(),
        Descriptor::of::<members::InviteMember>(),
        Descriptor::of::<members::SetMemberRole>(),
        Descriptor::of::<members::CreateResetLink>(),
        Descriptor::of::<members::RemoveMember>(),
        Descriptor::of::<tokens::ListTokens>(),
        Descriptor::of::<tokens::CreateToken>(),
        Descriptor::of::<tokens::RevokeToken>(),
        Descriptor::of::<audit::ListAudit>(),
    ];
    any_saver::add_missing(&mut all);
    all
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Removed {
    /// The name of what was removed or revoked.
    removed: String,
}

/// An app's name as it is stored, or `None` for `*`, which is every app.
fn app(source: Option<&str>) -> Result<Option<String>> {
    let named = source.filter(|source| *source != "*");
    let invalid =
        || Error::invalid("source", "must be `*`, or an app's name of 1 to 64 characters");
    named.map(|name| proxium_store::app_name(name).ok_or_else(invalid)).transpose()
}

/// Every pod holds every project's settings in memory, so each kind has a cap.
fn room_for_one_more(count: usize, cap: usize, argument: &str, things: &str) -> Result<()> {
    (count < cap).then_some(()).ok_or_else(|| {
        Error::invalid(argument, format!("would go past the limit of {cap} {things}"))
    })
}

fn check_globs(models: &[String]) -> Result<()> {
    let compiled = proxium_backend::compile_globs(models);
    compiled.map(drop).map_err(|error| {
        Error::invalid("models", format!("must be globs such as `claude-*`: {error}"))
    })
}

fn not_found(thing: &str, argument: &str) -> Error {
    Error::NotFound(format!("no {thing} has that `{argument}`"))
}

/// Cuts rows that were fetched with one to spare down to `limit`. Returns the last if there are more.
fn cut_page<T>(rows: &mut Vec<T>, limit: u16) -> Option<&T> {
    let more = rows.len() > usize::from(limit);
    rows.truncate(limit.into());
    rows.last().filter(|_| more)
}
