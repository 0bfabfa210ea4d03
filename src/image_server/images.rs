//! The NodeImage controller.

use std::time::Instant;

use jiff::Timestamp;
use kube::ResourceExt;

use super::{
    Context,
    download::download,
    imports::{self, Progress},
    with_store,
};
use crate::{
    api::{FINALIZER, Key, NodeImage, NodeImageStatus, Pass, StoredImage, Verdict, WriteError},
    image::ImageInfo,
    model::{Fault, ImageRef, Reason},
};

pub async fn reconcile(context: &Context, pass: &mut Pass) {
    let images = context.images.objects();
    let pending = || {
        let all = images.values().map(|image| &**image);
        all.filter(|image| image.stored().is_none() && image.metadata.deletion_timestamp.is_none())
    };
    context.imports.keep_only(pending());
    pass.apply(images.values().map(|image| reconcile_one(context, image))).await;
    for image in pending() {
        if let Some(Progress::Failed { retry_at: Some(at), .. }) = context.imports.progress(image) {
            pass.again_in(at.saturating_duration_since(Instant::now()));
        }
    }
    let malformed = context.images.malformed();
    pass.apply(malformed.iter().map(|image| context.writer.report_malformed(&context.images, image))).await;
}

async fn reconcile_one(context: &Context, image: &NodeImage) -> Result<(), WriteError> {
    let Context { writer, images, .. } = context;
    let Some(name) = image.full_name() else { return Ok(()) };
    let is_held = image.finalizers().iter().any(|name| name == FINALIZER);
    let (stored, verdict) = match (image.metadata.deletion_timestamp.is_some(), is_held) {
        (true, false) => return Ok(()),
        (false, false) => return writer.set_finalizer(images, &image.metadata, true).await,
        (true, true) => match retire(context, image, name).await {
            Ok(()) => return writer.set_finalizer(images, &image.metadata, false).await,
            Err(verdict) => (image.stored(), verdict),
        },
        (false, true) => match import(context, image, name).await {
            Ok(stored) => {
                (Some(stored), Verdict::ready(Reason::Imported, format!("a disk of {}", stored.size)))
            }
            Err(verdict) => (None, verdict),
        },
    };
    writer.report(images, image, NodeImageStatus { stored, ..Default::default() }, &verdict).await
}

/// The image in the store, or why it is not there yet.
async fn import(context: &Context, image: &NodeImage, name: ImageRef) -> Result<StoredImage, Verdict> {
    if let Some(stored) = image.stored() {
        return Ok(stored);
    }
    let source = &image.spec.source;
    let origin = source.checksum.map_or("upload".to_owned(), |checksum| checksum.to_string());
    let failure = match context.imports.progress(image) {
        Some(Progress::Packed(packed)) => {
            let stored = stored_image(&packed.info);
            with_store(&context.store, move |store| store.set_name(&name, stored.digest, &origin)).await?;
            return Ok(stored);
        }
        Some(Progress::Running(failure)) => return Err(importing(failure)),
        Some(Progress::Failed { fault, retry_at }) if retry_at.is_none_or(|at| Instant::now() < at) => {
            return Err(fault.into());
        }
        Some(Progress::Failed { fault, .. }) => Some(fault),
        None => match find_in_store(context, name, origin).await? {
            Some(stored) => return Ok(stored),
            None => None,
        },
    };
    let Some(url) = source.url.clone() else {
        let message = format!("run `multios image upload FILE --name {}`", image.name_any());
        return Err(Verdict::reconciling(Reason::AwaitingUpload, message));
    };
    let (store, checksum) = (context.store.clone(), source.checksum);
    context
        .imports
        .start(image, async move { imports::pack(store, download(url).await?, Ok, checksum).await });
    Err(importing(failure))
}

/// A retry keeps the last failure in view, so that the status does not flicker.
fn importing(failure: Option<Fault>) -> Verdict {
    failure.map_or_else(
        || Verdict::reconciling(Reason::Importing, "reading and verifying the image"),
        Verdict::from,
    )
}

/// The store outlives the resources: after a restore without status, nothing is imported again.
async fn find_in_store(
    context: &Context,
    name: ImageRef,
    origin: String,
) -> Result<Option<StoredImage>, Fault> {
    with_store(&context.store, move |store| {
        let named = store.lookup(&name)?.filter(|named| named.origin == origin);
        named.map(|named| Ok(stored_image(&store.info(named.image)?))).transpose()
    })
    .await
}

fn stored_image(info: &ImageInfo) -> StoredImage {
    StoredImage { digest: info.digest, size: info.size, sector_size: info.sector_size }
}

/// Marks the image as deleted in the store, unless something still needs it.
async fn retire(context: &Context, image: &NodeImage, name: ImageRef) -> Result<(), Verdict> {
    let (key, now) = (Key::of(&image.metadata), Timestamp::now());
    if image.stored().is_some()
        && let Some(user) = user_of(context, &key, now)
    {
        return Err(Verdict::reconciling(
            Reason::ImageInUse,
            format!("it is deleted once {user} no longer needs it"),
        ));
    }
    Ok(with_store(&context.store, move |store| store.delete(&name, now)).await?)
}

fn user_of(context: &Context, image: &Key, now: Timestamp) -> Option<String> {
    let (clusters, sessions) = (context.clusters.objects(), context.sessions.objects());
    let cluster =
        clusters.iter().find(|(_, cluster)| Key::of_image(&cluster.spec.default_image, "") == *image);
    let session = sessions.iter().find(|(key, session)| {
        !session.is_over(now) && Key::of_image(&session.spec.image, &key.namespace) == *image
    });
    match (cluster, session) {
        (Some((key, _)), _) => Some(format!("ComputeCluster {key}")),
        (_, Some((key, _))) if key.namespace == image.namespace => Some(format!("Session {}", key.name)),
        (_, Some(_)) => Some("another project's Session".to_owned()),
        (None, None) => None,
    }
}
