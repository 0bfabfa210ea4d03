//! Gets leave from the image server through an AccessRequest, and gives it back.

use anyhow::{Context, bail, ensure};
use kube::{Api, Client, ResourceExt};
use reqwest::{Certificate, Method, RequestBuilder, Response};

use super::await_answer;
use crate::{
    api::{AccessRequest, AccessRequestSpec, Reported, Verb},
    model::{Checksum, ImageRef, Secret},
};

/// Sends the one HTTP request that `verb` allows, once `prepare` has completed it.
pub async fn request(
    client: &Client,
    verb: Verb,
    target: &ImageRef,
    prepare: impl FnOnce(RequestBuilder) -> RequestBuilder,
) -> anyhow::Result<Response> {
    let api = Api::<AccessRequest>::default_namespaced(client.clone());
    let token = Secret::generate().to_hex();
    let spec = AccessRequestSpec {
        verb,
        target: target.clone(),
        secret_hash: Checksum::sha256_of(token.as_bytes()),
    };
    let mut wish = AccessRequest::new("", spec);
    (wish.metadata.name, wish.metadata.generate_name) = (None, Some("multios-".to_owned()));
    let name = api.create(&Default::default(), &wish).await?.name_any();

    let response = async {
        let answered = await_answer(&api, &name, |request| request.condition("Ready").is_some()).await?;
        if let Some(stalled) = answered.condition("Stalled") {
            bail!("{}", stalled.message);
        }
        let status = answered.status.unwrap_or_default();
        let (url, ca) = status.url.zip(status.ca).context("the AccessRequest has no URL")?;
        let https =
            reqwest::Client::builder().tls_certs_only([Certificate::from_pem(ca.as_bytes())?]).build()?;
        let method = match verb {
            Verb::Upload => Method::PUT,
            Verb::Download => Method::GET,
            Verb::Verify => Method::POST,
        };
        let response = prepare(https.request(method, url).bearer_auth(token)).send().await?;
        ensure!(response.status().is_success(), "{}", response.text().await?);
        Ok(response)
    };
    let response = response.await;
    if let Err(error) = api.delete(&name, &Default::default()).await {
        tracing::warn!(%error, "AccessRequest {name} is left behind; it expires by itself");
    }
    response
}
