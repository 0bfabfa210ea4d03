//! `multios image`: the commands that talk to a cluster, beside those that work on a local store.

use std::path::PathBuf;

use kube::{Api, ResourceExt};

use super::{
    connection::Connection,
    image_transfer::{self, Download, Upload},
    store,
};
use crate::{
    api::{NodeImage, Reported},
    client,
    model::{ImageRef, Name},
    relay::blocking,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Upload a raw disk image as a NodeImage
    Upload(Upload),
    /// Download an image, or one rank of a snapshot, as raw or qcow2
    Download(Download),
    /// List the images
    List(Place),
    /// Show an image's size, own size, parent and ranks
    Show(Located),
    /// Let other projects use an image
    Share(Share),
    /// Read and check every byte of an image
    Verify(Located),
    /// Bring back an image that was deleted within 7 days, or a save whose namespace was gone
    Recover(Located),
    #[command(flatten)]
    Store(store::Command),
}

#[derive(clap::Args)]
pub struct Place {
    /// Work on this store's folder instead of a cluster
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct Located {
    /// NAME, or NAMESPACE/NAME
    name: ImageRef,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
pub struct Share {
    name: Name,
    /// The projects; '*' is everyone
    #[arg(required = true, value_name = "PROJECT", value_delimiter = ',')]
    projects: Vec<String>,
    /// Stop sharing with them
    #[arg(long)]
    revoke: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Upload(command) => image_transfer::upload(command).await,
        Command::Download(command) => image_transfer::download(command).await,
        Command::Store(command) => store::run(command).await,
        Command::List(Place { store: Some(dir), .. }) => blocking(move || store::list(&dir)).await,
        Command::Show(Located { name, place: Place { store: Some(dir), .. } }) => {
            blocking(move || store::show(&dir, &name)).await
        }
        Command::Verify(Located { name, place: Place { store: Some(dir), .. } }) => {
            blocking(move || store::verify(&dir, &name)).await
        }
        Command::Recover(Located { name, place: Place { store: Some(dir), .. } }) => {
            blocking(move || store::recover(&dir, &name)).await
        }
        Command::List(place) => list(&place.connection.client().await?).await,
        Command::Show(image) => show(&image.owners_client().await?, &image.name.name).await,
        Command::Verify(Located { name, place }) => {
            client::verify(&place.connection.client().await?, &name).await?;
            println!("{name} is whole");
            Ok(())
        }
        Command::Recover(image) => {
            client::recover(&image.owners_client().await?, &image.name.name).await?;
            println!("{} is back; set its readinessProbe and sharing again if it had them", image.name);
            Ok(())
        }
        Command::Share(Share { name, projects, revoke, connection }) => {
            for project in projects.iter().filter(|&project| project != "*") {
                project.parse::<Name>()?;
            }
            let shared = client::share(&connection.client().await?, &name, &projects, revoke).await?;
            println!(
                "{name} is shared with {}",
                or_dash(Some(shared.join(", ")).filter(|list| !list.is_empty()))
            );
            Ok(())
        }
    }
}

impl Located {
    async fn owners_client(&self) -> anyhow::Result<kube::Client> {
        self.place.connection.client_in(self.name.namespace.as_ref()).await
    }
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

/// What `list` and `show` say of an image, under these headings.
const HEADINGS: [&str; 6] = ["NAME", "SIZE", "OWN SIZE", "PARENT", "RANKS", "STATE"];

fn facts(image: &NodeImage, all: &[NodeImage]) -> [String; 6] {
    let status = image.status.clone().unwrap_or_default();
    let parent = status.parent.map(|parent| {
        let named = all.iter().find(|other| other.stored().is_some_and(|stored| stored.digest == parent));
        named.map_or(parent.short(), ResourceExt::name_any)
    });
    [
        image.name_any(),
        or_dash(status.stored.map(|stored| stored.size)),
        or_dash(status.own_size),
        or_dash(parent),
        or_dash(status.ranks.map(|ranks| ranks.count)),
        or_dash(image.condition("Ready").map(|ready| &ready.reason)),
    ]
}

async fn images(client: &kube::Client) -> anyhow::Result<Vec<NodeImage>> {
    Ok(Api::default_namespaced(client.clone()).list(&Default::default()).await?.items)
}

async fn list(client: &kube::Client) -> anyhow::Result<()> {
    let all = images(client).await?;
    super::table::print(HEADINGS, all.iter().map(|image| facts(image, &all)));
    Ok(())
}

async fn show(client: &kube::Client, name: &Name) -> anyhow::Result<()> {
    let image: NodeImage = Api::default_namespaced(client.clone()).get(name.as_str()).await?;
    let more = [
        ("DIGEST", or_dash(image.stored().map(|stored| stored.digest))),
        ("SHARED WITH", image.spec.shared_with.join(", ")),
        ("MESSAGE", or_dash(image.condition("Ready").map(|ready| &ready.message))),
    ];
    for (heading, fact) in HEADINGS.into_iter().zip(facts(&image, &images(client).await?)).chain(more) {
        println!("{:<13}{fact}", heading.to_lowercase() + ":");
    }
    Ok(())
}
