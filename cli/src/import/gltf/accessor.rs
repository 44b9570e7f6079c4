//! The one checked way to read an accessor.

use std::borrow::Cow;

use super::buffers::Buffers;
use super::schema::{self, Sparse, SparsePart, Whole};
use crate::error::{Fallible, Locate, fail};
use crate::limits::{Allowance, MAX_ELEMENTS, check_count};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    pub fn from_code(code: Whole) -> Fallible<Self> {
        Ok(match code.0 {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            other => fail!("{other} is not a componentType"),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// The integer that stands for 1 when normalized.
    pub fn full_scale(self) -> f32 {
        match self {
            Self::I8 => 127.0,
            Self::U8 => 255.0,
            Self::I16 => 32767.0,
            Self::U16 => 65535.0,
            Self::U32 => u32::MAX as f32,
            Self::F32 => 1.0,
        }
    }
}

/// Elements whose bytes are known to be all there.
pub(super) struct Accessor<'a> {
    index: usize,
    bytes: Cow<'a, [u8]>,
    /// Zero for an accessor of zeros, which stores one element.
    stride: usize,
    component: Component,
    normalized: bool,
    allowance: &'a Allowance,
    pub count: usize,
    /// Components in an element.
    pub width: usize,
}

impl<'a> Accessor<'a> {
    pub fn open(buffers: &'a Buffers, index: Whole) -> Fallible<Self> {
        let source = index.of(&buffers.document.accessors, "accessor")?;
        Self::check(buffers, index.0, source).at(|| format!("accessor {}", index.0))
    }

    /// Elements that were decoded elsewhere, standing in for accessor `index`.
    pub fn from_floats(index: usize, values: &[f32], width: usize, allowance: &'a Allowance) -> Self {
        let (bytes, count) = (Cow::Owned(bytemuck::cast_slice(values).to_vec()), values.len() / width);
        Self {
            index,
            bytes,
            stride: 4 * width,
            component: Component::F32,
            normalized: false,
            allowance,
            count,
            width,
        }
    }

    fn check(buffers: &'a Buffers, index: usize, source: &schema::Accessor) -> Fallible<Self> {
        let (component, count) = (Component::from_code(source.component_type)?, source.count.0);
        let width = match source.shape.as_str() {
            "SCALAR" => 1,
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" => 4,
            "MAT4" => 16,
            other => fail!("its type {other} does not fit its use"),
        };
        check_count("elements", count, MAX_ELEMENTS)?;
        let size = width * component.size();
        let (bytes, stride) = match source.buffer_view {
            Some(view) => {
                let (bytes, stride) = run(buffers, view, source.byte_offset, count, size)?;
                (Cow::Borrowed(bytes), stride)
            }
            None => (Cow::Owned(vec![0; size]), 0),
        };
        let (normalized, allowance) = (source.normalized, &buffers.allowance);
        let mut accessor = Self { index, bytes, stride, component, normalized, allowance, count, width };
        if let Some(sparse) = &source.sparse {
            accessor.substitute(buffers, sparse).at(|| "sparse")?;
        }
        Ok(accessor)
    }

    fn substitute(&mut self, buffers: &Buffers, sparse: &Sparse) -> Fallible<()> {
        let (size, count) = (self.width * self.component.size(), sparse.count.0);
        check_count("elements", count, self.count)?;
        let part = |part: &SparsePart, size| run(buffers, part.buffer_view, part.byte_offset, count, size);
        let component = Component::from_code(sparse.indices.component_type)?;
        let ((places, place_stride), (values, stride)) =
            (part(&sparse.indices, component.size())?, part(&sparse.values, size)?);

        self.allowance.charge(self.count, size)?;
        let mut dense = Vec::with_capacity(self.count * size);
        (0..self.count)
            .for_each(|element| dense.extend_from_slice(&self.bytes[element * self.stride..][..size]));
        for (at, place) in read_indices(places, place_stride, count, component)?.into_iter().enumerate() {
            if place as usize >= self.count {
                fail!("index {place} is out of range: there are {} elements", self.count);
            }
            dense[place as usize * size..][..size].copy_from_slice(&values[at * stride..][..size]);
        }
        (self.bytes, self.stride) = (Cow::Owned(dense), size);
        Ok(())
    }

    fn place(&self) -> String {
        format!("accessor {}", self.index)
    }

    pub fn indices(&self) -> Fallible<Vec<u32>> {
        self.expect_width(1)?;
        self.allowance.charge(self.count, 4).at(|| self.place())?;
        read_indices(&self.bytes, self.stride, self.count, self.component).at(|| self.place())
    }

    fn expect_width(&self, width: usize) -> Fallible<()> {
        if self.width != width {
            fail!("{}: its elements have {} components, where {width} are needed", self.place(), self.width);
        }
        Ok(())
    }

    /// Every element, or those at `picks`, which must be in range.
    pub fn floats<const N: usize>(&self, picks: Option<&[u32]>) -> Fallible<Vec<[f32; N]>> {
        self.expect_width(N)?;
        self.allowance.charge(picks.map_or(self.count, <[u32]>::len), 4 * N).at(|| self.place())?;
        let full_scale = self.component.full_scale();
        let scaled = |value: f32| if self.normalized { (value / full_scale).max(-1.0) } else { value };
        Ok(match self.component {
            Component::I8 => self.read(picks, |lane| scaled(i8::from_le_bytes(lane).into())),
            Component::U8 => self.read(picks, |lane| scaled(u8::from_le_bytes(lane).into())),
            Component::I16 => self.read(picks, |lane| scaled(i16::from_le_bytes(lane).into())),
            Component::U16 => self.read(picks, |lane| scaled(u16::from_le_bytes(lane).into())),
            Component::U32 => self.read(picks, |lane| scaled(u32::from_le_bytes(lane) as f32)),
            Component::F32 => self.read(picks, f32::from_le_bytes),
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

fn read_indices(bytes: &[u8], stride: usize, count: usize, component: Component) -> Fallible<Vec<u32>> {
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
        Component::U8 => read(bytes, stride, count, |[index]| index.into()),
        Component::U16 => read(bytes, stride, count, |lane| u16::from_le_bytes(lane).into()),
        Component::U32 => read(bytes, stride, count, u32::from_le_bytes),
        _ => fail!("indices must be unsigned integers"),
    })
}
