//! `KHR_draco_mesh_compression`.

use draco_core::{DataType, DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};
use gltf::json::accessor::ComponentType;

use super::accessor::{Accessor, format_of};
use super::buffers::Buffers;
use super::claims;
use super::schema::{Draco, Primitive, Whole};
use crate::error::{Fallible, Locate, fail};

/// About what the decoder holds for each face while it works.
const BYTES_PER_FACE: u64 = 64;

pub(crate) struct Decoded<'a> {
    extension: &'a Draco,
    mesh: Mesh,
}

impl<'a> Decoded<'a> {
    /// Decodes the stream of `primitive`, whose mesh has `target_count` morph targets.
    pub fn new(
        buffers: &Buffers,
        primitive: &Primitive,
        extension: &'a Draco,
        target_count: usize,
    ) -> Fallible<Self> {
        let (bytes, _) = buffers.view(extension.buffer_view)?;
        // The accessors' counts are charged already, but nothing holds the stream to them.
        let vertex_size = claims::vertex_size(buffers.document, primitive, target_count);
        let size_of = |corners: usize, vertices: usize| 4 * corners as u64 + vertex_size * vertices as u64;
        let count_of = |index| claims::count_of(buffers.document, index);
        let positions = primitive.attributes.get("POSITION").copied();
        let charged = size_of(count_of(primitive.indices.or(positions)), count_of(positions));
        let room = buffers.allowance.remaining() + charged;
        let faces = room / BYTES_PER_FACE;
        let limits = DecodeLimits::default()
            .with_max_faces(faces)
            .with_max_points(3 * faces)
            .with_max_decoded_bytes(room);
        let mut mesh = Mesh::new();
        if let Err(error) =
            MeshDecoder::new().decode(&mut DecoderBuffer::new(bytes).with_limits(limits), &mut mesh)
        {
            fail!("buffer view {}: its Draco stream cannot be decoded: {error}", extension.buffer_view.0);
        }
        buffers.allowance.charge(size_of(3 * mesh.num_faces(), mesh.num_points()).saturating_sub(charged))?;
        Ok(Self { extension, mesh })
    }

    pub fn indices(&self) -> Vec<u32> {
        self.mesh.faces().iter().flat_map(|face| face.map(|point| point.0)).collect()
    }

    /// The attribute `name`, if the stream holds it, in the format that accessor `index` gives.
    pub fn attribute(
        &self,
        buffers: &Buffers,
        name: &str,
        index: Whole,
    ) -> Fallible<Option<Accessor<'static>>> {
        let Some(id) = self.extension.attributes.get(name) else { return Ok(None) };
        let accessor = index.of(&buffers.document.accessors, "accessor")?;
        let mut format = format_of(accessor).at(|| format!("accessor {}", index.0))?;
        let Some(attribute) = u32::try_from(id.0).ok().and_then(|id| self.mesh.attribute_by_unique_id(id))
        else {
            fail!("the Draco stream has no attribute {}", id.0)
        };
        let (width, stored_width) = (format.shape.multiplicity(), usize::from(attribute.num_components()));
        if stored_width != width {
            fail!("the Draco stream has {stored_width} components where accessor {} has {width}", index.0);
        }
        if matches!(attribute.data_type(), DataType::Float32 | DataType::Float64) {
            (format.component, format.normalized) = (ComponentType::F32, false);
        }
        let values = attribute.read_f32s(self.mesh.num_points(), width).into_iter();
        let bytes = match format.component {
            ComponentType::I8 => values.flat_map(|value| (value as i8).to_le_bytes()).collect(),
            ComponentType::U8 => values.map(|value| value as u8).collect(),
            ComponentType::I16 => values.flat_map(|value| (value as i16).to_le_bytes()).collect(),
            ComponentType::U16 => values.flat_map(|value| (value as u16).to_le_bytes()).collect(),
            ComponentType::U32 => values.flat_map(|value| (value as u32).to_le_bytes()).collect(),
            ComponentType::F32 => values.flat_map(f32::to_le_bytes).collect(),
        };
        Ok(Some(Accessor::from_decoded(index.0, bytes, format)))
    }
}
