//! The rules that geometry must obey.

use rayon::prelude::*;
use wsg_formats::{Attribute, Influence};

use crate::geometry::triangle_count;
use crate::limits::{MAX_PRIMITIVES, MAX_TRIANGLES};
use crate::{Geometry, GeometryError, Morph};

const NUMBERS_PER_TASK: usize = 1 << 18;

/// Squared lengths stay finite in `f32` up to here.
const MAX_COORDINATE: f32 = 1e18;

impl Geometry {
    /// Checks that there are whole triangles, at least one, that indices are in range, that attribute
    /// counts agree, that every value is finite and that joint weights sum to 1.
    /// Degenerate triangles and unused vertices are fine.
    pub fn validate(&self) -> Result<(), GeometryError> {
        if self.indices.is_empty() {
            return Err(GeometryError::Empty);
        }
        if !self.indices.len().is_multiple_of(3) {
            return Err(GeometryError::PartialTriangle { count: self.indices.len() });
        }
        let vertex_count = self.positions.len();
        check_size(self.triangle_count(), vertex_count)?;
        let largest = |indices: &[u32]| indices.iter().fold(0, |largest, &index| index.max(largest));
        let index = self.indices.par_chunks(NUMBERS_PER_TASK).map(largest).max().unwrap_or(0);
        if index as usize >= vertex_count {
            return Err(GeometryError::IndexOutOfRange { index, vertex_count });
        }
        let offsets = self
            .morphs
            .iter()
            .flat_map(Morph::lists)
            .flatten()
            .map(|list| ("morph offsets", 3, list.as_flattened()));
        let extra = self.extra_sets.iter().map(|set| ("values of an extra set", 4, set.as_flattened()));
        let named = self.attribute_values().map(|(which, width, values)| (plural_name(which), width, values));
        for (attribute, width, values) in named.chain(offsets).chain(extra) {
            if values.len() != vertex_count * width {
                return Err(GeometryError::AttributeCount {
                    attribute,
                    count: values.len() / width,
                    vertex_count,
                });
            }
            if let Some(at) = first_beyond(values, f32::MAX) {
                return Err(GeometryError::NotFinite { attribute, vertex: at / width });
            }
        }
        if let Some(count) = self.labels.as_ref().map(Vec::len).filter(|&count| count != vertex_count) {
            return Err(GeometryError::AttributeCount { attribute: "labels", count, vertex_count });
        }
        if let Some(influences) = &self.influences {
            check_influences(influences, vertex_count)?;
        }
        let mut lengths = self.morphs.iter().map(|morph| &morph.positions).chain([&self.positions]);
        match lengths.find_map(|list| first_beyond(list.as_flattened(), MAX_COORDINATE)) {
            Some(at) => Err(GeometryError::TooFar { vertex: at / 3 }),
            None => Ok(()),
        }
    }
}

fn check_influences(influences: &[Influence], vertex_count: usize) -> Result<(), GeometryError> {
    if influences.len() != vertex_count {
        return Err(GeometryError::AttributeCount {
            attribute: "influences",
            count: influences.len(),
            vertex_count,
        });
    }
    influences.iter().enumerate().try_for_each(|(vertex, influence)| {
        let sum: f32 = influence.weights.iter().sum();
        let valid = (sum - 1.0).abs() < 0.01 && influence.weights.iter().all(|&weight| weight >= 0.0);
        valid.then_some(()).ok_or(GeometryError::Weights { vertex, sum })
    })
}

/// The first value that is NaN or larger than `limit` in size.
fn first_beyond(values: &[f32], limit: f32) -> Option<usize> {
    let within = |value: &f32| value.abs() <= limit;
    // A fold vectorises; a search does not.
    let all_within = values
        .par_chunks(NUMBERS_PER_TASK)
        .all(|values| values.iter().fold(true, |all, value| all & within(value)));
    if all_within { None } else { values.iter().position(|value| !within(value)) }
}

fn plural_name(attribute: Attribute) -> &'static str {
    match attribute {
        Attribute::Position => "positions",
        Attribute::Normal => "normals",
        Attribute::Tangent => "tangents",
        Attribute::Color => "colours",
        _ => "texture coordinates",
    }
}

fn check_size(triangles: usize, vertices: usize) -> Result<(), GeometryError> {
    match triangles > MAX_TRIANGLES || vertices > 3 * MAX_TRIANGLES {
        true => Err(GeometryError::TooLarge { triangles, vertices }),
        false => Ok(()),
    }
}

/// Validates a mesh. Some of its primitives may be empty, but not all.
pub(crate) fn validate_mesh(primitives: &[Geometry]) -> Result<(), GeometryError> {
    primitives.iter().filter(|primitive| !primitive.indices.is_empty()).try_for_each(Geometry::validate)?;
    match triangle_count(primitives) {
        _ if primitives.len() > MAX_PRIMITIVES => {
            Err(GeometryError::TooManyPrimitives { count: primitives.len() })
        }
        0 => Err(GeometryError::Empty),
        triangles => {
            check_size(triangles, primitives.iter().map(|primitive| primitive.positions.len()).sum())
        }
    }
}
