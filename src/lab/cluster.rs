//! The lab's objects in Kubernetes.

use std::{fmt::Debug, time::Duration};

use anyhow::{Context, bail};
use k8s_openapi::{
    api::core::v1::{Namespace, Secret},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Api, Client, Config, Resource, ResourceExt,
    api::ObjectMeta,
    config::Kubeconfig,
    runtime::{conditions::is_crd_established, wait::await_condition},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::{Instant, sleep, timeout};

use super::{
    blueprint::{BRIDGE, HEAD_ADDRESS, Kind, Node, SUBNET, SYSTEM_NAMESPACE},
    bmc,
    folder::Folder,
};
use crate::{
    api::{
        self, Bmc, BootNetwork, ComputeCluster, ComputeClusterSpec, ComputeNode, ComputeNodeSpec,
        NodeAssignment, NodeState, Policy, Reported,
    },
    model::Period,
};

pub const IMAGE_NAMESPACE: &str = "public";
const CLUSTER: &str = "main";
const POLL: Duration = Duration::from_millis(100);
/// The time limits are for a machine that is busy with much else.
const START_LIMIT: Duration = Duration::from_secs(180);
const BOOT_LIMIT: Period = Period::from_secs(300);
const STANDSTILL_LIMIT: Duration = Duration::from_secs(600);

/// Waits for the API server, and gives it the resource definitions and the lab's namespaces.
pub async fn connect(folder: &Folder) -> anyhow::Result<Client> {
    let kubeconfig = Kubeconfig::read_from(folder.kubeconfig())?;
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?;
    config.proxy_url = None;
    let client = Client::try_from(config)?;
    let install = async {
        // The API server makes this namespace once it has started.
        let namespaces = Api::<Namespace>::all(client.clone());
        while !is_listening(folder).await || namespaces.get("default").await.is_err() {
            sleep(POLL).await;
        }
        for name in [SYSTEM_NAMESPACE, IMAGE_NAMESPACE] {
            create(&namespaces, Namespace { metadata: named(name), ..Default::default() }).await?;
        }
        let definitions = Api::<CustomResourceDefinition>::all(client.clone());
        futures::future::try_join_all(api::definitions().into_iter().map(async |definition| {
            let name = definition.name_any();
            create(&definitions, definition).await?;
            anyhow::Ok(await_condition(definitions.clone(), &name, is_crd_established()).await?)
        }))
        .await
    };
    timeout(START_LIMIT, install).await.context("kube-apiserver did not become ready")??;
    Ok(client)
}

/// kube logs an error for each refused connection.
async fn is_listening(folder: &Folder) -> bool {
    tokio::net::TcpStream::connect(folder.endpoints().api).await.is_ok()
}

/// Creates the ComputeCluster, and a ComputeNode and a BMC Secret for each node.
pub async fn describe(client: &Client, folder: &Folder, kind: Kind) -> anyhow::Result<()> {
    let (changeover, grace) = match kind {
        Kind::Vm => (60, 8),
        Kind::Process => (10, 3),
    };
    let cluster = ComputeClusterSpec {
        default_image: format!("{IMAGE_NAMESPACE}/default").parse()?,
        boot_network: Some(BootNetwork {
            interface: BRIDGE.to_owned(),
            server_address: HEAD_ADDRESS,
            subnet: SUBNET,
            pool: None,
            gateway: None,
            dns_servers: Vec::new(),
            image_server: Some((HEAD_ADDRESS, folder.endpoints().check_in.port()).into()),
            kernel_arguments: vec!["console=ttyS0,115200".to_owned(), "quiet".to_owned()],
        }),
        policy: Policy {
            changeover_time: Period::from_secs(changeover),
            shutdown_grace: Period::from_secs(grace),
            agent_timeout: BOOT_LIMIT,
            probe_timeout: BOOT_LIMIT,
            ..Policy::default()
        },
        maintenance: Vec::new(),
        hooks: Default::default(),
        paused: false,
    };
    create(&Api::all(client.clone()), ComputeCluster::new(CLUSTER, cluster)).await?;
    for node in folder.shape().nodes() {
        describe_node(client, node).await?;
    }
    Ok(())
}

async fn describe_node(client: &Client, node: Node) -> anyhow::Result<()> {
    let credentials = format!("{node}-bmc");
    let login = [("username", bmc::USERNAME), ("password", bmc::PASSWORD)];
    let secret = Secret {
        metadata: named(&credentials),
        string_data: Some(login.map(|(key, value)| (key.to_owned(), value.to_owned())).into()),
        ..Default::default()
    };
    create(&Api::namespaced(client.clone(), SYSTEM_NAMESPACE), secret).await?;
    let spec = ComputeNodeSpec {
        cluster: CLUSTER.parse()?,
        partition: None,
        boot_mac_address: node.mac(),
        bmc: Bmc { address: node.bmc_address().to_string().parse()?, credentials_name: credentials.parse()? },
        boot_mode: node.boot_mode(),
        address: Some(node.address()),
        root_device_hints: None,
        other_disks: None,
        offline: None,
    };
    create(&Api::all(client.clone()), ComputeNode::new(&node.to_string(), spec)).await
}

/// Waits until every node runs the default image, and tells `progress` what each is doing.
pub async fn await_default(client: &Client, progress: impl Fn(&str)) -> anyhow::Result<()> {
    let (nodes, records) =
        (Api::<ComputeNode>::all(client.clone()), Api::<NodeAssignment>::all(client.clone()));
    let (mut told, mut last_change) = (Vec::new(), Instant::now());
    loop {
        let nodes = nodes.list(&Default::default()).await?.items;
        let lines: Vec<_> = records.list(&Default::default()).await?.iter().map(step_of).collect();
        for line in lines.iter().filter(|line| !told.contains(*line)) {
            progress(line);
            last_change = Instant::now();
        }
        let state = |node: &ComputeNode| node.status.as_ref()?.state;
        if let Some(node) = nodes.iter().find(|node| state(node) == Some(NodeState::Quarantined)) {
            bail!("{} was quarantined: {}", node.name_any(), hold_up(node));
        }
        match nodes.iter().find(|node| state(node) != Some(NodeState::Default)) {
            None => return Ok(()),
            Some(node) if last_change.elapsed() > STANDSTILL_LIMIT => {
                bail!("{} is stuck: {}", node.name_any(), hold_up(node))
            }
            Some(_) => sleep(3 * POLL).await,
        }
        told = lines;
    }
}

fn step_of(record: &NodeAssignment) -> String {
    let fault = record.spec.fault.as_ref().map(|fault| format!(" ({})", fault.message));
    format!("  {}: {:?}{}", record.name_any(), record.spec.step, fault.unwrap_or_default())
}

fn hold_up(node: &ComputeNode) -> &str {
    node.condition("Ready").map_or("the operator has not seen it", |ready| &ready.message)
}

fn named(name: &str) -> ObjectMeta {
    ObjectMeta { name: Some(name.to_owned()), ..Default::default() }
}

async fn create<K>(api: &Api<K>, object: K) -> anyhow::Result<()>
where
    K: Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned,
{
    let refused = || format!("cannot create the {} {}", K::kind(&()), object.name_any());
    api.create(&Default::default(), &object).await.map(drop).with_context(refused)
}
