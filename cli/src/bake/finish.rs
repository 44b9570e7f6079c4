//! What a primitive needs, after decimation, before a GPU draws it.

use wsg_geometry::{Geometry, Shading};

use super::{order, tangents};
use crate::unique;

/// Derives what shading needs and the source lacks, and orders the result for the GPU.
///
/// Flat normals are left to whoever reads the result, the packer or a glTF viewer, unless tangents need them.
/// Each step frees the one before, so no more than two copies are ever held.
pub(crate) fn finish_primitive(
    mut geometry: Geometry,
    is_generated: bool,
    shading: Shading,
    tangent_uv_set: Option<u32>,
) -> Geometry {
    if geometry.indices.is_empty() {
        return Geometry::default();
    }
    // A joined surface has about half as many vertices as triangles.
    if !is_generated && geometry.positions.len() > geometry.triangle_count() {
        geometry = unique::merge_equal_vertices(&geometry);
    }
    let tangent_uv_set = tangent_uv_set
        .filter(|&set| geometry.tangents.is_none() && tangents::uv_set(&geometry, set).is_some());
    if geometry.normals.is_none() && (shading != Shading::Flat || tangent_uv_set.is_some()) {
        geometry = geometry.with_derived_normals(shading);
    }
    if let Some(set) = tangent_uv_set {
        geometry = tangents::with_tangents(&geometry, set);
    }
    order::for_cache(&mut geometry, is_generated);
    order::for_fetch(geometry)
}
