//! The NodeImage controller.

use std::time::Instant;

use jiff::Timestamp;
use kube::ResourceExt;

use super::{
    Context,
    download::download,
    imports::{self, Progress},
    naming::{self, Origin},
    snapshots, with_store,
};
use crate::{
    api::{
        FINALIZER, Key, NodeImage, NodeImageStatus, Pass, Reported, SNAPSHOT_FINISHED_ANNOTATION,
        SNAPSHOT_STARTED_ANNOTATION, SnapshotMark, Verdict, WriteError,
    },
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
    let known = image.status.clone().unwrap_or_default();
    let (status, verdict) = match (image.metadata.deletion_timestamp.is_some(), is_held) {
        (true, false) => return Ok(()),
        (false, false) => return writer.set_finalizer(images, &image.metadata, true).await,
        (true, true) => match retire(context, image, name).await {
            Ok(()) => return writer.set_finalizer(images, &image.metadata, false).await,
            Err(verdict) => (known, verdict),
        },
        (false, true) => match (known.stored, image.snapshot_under_way()) {
            (Some(_), Some(_)) => {
                return writer
                    .annotate(images, &image.metadata, SNAPSHOT_FINISHED_ANNOTATION, Timestamp::now())
                    .await;
            }
            (Some(_), None) => judge(context, image, known),
            (None, _) => match obtain(context, image, name).await {
                Ok(Next::Stored(status)) => judge(context, image, *status),
                Ok(Next::StartSnapshot(mark)) => {
                    return writer
                        .annotate(
                            images,
                            &image.metadata,
                            SNAPSHOT_STARTED_ANNOTATION,
                            serde_json::json!(mark),
                        )
                        .await;
                }
                Err(verdict) => (known, verdict),
            },
        },
    };
    writer.report(images, image, status, &verdict).await
}

/// Damage stays in the status until a check passes, also across a restart.
fn judge(context: &Context, image: &NodeImage, status: NodeImageStatus) -> (NodeImageStatus, Verdict) {
    let noted =
        image.condition("Stalled").filter(|stalled| stalled.reason.parse() == Ok(Reason::ImageDamaged));
    let size = status.stored.map(|stored| stored.size).unwrap_or_default();
    let verdict =
        match (status.stored.and_then(|stored| context.checks.latest(stored.digest)), noted, &status.ranks) {
            (Some(Err(fault)), ..) => fault.into(),
            (None, Some(noted), _) => Verdict::stalled(Reason::ImageDamaged, &noted.message),
            (_, _, Some(ranks)) => Verdict::ready(Reason::Saved, ranks),
            (_, _, None) => Verdict::ready(Reason::Imported, format!("a disk of {size}")),
        };
    (status, verdict)
}

enum Next {
    Stored(Box<NodeImageStatus>),
    StartSnapshot(SnapshotMark),
}

/// Moves the image towards the store, or says what it waits for.
async fn obtain(context: &Context, image: &NodeImage, name: ImageRef) -> Result<Next, Verdict> {
    let source = &image.spec.source;
    let (packed, failure) = match context.imports.progress(image) {
        Some(Progress::Running(failure)) => return Err(importing(failure)),
        Some(Progress::Failed { fault, retry_at }) if retry_at.is_none_or(|at| Instant::now() < at) => {
            return Err(fault.into());
        }
        Some(Progress::Failed { fault, .. }) => (None, Some(fault)),
        Some(Progress::Packed(packed)) => (Some(packed.info.digest), None),
        None => (None, None),
    };
    packed.inspect(|&digest| context.checks.forget(digest));
    // The store outlives the resources: after a restore without status, nothing is imported again.
    let found = with_store(&context.store, {
        let (image, name, origin) =
            (image.clone(), name.clone(), Origin::Import { checksum: source.checksum });
        move |store| {
            packed.map_or(Ok(()), |digest| naming::give_name(&store, &name, digest, &origin))?;
            naming::find(&store, &image, &name)
        }
    });
    if let Some(status) = found.await? {
        return Ok(Next::Stored(status.into()));
    }
    Err(match (source.url.clone(), &source.snapshot, image.snapshot_under_way()) {
        (Some(url), ..) => {
            let (store, checksum) = (context.store.clone(), source.checksum);
            context
                .imports
                .start(image, async move { imports::pack(store, download(url).await?, Ok, checksum).await });
            importing(failure)
        }
        (_, _, Some(mark)) => snapshots::progress(context, mark, &name),
        (_, Some(snapshot), _) if image.snapshot_mark().is_none() => {
            return snapshots::start(context, image, &snapshot.session).map(Next::StartSnapshot);
        }
        _ if source.upload.is_some() => Verdict::reconciling(
            Reason::AwaitingUpload,
            format!("run `multios image upload FILE --name {}`", name.name),
        ),
        _ => Verdict::stalled(
            Reason::ImageNotFound,
            format!("the store has no image {name}; deleted ones are kept for 7 days"),
        ),
    })
}

/// A retry keeps the last failure in view, so that the status does not flicker.
fn importing(failure: Option<Fault>) -> Verdict {
    failure.map_or_else(
        || {
            Verdict::reconciling(
                Reason::Importing,
                "reading and verifying the image, after any earlier import of the project",
            )
        },
        Verdict::from,
    )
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
    let image = image.clone();
    Ok(with_store(&context.store, move |store| naming::retire(&store, &image, &name)).await?)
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
