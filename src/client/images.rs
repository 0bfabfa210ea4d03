//! What a project can do with the images that it has.

use std::io::Read;

use anyhow::{Context, bail};
use futures::TryStreamExt;
use kube::{Api, Client};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::{access, await_answer};
use crate::{
    api::{DISK_SIZE_HEADER, ImageSource, NodeImage, NodeImageSpec, Reported, StoredSource, Verb},
    model::{ImageRef, Name, Rank, Reason, Size},
};

/// The disk's size and its bytes. The reader blocks, and fails if the download is cut short.
pub async fn download(
    client: &Client,
    image: &ImageRef,
    rank: Option<Rank>,
) -> anyhow::Result<(Size, impl Read + Send + use<>)> {
    let query: Vec<_> = rank.into_iter().map(|rank| ("rank", rank.0)).collect();
    // The server can only hang up when it meets damage.
    let broke_off = format!("the download failed; `multios image verify {image}` looks for damage");
    let response = access::request(client, Verb::Download, image, |request| request.query(&query)).await;
    let response = response.map_err(|error| {
        if error.is::<reqwest::Error>() { error.context(broke_off.clone()) } else { error }
    })?;
    let size = response.headers().get(DISK_SIZE_HEADER).and_then(|size| size.to_str().ok()?.parse().ok());
    let wire = StreamReader::new(
        response.bytes_stream().map_err(move |error| std::io::Error::other(format!("{broke_off}: {error}"))),
    );
    Ok((Size(size.context("the image server gave no size")?), zstd::Decoder::new(SyncIoBridge::new(wire))?))
}

/// Has the image server read and check every byte of the image.
pub async fn verify(client: &Client, image: &ImageRef) -> anyhow::Result<()> {
    access::request(client, Verb::Verify, image, |request| request).await.map(drop)
}

/// Adds `projects` to those that may use the image, or with `revoke` takes them off. Returns the new list.
pub async fn share(
    client: &Client,
    name: &Name,
    projects: &[String],
    revoke: bool,
) -> anyhow::Result<Vec<String>> {
    let api = Api::<NodeImage>::default_namespaced(client.clone());
    let image = api.get(name.as_str()).await?;
    let mut shared = image.spec.shared_with;
    shared.retain(|project| !projects.contains(project));
    if !revoke {
        shared.extend_from_slice(projects);
    }
    let patch = serde_json::json!({"metadata": {"resourceVersion": image.metadata.resource_version}, "spec": {"sharedWith": shared}});
    api.patch(name.as_str(), &Default::default(), &kube::api::Patch::Merge(patch)).await?;
    Ok(shared)
}

/// Makes a NodeImage for what the store holds under `name`.
pub async fn recover(client: &Client, name: &Name) -> anyhow::Result<NodeImage> {
    let api = Api::<NodeImage>::default_namespaced(client.clone());
    let source = ImageSource { stored: Some(StoredSource::default()), ..Default::default() };
    let spec = NodeImageSpec { source, readiness_probe: None, boot_mode: None, shared_with: Vec::new() };
    api.create(&Default::default(), &NodeImage::new(name.as_str(), spec)).await?;
    let image = await_answer(&api, name.as_str(), |image| image.condition("Ready").is_some()).await?;
    if let Some(stalled) = image.condition("Stalled").filter(|_| image.stored().is_none()) {
        // After any other fault the image may well be there, and deleting its NodeImage would delete it.
        if stalled.reason.parse() == Ok(Reason::ImageNotFound) {
            api.delete(name.as_str(), &Default::default()).await?;
        }
        bail!("{}", stalled.message);
    }
    Ok(image)
}
