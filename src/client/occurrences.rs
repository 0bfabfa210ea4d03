//! Extends, releases or skips one occurrence of a Reservation, in a way that applying it again does not undo.

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, Patch, PatchParams},
};
use serde_json::json;

use super::ANSWER_TIMEOUT;
use crate::{
    api::{Occurrence, Override, RESERVATION_LABEL, Reported, Reservation, Session},
    model::{Moment, Name, Period, Reason, Window, Zone},
};

#[derive(Clone, Copy)]
pub enum Act {
    Extend(Period),
    /// Ends the occurrence that is running, or the booking if it does not repeat.
    Release,
    /// Gives up the next occurrence that has not started.
    Skip,
}

/// Returns the occurrence that was changed, and its new end if it has one. `which` is its day or its start.
pub async fn change_occurrence(
    client: &Client,
    name: &Name,
    which: Option<&Moment>,
    act: Act,
) -> anyhow::Result<(Occurrence, Option<Timestamp>)> {
    let api = Api::<Reservation>::default_namespaced(client.clone());
    let reservation = api.get(name.as_str()).await?;
    ensure!(reservation.outside_scheduler().is_none(), "{name} is another scheduler's");
    let granted = granted(client, name).await?;
    let occurrence = pick(&reservation, &granted, which, act)?;
    let before = reservation.annotations().get(&occurrence.annotation());
    let mut change: Override = before.and_then(|text| text.parse().ok()).unwrap_or_default();
    let end = match act {
        Act::Extend(by) => Some(
            by.after(end_of(&granted, occurrence).with_context(|| format!("{name} has no grant to extend"))?),
        ),
        Act::Release | Act::Skip => None,
    };
    (change.end, change.skip) = (end.map(Moment::from), end.is_none());
    // Its own field manager keeps the annotation from a GitOps tool's next apply.
    let params = PatchParams { field_manager: Some("multios-occurrence".to_owned()), ..Default::default() };
    let annotate = async |value: Option<String>| {
        let patch = json!({"metadata": {"annotations": {occurrence.annotation(): value}}});
        api.patch(name.as_str(), &params, &Patch::Merge(patch)).await
    };
    annotate(Some(change.to_string())).await?;
    let Some(end) = end else { return Ok((occurrence, None)) };

    let answer = async {
        loop {
            if end_of(&self::granted(client, name).await?, occurrence) == Some(end) {
                return anyhow::Ok(());
            }
            if let Some(why) = refusal(&api.get(name.as_str()).await?, occurrence)
                .filter(|why| Some(why) != refusal(&reservation, occurrence).as_ref())
            {
                bail!(why);
            }
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    };
    let outcome = tokio::time::timeout(ANSWER_TIMEOUT, answer)
        .await
        .context("the scheduler did not grant it")
        .flatten();
    if outcome.is_err() {
        annotate(before.cloned()).await?;
    }
    outcome.map(|()| (occurrence, Some(end)))
}

/// The windows of the occurrences that are not over, in order.
async fn granted(client: &Client, name: &Name) -> anyhow::Result<Vec<(Occurrence, Window)>> {
    let own = ListParams::default().labels(&format!("{RESERVATION_LABEL}={name}"));
    let sessions = Api::<Session>::default_namespaced(client.clone()).list(&own).await?;
    let live = sessions.iter().filter(|session| !session.is_over(Timestamp::now()));
    let mut granted: Vec<_> = live
        .filter_map(|session| Some((session.spec.grant.as_ref()?.occurrence(), session.spec.window())))
        .collect();
    granted.sort_by_key(|&(occurrence, _)| occurrence);
    Ok(granted)
}

fn end_of(granted: &[(Occurrence, Window)], occurrence: Occurrence) -> Option<Timestamp> {
    granted.iter().filter(|(other, _)| *other == occurrence).map(|(_, window)| window.end).min()
}

fn pick(
    reservation: &Reservation,
    granted: &[(Occurrence, Window)],
    which: Option<&Moment>,
    act: Act,
) -> anyhow::Result<Occurrence> {
    let Some(repeat) = &reservation.spec.repeat else {
        ensure!(which.is_none(), "the Reservation does not repeat: leave --occurrence out");
        let has_begun = granted.iter().any(|(_, window)| window.start <= Timestamp::now());
        ensure!(!(has_begun && matches!(act, Act::Skip)), "it has begun: `multios release` ends it");
        return Ok(Occurrence::Once);
    };
    if let Some(which) = which {
        let zone = reservation.spec.time_zone.clone().unwrap_or(Zone::UTC);
        return match repeat.schedule.starts(&zone, which.span(&zone)?).take(2).collect::<Vec<_>>()[..] {
            [start] => Ok(Occurrence::At(start)),
            [] => bail!("no occurrence starts at {which} in {zone}"),
            _ => bail!("several occurrences start on {which}: give the time too"),
        };
    }
    let now = Timestamp::now();
    let found = granted.iter().find(|(_, window)| match act {
        Act::Extend(_) => true,
        Act::Release => window.start <= now,
        Act::Skip => window.start > now,
    });
    found
        .map(|&(occurrence, _)| occurrence)
        .context("no such occurrence is granted: name one with --occurrence")
}

fn refusal(reservation: &Reservation, occurrence: Occurrence) -> Option<String> {
    let mut listed = reservation.status.iter().flat_map(|status| &status.refused);
    let own = listed
        .find(|refused| Some(refused.start) == occurrence.start())
        .map(|refused| refused.fault.message.clone());
    let is_about_it = |reason: Reason| {
        reason == Reason::InvalidSpec || reason == Reason::EditRefused && occurrence == Occurrence::Once
    };
    let stalled =
        reservation.condition("Stalled").filter(|stalled| stalled.reason.parse().is_ok_and(is_about_it));
    own.or(stalled.map(|stalled| stalled.message.clone()))
}
