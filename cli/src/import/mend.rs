//! Mends the attribute values that real exporters get wrong. Positions and indices are never guessed at.

use glam::{DVec3, Vec3};
use wsg_geometry::Geometry;

use crate::error::Fallible;
use crate::model::widen;
use crate::warnings::Warnings;

/// A vector this close to unit length keeps its bits. glTF's validator allows slightly more.
const UNIT_TOLERANCE: f32 = 0.005;

pub(super) fn mend_and_validate(
    geometry: &mut Geometry,
    context: &str,
    warnings: &mut Warnings,
) -> Fallible<()> {
    let mut warn_if = |happened: bool, text: &str| happened.then(|| warnings.add_at(text, context));
    let uvs = [&mut geometry.uv0, &mut geometry.uv1].into_iter().flatten();
    let bad_uvs = uvs.fold(false, |bad, uvs| bad | replace_non_finite(uvs.as_flattened_mut(), 0.0));
    warn_if(bad_uvs, "texture coordinates that are NaN or infinite are set to 0");
    let bad_colors =
        geometry.colors.as_mut().is_some_and(|colors| replace_non_finite(colors.as_flattened_mut(), 1.0));
    warn_if(bad_colors, "vertex colours that are NaN or infinite are set to 1");
    let bad_sets = geometry
        .extra_sets
        .iter_mut()
        .fold(false, |bad, set| bad | replace_non_finite(set.as_flattened_mut(), 0.0));
    warn_if(bad_sets, "further texture coordinates or colours that are NaN or infinite are set to 0");

    let mut bad_normals = false;
    for normal in geometry.normals.iter_mut().flatten() {
        let unit = unit_length(*normal);
        bad_normals |= unit.is_none();
        *normal = unit.unwrap_or_default();
    }
    let mut bad_tangents = false;
    for tangent in geometry.tangents.iter_mut().flatten() {
        let [x, y, z, sign] = *tangent;
        let unit = unit_length([x, y, z]);
        bad_tangents |= unit.is_none();
        let [x, y, z] = unit.unwrap_or_default();
        *tangent = [x, y, z, if sign < 0.0 { -1.0 } else { 1.0 }];
    }
    geometry.validate()?;

    if warn_if(bad_normals, "normals that are zero or NaN are derived from the faces").is_some() {
        fill_normals(geometry);
    }
    if warn_if(bad_tangents, "tangents that are zero or NaN are replaced").is_some() {
        fill_tangents(geometry);
    }
    Ok(())
}

fn replace_non_finite(values: &mut [f32], replacement: f32) -> bool {
    values.iter_mut().filter(|value| !value.is_finite()).map(|value| *value = replacement).count() > 0
}

fn unit_length(vector: [f32; 3]) -> Option<[f32; 3]> {
    if (Vec3::from(vector).length_squared() - 1.0).abs() <= 2.0 * UNIT_TOLERANCE {
        return Some(vector);
    }
    widen(vector).try_normalize().map(|unit| unit.as_vec3().to_array())
}

fn fill_normals(geometry: &mut Geometry) {
    if geometry.normals.iter().flatten().all(|&normal| normal == [0.0; 3]) {
        (geometry.normals, geometry.tangents) = (None, None);
        return;
    }
    let mut sums = vec![DVec3::ZERO; geometry.positions.len()];
    for triangle in geometry.triangles() {
        let [a, b, c] = triangle.map(|vertex| widen(geometry.positions[vertex as usize]));
        triangle.iter().for_each(|&vertex| sums[vertex as usize] += (b - a).cross(c - a));
    }
    for (normal, sum) in geometry.normals.iter_mut().flatten().zip(sums) {
        if *normal == [0.0; 3] {
            *normal = sum.normalize_or(DVec3::Z).as_vec3().to_array();
        }
    }
}

fn fill_tangents(geometry: &mut Geometry) {
    geometry.tangents.take_if(|tangents| tangents.iter().all(|tangent| tangent[..3] == [0.0; 3]));
    for (tangent, &normal) in geometry.tangents.iter_mut().flatten().zip(geometry.normals.iter().flatten()) {
        if tangent[..3] == [0.0; 3] {
            tangent[..3].copy_from_slice(&Vec3::from(normal).normalize().any_orthonormal_vector().to_array());
        }
    }
}
