//! The HTTPS endpoint that takes uploads.

use std::{
    io::{self, Read},
    sync::Arc,
};

use axum::{
    Router,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header::CONTENT_ENCODING},
    routing::put,
};
use futures::{StreamExt, stream};
use tokio::sync::oneshot;

use super::{Context, access::authorize, download::SILENCE_TIMEOUT, imports, tls_listener::TlsListener};
use crate::{
    api::{Key, Verb},
    model::{Fault, Reason},
};

pub async fn serve(context: Arc<Context>, listener: TlsListener) -> anyhow::Result<()> {
    let routes = Router::new().route("/access/{namespace}/{name}", put(upload)).with_state(context);
    Ok(axum::serve(listener, routes).await?)
}

async fn upload(
    State(context): State<Arc<Context>>,
    Path((namespace, name)): Path<(String, String)>,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode, (StatusCode, String)> {
    let image = authorize(&context, &Key::new(namespace, name), Verb::Upload, &headers)
        .map_err(|fault| (StatusCode::FORBIDDEN, fault.message))?;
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
        Ok(Err(fault)) => Err((StatusCode::UNPROCESSABLE_ENTITY, fault.message)),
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
