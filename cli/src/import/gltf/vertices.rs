//! The vertices of one primitive, whether accessors or a Draco stream hold them.

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::draco::Decoded;
use super::schema::{Primitive, Whole};
use crate::error::{Fallible, Locate, fail};

pub(super) struct Vertices<'a> {
    buffers: &'a Buffers<'a>,
    pub source: &'a Primitive,
    draco: Option<Decoded<'a>>,
    /// The elements that every attribute must have.
    stored_count: usize,
    /// The vertices to read, where the primitive uses only a part of its accessors.
    pub picks: Option<Vec<u32>>,
}

impl<'a> Vertices<'a> {
    /// The vertices and the accessor of their positions, or none if there are no positions.
    pub fn open(
        buffers: &'a Buffers,
        source: &'a Primitive,
        draco: Option<Decoded<'a>>,
    ) -> Fallible<Option<(Self, Accessor<'a>)>> {
        let vertices = Self { buffers, source, draco, stored_count: 0, picks: None };
        let positions = vertices.attribute("POSITION")?;
        Ok(positions.map(|positions| (Self { stored_count: positions.count, ..vertices }, positions)))
    }

    /// How many are read.
    pub fn count(&self) -> usize {
        self.picks.as_ref().map_or(self.stored_count, Vec::len)
    }

    pub fn attribute(&self, name: &str) -> Fallible<Option<Accessor<'a>>> {
        let Some(&index) = self.source.attributes.get(name) else { return Ok(None) };
        let decoded =
            self.draco.as_ref().map_or(Ok(None), |draco| draco.attribute(self.buffers, name, index));
        decoded.at(|| name)?.map_or_else(|| self.plain(name, index), Ok).map(Some)
    }

    /// An accessor that is never in the Draco stream, such as a morph target's.
    pub fn plain(&self, name: &str, index: Whole) -> Fallible<Accessor<'a>> {
        Accessor::open(self.buffers, index).at(|| name)
    }

    /// Which elements of `accessor` belong to these vertices; none stands for all.
    pub fn picks_in(&self, name: &str, accessor: &Accessor) -> Fallible<Option<&[u32]>> {
        if accessor.count != self.stored_count {
            fail!("{name} has {} elements, but POSITION has {}", accessor.count, self.stored_count);
        }
        Ok(self.picks.as_deref())
    }

    pub fn floats<const N: usize>(&self, name: &str, accessor: &Accessor) -> Fallible<Vec<[f32; N]>> {
        accessor.floats(self.picks_in(name, accessor)?).at(|| name)
    }

    pub fn read<const N: usize>(&self, name: &str) -> Fallible<Option<Vec<[f32; N]>>> {
        self.attribute(name)?.map(|accessor| self.floats(name, &accessor)).transpose()
    }

    /// RGB gets an alpha of 1.
    pub fn read_colors(&self, name: &str) -> Fallible<Option<Vec<[f32; 4]>>> {
        let read = |accessor: Accessor| match accessor.format.shape.multiplicity() {
            3 => Ok(self.floats(name, &accessor)?.into_iter().map(|[r, g, b]| [r, g, b, 1.0]).collect()),
            _ => self.floats(name, &accessor),
        };
        self.attribute(name)?.map(read).transpose()
    }
}
