//! What a failed attempt means for the rest of its call.

use super::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The request is invalid or too large.
    Request,
    /// The provider is busy, broken or out of reach. Agents try such a call again.
    Passing,
    /// The provider does not take the credential, or does not know the model.
    Setup,
}

impl Fault {
    pub(crate) fn of(status: u16) -> Self {
        match status {
            400 | 413 | 422 => Self::Request,
            408 | 409 | 429 | 500.. => Self::Passing,
            _ => Self::Setup,
        }
    }
}

/// Whether the first failure of a call ends it, although targets are left. Only the route's first target can say
/// that the request or the caller's own credential is at fault: a fallback may just lack a feature.
pub(crate) fn is_final(target: &Target, status: u16, uses_own_credential: bool) -> bool {
    let refuses_own_credential = uses_own_credential && matches!(status, 401 | 403);
    !target.is_fallback && (Fault::of(status) == Fault::Request || refuses_own_credential)
}

/// Which of a call's failures the agent gets: the last that it would try again, since it gives up on any other.
/// Failing that, the one from the route's first target, and else the last.
pub(crate) fn the_agents<'a>(failures: impl Iterator<Item = (&'a Target, u16)>) -> Option<usize> {
    let ranked = failures.enumerate().map(|(place, (target, status))| {
        let is_passing = Fault::of(status) == Fault::Passing;
        (is_passing, !is_passing && !target.is_fallback, place)
    });
    ranked.max().map(|(.., place)| place)
}
