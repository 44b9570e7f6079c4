//! Meshes made at run time, onto the GPU and back.

use std::borrow::Cow;
use std::ops::Range;

use wsg_formats::{Blob, Level, PackedLevel, PackedMesh, PackedPrimitive, Primitive, PrimitiveDeformation};
use wsg_geometry::Geometry;

use super::sections::{sections, sections_of_level};
use super::{Allocation, GpuLevel, GpuMesh, MeshBuffers};
use crate::Error;

impl MeshBuffers {
    /// Uploads a mesh of one primitive a level, or on an error nothing. Each level gets ranges of its own, so
    /// that it can be replaced alone.
    pub(crate) fn upload_packed(&mut self, mesh: PackedMesh) -> Result<(GpuMesh, Vec<Allocation>), Error> {
        let PackedMesh { bounds, morph_targets, joint_bounds, .. } = mesh;
        let reaches = morph_targets.iter().map(|it| it.reach).chain([bounds.radius]);
        Error::check_range("mesh's size", reaches.sum::<f32>().is_finite())?;
        let (mut levels, mut allocations) = (Vec::new(), Vec::new());
        for level in &mesh.levels {
            let (level, allocation) = (self.upload_level(level, morph_targets.len()))
                .inspect_err(|_| allocations.drain(..).for_each(|done| self.free(done)))?;
            levels.push(level);
            allocations.push(allocation);
        }
        Ok((GpuMesh { name: String::new(), bounds, levels, morph_targets, joint_bounds }, allocations))
    }

    fn upload_level(
        &mut self,
        level: &PackedLevel,
        morph_targets: usize,
    ) -> Result<(GpuLevel, Allocation), Error> {
        Error::check_count("primitives", 1, level.primitives.len())?;
        let packed = &level.primitives[0];
        let primitives = vec![primitive_record(packed)];
        let (deformation, deformation_bytes) = deformation(packed, morph_targets).unzip();
        let bytes = [&packed.vertices, &packed.indices, deformation_bytes.as_deref().unwrap_or_default()];
        let allocation = self.insert(&sections(bytes, primitives.iter()))?;
        let PackedLevel { error, switch_error, authored, .. } = *level;
        let mut level = GpuLevel {
            error,
            switch_error,
            authored,
            resident: true,
            primitives,
            deformations: vec![deformation],
        };
        level.shift(allocation.shift());
        Ok((level, allocation))
    }

    /// Uploads a level that was left in its blob, to ranges of its own.
    pub(crate) fn upload_streamed<B: AsRef<[u8]>>(
        &mut self,
        blob: &Blob<B>,
        stored: &Level,
        level: &mut GpuLevel,
    ) -> Result<Allocation, Error> {
        let (sections, shift) = sections_of_level(blob, stored)?;
        let allocation = self.insert(&sections)?;
        for (primitive, stored) in level.primitives.iter_mut().zip(blob.primitives_of(stored)) {
            (primitive.base_vertex, primitive.first_index) = (stored.base_vertex, stored.first_index);
        }
        level.shift(shift);
        level.shift(allocation.shift());
        level.resident = true;
        Ok(allocation)
    }

    /// Reads a level back, so that no mesh needs a copy in main memory.
    pub(crate) fn download_level(&self, level: &GpuLevel) -> Result<Vec<Geometry>, Error> {
        let read = |buffer, range: Range<usize>| {
            let words = range.start as u64 & !3..range.end.next_multiple_of(4) as u64;
            let bytes: Vec<u8> = self.gpu.read_buffer(buffer, words)?;
            Ok::<_, Error>(bytes[range.start % 4..][..range.len()].to_vec())
        };
        let geometry = |primitive: &Primitive| {
            let vertices = read(self.vertex_buffer(), primitive.vertex_range())?;
            let vertices: Vec<_> = primitive.layout.decode(&vertices, primitive.dequantization).collect();
            let indices = read(self.index_buffer(), primitive.index_range())?;
            let indices = primitive.index_width.decode(&indices).collect();
            Ok(Geometry::from_vertices(&vertices, primitive.attributes, indices))
        };
        level.primitives.iter().map(geometry).collect()
    }
}

fn primitive_record(packed: &PackedPrimitive) -> Primitive {
    let PackedPrimitive {
        layout, attributes, index_width, material, source_primitive, dequantization, ..
    } = *packed;
    Primitive {
        layout,
        attributes,
        index_width,
        first_index: 0,
        index_count: (packed.indices.len() / index_width.size()) as u32,
        base_vertex: 0,
        vertex_count: (packed.vertices.len() / layout.stride()) as u32,
        material,
        source_primitive,
        dequantization,
    }
}

/// The record and the bytes of a primitive's influences and morph offsets, if it has any.
fn deformation(
    packed: &PackedPrimitive,
    morph_targets: usize,
) -> Option<(PrimitiveDeformation, Cow<'_, [u8]>)> {
    let it = &packed.deformation;
    let (influences, offsets): (&[u8], &[u8]) =
        (bytemuck::cast_slice(&it.influences), bytemuck::cast_slice(&it.morph_offsets));
    let bytes = match (influences, offsets) {
        ([], []) => return None,
        ([], only) | (only, []) => only.into(),
        _ => [influences, offsets].concat().into(),
    };
    let record = PrimitiveDeformation {
        primitive: 0,
        flags: (u32::from(!influences.is_empty()) * PrimitiveDeformation::SKINNED)
            | (u32::from(it.morph_normals) * PrimitiveDeformation::MORPH_NORMALS)
            | (u32::from(it.morph_tangents) * PrimitiveDeformation::MORPH_TANGENTS),
        target_count: if offsets.is_empty() { 0 } else { morph_targets as u32 },
        first_influence_word: 0,
        first_morph_word: (influences.len() / 4) as u32,
    };
    Some((record, bytes))
}
