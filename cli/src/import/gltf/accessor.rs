//! The one checked way to read an accessor.

use std::borrow::Cow;

use gltf::json::accessor::{ComponentType, Type};

use super::buffers::Buffers;
use super::schema::{self, Sparse, SparsePart, Whole};
use crate::error::{Fallible, Locate, fail};
use crate::limits::check_count;
use crate::model::ElementFormat;

fn component_numbered(code: Whole) -> Fallible<ComponentType> {
    Ok(match code.0 {
        5120 => ComponentType::I8,
        5121 => ComponentType::U8,
        5122 => ComponentType::I16,
        5123 => ComponentType::U16,
        5125 => ComponentType::U32,
        5126 => ComponentType::F32,
        other => fail!("{other} is not a componentType"),
    })
}

pub(super) fn shape_named(name: &str) -> Fallible<Type> {
    Ok(match name {
        "SCALAR" => Type::Scalar,
        "VEC2" => Type::Vec2,
        "VEC3" => Type::Vec3,
        "VEC4" => Type::Vec4,
        "MAT2" => Type::Mat2,
        "MAT3" => Type::Mat3,
        "MAT4" => Type::Mat4,
        other => fail!("{other} is not an accessor type"),
    })
}

pub(crate) fn format_of(accessor: &schema::Accessor) -> Fallible<ElementFormat> {
    Ok(ElementFormat {
        component: component_numbered(accessor.component_type)?,
        shape: shape_named(&accessor.shape)?,
        normalized: accessor.normalized,
    })
}

/// Elements whose bytes are known to be all there. `claims` has charged for reading them.
pub(crate) struct Accessor<'a> {
    index: usize,
    bytes: Cow<'a, [u8]>,
    /// Zero for an accessor of zeros, which stores one element.
    stride: usize,
    pub format: ElementFormat,
    pub count: usize,
}

impl<'a> Accessor<'a> {
    pub fn open(buffers: &'a Buffers, index: Whole) -> Fallible<Self> {
        let source = index.of(&buffers.document.accessors, "accessor")?;
        Self::check(buffers, index.0, source).at(|| format!("accessor {}", index.0))
    }

    /// Tightly packed elements that were decoded elsewhere, standing in for accessor `index`.
    pub fn from_decoded(index: usize, bytes: Vec<u8>, format: ElementFormat) -> Self {
        let stride = format.size();
        Self { index, count: bytes.len() / stride, bytes: Cow::Owned(bytes), stride, format }
    }

    fn check(buffers: &'a Buffers, index: usize, source: &schema::Accessor) -> Fallible<Self> {
        let (format, count) = (format_of(source)?, source.count.0);
        let (bytes, stride) = match source.buffer_view {
            Some(view) => {
                let (bytes, stride) = run(buffers, view, source.byte_offset, count, format.size())?;
                (Cow::Borrowed(bytes), stride)
            }
            None => (Cow::Owned(vec![0; format.size()]), 0),
        };
        let mut accessor = Self { index, bytes, stride, format, count };
        if let Some(sparse) = &source.sparse {
            accessor.substitute(buffers, sparse).at(|| "sparse")?;
        }
        Ok(accessor)
    }

    fn substitute(&mut self, buffers: &Buffers, sparse: &Sparse) -> Fallible<()> {
        let (size, count) = (self.format.size(), sparse.count.0);
        check_count("elements", count, self.count)?;
        let part = |part: &SparsePart, size| run(buffers, part.buffer_view, part.byte_offset, count, size);
        let component = component_numbered(sparse.indices.component_type)?;
        let ((indices, index_stride), (values, stride)) =
            (part(&sparse.indices, component.size())?, part(&sparse.values, size)?);

        let mut dense = self.stored_bytes(None);
        for (at, index) in read_indices(indices, index_stride, count, component)?.into_iter().enumerate() {
            if index as usize >= self.count {
                fail!("index {index} is out of range: there are {} elements", self.count);
            }
            dense[index as usize * size..][..size].copy_from_slice(&values[at * stride..][..size]);
        }
        (self.bytes, self.stride) = (Cow::Owned(dense), size);
        Ok(())
    }

    fn context(&self) -> String {
        format!("accessor {}", self.index)
    }

    pub fn indices(&self) -> Fallible<Vec<u32>> {
        self.expect_width(1)?;
        read_indices(&self.bytes, self.stride, self.count, self.format.component).at(|| self.context())
    }

    fn expect_width(&self, needed: usize) -> Fallible<()> {
        let width = self.format.shape.multiplicity();
        if self.format.shape == Type::Mat2 {
            fail!("{}: its type MAT2 does not fit its use", self.context());
        }
        if width != needed {
            fail!("{}: its elements have {width} components, where {needed} are needed", self.context());
        }
        Ok(())
    }

    /// Every element, or those at `picks`, unconverted and tightly packed.
    pub fn stored_bytes(&self, picks: Option<&[u32]>) -> Vec<u8> {
        let (size, count) = (self.format.size(), picks.map_or(self.count, <[u32]>::len));
        let mut bytes = Vec::with_capacity(count * size);
        for at in (0..count).map(|at| picks.map_or(at, |picks| picks[at] as usize)) {
            bytes.extend_from_slice(&self.bytes[at * self.stride..][..size]);
        }
        bytes
    }

    /// Every element, or those at `picks`, which must be in range.
    pub fn floats<const N: usize>(&self, picks: Option<&[u32]>) -> Fallible<Vec<[f32; N]>> {
        self.expect_width(N)?;
        let scaled =
            |value: f32, one: f32| if self.format.normalized { (value / one).max(-1.0) } else { value };
        Ok(match self.format.component {
            ComponentType::I8 => self.read(picks, |lane| scaled(i8::from_le_bytes(lane).into(), 127.0)),
            ComponentType::U8 => self.read(picks, |lane| scaled(u8::from_le_bytes(lane).into(), 255.0)),
            ComponentType::I16 => self.read(picks, |lane| scaled(i16::from_le_bytes(lane).into(), 32767.0)),
            ComponentType::U16 => self.read(picks, |lane| scaled(u16::from_le_bytes(lane).into(), 65535.0)),
            ComponentType::U32 => {
                self.read(picks, |lane| scaled(u32::from_le_bytes(lane) as f32, u32::MAX as f32))
            }
            ComponentType::F32 => self.read(picks, f32::from_le_bytes),
        })
    }

    fn read<const N: usize, const SIZE: usize>(
        &self,
        picks: Option<&[u32]>,
        convert: impl Fn([u8; SIZE]) -> f32,
    ) -> Vec<[f32; N]> {
        let bytes = &*self.bytes;
        let element = |at: usize| {
            let lanes = bytes[at * self.stride..][..N * SIZE].as_chunks().0;
            std::array::from_fn(|lane| convert(lanes[lane]))
        };
        match picks {
            Some(picks) => picks.iter().map(|&at| element(at as usize)).collect(),
            None => (0..self.count).map(element).collect(),
        }
    }
}

/// The bytes of `count` elements of `size` bytes in a view, and their stride.
fn run<'a>(
    buffers: &'a Buffers,
    view: Whole,
    offset: Whole,
    count: usize,
    size: usize,
) -> Fallible<(&'a [u8], usize)> {
    let (bytes, stride) = buffers.view(view)?;
    if stride != 0 && stride < size {
        fail!("its elements of {size} bytes do not fit buffer view {}'s byteStride of {stride}", view.0);
    }
    let stride = stride.max(size);
    let length = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
    let Some(bytes) = bytes.get(offset.0..).and_then(|rest| rest.get(..length)) else {
        fail!(
            "it runs past buffer view {}: {length} bytes from byte {}, of {}",
            view.0,
            offset.0,
            bytes.len()
        )
    };
    Ok((bytes, stride))
}

fn read_indices(bytes: &[u8], stride: usize, count: usize, component: ComponentType) -> Fallible<Vec<u32>> {
    fn read<const SIZE: usize>(
        bytes: &[u8],
        stride: usize,
        count: usize,
        convert: impl Fn([u8; SIZE]) -> u32,
    ) -> Vec<u32> {
        match stride == SIZE {
            true => bytes.as_chunks().0.iter().map(|&lane| convert(lane)).collect(),
            false => (0..count).map(|at| convert(bytes[at * stride..].as_chunks().0[0])).collect(),
        }
    }
    Ok(match component {
        ComponentType::U8 => read(bytes, stride, count, |[index]| index.into()),
        ComponentType::U16 => read(bytes, stride, count, |lane| u16::from_le_bytes(lane).into()),
        ComponentType::U32 => read(bytes, stride, count, u32::from_le_bytes),
        _ => fail!("indices must be unsigned integers"),
    })
}
