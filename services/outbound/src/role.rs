//! The credentials that a cloud gives the pod itself. The operator's environment says where they come from, so the
//! rules for tenants' addresses do not apply.

use std::env::var;

use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use crate::fetch::FETCH_TIMEOUT;
use crate::{AwsKeys, BoxError, Network};

/// From EKS Pod Identity or ECS, or else from the web identity of a service account.
pub async fn aws_keys() -> Result<AwsKeys, BoxError> {
    let of_ecs = || {
        var("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
            .map(|path| format!("http://169.254.170.2{path}"))
    };
    if let Ok(url) = var("AWS_CONTAINER_CREDENTIALS_FULL_URI").or_else(|_| of_ecs()) {
        let mut request = client(false)?.get(url);
        if let Ok(file) = var("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
            request = request.header("authorization", std::fs::read_to_string(file)?.trim());
        }
        let answer: Value = serde_json::from_str(&text_of(request).await?)?;
        return keys_in(|name| answer[name].as_str(), "Token");
    }
    let (Ok(role), Ok(file)) = (var("AWS_ROLE_ARN"), var("AWS_WEB_IDENTITY_TOKEN_FILE")) else {
        return Err("the pod has neither container credentials nor a web identity".into());
    };
    let region = var("AWS_REGION").map(|region| region + ".").unwrap_or_default();
    let url = var("AWS_ENDPOINT_URL_STS")
        .unwrap_or_else(|_| format!("https://sts.{region}amazonaws.com"));
    let form = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs([
            ("Action", "AssumeRoleWithWebIdentity"),
            ("Version", "2011-06-15"),
            ("RoleArn", &role),
            ("RoleSessionName", "proxium"),
            ("WebIdentityToken", std::fs::read_to_string(file)?.trim()),
        ])
        .finish();
    let request =
        client(true)?.post(url).header("content-type", "application/x-www-form-urlencoded");
    let xml = text_of(request.body(form)).await?;
    keys_in(|name| Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0), "SessionToken")
}

/// The metadata server's answer, as JSON.
pub async fn google_token() -> Result<String, BoxError> {
    let host = var("GCE_METADATA_HOST").unwrap_or_else(|_| "metadata.google.internal".to_owned());
    let url = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token");
    text_of(client(false)?.get(url).header("metadata-flavor", "Google")).await
}

fn keys_in<'a>(field: impl Fn(&str) -> Option<&'a str>, token: &str) -> Result<AwsKeys, BoxError> {
    let required =
        |name: &str| field(name).map(|text| text.trim().to_owned()).ok_or("the answer has no keys");
    Ok(AwsKeys {
        access_key_id: required("AccessKeyId")?,
        secret_access_key: required("SecretAccessKey")?,
        session_token: Some(required(token)?),
    })
}

fn client(may_use_proxy: bool) -> Result<Client, BoxError> {
    let builder = Client::builder()
        .tls_backend_preconfigured(Network::default().tls()?)
        .timeout(FETCH_TIMEOUT);
    Ok(if may_use_proxy { builder } else { builder.no_proxy() }.build()?)
}

async fn text_of(request: RequestBuilder) -> Result<String, BoxError> {
    Ok(request.send().await?.error_for_status()?.text().await?)
}
