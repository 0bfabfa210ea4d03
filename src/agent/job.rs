//! Checks in with the image server, and does what it orders.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use futures::{SinkExt, StreamExt, future::try_join_all};
use tokio_util::codec::Framed;

use super::{disk, pinned_tls};
use crate::model::{
    AgentMessage, BootTicket, CheckIn, Digest, DiskInfo, Fault, Inventory, JsonLines, Order, Reason, Report,
    Secret, Size, WriteReport,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

/// The disks that the agent may touch.
pub struct Machine {
    inventory: Inventory,
    devices: PathBuf,
}

impl Machine {
    pub fn this_one() -> Self {
        Self { inventory: super::init::inventory(), devices: "/dev".into() }
    }

    /// A machine whose only disk is a file.
    pub fn with_disk_file(file: &Path) -> anyhow::Result<Self> {
        let size =
            Size(file.metadata().with_context(|| format!("cannot use {} as a disk", file.display()))?.len());
        let name =
            file.file_name().and_then(|name| name.to_str()).context("the disk's file name is not UTF-8")?;
        let disk = DiskInfo { name: name.to_owned(), serial_number: None, size, sector_size: Size(512) };
        Ok(Self {
            inventory: Inventory { system_uuid: None, disks: vec![disk] },
            devices: file.with_file_name(""),
        })
    }

    fn device(&self, name: &str) -> Result<PathBuf, Fault> {
        let known = self.inventory.disks.iter().find(|disk| disk.name == name);
        let disk =
            known.ok_or_else(|| Fault::new(Reason::DiskNotFound, format!("there is no disk {name}")))?;
        Ok(self.devices.join(&disk.name))
    }
}

/// Runs until the node is switched off, or its ticket is refused.
pub async fn run(ticket: BootTicket, machine: Machine) -> anyhow::Result<()> {
    let mut agent = Agent { ticket, machine, key: Secret::generate(), scan: None, written: None };
    loop {
        match agent.converse().await {
            Ok(refusal) => {
                tracing::info!("no more work for this boot: {refusal}");
                return Ok(());
            }
            Err(error) => tracing::warn!("no connection to {}: {error:#}", agent.ticket.server),
        }
        tokio::time::sleep(RECONNECT_AFTER).await;
    }
}

struct Agent {
    ticket: BootTicket,
    machine: Machine,
    key: Secret,
    /// The one read of the disk, which serves each try at the save and then the write.
    scan: Option<disk::Scan>,
    /// Told again if the order comes again: the first report may have been lost with its server.
    written: Option<WriteReport>,
}

impl Agent {
    /// One connection. Returns the server's refusal.
    async fn converse(&mut self) -> anyhow::Result<String> {
        let BootTicket { server, ca, node, epoch, token } = self.ticket.clone();
        let stream = tokio::time::timeout(CONNECT_TIMEOUT, pinned_tls::connect(server, ca)).await??;
        let mut stream = Framed::new(stream, JsonLines::<Order>::default());
        let inventory = self.machine.inventory.clone();
        stream
            .send(AgentMessage::CheckIn(CheckIn { node, epoch, token, key: self.key.clone(), inventory }))
            .await?;
        tracing::info!(%epoch, "checked in");

        let mut next = stream.next().await;
        loop {
            let order = next.context("the server closed it")??;
            let relay = |port| SocketAddr::new(server.ip(), port);
            let job = async {
                Ok(match order {
                    Order::Refuse { why } => return Err(why),
                    Order::Save { disk, relay_port } => {
                        AgentMessage::Saved(self.save(relay(relay_port), disk).await)
                    }
                    Order::Write { disk, image, relay_port, erase } => {
                        let outcome = self.write(relay(relay_port), image, disk, erase).await;
                        AgentMessage::Report(outcome.map_or_else(Report::Failed, Report::Written))
                    }
                })
            };
            // Whatever comes from the server meanwhile, its loss included, takes the leave to write away.
            let answer = tokio::select! {
                biased;
                answer = job => answer,
                interruption = stream.next() => {
                    next = interruption;
                    continue;
                }
            };
            match answer {
                Ok(answer) => {
                    tracing::info!(?answer);
                    stream.send(answer).await?;
                }
                Err(refusal) => return Ok(refusal),
            }
            next = stream.next().await;
        }
    }

    async fn save(&mut self, relay: SocketAddr, disk: String) -> Result<(), Fault> {
        tracing::info!(disk, "saving");
        let scan = match &mut self.scan {
            Some(scan) => scan,
            unread => unread.insert(disk::scan(&self.machine.device(&disk)?, |_, _| {}).await?),
        };
        scan.save(relay, &self.key).await.map(drop)
    }

    async fn write(
        &mut self,
        relay: SocketAddr,
        image: Digest,
        disk: String,
        erase: Vec<String>,
    ) -> Result<WriteReport, Fault> {
        if let Some(written) = self.written {
            return Ok(written);
        }
        tracing::info!(disk, image = image.short(), "writing");
        let device = self.machine.device(&disk)?;
        let scratch = erase.iter().map(|name| self.machine.device(name)).collect::<Result<Vec<_>, _>>()?;
        let erasing = try_join_all(scratch.iter().map(|device| disk::erase(device)));
        let (scan, key) = (self.scan.take(), &self.key);
        let writing = async {
            match scan {
                Some(scan) => scan.write(relay, key, Some(image), |_, _| {}).await,
                None => disk::write(relay, key, Some(image), &device, |_, _| {}).await,
            }
        };
        let (written, _) = tokio::try_join!(writing, erasing)?;
        Ok(*self.written.insert(written))
    }
}
