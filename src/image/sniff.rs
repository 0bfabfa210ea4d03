//! Tells a raw disk from the files that people mistake for one.

use serde::{Deserialize, Serialize};

use super::Error;
use crate::model::Size;

/// What the start of a raw disk says about it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub partitioned: bool,
    pub sector_size: Option<Size>,
    /// The least size that holds what the table describes.
    pub claimed: u64,
}

impl Table {
    /// `head` is the first 8 KiB or more.
    pub fn of(head: &[u8]) -> Self {
        gpt(head, 512).or_else(|| gpt(head, 4096)).or_else(|| mbr(head)).unwrap_or_default()
    }
}

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"QFI\xfb", "a qcow2 image, not a raw disk; convert it with `qemu-img convert -O raw`"),
    (b"KDMV", "a vmdk image, not a raw disk; convert it with `qemu-img convert -O raw`"),
    (
        b"# Disk DescriptorFile",
        "a vmdk descriptor, not a raw disk; convert it with `qemu-img convert -O raw`",
    ),
    (b"vhdxfile", "a vhdx image, not a raw disk; convert it with `qemu-img convert -O raw`"),
    (b"\x1f\x8b\x08", "a gzip file, not a raw disk; decompress it first"),
    (b"\xfd7zXZ\0", "an xz file, not a raw disk; decompress it first"),
    (b"\x28\xb5\x2f\xfd", "a zstd file, not a raw disk; decompress it first"),
    (b"PK\x03\x04", "a zip file, not a raw disk; unpack it first"),
];

/// Judges a source by its first span.
pub fn inspect(head: &[u8]) -> Result<Table, Error> {
    if head.is_empty() {
        return Err(Error::NotRaw("empty"));
    }
    if let Some((_, what)) = SIGNATURES.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Err(Error::NotRaw(what));
    }
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    let opens_with =
        |tag: &str| text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()));
    if ["<!doctype", "<html", "<head", "<?xml"].into_iter().any(opens_with) {
        return Err(Error::NotRaw("an HTML or XML page, not a raw disk; check the address"));
    }
    Ok(Table::of(head))
}

fn gpt(head: &[u8], sector: usize) -> Option<Table> {
    let header = head.get(sector..).filter(|header| header.starts_with(b"EFI PART"))?;
    let backup_sector = u64::from_le_bytes(*header.get(32..)?.first_chunk()?);
    let claimed = backup_sector.saturating_add(1).saturating_mul(sector as u64);
    Some(Table { partitioned: true, sector_size: Some(Size(sector as u64)), claimed })
}

fn mbr(head: &[u8]) -> Option<Table> {
    const PROTECTIVE: u8 = 0xee;
    let entries = head.get(446..512)?.strip_suffix(&[0x55, 0xaa])?.as_chunks::<16>().0;
    // A boot sector without partitions may have code where the table would be.
    let is_table = entries.iter().all(|entry| matches!(entry[0], 0 | 0x80));
    let end = |entry: &[u8; 16]| {
        entry.as_chunks().0[2..].iter().map(|&word| u64::from(u32::from_le_bytes(word))).sum()
    };
    let used = entries.iter().filter(|entry| is_table && !matches!(entry[4], 0 | PROTECTIVE));
    Some(Table { partitioned: true, sector_size: None, claimed: 512 * used.map(end).max().unwrap_or(0u64) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_formats_are_named() {
        let cases: [(&[u8], &str); 7] = [
            (b"", "empty"),
            (b"QFI\xfb\0\0\0\x03", "qcow2"),
            (b"KDMV\x01", "vmdk"),
            (b"\x1f\x8b\x08\0", "gzip"),
            (b"\xfd7zXZ\0\0", "xz"),
            (b"\x28\xb5\x2f\xfd\x04", "zstd"),
            (b"\n <!DOCTYPE html>", "HTML"),
        ];
        for (head, name) in cases {
            assert!(inspect(head).unwrap_err().to_string().contains(name), "{name}");
        }
    }

    #[test]
    fn a_gpt_gives_the_sector_size_and_the_length() {
        for sector in [512, 4096] {
            let mut head = vec![0; 8192];
            head[sector..sector + 8].copy_from_slice(b"EFI PART");
            head[sector + 32] = 99;
            let sector = sector as u64;
            let table = Table { partitioned: true, sector_size: Some(Size(sector)), claimed: 100 * sector };
            assert_eq!(inspect(&head).unwrap(), table);
        }
    }

    #[test]
    fn an_mbr_claims_its_partitions_but_boot_code_claims_nothing() {
        let mut head = vec![0; 512];
        assert_eq!(inspect(&head).unwrap(), Table::default());
        head[510..].copy_from_slice(&[0x55, 0xaa]);
        head[446..462].copy_from_slice(&[0x80, 0, 0, 0, 0x83, 0, 0, 0, 8, 0, 0, 0, 2, 0, 0, 0]);
        assert_eq!(inspect(&head).unwrap(), Table { partitioned: true, sector_size: None, claimed: 5120 });
        head[462] = b'x';
        assert_eq!(inspect(&head).unwrap().claimed, 0);
    }
}
