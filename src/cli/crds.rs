//! `multios crds`.

use std::path::PathBuf;

use anyhow::Context;

use crate::api;

#[derive(clap::Args)]
pub struct Command {
    /// Write one file per kind into this folder, instead of printing them
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(Command { output }: Command) -> anyhow::Result<()> {
    for crd in api::definitions() {
        let yaml = format!("# Made from the Rust types by `make crds`.\n{}", serde_saphyr::to_string(&crd)?);
        match &output {
            Some(folder) => {
                let file = folder.join(format!("{}.yaml", crd.spec.names.plural));
                std::fs::create_dir_all(folder)
                    .and_then(|()| std::fs::write(&file, yaml))
                    .with_context(|| format!("cannot write {}", file.display()))?;
            }
            None => print!("---\n{yaml}"),
        }
    }
    Ok(())
}
