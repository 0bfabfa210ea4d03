//! Writes a disk's bytes as a raw file.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    path::Path,
};

use anyhow::Context;

use crate::image::{SPAN, is_zero};

/// Makes or replaces a sparse file. `-` is standard output. Blocks.
pub fn write_raw(output: &Path, mut contents: impl Read) -> anyhow::Result<()> {
    if output == Path::new("-") {
        return Ok(io::copy(&mut contents, &mut io::stdout().lock()).map(drop)?);
    }
    let is_special = output.metadata().is_ok_and(|existing| !existing.is_file());
    anyhow::ensure!(
        !is_special,
        "{} is not a file; write disks with `multios-agent receive`",
        output.display()
    );
    replace(output, contents).with_context(|| format!("cannot write {}", output.display()))
}

/// A failure leaves the old file as it was.
fn replace(path: &Path, contents: impl Read) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    copy_sparsely(contents, file.as_file())?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}

fn copy_sparsely(mut contents: impl Read, file: &File) -> io::Result<()> {
    let (mut span, mut offset) = (Vec::with_capacity(SPAN), 0);
    while contents.by_ref().take(SPAN as u64).read_to_end(&mut span)? > 0 {
        if !is_zero(&span) {
            file.write_all_at(&span, offset)?;
        }
        offset += span.len() as u64;
        span.clear();
    }
    file.set_len(offset)
}
