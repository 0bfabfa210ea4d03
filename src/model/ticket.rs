//! What a boot script tells the agent, on the kernel's command line.

use std::{net::SocketAddr, str::FromStr};

use super::{Digest, Epoch, NodeName, ParseError, Secret};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BootTicket {
    /// Where to check in.
    pub server: SocketAddr,
    /// The hash of the CA certificate that the server must chain to.
    pub ca: Digest,
    pub node: NodeName,
    pub epoch: Epoch,
    pub token: Secret,
}

impl BootTicket {
    pub fn to_kernel_arguments(&self) -> String {
        let Self { server, ca, node, epoch, token } = self;
        format!(
            "multios.server={server} multios.ca={ca} multios.node={node} multios.epoch={epoch} multios.token={}",
            token.to_hex()
        )
    }

    pub fn from_kernel_arguments(line: &str) -> Result<Self, ParseError> {
        Ok(Self {
            server: argument(line, "multios.server")?,
            ca: argument(line, "multios.ca")?,
            node: argument(line, "multios.node")?,
            epoch: Epoch(argument(line, "multios.epoch")?),
            token: argument(line, "multios.token")?,
        })
    }
}

fn argument<T: FromStr>(line: &str, key: &str) -> Result<T, ParseError> {
    line.split_whitespace()
        .find_map(|word| word.strip_prefix(key)?.strip_prefix('=')?.parse().ok())
        .ok_or_else(|| ParseError::new(key, "on the kernel command line with a valid value"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_is_found_among_other_kernel_arguments() {
        let ticket = BootTicket {
            server: "192.0.2.1:7460".parse().unwrap(),
            ca: Digest::of(b"ca"),
            node: "node1".parse().unwrap(),
            epoch: Epoch(7),
            token: Secret::generate(),
        };
        let line = format!("quiet {} console=ttyS0\n", ticket.to_kernel_arguments());
        assert_eq!(BootTicket::from_kernel_arguments(&line), Ok(ticket));
        let error = BootTicket::from_kernel_arguments("quiet").unwrap_err();
        assert!(error.to_string().contains("multios.server"));
    }
}
