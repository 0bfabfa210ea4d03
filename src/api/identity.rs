//! The installation's CA and token key, which the roles share through one Secret.

use std::collections::BTreeMap;

use anyhow::Context;
use k8s_openapi::{ByteString, api::core::v1 as core};
use kube::{Api, Client, api::ObjectMeta};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use super::NodeAssignmentSpec;
use crate::model::{Digest, NodeName, Secret};

const SECRET_NAME: &str = "multios-identity";
const CA_CERTIFICATE: &str = "ca.crt";
const CA_KEY: &str = "ca.key";
const TOKEN_KEY: &str = "token.key";

pub struct Identity {
    ca_pem: String,
    ca: CertificateDer<'static>,
    issuer: Issuer<'static, KeyPair>,
    token_key: Secret,
}

impl Identity {
    /// Whichever role starts first makes the Secret.
    pub async fn load_or_create(client: Client, namespace: &str) -> anyhow::Result<Self> {
        let secrets = Api::<core::Secret>::namespaced(client, namespace);
        let secret = match secrets.get_opt(SECRET_NAME).await? {
            Some(secret) => secret,
            None => match secrets.create(&Default::default(), &generate()?).await {
                Err(kube::Error::Api(status)) if status.code == 409 => secrets.get(SECRET_NAME).await?,
                created => created?,
            },
        };
        Self::read(&secret).with_context(|| format!("the Secret {namespace}/{SECRET_NAME} is damaged"))
    }

    /// An identity that is stored nowhere.
    pub fn generate() -> anyhow::Result<Self> {
        Self::read(&generate()?)
    }

    fn read(secret: &core::Secret) -> anyhow::Result<Self> {
        let text = |key: &str| {
            let bytes = secret.data.as_ref().and_then(|data| data.get(key));
            anyhow::Ok(str::from_utf8(&bytes.with_context(|| format!("it has no {key}"))?.0)?)
        };
        let ca_pem = text(CA_CERTIFICATE)?;
        Ok(Self {
            ca_pem: ca_pem.to_owned(),
            ca: CertificateDer::from_pem_slice(ca_pem.as_bytes())?,
            issuer: Issuer::from_ca_cert_pem(ca_pem, KeyPair::from_pem(text(CA_KEY)?)?)?,
            token_key: text(TOKEN_KEY)?.parse()?,
        })
    }

    pub fn ca_pem(&self) -> &str {
        &self.ca_pem
    }

    /// What a boot script pins.
    pub fn ca_hash(&self) -> Digest {
        Digest::of(&self.ca)
    }

    /// Good for one node in one epoch. Each change of holder raises the epoch.
    pub fn token(&self, node: &NodeName, record: &NodeAssignmentSpec) -> Secret {
        self.token_key.derive(&format!("{node}/{}/{}", record.adopted_at, record.epoch))
    }

    /// TLS with a fresh certificate for `host`. The chain carries the CA, for clients that know only its hash.
    pub fn server_config(&self, host: &str) -> anyhow::Result<ServerConfig> {
        let key = KeyPair::generate()?;
        let mut params = CertificateParams::new([host.to_owned()])?;
        params.use_authority_key_identifier_extension = true;
        let chain = vec![params.signed_by(&key, &self.issuer)?.into(), self.ca.clone()];
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        Ok(builder
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?)
    }
}

fn generate() -> anyhow::Result<core::Secret> {
    let key = KeyPair::generate()?;
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
    params.distinguished_name.push(DnType::CommonName, "MultiOS CA");
    let entries = [
        (CA_CERTIFICATE, params.self_signed(&key)?.pem()),
        (CA_KEY, key.serialize_pem()),
        (TOKEN_KEY, Secret::generate().to_hex()),
    ];
    Ok(core::Secret {
        metadata: ObjectMeta { name: Some(SECRET_NAME.to_owned()), ..Default::default() },
        data: Some(BTreeMap::from(entries.map(|(key, text)| (key.to_owned(), ByteString(text.into()))))),
        ..Default::default()
    })
}
