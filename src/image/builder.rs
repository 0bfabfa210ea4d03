//! Builds a layout, span by span.

use roaring::RoaringBitmap;

use super::{
    BlockHash, Catalog, Error, Extent, Layout, Place, Span, Table, sketch::SketchBuilder, span_hash,
};
use crate::model::Size;

#[derive(Default)]
pub struct LayoutBuilder {
    /// Its extents number the packs as the catalog does.
    layout: Layout,
    sketch: SketchBuilder,
}

impl LayoutBuilder {
    /// Adds a span that lies past all before it. `place` is asked for each block that is not
    /// zero, by its position in `hashes`, and is shown the extent that ends before it.
    pub fn push_span(
        &mut self,
        number: u64,
        hashes: &[BlockHash],
        mut place: impl FnMut(usize, Option<Extent>) -> Result<Place, Error>,
    ) -> Result<(), Error> {
        let Layout { extents, spans, .. } = &mut self.layout;
        let hash = span_hash(hashes);
        if hash == BlockHash::ZERO {
            return Ok(());
        }
        spans.push(Span { number, hash });
        for (position, (block, &hash)) in Span::blocks(number).zip(hashes).enumerate() {
            if hash != BlockHash::ZERO {
                let place = place(position, extents.last().copied())?;
                Extent::append(extents, block, place);
                self.sketch.add(hash);
            }
        }
        match extents.len() > Layout::MAX_EXTENTS {
            true => Err(Error::TooLarge("its data is in over 4 million pieces")),
            false => Ok(()),
        }
    }

    /// The number of the block after the last that is not zero.
    pub fn end(&self) -> u64 {
        self.layout.extents.last().map_or(0, |extent| extent.range().end)
    }

    /// Lists only the packs that the disk uses.
    pub fn finish(self, size: Size, table: &Table, catalog: &Catalog) -> Layout {
        let Table { sector_size, partitioned, .. } = *table;
        let (parent, sketch) = (catalog.parent(), self.sketch.finish());
        let mut layout = Layout { size, sector_size, partitioned, parent, sketch, ..self.layout };
        let used: RoaringBitmap = layout.extents.iter().map(|extent| extent.place.pack).collect();
        let pack = |number| catalog.pack(number).expect("a layout is finished after its packs");
        layout.packs = used.iter().map(pack).collect();
        layout.inherited = used.iter().filter(|&number| catalog.is_inherited(number)).count();
        for Extent { place, .. } in &mut layout.extents {
            place.pack = used.rank(place.pack) as u32 - 1;
        }
        layout
    }
}
