//! TLS 1.3 between two holders of one secret. Each end's certificate is a raw Ed25519 public key
//! (RFC 7250) derived from the secret, so neither a CA nor a clock is needed.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use aws_lc_rs::{encoding::AsDer, signature::KeyPair};
use rustls::{
    ClientConfig, DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme,
    client::{
        AlwaysResolvesClientRawPublicKeys,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{CryptoProvider, aws_lc_rs as provider, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime},
    server::{
        Acceptor, AlwaysResolvesServerRawPublicKeys,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
    sign::CertifiedKey,
    version::TLS13,
};
use tokio::{io::BufReader, net::TcpStream, time::timeout};
use tokio_rustls::{LazyConfigAcceptor, TlsConnector, TlsStream};

use super::parcel::key_pair;
use crate::model::Secret;

/// The protocol's name and version, agreed in the handshake.
const PROTOCOL: &[u8] = b"multios-relay/1";
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// rustls moves one record at a time, which is too little for a system call.
const SOCKET_BUFFER: usize = 128 << 10;

pub type Stream = TlsStream<BufReader<TcpStream>>;

/// The server name with which a client says, in the clear, which secret it holds.
pub fn key_name(key: &Secret) -> String {
    format!("k{}", &key.derive("name").to_hex()[..32])
}

/// Fails with `InvalidData` if the server does not hold the key.
pub async fn dial(address: SocketAddr, key: &Secret) -> io::Result<Stream> {
    let connector = TlsConnector::from(Arc::new(client_config(key).map_err(io::Error::other)?));
    let name = ServerName::try_from(key_name(key)).map_err(io::Error::other)?;
    let handshake = async {
        let socket = buffered(TcpStream::connect(address).await?)?;
        connector.connect_with(name, socket, |tls| tls.set_buffer_limit(Some(SOCKET_BUFFER))).await
    };
    Ok(timeout(HANDSHAKE_TIME, handshake).await??.into())
}

/// Shakes hands with a client, using the key that `find` gives for the name that the client sent.
pub async fn accept<T>(
    socket: TcpStream,
    find: impl FnOnce(&str) -> Option<(Secret, T)>,
) -> io::Result<(Stream, T)> {
    let handshake = async {
        let start = LazyConfigAcceptor::new(Acceptor::default(), buffered(socket)?).await?;
        let (key, found) = start.client_hello().server_name().and_then(find).unzip();
        // With a key that nobody holds, a stranger learns that it is refused and not just cut off.
        let config = server_config(&key.unwrap_or_else(Secret::generate)).map_err(io::Error::other)?;
        let stream =
            start.into_stream_with(Arc::new(config), |tls| tls.set_buffer_limit(Some(SOCKET_BUFFER)));
        Ok((stream.await?.into(), found.ok_or(io::ErrorKind::PermissionDenied)?))
    };
    timeout(HANDSHAKE_TIME, handshake).await?
}

fn buffered(socket: TcpStream) -> io::Result<BufReader<TcpStream>> {
    socket.set_nodelay(true)?;
    Ok(BufReader::with_capacity(SOCKET_BUFFER, socket))
}

fn crypto() -> Arc<CryptoProvider> {
    use provider::cipher_suite::{TLS13_AES_128_GCM_SHA256, TLS13_CHACHA20_POLY1305_SHA256};
    let cipher_suites = vec![TLS13_AES_128_GCM_SHA256, TLS13_CHACHA20_POLY1305_SHA256];
    Arc::new(CryptoProvider { cipher_suites, ..provider::default_provider() })
}

fn client_config(key: &Secret) -> Result<ClientConfig, Error> {
    let mut config = ClientConfig::builder_with_provider(crypto())
        .with_protocol_versions(&[&TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Peer(certificate(key, "server")?)))
        .with_client_cert_resolver(Arc::new(AlwaysResolvesClientRawPublicKeys::new(identity(
            key, "client",
        )?)));
    config.alpn_protocols = vec![PROTOCOL.into()];
    Ok(config)
}

fn server_config(key: &Secret) -> Result<ServerConfig, Error> {
    let mut config = ServerConfig::builder_with_provider(crypto())
        .with_protocol_versions(&[&TLS13])?
        .with_client_cert_verifier(Arc::new(Peer(certificate(key, "client")?)))
        .with_cert_resolver(Arc::new(AlwaysResolvesServerRawPublicKeys::new(identity(key, "server")?)));
    config.alpn_protocols = vec![PROTOCOL.into()];
    config.send_tls13_tickets = 0;
    Ok(config)
}

fn certificate(key: &Secret, role: &str) -> Result<CertificateDer<'static>, Error> {
    let public = key_pair(&key.derive(role)).public_key().as_der().map_err(key_error)?;
    Ok(public.as_ref().to_vec().into())
}

fn identity(key: &Secret, role: &str) -> Result<Arc<CertifiedKey>, Error> {
    let private = key_pair(&key.derive(role)).to_pkcs8v1().map_err(key_error)?;
    let signer = provider::sign::any_eddsa_type(&PrivatePkcs8KeyDer::from(private.as_ref()))?;
    Ok(Arc::new(CertifiedKey::new(vec![certificate(key, role)?], signer)))
}

fn key_error(error: aws_lc_rs::error::Unspecified) -> Error {
    Error::General(format!("cannot encode a key: {error}"))
}

/// Accepts the holder of one public key.
#[derive(Debug)]
struct Peer(CertificateDer<'static>);

impl Peer {
    fn check<T>(&self, presented: &CertificateDer, verified: T) -> Result<T, Error> {
        (*presented == self.0).then_some(verified).ok_or(rustls::CertificateError::UnknownIssuer.into())
    }
}

/// The methods that rustls's two verifier traits have in common.
macro_rules! raw_key_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(rustls::PeerIncompatible::Tls12NotOffered.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            _: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let key = SubjectPublicKeyInfoDer::from(self.0.as_ref());
            verify_tls13_signature_with_raw_key(
                message,
                &key,
                signature,
                &crypto().signature_verification_algorithms,
            )
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

impl ServerCertVerifier for Peer {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check(presented, ServerCertVerified::assertion())
    }

    raw_key_signatures!();
}

impl ClientCertVerifier for Peer {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check(presented, ClientCertVerified::assertion())
    }

    raw_key_signatures!();
}
