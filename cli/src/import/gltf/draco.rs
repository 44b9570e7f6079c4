//! `KHR_draco_mesh_compression`.

use draco_core::{DataType, DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};

use super::accessor::{Accessor, Component};
use super::buffers::Buffers;
use super::schema::{Draco, Whole};
use crate::error::{Fallible, fail};

/// About what the decoder holds for each face while it works.
const BYTES_PER_FACE: usize = 64;

pub(super) struct Decoded<'a> {
    extension: &'a Draco,
    mesh: Mesh,
}

impl<'a> Decoded<'a> {
    pub fn new(buffers: &Buffers, extension: &'a Draco) -> Fallible<Self> {
        let (bytes, _) = buffers.view(extension.buffer_view)?;
        let room = buffers.allowance.remaining();
        let faces = room / BYTES_PER_FACE as u64;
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
        buffers.allowance.charge(mesh.num_faces(), 12)?;
        Ok(Self { extension, mesh })
    }

    pub fn indices(&self) -> Vec<u32> {
        self.mesh.faces().iter().flat_map(|face| face.map(|point| point.0)).collect()
    }

    /// The attribute `name`, if the stream holds it. Accessor `index` says whether it is normalized.
    pub fn attribute<'b>(
        &self,
        buffers: &'b Buffers,
        name: &str,
        index: Whole,
    ) -> Fallible<Option<Accessor<'b>>> {
        let Some(id) = self.extension.attributes.get(name) else { return Ok(None) };
        let accessor = index.of(&buffers.document.accessors, "accessor")?;
        let attribute = u32::try_from(id.0).ok().and_then(|id| self.mesh.attribute_by_unique_id(id));
        let Some(attribute) = attribute.filter(|attribute| attribute.num_components() > 0) else {
            fail!("the Draco stream has no attribute {}", id.0)
        };
        let (count, width) = (self.mesh.num_points(), usize::from(attribute.num_components()));
        buffers.allowance.charge(count, 4 * width)?;
        let mut values = attribute.read_f32s(count, width);
        if accessor.normalized && !matches!(attribute.data_type(), DataType::Float32 | DataType::Float64) {
            let full_scale = Component::from_code(accessor.component_type)?.full_scale();
            values.iter_mut().for_each(|value| *value = (*value / full_scale).max(-1.0));
        }
        Ok(Some(Accessor::from_floats(index.0, &values, width, &buffers.allowance)))
    }
}
