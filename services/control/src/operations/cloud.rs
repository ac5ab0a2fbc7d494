//! What `set_provider` needs for Bedrock and Vertex.

use proxium_engine::Profile;
use proxium_engine::wire::Format;
use proxium_outbound::{AwsKeys, ServiceAccount};
use proxium_store::ProviderConfig;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::error::{Error, Result};
use crate::operation::Context;

#[derive(Deserialize, JsonSchema)]
pub(super) struct CloudArguments {
    /// Bedrock's region or Vertex's location, such as `us-east-1` or `global`. Default: from the host.
    #[schemars(length(min = 1, max = 64))]
    region: Option<String>,
    /// For Bedrock, in place of `api_key`: calls are then signed with SigV4.
    #[schemars(length(min = 1, max = 128))]
    aws_access_key_id: Option<String>,
    /// Stored encrypted, and never shown again.
    #[schemars(length(min = 1, max = 256))]
    aws_secret_access_key: Option<String>,
    /// For temporary keys.
    #[schemars(length(min = 1, max = 8192))]
    aws_session_token: Option<String>,
    /// The service that calls are signed for, `bedrock` or `bedrock-mantle`. Default: from the host.
    #[schemars(extend("enum" = ["bedrock", "bedrock-mantle"]))]
    aws_service: Option<String>,
    /// For Vertex: the text of a service account's key file. Stored encrypted, and never shown again.
    #[schemars(length(min = 1, max = 16384), extend("contentMediaType" = "application/json"))]
    service_account: Option<String>,
    /// The Google Cloud project to call Vertex in. Default: the service account's own.
    #[schemars(length(min = 1, max = 128))]
    google_project: Option<String>,
}

/// These two store credentials of their own kinds, which no other profile could use or should send.
pub(super) fn keeps_credential(old: Profile, new: Profile) -> bool {
    old == new || !(matches!(old, Profile::Bedrock | Profile::Vertex) || new == Profile::Vertex)
}

impl CloudArguments {
    /// A form sends back the region and the project that it showed. A new host or key file that names its own wins.
    pub(super) fn without_stale(
        mut self,
        old: Option<&ProviderConfig>,
        new: &ProviderConfig,
    ) -> Self {
        let Some(old) = old else { return self };
        if old.base_url != new.base_url && self.region == old.region {
            self.region = region_of(&host_of(new)).or(self.region);
        }
        if self.google_project == old.google_project {
            self.google_project = self.project_in_key_file().or(self.google_project);
        }
        self
    }

    fn project_in_key_file(&self) -> Option<String> {
        ServiceAccount::read(self.service_account.as_ref()?.trim_start_matches('\u{feff}'))
            .ok()?
            .project_id
    }

    /// Completes `config`, and returns the credential to store, as `api_key` would give it.
    pub(super) fn apply(
        self,
        api_key: Option<String>,
        old: Option<&ProviderConfig>,
        config: &mut ProviderConfig,
        cx: &Context<'_>,
    ) -> Result<Option<String>> {
        self.refuse_those_of_other_profiles(config.profile)?;
        if !matches!(config.profile, Profile::Bedrock | Profile::Vertex) {
            return Ok(api_key);
        }
        let host = host_of(config);
        config.region = self
            .region
            .clone()
            .or(old.and_then(|old| old.region.clone()))
            .or_else(|| region_of(&host));
        if config
            .region
            .as_ref()
            .is_some_and(|region| !region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
        {
            return Err(Error::invalid("region", "must be like us-east-1"));
        }
        if config.profile == Profile::Vertex {
            config.google_project = self
                .google_project
                .clone()
                .or_else(|| self.project_in_key_file())
                .or(old.and_then(|old| old.google_project.clone()));
            return self.for_vertex(api_key, config, cx);
        }
        let of_host = host.starts_with("bedrock-mantle").then(|| "bedrock-mantle".to_owned());
        config.aws_service =
            self.aws_service.clone().or(old.and_then(|old| old.aws_service.clone())).or(of_host);
        self.for_bedrock(api_key, config)
    }

    fn refuse_those_of_other_profiles(&self, profile: Profile) -> Result<()> {
        let bedrock = &[Profile::Bedrock][..];
        let vertex = &[Profile::Vertex][..];
        let arguments = [
            ("region", &self.region, &[Profile::Bedrock, Profile::Vertex][..]),
            ("aws_access_key_id", &self.aws_access_key_id, bedrock),
            ("aws_secret_access_key", &self.aws_secret_access_key, bedrock),
            ("aws_session_token", &self.aws_session_token, bedrock),
            ("aws_service", &self.aws_service, bedrock),
            ("service_account", &self.service_account, vertex),
            ("google_project", &self.google_project, vertex),
        ];
        match arguments
            .into_iter()
            .find(|(_, given, profiles)| given.is_some() && !profiles.contains(&profile))
        {
            Some((name, ..)) => {
                Err(Error::invalid(name, format!("is not for the profile {profile}")))
            }
            None => Ok(()),
        }
    }

    fn for_bedrock(
        self,
        api_key: Option<String>,
        config: &ProviderConfig,
    ) -> Result<Option<String>> {
        let keys =
            match (self.aws_access_key_id, self.aws_secret_access_key, self.aws_session_token) {
                (None, None, None) => return Ok(api_key),
                (Some(access_key_id), Some(secret_access_key), session_token) => {
                    AwsKeys { access_key_id, secret_access_key, session_token }
                }
                (None, ..) => {
                    return Err(Error::invalid(
                        "aws_access_key_id",
                        "is needed beside the other AWS keys",
                    ));
                }
                (_, None, _) => {
                    return Err(Error::invalid(
                        "aws_secret_access_key",
                        "is needed beside the key's id",
                    ));
                }
            };
        if api_key.is_some_and(|key| !key.is_empty()) {
            return Err(Error::invalid("api_key", "cannot be given beside AWS keys"));
        }
        if config.region.is_none() {
            return Err(Error::invalid(
                "region",
                "is needed to sign calls, since the host does not name one",
            ));
        }
        serde_json::to_string(&keys).map(Some).map_err(Error::internal)
    }

    fn for_vertex(
        self,
        api_key: Option<String>,
        config: &mut ProviderConfig,
        cx: &Context<'_>,
    ) -> Result<Option<String>> {
        if api_key.as_ref().is_some_and(|key| !key.is_empty()) {
            return Err(Error::invalid(
                "api_key",
                "is not for Vertex, which takes a service account",
            ));
        }
        if config.formats != [Format::Messages] {
            return Err(Error::invalid("formats", "must be only messages for Vertex"));
        }
        // Editors put a byte order mark before it.
        let file = self.service_account.map(|file| file.trim_start_matches('\u{feff}').to_owned());
        if let Some(file) = &file {
            let account = ServiceAccount::read(file)
                .map_err(|problem| Error::invalid("service_account", problem))?;
            cx.outbound_url("service_account", &account.token_uri)?;
        }
        match (&config.google_project, &config.region) {
            (None, _) => Err(Error::invalid(
                "service_account",
                "is needed, with a project in it or given beside it",
            )),
            (_, None) => {
                Err(Error::invalid("region", "is needed, since the host does not name one"))
            }
            _ => Ok(file.or(api_key)),
        }
    }
}

fn host_of(config: &ProviderConfig) -> String {
    Url::parse(&config.base_url)
        .ok()
        .and_then(|url| Some(url.host_str()?.to_owned()))
        .unwrap_or_default()
}

fn region_of(host: &str) -> Option<String> {
    let region = match host.split('.').collect::<Vec<_>>()[..] {
        ["aiplatform", "googleapis", "com"] => "global",
        ["aiplatform", region, "rep", "googleapis", "com"] => region,
        [first, "googleapis", "com"] => first.strip_suffix("-aiplatform")?,
        [first, region, ..] if first.starts_with("bedrock-") => region,
        _ => return None,
    };
    Some(region.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_clouds_hosts_name_their_profile_and_region() {
        for (host, profile, region) in [
            ("bedrock-runtime.eu-west-1.amazonaws.com", Some(Profile::Bedrock), Some("eu-west-1")),
            ("bedrock-mantle.us-east-1.api.aws", Some(Profile::Bedrock), Some("us-east-1")),
            ("us-east5-aiplatform.googleapis.com", Some(Profile::Vertex), Some("us-east5")),
            ("aiplatform.googleapis.com", Some(Profile::Vertex), Some("global")),
            ("aiplatform.eu.rep.googleapis.com", Some(Profile::Vertex), Some("eu")),
            ("own.services.ai.azure.com", Some(Profile::Azure), None),
            ("generativelanguage.googleapis.com", None, None),
        ] {
            assert_eq!(
                (Profile::of_cloud_host(host, true), region_of(host).as_deref()),
                (profile, region),
                "{host}"
            );
        }
    }
}
