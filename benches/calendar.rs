//! Measures the calendar's targets, and says whether each is met. docs/calendar.md describes the cases.

#[path = "../e2e/harness/mod.rs"]
mod harness;

use std::{
    fmt::Write,
    process::{Command, ExitCode},
    sync::Arc,
    time::{Duration, Instant},
};

use futures::StreamExt;
use harness::{Lab, MULTIOS, Run};
use jiff::{Timestamp, ToSpan};
use kube::{Api, runtime::watcher};
use multios::{
    api::{Key, NodeAssignment},
    client::read_manifests,
    plan::{self, Floor, Scheduler, World},
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
const NODES: usize = 1000;
const RESERVATIONS: usize = 10_000;
/// So many more are kept back, and then asked for one at a time.
const LATECOMERS: usize = 200;

fn object(text: &mut String, kind: &str, metadata: &str, spec: &str) {
    let head = "---\napiVersion: multios.dev/v1alpha1";
    writeln!(text, "{head}\nkind: {kind}\nmetadata: {{{metadata}}}\nspec: {{{spec}}}").unwrap();
}

/// `fixed` is the share of the requests that name their start. `is_ruled` adds quotas and default partitions.
fn manifests(fixed: f64, is_ruled: bool, reservations: usize) -> String {
    let (mut text, mut random) = (String::new(), StdRng::seed_from_u64(1));
    let policy = format!("policy: {{minDefaultPartitions: {}}}", if is_ruled { 2 } else { 0 });
    object(&mut text, "ComputeCluster", "name: main", &format!("defaultImage: public/default, {policy}"));
    for n in 0..NODES {
        let (high, low, rack) = (n / 256, n % 256, n / 40);
        let bmc = format!("bmc: {{address: 172.16.{high}.{low}, credentialsName: bmc}}");
        let spec = format!(
            "cluster: main, partition: r{rack}, bootMACAddress: '52:54:00:00:{high:02x}:{low:02x}', {bmc}"
        );
        object(&mut text, "ComputeNode", &format!("name: node{n}, labels: {{gpu: '{}'}}", rack < 5), &spec);
    }
    for project in (0..50).filter(|_| is_ruled) {
        let spec = "nodesAtOnce: 128, nodeHours: 100000, maxPriority: 5";
        object(&mut text, "ProjectQuota", &format!("name: limits, namespace: p{project}"), spec);
    }
    for n in 0..reservations {
        let count = random.random_range(1..=8) << random.random_range(0..4);
        let first = random.random_range(0..NODES - count);
        let nodes = match random.random_range(0..10) {
            0 => format!("names: ['node[{first}-{}]']", first + count - 1),
            1 => format!("count: {count}, selector: {{matchLabels: {{gpu: 'true'}}}}"),
            2 => format!("count: {count}, minCount: {}", count.div_ceil(2)),
            _ => format!("count: {count}"),
        };
        let (image, minutes) = (random.random_range(0..3), random.random_range(30..720));
        let mut spec = format!("image: i{image}, nodes: {{{nodes}}}, duration: {minutes}m");
        write!(spec, ", priority: {}", random.random_range(0..3)).unwrap();
        if random.random_bool(fixed) {
            write!(spec, ", start: '{}'", NOW + random.random_range(60..90 * 24 * 60).minutes()).unwrap();
        }
        let metadata = format!("name: r{n:05}, namespace: p{}", random.random_range(0..50));
        object(&mut text, "Reservation", &metadata, &spec);
    }
    text
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

fn full_plan(world: &World) -> (Duration, plan::Plan) {
    let rounds = (0..3).map(|_| timed(|| plan::schedule(world, &Floor::of(world, &plan::survey(world)))));
    rounds.min_by_key(|&(took, _)| took).unwrap()
}

fn target(what: &str, took: Duration, most: Duration) -> bool {
    println!("{:6}  {what}: {took:.1?} (target {most:?})", if took < most { "met" } else { "MISSED" });
    took < most
}

fn planning(case: &str, fixed: f64, is_ruled: bool) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("all.yaml");
    std::fs::write(&file, manifests(fixed, is_ruled, RESERVATIONS + LATECOMERS)).unwrap();
    let (mut world, faults) =
        read_manifests(std::slice::from_ref(&file), "default".parse().unwrap()).unwrap();
    assert_eq!(faults, Vec::<String>::new());
    world.now = NOW;
    world.assume_ready();
    let everyone = world.reservations.clone();
    let is_late = |key: &Key| key.name >= format!("r{RESERVATIONS:05}");
    Arc::make_mut(&mut world.reservations).retain(|key, _| !is_late(key));

    let (took, plan) = full_plan(&world);
    let granted = plan.changes.len();
    let is_met = target(&format!("{case}: a full plan, {granted} granted"), took, Duration::from_secs(1));
    plan.changes.into_iter().for_each(|change| world.apply(change));
    assert_eq!(plan::breaches(&world), Vec::<String>::new());
    println!("        {case}: a pass that changes nothing: {:.1?}", full_plan(&world).0);

    world.reservations = everyone;
    let survey = plan::survey(&world);
    let floor = Floor::of(&world, &survey);
    let mut scheduler = Scheduler::new(&world, &floor);
    let late = world.reservations.iter().filter(|(key, _)| is_late(key));
    let mut times: Vec<_> = late.map(|(_, new)| timed(|| scheduler.serve([&**new].into_iter())).0).collect();
    times.sort();
    let what =
        format!("{case}: the slowest of {LATECOMERS} new requests (median {:.1?})", times[LATECOMERS / 2]);
    let is_met = is_met & target(&what, times[LATECOMERS - 1], Duration::from_millis(10));

    std::fs::write(&file, manifests(fixed, is_ruled, RESERVATIONS)).unwrap();
    let mut command = Command::new(MULTIOS);
    command.args(["plan", "-o", "json", "--now", &NOW.to_string(), "-f"]).arg(file);
    let (took, output) = timed(|| command.output().unwrap());
    assert!(output.stdout.len() > RESERVATIONS);
    println!("        {case}: `multios plan`, with reading and checking the files: {took:.1?}");
    is_met
}

/// From the moment at which a Session is due until a watcher sees its node claimed.
async fn reaction() -> bool {
    const ROUNDS: u8 = 5;
    let lab = Lab::process(ROUNDS);
    let mut records = watcher(Api::<NodeAssignment>::all(lab.client().await), Default::default()).boxed();
    let mut slowest = Duration::ZERO;
    for n in 1..=ROUNDS {
        let (node, due) = (format!("node{n}"), Timestamp::now() + 3.seconds());
        let window = format!("prepareAt: '{due}', start: '{due}', end: '{}'", due + 1.hour());
        let mut text = String::new();
        let spec = format!("nodes: [{node}], image: demo, onEnd: Discard, {window}");
        object(&mut text, "Session", &format!("name: {node}, namespace: public"), &spec);
        lab.apply(&text).succeeds();
        let is_claim = |record: &NodeAssignment| {
            record.metadata.name.as_ref() == Some(&node) && record.spec.holder.is_some()
        };
        while !matches!(records.next().await, Some(Ok(watcher::Event::Apply(record))) if is_claim(&record)) {}
        slowest = slowest.max(Timestamp::now().duration_since(due).try_into().expect("not before it is due"));
    }
    target(&format!("the slowest start of {ROUNDS} due Sessions"), slowest, Duration::from_secs(1))
}

#[tokio::main]
async fn main() -> ExitCode {
    let cases = [("fixed", 1.0, false), ("queued", 0.0, false), ("mixed, with rules", 0.5, true)];
    let planned = cases.map(|(case, fixed, is_ruled)| planning(case, fixed, is_ruled));
    ExitCode::from(u8::from(!reaction().await || planned.contains(&false)))
}
