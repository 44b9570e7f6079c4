//! The rules that records must obey. The reader and the writer both apply them.

mod clusters;
mod far;
mod motion;
mod shading;

use std::ops::Range;

use crate::container::SECTION_ALIGNMENT;
use crate::reference::span;
use crate::tables::{Tables, digests_tag};
use crate::{Attribute, Bulk, FormatError, MAX_LEVELS, MAX_TEXTURE_SIZE, Name, OptionalIndex, Tag, Texture};

/// The sizes of the bulk sections, in bytes.
pub(crate) type BulkSizes = [usize; Bulk::ALL.len()];

/// The record being checked, for its error.
#[derive(Clone, Copy)]
struct At(Tag, usize);

impl At {
    fn points_into(self, target: Tag, inside: bool) -> Result<(), FormatError> {
        inside.then_some(()).ok_or(FormatError::BadReference { tag: self.0, record: self.1, target })
    }

    fn index(self, target: Tag, index: OptionalIndex, length: usize) -> Result<(), FormatError> {
        self.points_into(target, index.get().is_none_or(|index| index < length))
    }

    fn name(self, name: Name, names: &str) -> Result<(), FormatError> {
        self.points_into(Tag::NAMES, names.get(span(name.offset, name.length, 1)).is_some())
    }

    /// Records never share a run, so the work that a blob asks for is bounded by its size.
    fn takes(
        self,
        target: Tag,
        run: Range<usize>,
        next: &mut usize,
        length: usize,
    ) -> Result<(), FormatError> {
        self.points_into(target, run.end <= length)?;
        if run.start < *next {
            return Err(FormatError::Overlap { tag: self.0, record: self.1, target });
        }
        *next = run.end;
        Ok(())
    }

    /// Records that are looked up by another's index must name each at most once, in order.
    fn keyed(self, target: Tag, key: u32, next: &mut usize, length: usize) -> Result<(), FormatError> {
        self.takes(target, span(key, 1, 1), next, length)
    }

    fn field(self, field: &'static str, valid: bool) -> Result<(), FormatError> {
        valid.then_some(()).ok_or(FormatError::InvalidField { tag: self.0, record: self.1, field })
    }
}

fn each<T>(tag: Tag, records: &[T]) -> impl Iterator<Item = (At, &T)> {
    records.iter().enumerate().map(move |(index, record)| (At(tag, index), record))
}

fn finite(values: &[f32]) -> bool {
    values.iter().all(|value| value.is_finite())
}

/// `far` is the tables of the far blob, which has passed already.
pub(crate) fn validate(tables: &Tables, sizes: BulkSizes, far: Option<&Tables>) -> Result<(), FormatError> {
    meshes(tables)?;
    levels(tables)?;
    primitives(tables, sizes)?;
    scenes(tables)?;
    shading::materials(tables)?;
    shading::clearcoats(tables)?;
    shading::lights(tables)?;
    textures(tables, sizes)?;
    far::impostors(tables)?;
    far::groups(tables, far)?;
    motion::deformation(tables, sizes)?;
    clusters::hierarchies(tables, sizes)?;
    motion::rigs(tables)?;
    motion::clips(tables)
}

fn meshes(tables: &Tables) -> Result<(), FormatError> {
    let mut next = 0;
    for (at, mesh) in each(Tag::MESHES, &tables.meshes) {
        at.name(mesh.name, &tables.names)?;
        if !(1..=MAX_LEVELS).contains(&(mesh.level_count as usize)) {
            return Err(FormatError::LevelCount { mesh: at.1, count: mesh.level_count });
        }
        let run = span(mesh.first_level, mesh.level_count, 1);
        at.takes(Tag::LEVELS, run.clone(), &mut next, tables.levels.len())?;
        let bounds = &mesh.bounds;
        let ordered = bounds.radius >= 0.0 && (0..3).all(|axis| bounds.min[axis] <= bounds.max[axis]);
        at.field("bounds", ordered && finite(bytemuck::cast_slice(std::slice::from_ref(bounds))))?;
        let rising =
            tables.levels[run].is_sorted_by(|a, b| a.error <= b.error && a.switch_error <= b.switch_error);
        at.field("chain of errors", rising)?;
    }
    Ok(())
}

fn levels(tables: &Tables) -> Result<(), FormatError> {
    let mut next = 0;
    for (at, level) in each(Tag::LEVELS, &tables.levels) {
        let run = span(level.first_primitive, level.primitive_count, 1);
        at.takes(Tag::PRIMITIVES, run, &mut next, tables.primitives.len())?;
        at.field("primitive count", level.primitive_count > 0)?;
        at.field("error", [level.error, level.switch_error].iter().all(|e| (0.0..=f32::MAX).contains(e)))?;
    }
    Ok(())
}

fn primitives(tables: &Tables, sizes: BulkSizes) -> Result<(), FormatError> {
    let (mut next_vertex, mut next_index) = (0, 0);
    for (at, primitive) in each(Tag::PRIMITIVES, &tables.primitives) {
        at.takes(Tag::VERTICES, primitive.vertex_range(), &mut next_vertex, sizes[Bulk::Vertices as usize])?;
        at.takes(Tag::INDICES, primitive.index_range(), &mut next_index, sizes[Bulk::Indices as usize])?;
        at.index(Tag::MATERIALS, primitive.material, tables.materials.len())?;
        at.field("index count", primitive.index_count > 0 && primitive.index_count % 3 == 0)?;
        at.field("vertex count", primitive.vertex_count > 0)?;
        at.field("base vertex", i32::try_from(primitive.base_vertex).is_ok())?;
        let essential =
            [Attribute::Position, Attribute::Normal].iter().all(|&a| primitive.attributes.contains(a));
        at.field(
            "attribute set",
            essential && primitive.attributes.is_subset(primitive.layout.attributes()),
        )?;
        at.field("dequantization", finite(bytemuck::cast_slice(&[primitive.dequantization])))?;
    }
    Ok(())
}

fn scenes(tables: &Tables) -> Result<(), FormatError> {
    for (at, node) in each(Tag::NODES, &tables.nodes) {
        at.name(node.name, &tables.names)?;
        at.field("parent (it must come earlier)", node.parent.get().is_none_or(|parent| parent < at.1))?;
        at.index(Tag::MESHES, node.mesh, tables.meshes.len())?;
        at.field("transform", finite(node.parent_from_node.as_flattened()))?;
    }
    for (at, &root) in each(Tag::ROOTS, &tables.roots) {
        at.points_into(Tag::NODES, (root as usize) < tables.nodes.len())?;
        at.field("root (it has a parent)", tables.nodes[root as usize].parent.get().is_none())?;
    }
    let mut next = 0;
    for (at, scene) in each(Tag::SCENES, &tables.scenes) {
        at.name(scene.name, &tables.names)?;
        at.takes(Tag::ROOTS, span(scene.first_root, scene.root_count, 1), &mut next, tables.roots.len())?;
    }
    Ok(())
}

fn textures(tables: &Tables, sizes: BulkSizes) -> Result<(), FormatError> {
    let (mut next, is_shared) = (0_usize, tables.textures_are_shared);
    let counts = [tables.textures.len(), if is_shared { tables.textures.len() } else { 0 }];
    At(digests_tag(is_shared), 0)
        .field("number of records", counts.contains(&tables.texture_digests.len()))?;
    for (at, texture) in each(Tag::TEXTURES, &tables.textures) {
        at.field(
            "offset",
            !is_shared || texture.offset == next.next_multiple_of(SECTION_ALIGNMENT as usize) as u64,
        )?;
        at.name(texture.name, &tables.names)?;
        let fits = |side: u32| {
            (1..=MAX_TEXTURE_SIZE).contains(&side) && side.is_multiple_of(texture.format.block_side())
        };
        at.field("size", fits(texture.width) && fits(texture.height))?;
        at.field(
            "mip count",
            (1..=Texture::full_mip_count(texture.width, texture.height)).contains(&texture.mip_count),
        )?;
        texture
            .mips()
            .try_for_each(|mip| at.takes(Tag::TEXELS, mip.range, &mut next, sizes[Bulk::Texels as usize]))?;
    }
    Ok(())
}
