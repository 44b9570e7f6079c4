//! Packs a hierarchy of clusters into pages, in the layouts of level 0.

use std::borrow::Cow;

use glam::Vec3;
use rayon::prelude::*;
use wsg_formats::{PackedClusterGroup, PackedLevel, PackedPage, PagePart};

use super::quantization::Steps;
use super::{Quantization, vertices};
use crate::{ClusterHierarchy, GeometryError, HierarchyGroup, HierarchyPart, Shading};

/// `level_zero` has the triangles that `hierarchy` was built with. `quantization` is what it was packed with.
pub(super) fn pack(
    hierarchy: &ClusterHierarchy,
    level_zero: &PackedLevel,
    quantization: Option<Quantization>,
) -> Result<Vec<PackedClusterGroup>, GeometryError> {
    let rounding = quantization.and_then(|it| it.grid).map_or(0.0, |grid| grid.rounding_distance());
    let grown = |length: f32, by: f32| if by > 0.0 { (length + by).next_up().min(f32::MAX) } else { length };
    let pack_group = |group: &HierarchyGroup| {
        let parts: Option<Vec<_>> =
            group.parts.iter().map(|part| pack_part(part, level_zero, quantization)).collect();
        let mut packed = PackedClusterGroup::new(PackedPage::new(level_zero, &parts?).ok()?);
        (packed.center, packed.radius) = (group.center, grown(group.radius, rounding));
        // A replacement and level 0 may have been rounded in opposite directions.
        (packed.error, packed.switch_error) = (grown(group.error, 2.0 * rounding), group.switch_error);
        packed.parents.clone_from(&group.parents);
        Some(packed)
    };
    let groups: Option<Vec<_>> = hierarchy.groups.par_iter().map(pack_group).collect();
    let mut groups = groups.ok_or(GeometryError::ForeignHierarchy)?;
    // Rounding a grown radius can take a child's sphere past its parent's.
    for (index, group) in hierarchy.groups.iter().enumerate().rev().filter(|_| rounding > 0.0) {
        let (center, radius) = (Vec3::from(group.center).as_dvec3(), f64::from(groups[index].radius));
        for &parent in &group.parents {
            let parent = &mut groups[parent as usize];
            let reach = center.distance(Vec3::from(parent.center).as_dvec3()) + radius;
            parent.radius = parent.radius.max((reach as f32).next_up());
        }
    }
    Ok(groups)
}

fn pack_part(
    part: &HierarchyPart,
    level_zero: &PackedLevel,
    quantization: Option<Quantization>,
) -> Option<PagePart> {
    let primitives = &level_zero.primitives;
    let index = primitives.binary_search_by_key(&part.primitive, |it| it.source_primitive as usize).ok()?;
    let (like, mut geometry) = (&primitives[index], Cow::Borrowed(&part.simplified));
    if geometry.normals.is_none() && !geometry.indices.is_empty() {
        geometry = Cow::Owned(geometry.into_owned().with_derived_normals(Shading::Flat));
    }
    if let Some(grid) = quantization.and_then(|it| it.grid).filter(|_| !like.layout.is_quantized()) {
        geometry.to_mut().positions.iter_mut().for_each(|position| *position = grid.round(*position));
    }
    Some(PagePart {
        primitive: index as u32,
        clusters: part.clusters.clone(),
        vertices: vertices::interleave(
            &geometry,
            like.layout,
            &like.dequantization,
            Steps::of_source(quantization),
        ),
        indices: geometry.indices.iter().map(|&index| index as u16).collect(),
    })
}
