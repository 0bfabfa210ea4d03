//! The little that we read from 64-bit, little-endian ELF files. Anything else is `None`.

const MAGIC: &[u8] = b"\x7fELF\x02\x01";
const SEGMENT_INTERPRETER: usize = 3;

/// A field's offset and width.
type Field = (usize, usize);
const SEGMENT_TABLE: [Field; 3] = [(0x20, 8), (0x36, 2), (0x38, 2)];
const SECTION_TABLE: [Field; 3] = [(0x28, 8), (0x3a, 2), (0x3c, 2)];
const SECTION_OF_NAMES: Field = (0x3e, 2);
const SEGMENT_KIND: Field = (0, 4);
const SEGMENT_OFFSET: Field = (0x08, 8);
const SEGMENT_SIZE: Field = (0x20, 8);
const SECTION_NAME: Field = (0, 4);
const SECTION_OFFSET: Field = (0x18, 8);
const SECTION_SIZE: Field = (0x20, 8);

pub fn section<'a>(file: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let content = |header| file.get(number(header, SECTION_OFFSET)?..)?.get(..number(header, SECTION_SIZE)?);
    let names = content(table(file, SECTION_TABLE)?.nth(number(file, SECTION_OF_NAMES)?)?)?;
    let name_of = |header| names.get(number(header, SECTION_NAME)?..)?.split(|byte| *byte == 0).next();
    content(table(file, SECTION_TABLE)?.find(|header| name_of(header) == Some(name.as_bytes()))?)
}

pub fn is_dynamically_linked(file: &[u8]) -> Option<bool> {
    Some(table(file, SEGMENT_TABLE)?.any(|header| number(header, SEGMENT_KIND) == Some(SEGMENT_INTERPRETER)))
}

/// Cuts off what is never loaded: the symbols and the debug information.
pub fn strip(file: &mut Vec<u8>) -> Option<()> {
    let end_of = |header| number(header, SEGMENT_OFFSET)?.checked_add(number(header, SEGMENT_SIZE)?);
    let end = table(file, SEGMENT_TABLE)?.filter_map(end_of).max().filter(|end| *end <= file.len())?;
    file.truncate(end);
    for (offset, width) in SECTION_TABLE.into_iter().chain([SECTION_OF_NAMES]) {
        file.get_mut(offset..offset + width)?.fill(0);
    }
    Some(())
}

fn table(file: &[u8], fields: [Field; 3]) -> Option<impl Iterator<Item = &[u8]>> {
    file.strip_prefix(MAGIC)?;
    let [offset, entry_size, count] = fields.map(|field| number(file, field));
    Some(file.get(offset?..)?.chunks_exact(entry_size.filter(|size| *size > 0)?).take(count?))
}

fn number(bytes: &[u8], (offset, width): Field) -> Option<usize> {
    Some(bytes.get(offset..offset + width)?.iter().rfold(0, |value, byte| value << 8 | usize::from(*byte)))
}
