//! The AccessRequest controller, and the check of a bearer's token.

use std::sync::Arc;

use axum::http::{HeaderMap, header::AUTHORIZATION};
use jiff::Timestamp;
use kube::ResourceExt;

use super::Context;
use crate::{
    api::{AccessRequest, AccessRequestStatus, Key, NodeImage, Pass, Reported, Verb, Verdict},
    model::{Fault, Period, Reason},
};

const LIFETIME: Period = Period::from_secs(600);

pub async fn reconcile(context: &Context, pass: &mut Pass) {
    let requests = context.access_requests.objects();
    let now = Timestamp::now();
    pass.again_at(requests.values().map(|request| expiry(request)).filter(|&expiry| expiry > now).min());
    pass.apply(requests.iter().map(async |(key, request)| {
        let (status, verdict) = match target(context, request, now) {
            Ok(_) => {
                let status = AccessRequestStatus {
                    standing: Default::default(),
                    url: context.access_url.join(&format!("/access/{key}")).ok(),
                    ca: Some(context.identity.ca_pem().to_owned()),
                    expires_at: Some(expiry(request)),
                };
                (status, Verdict::ready(Reason::Authorized, "show the secret as a bearer token at the URL"))
            }
            Err(fault) => (Default::default(), fault.into()),
        };
        context.writer.report(&context.access_requests, request, status, &verdict).await
    }))
    .await;
}

fn expiry(request: &AccessRequest) -> Timestamp {
    LIFETIME.after(request.creation_timestamp().map_or(Timestamp::MIN, |created| created.0))
}

fn target(context: &Context, request: &AccessRequest, now: Timestamp) -> Result<Arc<NodeImage>, Fault> {
    if expiry(request) <= now {
        return Err(Fault::new(Reason::Expired, "the request has expired: make a new one"));
    }
    let project = request.namespace().unwrap_or_default();
    let key = Key::of_image(&request.spec.target, &project);
    let image = context.images.get(&key).filter(|image| image.is_usable_by(&project));
    let missing = || {
        Fault::new(Reason::ImageNotFound, format!("there is no NodeImage {key} that this project may use"))
    };
    let image = image.ok_or_else(missing)?;
    let awaits_upload = image.spec.source.upload.is_some()
        && image.stored().is_none()
        && image.metadata.deletion_timestamp.is_none();
    let name_clash =
        image.condition("Stalled").filter(|stalled| stalled.reason.parse() == Ok(Reason::NameTaken));
    if let Some(clash) = name_clash {
        return Err(Fault::new(Reason::NameTaken, &clash.message));
    }
    let refusal = match request.spec.verb {
        Verb::Upload if !awaits_upload || key.namespace != project => {
            "waits for no upload: choose another name"
        }
        Verb::Download | Verb::Verify if image.stored().is_none() => "is not stored yet",
        _ => return Ok(image),
    };
    Err(Fault::new(Reason::NotAllowed, format!("NodeImage {key} {refusal}")))
}

/// The image that the bearer may use `verb` on.
pub fn authorize(
    context: &Context,
    request: &Key,
    verb: Verb,
    headers: &HeaderMap,
) -> Result<Arc<NodeImage>, Fault> {
    let token = headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    let request = context.access_requests.get(request).filter(|request| {
        request.spec.verb == verb && token.is_some_and(|token| request.spec.secret_hash.matches(token))
    });
    let request = request
        .ok_or_else(|| Fault::new(Reason::NotAllowed, "no AccessRequest matches this URL and token"))?;
    target(context, &request, Timestamp::now())
}
