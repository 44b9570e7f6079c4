//! Meshes and materials flattened into the tables that culling and drawing read.
//! They are rebuilt when a mesh changes, and never for an entity.

use std::collections::HashMap;
use std::ops::Range;

use bytemuck::Zeroable;
use glam::{Vec3, Vec4};
use wsg_formats::{AlphaMode, IndexWidth, MAX_LEVELS, Primitive, PrimitiveDeformation, VertexLayout};

use super::handle::Slots;
use super::materials::Materials;
use super::meshes::Mesh;
use super::records::{Entry, LevelRecord, MeshRecord, NONE, PrimitiveRecord};
use super::{Material, MaterialId, MeshId};
use crate::lod::error_step;
use crate::resources::GrowingBuffer;
use crate::{Error, Gpu, LodPolicy};

/// What a material asks of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Traits {
    pub alpha_mode: AlphaMode,
    pub double_sided: bool,
    pub textured: bool,
}

impl Material {
    pub(super) fn traits(&self) -> Traits {
        let textured = self.slots().iter().any(Option::is_some);
        Traits { alpha_mode: self.alpha_mode, double_sided: self.double_sided, textured }
    }
}

/// Everything that decides a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Style {
    pub traits: Traits,
    pub layout: VertexLayout,
    pub deformed: bool,
    pub mirrored: bool,
}

/// What the draws of one multi-draw share. Its order is the order of drawing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct DrawState {
    pub style: Style,
    pub index_width: IndexWidth,
    pub material: MaterialId,
}

/// Consecutive draws with one state.
#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub state: DrawState,
    pub draws: Range<u32>,
}

/// Adds the next draw to `batches`.
pub(crate) fn push_draw(batches: &mut Vec<Batch>, state: DrawState) {
    let next = batches.last().map_or(0, |batch| batch.draws.end);
    match batches.last_mut() {
        Some(batch) if batch.state == state => batch.draws.end += 1,
        _ => batches.push(Batch { state, draws: next..next + 1 }),
    }
}

/// Where an entry came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Source {
    pub state: DrawState,
    pub level: u32,
    pub mesh: MeshId,
    pub primitive: u32,
}

/// One sorted draw of each instance of a mesh. It stands for at most one primitive of each level.
#[derive(Clone, Debug)]
pub(crate) struct BlendSlot {
    pub state: DrawState,
    /// The entry that it draws at each level, or `NONE`.
    pub entries: [u32; MAX_LEVELS],
}

#[derive(Debug)]
pub(crate) struct Tables {
    pub stale: bool,
    pub meshes: GrowingBuffer,
    pub levels: GrowingBuffer,
    pub primitives: GrowingBuffer,
    pub entries: GrowingBuffer,
    pub blend_entries: GrowingBuffer,
    pub bucket_count: u32,
    pub largest_primitive_index: u32,
    /// What each entry draws.
    pub sources: Vec<Source>,
    pub batches: Vec<Batch>,
    pub blend_slots: Vec<BlendSlot>,
    /// For each mesh slot, its run of `blend_slots`.
    blend_slots_of: Vec<Range<u32>>,
}

impl Tables {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            stale: false,
            meshes: GrowingBuffer::storage(gpu, "bytes of mesh records"),
            levels: GrowingBuffer::storage(gpu, "bytes of level records"),
            primitives: GrowingBuffer::storage(gpu, "bytes of primitive records"),
            entries: GrowingBuffer::storage(gpu, "bytes of draw entries"),
            blend_entries: GrowingBuffer::storage(gpu, "bytes of blended entries"),
            bucket_count: 0,
            largest_primitive_index: 0,
            sources: Vec::new(),
            batches: Vec::new(),
            blend_slots: Vec::new(),
            blend_slots_of: Vec::new(),
        }
    }

    pub fn blend_slots_of(&self, mesh: u32) -> Range<u32> {
        self.blend_slots_of.get(mesh as usize).cloned().unwrap_or_default()
    }

    pub fn is_blended(&self, mesh: u32) -> bool {
        !self.blend_slots_of(mesh).is_empty()
    }

    pub(super) fn blended_meshes(&self) -> Vec<u32> {
        (0..self.blend_slots_of.len() as u32).filter(|&mesh| self.is_blended(mesh)).collect()
    }

    pub(super) fn rebuild(
        &mut self,
        gpu: &Gpu,
        meshes: &Slots<Mesh>,
        materials: &Materials,
        policy: &LodPolicy,
    ) -> Result<(), Error> {
        let mut mesh_records = vec![MeshRecord::zeroed(); meshes.capacity()];
        let (mut levels, mut primitives, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        for (key, mesh) in meshes.iter() {
            let policy = mesh.policy.as_ref().unwrap_or(policy);
            mesh_records[key.slot as usize] = mesh_record(mesh, levels.len() as u32, policy);
            for ((level, step), number) in mesh.gpu.levels.iter().zip(steps(mesh, policy)).zip(0..) {
                let (bucket, first_primitive) = (levels.len() as u32 * 2, primitives.len() as u32);
                levels.push(LevelRecord {
                    step,
                    number,
                    triangles: level.triangle_count() as u32,
                    first_primitive,
                });
                for ((primitive, deformation), index) in
                    level.primitives.iter().zip(&level.deformations).zip(0..)
                {
                    primitives.push(primitive_record(primitive, *deformation));
                    for mirrored in [false, true].into_iter().filter(|&it| !it || mesh.ever_mirrored) {
                        let material = mesh.material_of(primitive);
                        let traits = materials.slots.get(material.0)?.material.traits();
                        let (layout, deformed) = (primitive.layout, deformation.is_some());
                        let style = Style { traits, layout, deformed, mirrored };
                        let state = DrawState { style, index_width: primitive.index_width, material };
                        let entry = Entry {
                            index_count: primitive.index_count,
                            first_index: primitive.first_index,
                            base_vertex: primitive.base_vertex,
                            bucket: bucket + u32::from(mirrored),
                            primitive_index: if layout.is_quantized() || deformed { index } else { 0 },
                        };
                        entries.push((
                            Source { state, level: number, mesh: MeshId(key), primitive: index },
                            entry,
                        ));
                    }
                }
            }
        }
        // Within a batch, finer levels come first: they are nearer, and hide the rest.
        entries.sort_unstable_by_key(|&(source, _)| source);
        let (sources, entries): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        let (blend_slots, blend_slots_of) = blend_slots(&sources, meshes.capacity());

        self.meshes.fill(gpu, &mesh_records)?;
        self.levels.fill(gpu, &levels)?;
        self.primitives.fill(gpu, &primitives)?;
        self.entries.fill(gpu, &entries)?;
        self.blend_entries.fill(gpu, &blend_slots.iter().map(|slot| slot.entries).collect::<Vec<_>>())?;
        self.bucket_count = levels.len() as u32 * 2;
        self.largest_primitive_index = entries.iter().map(|entry| entry.primitive_index).max().unwrap_or(0);
        self.batches.clear();
        sources.iter().for_each(|source| push_draw(&mut self.batches, source.state));
        (self.sources, self.blend_slots, self.blend_slots_of) = (sources, blend_slots, blend_slots_of);
        self.stale = false;
        Ok(())
    }
}

fn mesh_record(mesh: &Mesh, first_level: u32, policy: &LodPolicy) -> MeshRecord {
    let bounds = &mesh.gpu.bounds;
    let (min, max) = (Vec3::from(bounds.min), Vec3::from(bounds.max));
    MeshRecord {
        center: bounds.center.into(),
        radius: bounds.radius,
        box_center: (min + max) / 2.0,
        first_level,
        box_half: (max - min) / 2.0,
        level_count: mesh.gpu.levels.len() as u32,
        by_screen_radius: matches!(policy, LodPolicy::ScreenRadius(_)).into(),
        error_scale: 1.0,
        padding: [0; 2],
    }
}

/// For each level, the number from which the shader derives the bound on its radius in pixels.
fn steps<'a>(mesh: &'a Mesh, policy: &'a LodPolicy) -> impl Iterator<Item = f32> + 'a {
    mesh.gpu.levels.iter().enumerate().map(move |(number, level)| match policy {
        LodPolicy::PixelError(pixels) => error_step(level.switch_error, mesh.gpu.bounds.radius, *pixels),
        LodPolicy::ScreenRadius(radii) => {
            radii.get(number.saturating_sub(1)).or(radii.last()).copied().unwrap_or(-1.0)
        }
    })
}

fn primitive_record(primitive: &Primitive, deformation: Option<PrimitiveDeformation>) -> PrimitiveRecord {
    let deformation = deformation.unwrap_or_else(Zeroable::zeroed);
    let ranges = primitive.dequantization;
    PrimitiveRecord {
        position_offset: Vec3::from(ranges.position_offset).extend(0.0),
        position_scale: Vec3::from(ranges.position_scale).extend(0.0),
        uv_offset: Vec4::from_slice(ranges.uv_offset.as_flattened()),
        uv_scale: Vec4::from_slice(ranges.uv_scale.as_flattened()),
        base_vertex: primitive.base_vertex,
        vertex_count: primitive.vertex_count,
        flags: deformation.flags,
        target_count: deformation.target_count,
        first_influence_word: deformation.first_influence_word,
        first_morph_word: deformation.first_morph_word,
        padding: [0; 2],
    }
}

/// The blend slots, and each mesh's run of them. Levels share a slot where their draws share a state.
fn blend_slots(sources: &[Source], mesh_count: usize) -> (Vec<BlendSlot>, Vec<Range<u32>>) {
    let wanted = |style: Style| style.traits.alpha_mode == AlphaMode::Blend && !style.mirrored;
    let mut blended: Vec<_> =
        sources.iter().zip(0..).filter(|(source, _)| wanted(source.state.style)).collect();
    blended.sort_unstable_by_key(|(source, _)| (source.mesh, source.level, source.primitive));

    let (mut slots, mut runs) = (Vec::new(), vec![0..0; mesh_count]);
    for of_mesh in blended.chunk_by(|a, b| a.0.mesh == b.0.mesh) {
        let (first, mut slot_of, mut earlier) = (slots.len() as u32, HashMap::new(), HashMap::new());
        for &(source, entry) in of_mesh {
            let nth = *earlier.entry((source.state, source.level)).and_modify(|nth| *nth += 1).or_insert(0);
            let slot = *slot_of.entry((source.state, nth)).or_insert_with(|| {
                slots.push(BlendSlot { state: source.state, entries: [NONE; MAX_LEVELS] });
                slots.len() - 1
            });
            slots[slot].entries[source.level as usize] = entry;
        }
        runs[of_mesh[0].0.mesh.0.slot as usize] = first..slots.len() as u32;
    }
    (slots, runs)
}
