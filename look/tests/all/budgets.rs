//! Sharing triangles among meshes.

use wsg_geometry::Geometry;
use wsg_look::Judgement;
use wsg_look::glam::{DAffine3, DVec3};

use crate::support::{balls, material, matte, mesh_at};

/// Levels that end in one that leaves the mesh out.
fn with_point(mut levels: Vec<Geometry>) -> Vec<Geometry> {
    levels.push(Geometry::unindexed(vec![levels[0].positions[0]; 3]));
    levels
}

#[test]
fn triangles_go_where_they_show() {
    let (large, small, hidden) = (with_point(balls(1.0)), with_point(balls(0.1)), with_point(balls(0.5)));
    let grey = material(matte([0.6; 3]));
    let judgement = Judgement::new(&[
        mesh_at(&large, &grey, &[[0.0; 3]]),
        mesh_at(&small, &grey, &[[1.2, 0.0, 0.0], [-1.2, 0.0, 0.0]]),
        mesh_at(&hidden, &grey, &[[0.0; 3]]),
    ]);
    let share = |budget: usize| judgement.share_triangles(budget, &[0..=5120, 0..=5120, 0..=5120]);
    for budget in [4000, 1000, 300, 30] {
        let counts = share(budget);
        assert!(
            (budget * 95 / 100..=budget).contains(&(counts[0] + 2 * counts[1] + counts[2])),
            "{counts:?}"
        );
        assert!(counts[0] > 2 * counts[1] && counts[0] > 2 * counts[2], "{counts:?}");
    }
    assert_eq!(share(30)[1..], [1, 1], "the small and the hidden are left out");
    assert_eq!(share(10), [20; 3], "nothing is left out where that would not meet the budget");
    assert_eq!(share(1_000_000), [5120; 3]);
    assert_eq!(judgement.share_triangles(1000, &[0..=500, 100..=100, 0..=5120]), [500, 100, 300]);
}

#[test]
fn one_large_instance_counts_wherever_it_stands_among_many_small_ones() {
    let (levels, grey) = (balls(1.0), material(matte([0.6; 3])));
    let share = |large_at: usize| {
        let mut many = mesh_at(&levels, &grey, &[]);
        many.placements = vec![DAffine3::from_scale(DVec3::splat(0.01)); 19];
        many.placements.insert(large_at, DAffine3::from_scale(DVec3::splat(4.0)));
        let judgement = Judgement::new(&[many, mesh_at(&levels, &grey, &[[5.5, 0.0, 0.0]])]);
        judgement.share_triangles(8000, &[0..=5120, 0..=5120])
    };
    assert_eq!(share(19), share(0));
}
