//! An accessor's elements in memory, and the JSON that describes them.

use gltf::json::accessor::{ComponentType, Type};
use serde_json::Value;

use crate::error::{Fallible, fail};
use crate::export::binary::Component;
use crate::export::raw::{field, remove};
use crate::import::gltf::accessor::Accessor;
use crate::model::ElementFormat;

#[derive(Clone)]
pub(super) struct Elements {
    pub format: ElementFormat,
    /// Tightly packed.
    pub bytes: Vec<u8>,
    /// False for an accessor without data of its own, whose elements are zeros or lie in a Draco stream.
    pub is_stored: bool,
    /// For floats that are all a 24-bit integer times two to this power.
    pub exponent: Option<i8>,
}

impl Elements {
    pub fn new(format: ElementFormat, bytes: Vec<u8>) -> Self {
        Self { format, bytes, is_stored: true, exponent: None }
    }

    /// From the components of all elements, one after another.
    pub fn of<T: Component>(shape: Type, normalized: bool, components: impl Iterator<Item = T>) -> Self {
        let components: Vec<T> = components.collect();
        let format = ElementFormat { component: T::TYPE, shape, normalized };
        Self::new(format, bytemuck::cast_slice(&components).to_vec())
    }

    /// In 16 bits where they fit. The largest value of a type is not allowed, as it restarts a strip.
    pub fn of_indices(indices: &[u32]) -> Self {
        match indices.iter().all(|&index| index < u32::from(u16::MAX)) {
            true => Self::of(Type::Scalar, false, indices.iter().map(|&index| index as u16)),
            false => Self::of(Type::Scalar, false, indices.iter().copied()),
        }
    }

    pub fn count(&self) -> usize {
        self.bytes.len() / self.format.size()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.bytes.chunks_exact(self.format.size())
    }

    pub fn element(&self, index: usize) -> &[u8] {
        let size = self.format.size();
        &self.bytes[index * size..][..size]
    }

    /// The elements at `picks`, which must be in range.
    pub fn gather(&self, picks: &[u32]) -> Self {
        let mut bytes = Vec::with_capacity(picks.len() * self.format.size());
        picks.iter().for_each(|&pick| bytes.extend_from_slice(self.element(pick as usize)));
        Self { bytes, ..*self }
    }

    pub fn is_float(&self) -> bool {
        self.format.component == ComponentType::F32
    }

    /// The components of all elements, as a reader sees them.
    pub fn floats(&self) -> Vec<f32> {
        self.components(self.format.normalized)
    }

    fn components(&self, normalized: bool) -> Vec<f32> {
        let format = ElementFormat { shape: Type::Scalar, normalized, ..self.format };
        let scalars = Accessor::from_decoded(0, self.bytes.clone(), format).floats::<1>(None);
        scalars.expect("a scalar has one component").into_flattened()
    }

    pub fn indices(&self) -> Fallible<Vec<u32>> {
        let Ok(indices) = Accessor::from_decoded(0, self.bytes.clone(), self.format).indices() else {
            fail!("indices must be unsigned integers")
        };
        Ok(indices)
    }

    /// Makes `accessor` say what these elements are. Where they are stored is left open.
    pub fn describe(&self, accessor: &mut Value, with_bounds: bool) {
        let ElementFormat { component, shape, normalized } = self.format;
        *field(accessor, "count") = self.count().into();
        accessor["componentType"] = component.as_gl_enum().into();
        accessor["type"] = serde_json::json!(shape);
        ["normalized", "min", "max"].into_iter().for_each(|key| _ = remove(accessor, key));
        if normalized {
            accessor["normalized"] = true.into();
        }
        // Bounds are optional for all but positions and times, which are neither matrices nor 32-bit integers.
        if with_bounds && component != ComponentType::U32 && !matches!(shape, Type::Mat2 | Type::Mat3) {
            let (components, width) = (self.components(false), shape.multiplicity());
            for (key, pick) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
                let bound = |lane: usize| {
                    let values = components.iter().skip(lane).step_by(width).copied();
                    let bound = values.reduce(pick).unwrap_or(0.0) + 0.0;
                    if self.is_float() { Value::from(bound) } else { Value::from(bound as i32) }
                };
                accessor[key] = (0..width).map(bound).collect();
            }
        }
    }
}
