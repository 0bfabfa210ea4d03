//! receive

#[derive(clap::Args)]
pub struct Command {}

pub async fn run(_: Command) -> anyhow::Result<()> {
    anyhow::bail!("not built yet")
}
