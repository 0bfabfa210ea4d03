//! Fetches an image's URL. Messages leave the URL out, since it may be signed.

use std::{io, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt};
use url::Url;

use crate::model::{Fault, Reason};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
pub const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);

pub async fn download(url: Url) -> Result<impl Stream<Item = io::Result<Bytes>> + Send + Unpin, Fault> {
    let failed =
        |error| Fault::new(Reason::DownloadFailed, format!("cannot download the image: {}", causes(error)));
    let client = reqwest::Client::builder()
        .user_agent(concat!("multios/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(SILENCE_TIMEOUT)
        .build()
        .map_err(failed)?;
    let response =
        client.get(url).send().await.and_then(|response| response.error_for_status()).map_err(failed)?;
    let of_total = response.content_length().map(|total| format!(" of {total}")).unwrap_or_default();
    let mut received = 0;
    Ok(response.bytes_stream().map(move |chunk| {
        chunk.inspect(|chunk| received += chunk.len()).map_err(|error| {
            let message =
                format!("the download broke off after {received}{of_total} bytes: {}", causes(error));
            io::Error::other(Fault::new(Reason::DownloadTruncated, message))
        })
    }))
}

fn causes(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::from(error.without_url()))
}
