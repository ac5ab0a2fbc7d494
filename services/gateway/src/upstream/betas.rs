//! Anthropic's betas on the clouds. `betas.json` says what is known of each.

use std::collections::HashMap;
use std::sync::LazyLock;

use http::{HeaderMap, HeaderValue};
use proxium_engine::Profile;
use serde::Deserialize;

const HEADER: &str = "anthropic-beta";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Beta {
    not_on: Vec<Profile>,
    spelled: HashMap<Profile, String>,
    /// The members of a request's body that go when the beta does, as [`MemberEdits`](proxium_engine::wire::MemberEdits) takes them.
    fields: Vec<String>,
}

static BETAS: LazyLock<HashMap<String, Beta>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("betas.json")).expect("a test reads the list")
});

/// Respells the header, and returns the body's members that must go. Bedrock refuses a beta that it does not know, so
/// it gets only listed ones. The others also get those that are newer than the list.
pub(super) fn adapt(headers: &mut HeaderMap, cloud: Profile) -> Vec<&'static str> {
    let mut kept: Vec<&str> = Vec::new();
    let mut fields = Vec::new();
    for name in headers
        .get_all(HEADER)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','))
        .map(str::trim)
    {
        match BETAS.get(name) {
            Some(beta) if beta.not_on.contains(&cloud) => {
                fields.extend(beta.fields.iter().map(String::as_str))
            }
            Some(beta) => kept.push(beta.spelled.get(&cloud).map_or(name, String::as_str)),
            None if cloud != Profile::Bedrock => kept.push(name),
            // A later version of a listed beta has the same members.
            None => fields.extend(fields_of_versions(name)),
        }
    }
    match HeaderValue::try_from(kept.join(",")) {
        Ok(list) if !list.is_empty() => headers.insert(HEADER, list),
        _ => headers.remove(HEADER),
    };
    fields
}

/// The members of every listed beta that differs from this one only in its date.
fn fields_of_versions(name: &str) -> impl Iterator<Item = &'static str> {
    let feature =
        |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-').to_owned();
    let versions = BETAS.iter().filter(move |(listed, _)| feature(listed) == feature(name));
    versions.flat_map(|(_, beta)| &beta.fields).map(String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_beta_is_kept_respelled_or_dropped_with_its_fields() {
        let sent =
            "effort-2025-11-24, advanced-tool-use-2025-11-20,fast-mode-2026-02-01,next-2030-01-01";
        for (cloud, expected) in [
            (Profile::Bedrock, "effort-2025-11-24,tool-search-tool-2025-10-19"),
            (Profile::Vertex, "effort-2025-11-24,tool-search-tool-2025-10-19,next-2030-01-01"),
            (Profile::Azure, "effort-2025-11-24,advanced-tool-use-2025-11-20,next-2030-01-01"),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(HEADER, HeaderValue::from_static(sent));
            assert_eq!(adapt(&mut headers, cloud), ["speed"]);
            assert_eq!(headers[HEADER], expected);
        }
    }
}
