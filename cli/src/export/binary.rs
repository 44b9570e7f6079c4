//! The buffer that becomes a `.glb`'s binary chunk, and the views and accessors that are added to it.

use gltf::json::accessor::{ComponentType, GenericComponentType, Type};
use gltf::json::buffer::{Stride, Target, View};
use gltf::json::validation::Checked::Valid;
use gltf::json::{Accessor, Index};

use crate::model::ElementFormat;

/// A number that an accessor can hold.
pub(super) trait Component: bytemuck::Pod {
    const TYPE: ComponentType;
}

impl Component for i8 {
    const TYPE: ComponentType = ComponentType::I8;
}

impl Component for u8 {
    const TYPE: ComponentType = ComponentType::U8;
}

impl Component for i16 {
    const TYPE: ComponentType = ComponentType::I16;
}

impl Component for u16 {
    const TYPE: ComponentType = ComponentType::U16;
}

impl Component for u32 {
    const TYPE: ComponentType = ComponentType::U32;
}

impl Component for f32 {
    const TYPE: ComponentType = ComponentType::F32;
}

/// Buffer 0 of a document.
#[derive(Default)]
pub(super) struct Binary {
    pub bytes: Vec<u8>,
    pub views: Vec<View>,
    pub accessors: Vec<Accessor>,
    /// How many views and accessors the source has. The new ones are numbered after them.
    source_counts: (usize, usize),
}

impl Binary {
    pub fn after(view_count: usize, accessor_count: usize) -> Self {
        Self { source_counts: (view_count, accessor_count), ..Self::default() }
    }

    /// Returns the offset of `bytes` in the buffer.
    pub fn append(&mut self, bytes: &[u8]) -> usize {
        let offset = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        offset
    }

    pub fn add_view(&mut self, bytes: &[u8]) -> Index<View> {
        self.add_view_for(bytes, None, None)
    }

    fn add_view_for(&mut self, bytes: &[u8], target: Option<Target>, stride: Option<usize>) -> Index<View> {
        let offset = self.append(bytes);
        self.views.push(View {
            buffer: Index::new(0),
            byte_length: bytes.len().into(),
            byte_offset: Some(offset.into()),
            byte_stride: stride.map(Stride),
            target: target.map(Valid),
            name: None,
            extensions: None,
            extras: None,
        });
        Index::new((self.source_counts.0 + self.views.len() - 1) as u32)
    }

    fn add_accessor(&mut self, view: Index<View>, format: ElementFormat, count: usize) -> Index<Accessor> {
        self.accessors.push(Accessor {
            buffer_view: Some(view),
            byte_offset: None,
            count: count.into(),
            component_type: Valid(GenericComponentType(format.component)),
            type_: Valid(format.shape),
            normalized: format.normalized,
            min: None,
            max: None,
            sparse: None,
            name: None,
            extensions: None,
            extras: None,
        });
        Index::new((self.source_counts.1 + self.accessors.len() - 1) as u32)
    }

    pub fn add<T: Component, const N: usize>(
        &mut self,
        values: &[[T; N]],
        target: Option<Target>,
    ) -> Index<Accessor> {
        let shape = const {
            match N {
                1 => Type::Scalar,
                2 => Type::Vec2,
                3 => Type::Vec3,
                4 => Type::Vec4,
                16 => Type::Mat4,
                _ => panic!("no accessor type has this many components"),
            }
        };
        let view = self.add_view_for(bytemuck::cast_slice(values), target, None);
        self.add_accessor(view, ElementFormat { component: T::TYPE, shape, normalized: false }, values.len())
    }

    /// With the `min` and `max` that positions and key times need.
    pub fn add_bounded<const N: usize>(
        &mut self,
        values: &[[f32; N]],
        target: Option<Target>,
    ) -> Index<Accessor> {
        let index = self.add(values, target);
        let bound = |pick: fn(f32, f32) -> f32| {
            (0..N)
                .map(|lane| values.iter().map(|value| value[lane]).reduce(pick).unwrap_or(0.0) + 0.0)
                .collect()
        };
        let accessor = &mut self.accessors[index.value() - self.source_counts.1];
        (accessor.min, accessor.max) = (Some(bound(f32::min)), Some(bound(f32::max)));
        index
    }

    /// A vertex attribute in any format. Each element is padded to four bytes, as glTF asks.
    pub fn add_stored<'a>(
        &mut self,
        elements: impl ExactSizeIterator<Item = &'a [u8]>,
        format: ElementFormat,
    ) -> Index<Accessor> {
        let (count, stride) = (elements.len(), format.size().next_multiple_of(4));
        let mut bytes = vec![0; count * stride];
        for (padded, element) in bytes.chunks_mut(stride).zip(elements) {
            padded[..element.len()].copy_from_slice(element);
        }
        let view =
            self.add_view_for(&bytes, Some(Target::ArrayBuffer), (stride > format.size()).then_some(stride));
        self.add_accessor(view, format, count)
    }
}
