//! The lab's control plane: credentials and command lines.

use std::{env, fs, io::Write, os::unix::fs::fchown, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;

use super::{
    blueprint::Endpoints,
    folder::{Folder, create_private},
    programs::command,
};
use crate::model::Secret;

/// Every port asks for credentials, since the host's other users can reach its loopback interface.
pub fn write_credentials(folder: &Folder) -> anyhow::Result<()> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.distinguished_name.push(DnType::CommonName, "MultiOS lab CA");
    let ca = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
    let key = KeyPair::generate()?;
    let certificate = CertificateParams::new(["127.0.0.1".to_owned()])?.signed_by(&key, &ca)?;
    let token = Secret::generate().to_hex();
    for (name, text) in [
        ("ca.crt", ca.pem()),
        ("tls.crt", certificate.pem()),
        ("tls.key", key.serialize_pem()),
        ("tokens.csv", format!("{token},admin,admin,system:masters\n")),
    ] {
        fs::write(folder.run().join(name), text)?;
    }

    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lab",
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "clusters": [{"name": "lab", "cluster": {
            "server": format!("https://{}", folder.endpoints().api),
            "certificate-authority-data": STANDARD.encode(ca.pem()),
        }}],
    });
    let mut file = create_private(&folder.kubeconfig())?;
    writeln!(file, "{kubeconfig:#}")?;
    // Whoever ran sudo can then use kubectl without it.
    Ok(fchown(file, env::var("SUDO_UID").ok().and_then(|id| id.parse().ok()), None)?)
}

pub fn etcd(endpoints: &Endpoints) -> anyhow::Result<Command> {
    let Endpoints { etcd, etcd_peer, .. } = endpoints;
    with_flags(
        "etcd",
        &format!(
            "--data-dir=etcd --unsafe-no-fsync --logger=zap --log-level=warn
             --listen-client-urls=https://{etcd} --advertise-client-urls=https://{etcd}
             --cert-file=tls.crt --key-file=tls.key --client-cert-auth --trusted-ca-file=ca.crt
             --listen-peer-urls=https://{etcd_peer} --initial-advertise-peer-urls=https://{etcd_peer}
             --peer-cert-file=tls.crt --peer-key-file=tls.key --peer-client-cert-auth --peer-trusted-ca-file=ca.crt
             --initial-cluster=default=https://{etcd_peer} --election-timeout=500"
        ),
    )
}

pub fn api_server(endpoints: &Endpoints) -> anyhow::Result<Command> {
    let (etcd, address, port) = (endpoints.etcd, endpoints.api.ip(), endpoints.api.port());
    with_flags(
        "kube-apiserver",
        &format!(
            "--etcd-servers=https://{etcd} --etcd-cafile=ca.crt --etcd-certfile=tls.crt --etcd-keyfile=tls.key
             --bind-address={address} --advertise-address={address} --secure-port={port}
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key
             --token-auth-file=tokens.csv --authorization-mode=RBAC
             --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key
             --service-account-issuer=https://kubernetes.default.svc --disable-admission-plugins=ServiceAccount
             --service-cluster-ip-range=198.19.0.0/24 --endpoint-reconciler-type=none"
        ),
    )
}

pub fn controller_manager() -> anyhow::Result<Command> {
    with_flags(
        "kube-controller-manager",
        "--kubeconfig=../kubeconfig --secure-port=0 --leader-elect=false
         --controllers=garbagecollector,namespace,clusterrole-aggregation,serviceaccount,resourcequota",
    )
}

fn with_flags(program: &str, flags: &str) -> anyhow::Result<Command> {
    let mut command = command(program)?;
    command.args(flags.split_whitespace());
    Ok(command)
}
