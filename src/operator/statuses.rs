//! Writes the status of Sessions, ComputeNodes and ComputeClusters.

use super::Context;
use crate::{
    api::{Key, Kind, Mirror, Pass},
    plan::{self, Claims},
};

pub async fn report(context: &Context, pass: &mut Pass) {
    let Some(world) = context.world() else { return };
    pass.again_at(world.next_moment());
    let (writer, survey, claims) = (&context.writer, plan::survey(&world), Claims::of(&world));

    pass.apply(world.sessions.values().map(async |session| {
        let (status, verdict) = plan::summarize_session(&world, &survey, session);
        writer.report(&context.sessions, session, status, &verdict).await
    }))
    .await;
    pass.apply(survey.iter().map(async |(name, node)| {
        let (status, verdict) = plan::summarize_node(&world, &claims, name, node);
        writer.report(&context.nodes, &world.nodes[&Key::global(name)], status, &verdict).await
    }))
    .await;
    pass.apply(world.clusters.values().map(async |cluster| {
        let (status, verdict) = plan::summarize_cluster(&world, cluster);
        writer.report(&context.clusters, cluster, status, &verdict).await
    }))
    .await;

    report_malformed(context, &context.reservations, pass).await;
    report_malformed(context, &context.sessions, pass).await;
    report_malformed(context, &context.nodes, pass).await;
    report_malformed(context, &context.clusters, pass).await;
}

async fn report_malformed<K: Kind>(context: &Context, mirror: &Mirror<K>, pass: &mut Pass) {
    pass.apply(mirror.malformed().iter().map(|object| context.writer.report_malformed(mirror, object))).await;
}
