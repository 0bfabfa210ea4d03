//! Writes the status of everything that the operator looks after.

use std::collections::BTreeMap;

use super::Context;
use crate::{
    api::{Key, Kind, Mirror, Pass},
    plan::{self, Accounts, Answer, Claims, Floor, World},
};

pub async fn report(context: &Context, pass: &mut Pass) {
    let Some(world) = context.world() else { return };
    pass.again_at(world.next_moment());
    let (writer, survey) = (&context.writer, plan::survey(&world));
    let floor = Floor::of(&world, &survey);
    let claims = Claims::of(&world, &floor);

    pass.apply(world.sessions.values().map(async |session| {
        let (status, verdict) = plan::summarize_session(&world, &survey, &claims, session);
        writer.report(&context.sessions, session, status, &verdict).await
    }))
    .await;
    pass.apply(survey.iter().map(async |(name, node)| {
        let (status, verdict) = plan::summarize_node(&world, &claims, name, node);
        writer.report(&context.nodes, &world.nodes[&Key::global(name)], status, &verdict).await
    }))
    .await;
    pass.apply(world.clusters.values().map(async |cluster| {
        let (status, verdict) = plan::summarize_cluster(&world, &claims, cluster);
        writer.report(&context.clusters, cluster, status, &verdict).await
    }))
    .await;

    let accounts = Accounts::of(&world);
    pass.apply(world.quotas.values().map(async |quota| {
        let (status, verdict) = accounts.summarize(&world, quota);
        writer.report(&context.quotas, quota, status, &verdict).await
    }))
    .await;
    // The answers are read first, so that the world has at least the Sessions that they were given for.
    let answers = context.answers.lock().clone();
    if let Some(world) = context.world() {
        report_reservations(context, &world, &answers, pass).await;
    }

    report_malformed(context, &context.quotas, pass).await;
    report_malformed(context, &context.reservations, pass).await;
    report_malformed(context, &context.sessions, pass).await;
    report_malformed(context, &context.nodes, pass).await;
    report_malformed(context, &context.clusters, pass).await;
}

async fn report_reservations(
    context: &Context,
    world: &World,
    answers: &BTreeMap<Key, Answer>,
    pass: &mut Pass,
) {
    let (sessions, outside) = (world.sessions_by_reservation(), Answer::default());
    let answered = world.reservations.iter().filter_map(|(key, reservation)| {
        let is_current =
            |answer: &&Answer| !answer.is_pending && answer.version == Some(Answer::version_of(reservation));
        let answer = reservation
            .outside_scheduler()
            .map_or(answers.get(key).filter(is_current), |_| Some(&outside))?;
        Some((reservation, sessions.get(key).map_or(&[][..], Vec::as_slice), answer))
    });
    pass.apply(answered.map(async |(reservation, sessions, answer)| {
        let (status, verdict) = plan::summarize_reservation(world, reservation, sessions, answer);
        context.writer.report(&context.reservations, reservation, status, &verdict).await
    }))
    .await;
}

async fn report_malformed<K: Kind>(context: &Context, mirror: &Mirror<K>, pass: &mut Pass) {
    pass.apply(mirror.malformed().iter().map(|object| context.writer.report_malformed(mirror, object))).await;
}
