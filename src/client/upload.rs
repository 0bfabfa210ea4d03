//! Sends a local disk image to the image server.

use std::{io::Read, time::Duration};

use anyhow::bail;

use kube::{Api, Client};
use reqwest::{Body, header::CONTENT_ENCODING};

use super::{access, await_answer};
use crate::{
    api::{
        ImageSource, NodeImage, NodeImageSpec, ReadinessProbe, Reported, StoredImage, Upload, Verb,
        compress_disk,
    },
    model::{ImageRef, Name},
};

const REFUSAL_PATIENCE: Duration = Duration::from_secs(2);

pub struct NewImage {
    pub name: Name,
    pub readiness_probe: Option<ReadinessProbe>,
    pub shared_with: Vec<String>,
}

/// Makes the NodeImage unless one waits for its upload already. Returns once it is ready.
pub async fn upload(
    client: &Client,
    new: NewImage,
    disk: impl Read + Send + 'static,
) -> anyhow::Result<StoredImage> {
    let api = Api::<NodeImage>::default_namespaced(client.clone());
    let name = new.name.as_str();
    let NewImage { readiness_probe, shared_with, .. } = &new;
    match api.get_opt(name).await? {
        None => {
            let source = ImageSource { upload: Some(Upload {}), ..Default::default() };
            let spec = NodeImageSpec {
                source,
                readiness_probe: *readiness_probe,
                boot_mode: None,
                shared_with: shared_with.clone(),
            };
            api.create(&Default::default(), &NodeImage::new(name, spec)).await?;
        }
        Some(NodeImage { spec, .. }) => {
            let other_probe = readiness_probe.is_some() && *readiness_probe != spec.readiness_probe;
            if other_probe || !shared_with.is_empty() && *shared_with != spec.shared_with {
                bail!(
                    "NodeImage {name} exists with another probe or sharing: edit it, or leave those options out"
                );
            }
        }
    }
    let before = await_answer(&api, name, |image| image.condition("Ready").is_some()).await?;

    let target = ImageRef { namespace: None, name: new.name.clone() };
    let sent = access::request(client, Verb::Upload, &target, |request| {
        request.header(CONTENT_ENCODING, "zstd").body(Body::wrap_stream(compress_disk(disk)))
    });
    if let Err(error) = sent.await {
        // A server that refuses in mid-stream may close the connection before its answer is read.
        if error.is::<reqwest::Error>()
            && let Ok(Ok(failed)) = tokio::time::timeout(
                REFUSAL_PATIENCE,
                await_answer(&api, name, |image| has_failed(image, &before)),
            )
            .await
            && let Some(stalled) = failed.condition("Stalled")
        {
            return Err(error.context(stalled.message.clone()));
        }
        return Err(error);
    }
    let image = await_answer(&api, name, |image| image.stored().is_some()).await?;
    image.stored().ok_or_else(|| anyhow::anyhow!("NodeImage {name} was not stored"))
}

fn has_failed(image: &NodeImage, before: &NodeImage) -> bool {
    image.condition("Stalled").is_some()
        && image.metadata.resource_version != before.metadata.resource_version
}
