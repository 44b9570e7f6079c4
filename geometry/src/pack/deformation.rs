//! Packs influences and morph offsets, and the bounds that let a renderer cull a posed mesh.

use glam::Vec3;
use wsg_formats::{JointBounds, PackedDeformation, PackedMorphTarget};

use crate::Geometry;

pub(super) fn pack(geometry: &Geometry, target_count: usize) -> PackedDeformation {
    let mut packed = PackedDeformation::default();
    packed.influences = geometry.influences.clone().unwrap_or_default();
    // A joint without weight may be any number in a file, but a shader still reads its matrix.
    for influence in &mut packed.influences {
        influence.joints =
            [0, 1, 2, 3].map(|slot| if influence.weights[slot] > 0.0 { influence.joints[slot] } else { 0 });
    }
    let present = [0, 1, 2].map(|list| geometry.morphs.iter().any(|morph| morph.lists()[list].is_some()));
    [_, packed.morph_normals, packed.morph_tangents] = present;
    for target in (0..target_count).filter(|_| present[0]) {
        let lists = geometry.morphs.get(target).map_or([None; 3], |morph| morph.lists());
        for vertex in 0..geometry.positions.len() {
            let offsets = (0..3)
                .filter(|&list| present[list])
                .flat_map(|list| lists[list].map_or([0.0; 3], |offsets| offsets[vertex]));
            packed.morph_offsets.extend(offsets);
        }
    }
    packed
}

/// Without names or weights, which only the caller knows.
pub(super) fn morph_targets(primitives: &[&Geometry]) -> Vec<PackedMorphTarget> {
    let mut targets =
        vec![PackedMorphTarget::default(); primitives.iter().map(|p| p.morphs.len()).max().unwrap_or(0)];
    for primitive in primitives {
        for (target, morph) in targets.iter_mut().zip(&primitive.morphs) {
            target.reach = morph
                .positions
                .iter()
                .map(|&offset| Vec3::from(offset).length())
                .fold(target.reach, f32::max);
        }
    }
    targets
}

pub(super) fn joint_bounds(primitives: &[&Geometry], margin: f32) -> Vec<JointBounds> {
    let moved_points = || {
        let vertices = primitives
            .iter()
            .flat_map(|primitive| primitive.influences.iter().flatten().zip(&primitive.positions));
        vertices.flat_map(|(influence, &position)| {
            let slots = (0..4).filter(|&slot| influence.weights[slot] > 0.0);
            slots.map(move |slot| (usize::from(influence.joints[slot]), Vec3::from(position) + 0.0))
        })
    };
    let mut boxes = vec![
        (Vec3::INFINITY, Vec3::NEG_INFINITY);
        moved_points().map(|(joint, _)| joint + 1).max().unwrap_or(0)
    ];
    moved_points()
        .for_each(|(joint, point)| boxes[joint] = (boxes[joint].0.min(point), boxes[joint].1.max(point)));
    let center =
        |&(min, max): &(Vec3, Vec3)| if min.is_finite() { min.midpoint(max).to_array() } else { [0.0; 3] };
    let mut bounds: Vec<JointBounds> =
        boxes.iter().map(|extent| JointBounds { center: center(extent), radius: -1.0 }).collect();
    for (joint, point) in moved_points() {
        bounds[joint].radius =
            bounds[joint].radius.max(point.distance(bounds[joint].center.into()).next_up() + margin);
    }
    bounds
}
