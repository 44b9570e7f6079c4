//! Weights of faces by how much they are seen.

use wsg_formats::{AlphaMode, Material as Record};
use wsg_geometry::shapes;
use wsg_look::{Setting, face_weights, overlays};

use crate::support::{joined, material, matte, mesh_at};

/// The triangles of each ball here.
const FACES: usize = 1280;

fn mean(weights: &[f32]) -> f32 {
    weights.iter().sum::<f32>() / weights.len() as f32
}

#[test]
fn a_hidden_face_counts_little_but_not_for_nothing() {
    let levels = [joined(&shapes::icosphere(1.0, 3), &shapes::icosphere(0.7, 3), [0.0; 3])];
    let weights_under = |alpha_mode: AlphaMode| {
        let grey = material(Record { alpha_mode, ..matte([0.6; 3]) });
        face_weights(&[mesh_at(&levels, &grey, &[[0.0; 3]])], Setting::AloneToo).remove(0)
    };
    let weights = weights_under(AlphaMode::Opaque).remove(0);
    assert_eq!(mean(&weights[..FACES]), 1.0);
    assert!(weights[FACES..].iter().all(|weight| (0.001..0.1).contains(weight)));
    assert!(weights_under(AlphaMode::Blend).is_empty() && weights_under(AlphaMode::Mask).is_empty());
}

#[test]
fn a_neighbour_hides_faces_only_in_the_model() {
    let (large, small, grey) =
        ([shapes::icosphere(1.0, 3)], [shapes::icosphere(0.5, 3)], material(matte([0.6; 3])));
    let meshes = [mesh_at(&large, &grey, &[[0.0; 3]]), mesh_at(&small, &grey, &[[0.9, 0.0, 0.0]])];
    assert!(face_weights(&meshes, Setting::AloneToo).iter().all(Vec::is_empty));
    let half_sunk = mean(&face_weights(&meshes, Setting::InModel)[1][0]);
    assert!((0.4..0.7).contains(&half_sunk), "{half_sunk}");
}

#[test]
fn a_hoop_overlies_its_barrel_only_if_it_lies_close() {
    let count_at = |radius: f32| {
        let levels = [joined(&shapes::cylinder(1.0, 2.0, 12), &shapes::cylinder(radius, 0.5, 12), [0.0; 3])];
        let (grey, barrel_faces) = (material(matte([0.6; 3])), levels[0].triangle_count() / 2);
        let found = overlays(&mesh_at(&levels, &grey, &[[0.0; 3]]));
        assert!(
            found
                .iter()
                .all(|[upper, lower]| upper.triangle >= barrel_faces && lower.triangle < barrel_faces)
        );
        found.len()
    };
    assert_eq!((count_at(1.05), count_at(1.6)), (24, 0));
}
