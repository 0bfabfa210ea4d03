//! The HTTPS endpoint that AccessRequests lead to.

use std::{
    io::{self, Read},
    sync::Arc,
};

use axum::{
    Router,
    body::Body,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode, header::CONTENT_ENCODING},
    response::IntoResponse,
    routing::put,
};
use futures::{StreamExt, stream};
use tokio::sync::oneshot;

use super::{
    Context, access::authorize, download::SILENCE_TIMEOUT, imports, tls_listener::TlsListener, upkeep,
    with_store,
};
use crate::{
    api::{DISK_SIZE_HEADER, Key, Verb, compress_disk},
    model::{Digest, Fault, Rank, Reason},
};

pub async fn serve(context: Arc<Context>, listener: TlsListener) -> anyhow::Result<()> {
    let routes = Router::new()
        .route("/access/{namespace}/{name}", put(upload).get(download).post(verify))
        .with_state(context);
    Ok(axum::serve(listener, routes).await?)
}

type Refusal = (StatusCode, String);

fn forbidden(fault: Fault) -> Refusal {
    (StatusCode::FORBIDDEN, fault.message)
}

fn failed(fault: Fault) -> Refusal {
    (StatusCode::UNPROCESSABLE_ENTITY, fault.message)
}

fn stored_target(
    context: &Context,
    (namespace, name): (String, String),
    verb: Verb,
    headers: &HeaderMap,
) -> Result<Digest, Refusal> {
    let image = authorize(context, &Key::new(namespace, name), verb, headers).map_err(forbidden)?;
    Ok(image.stored().ok_or((StatusCode::CONFLICT, "the image is not stored".to_owned()))?.digest)
}

#[derive(serde::Deserialize)]
struct Choice {
    rank: Option<Rank>,
}

async fn download(
    State(context): State<Arc<Context>>,
    Path(request): Path<(String, String)>,
    Query(choice): Query<Choice>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Refusal> {
    let image = stored_target(&context, request, Verb::Download, &headers)?;
    let disk = with_store(&context.store, move |store| {
        // Whoever downloads saved disks means the work on them, not the image that it started from.
        let ranks = store.info(image)?.ranks.len();
        match choice.rank.unwrap_or_default() {
            rank if (rank.0 as usize) < ranks.max(1) => Ok(store.read(image, (ranks > 0).then_some(rank))?),
            rank => Err(Fault::new(
                Reason::ImageNotFound,
                format!("there is no rank {rank}: the last is {}", ranks.max(1) - 1),
            )),
        }
    })
    .await
    .map_err(failed)?;
    let headers =
        [(CONTENT_ENCODING.as_str(), "zstd".to_owned()), (DISK_SIZE_HEADER, disk.size().0.to_string())];
    Ok((headers, Body::from_stream(compress_disk(disk))))
}

async fn verify(
    State(context): State<Arc<Context>>,
    Path(request): Path<(String, String)>,
    headers: HeaderMap,
) -> Result<StatusCode, Refusal> {
    let image = stored_target(&context, request, Verb::Verify, &headers)?;
    upkeep::verify(&context, image).await.map_err(failed)?;
    Ok(StatusCode::NO_CONTENT)
}

async fn upload(
    State(context): State<Arc<Context>>,
    Path((namespace, name)): Path<(String, String)>,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode, Refusal> {
    let image = authorize(&context, &Key::new(namespace, name), Verb::Upload, &headers).map_err(forbidden)?;
    let is_zstd = match headers.get(CONTENT_ENCODING) {
        Some(encoding) if encoding != "zstd" => {
            return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "the only Content-Encoding is zstd".to_owned()));
        }
        encoding => encoding.is_some(),
    };
    let decode = move |wire: Box<dyn Read>| -> io::Result<Box<dyn Read>> {
        Ok(if is_zstd { Box::new(zstd::Decoder::new(wire)?) } else { wire })
    };
    let chunks = stream::unfold(body.into_data_stream(), async |mut body| {
        let chunk = match tokio::time::timeout(SILENCE_TIMEOUT, body.next()).await {
            Ok(chunk) => chunk?.map_err(|error| broke_off(&error)),
            Err(silence) => Err(broke_off(&silence)),
        };
        Some((chunk, body))
    });
    let packing = imports::pack(context.store.clone(), chunks, decode, image.spec.source.checksum);
    let (tell, told) = oneshot::channel();
    let has_started = context.imports.start(&image, async move {
        let outcome = packing.await;
        let _ = tell.send(outcome.as_ref().map(drop).map_err(Fault::clone));
        outcome
    });
    match told.await {
        Ok(Ok(())) => Ok(StatusCode::NO_CONTENT),
        Ok(Err(fault)) => Err(failed(fault)),
        Err(_) if has_started => {
            Err((StatusCode::GONE, "the NodeImage was changed or deleted meanwhile".to_owned()))
        }
        Err(_) => Err((StatusCode::CONFLICT, "another upload of this image is under way".to_owned())),
    }
}

fn broke_off(cause: &dyn std::error::Error) -> io::Error {
    io::Error::other(Fault::new(
        Reason::DownloadTruncated,
        format!("the upload broke off ({cause}): upload again"),
    ))
}
