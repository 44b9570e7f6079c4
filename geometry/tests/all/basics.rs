//! Counts, topology and repeatability.

use glam::Vec3;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use wsg_geometry::{Geometry, GeometryError, LevelOptions, Targets, generate_levels, shapes};

use crate::checks::{area, closed_euler_characteristic, key, normal, triangles};
use crate::meshes::{bare, grid, joined, levels, lumpy_ball, moved, random, unwelded};

#[test]
fn a_grid_reaches_any_count_exactly() {
    for target in [199, 150, 101, 100, 33, 7, 3, 2] {
        let reduced = grid(10).decimated(target).unwrap();
        assert_eq!(reduced.triangle_count(), target);
        assert!((area(&[reduced]) - 1.0).abs() < 1e-6, "at {target}");
    }
}

#[test]
fn the_smallest_triangles_of_a_grid_go_first() {
    let graded = moved(grid(16), |p| Vec3::new(if p.x < 0.0 { p.x * 0.1 } else { p.x }, 0.0, p.z));
    let reduced = graded.decimated(graded.triangle_count() - 64).unwrap();
    let large = |mesh: &Geometry| {
        mesh.positions
            .iter()
            .filter(|p| p[0] > 0.05)
            .map(|&p| key(p))
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(large(&reduced), large(&graded));
}

#[test]
fn an_icosahedron_goes_to_ten_faces_and_an_icosphere_to_half() {
    for (subdivisions, half) in [(0, 10), (3, 640), (6, 40_960)] {
        let reduced = shapes::icosphere(1.0, subdivisions).decimated(half).unwrap();
        assert_eq!(reduced.triangle_count(), half);
        assert_eq!(closed_euler_characteristic(&[reduced]), 2);
    }
}

#[test]
fn unindexed_input_is_welded_even_if_its_copies_differ_by_rounding() {
    let mut random = random(1);
    for noise in [0.0, 4e-7] {
        let soup = moved(unwelded(&lumpy_ball(3)), |p| p + Vec3::new(random(), random(), random()) * noise);
        let reduced = Geometry::unindexed(soup.positions).decimated(320).unwrap();
        assert_eq!((reduced.triangle_count(), reduced.positions.len()), (320, 162));
        assert_eq!(closed_euler_characteristic(&[reduced]), 2);
    }
}

#[test]
fn degenerate_triangles_are_dropped() {
    let mut mesh = bare(shapes::icosphere(1.0, 1));
    // A vertex in the middle of an edge, stitched in by a face without area.
    let [a, b, c] = mesh.triangles()[0];
    let middle = mesh.positions.len() as u32;
    mesh.positions
        .push(Vec3::from(mesh.positions[a as usize]).midpoint(mesh.positions[b as usize].into()).to_array());
    mesh.indices.splice(..3, [a, middle, c, middle, b, c, a, b, middle]);
    let line = Geometry::unindexed(vec![[2.0, 0.0, 0.0], [3.0, 0.0, 0.0], [4.0, 0.0, 0.0]]);
    let mut mesh = joined([mesh, line]);
    mesh.indices.extend([0, 0, 1, 2, 2, 2]);

    let reduced = [mesh.decimated(mesh.triangle_count() - 1).unwrap()];
    assert_eq!(reduced[0].triangle_count(), 82);
    assert!(triangles(&reduced).into_iter().all(|triangle| normal(triangle).length() > 1e-3));
    assert_eq!(closed_euler_characteristic(&reduced), 2);
}

#[test]
fn targets_are_clamped() {
    let ball = shapes::icosphere(1.0, 1);
    assert_eq!(ball.decimated(80).unwrap(), ball);
    assert_eq!(ball.decimated(usize::MAX).unwrap(), ball);
    assert_eq!(ball.decimated(0).unwrap().triangle_count(), 4);
    assert_eq!(grid(3).decimated(0).unwrap().triangle_count(), 1);
    let nothing = Geometry::unindexed(vec![[1.0; 3]; 6]);
    assert_eq!(nothing.decimated(1).unwrap(), nothing);
}

#[test]
fn lod_levels_start_with_the_source_and_halve() {
    let ball = shapes::icosphere(1.0, 3);
    let levels = ball.generate_lod_levels(4).unwrap();
    assert_eq!(levels[0], ball);
    assert_eq!(levels.iter().map(Geometry::triangle_count).collect::<Vec<_>>(), [1280, 640, 320, 160]);
    assert_eq!(ball.generate_lod_levels(0), Err(GeometryError::LevelCount { count: 0 }));
    assert_eq!(ball.generate_lod_levels(17), Err(GeometryError::LevelCount { count: 17 }));
}

#[test]
fn an_automatic_chain_ends_at_about_a_dozen_triangles() {
    let chain = generate_levels(&[lumpy_ball(3)], &LevelOptions::default()).unwrap();
    assert_eq!(
        chain.levels.iter().map(|level| level.triangle_count()).collect::<Vec<_>>(),
        [640, 320, 160, 80, 40, 20, 10]
    );
    assert_eq!(chain.shortfall, None);
}

#[test]
fn invalid_geometry_and_options_are_refused() {
    let valid = shapes::cube(1.0);
    let broken = |harm: fn(&mut Geometry)| {
        let mut mesh = valid.clone();
        harm(&mut mesh);
        mesh.decimated(4).unwrap_err()
    };
    assert_eq!(broken(|mesh| mesh.indices.clear()), GeometryError::Empty);
    assert_eq!(broken(|mesh| mesh.indices.push(0)), GeometryError::PartialTriangle { count: 37 });
    assert_eq!(
        broken(|mesh| mesh.indices[5] = 24),
        GeometryError::IndexOutOfRange { index: 24, vertex_count: 24 }
    );
    assert_eq!(
        broken(|mesh| mesh.positions[3][1] = f32::NAN),
        GeometryError::NotFinite { attribute: "positions", vertex: 3 }
    );
    assert_eq!(broken(|mesh| mesh.positions[3][1] = 1e30), GeometryError::TooFar { vertex: 3 });
    assert_eq!(
        broken(|mesh| mesh.colors = Some(vec![])),
        GeometryError::AttributeCount { attribute: "colours", count: 0, vertex_count: 24 }
    );
    let rising = LevelOptions::new(Targets::Ratios(vec![0.25, 0.5]));
    assert_eq!(generate_levels(&[valid], &rising), Err(GeometryError::Ratio { ratio: 0.5 }));
}

#[test]
fn the_result_does_not_depend_on_the_thread_count() {
    // Several cells, with seams that cross their cuts. Level 1 still has the 131,072 faces of a large mesh.
    let mut random = random(3);
    let source = [
        moved(shapes::torus(1.0, 0.4, 600, 220), |p| p * (1.0 + 0.03 * (p.x * 17.0).sin())),
        moved(lumpy_ball(5), |p| p * (0.3 + 1e-3 * random())),
    ];
    let with = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| levels(&source, &[0.5, 0.2, 0.05, 0.005]))
    };
    let alone = with(1);
    assert!(alone == with(2) && alone == with(7));
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn closed_meshes_stay_closed_with_the_same_euler_characteristic(
        (segments, sides, ring) in (3_u32..40, 3_u32..20, any::<bool>()),
        (roughness, share, seed) in (0.0_f32..0.3, 0.0_f32..1.0, any::<u64>()),
    ) {
        let shape = if ring { shapes::torus(1.0, 0.4, segments, sides) } else { shapes::sphere(1.0, segments, sides) };
        let rough = [moved(shape, |p| p * (1.0 + roughness * random(key(p.to_array()).iter().fold(seed, |h, &b| h.rotate_left(21) ^ u64::from(b)))()))];
        let reduced = [rough[0].decimated((rough[0].triangle_count() as f32 * share) as usize).unwrap()];
        prop_assert_eq!(closed_euler_characteristic(&reduced), if ring { 0 } else { 2 });
    }

    #[test]
    fn any_soup_gives_valid_levels(
        points in prop::collection::vec([0_u8..4, 0..4, 0..3], 3..24),
        corners in prop::collection::vec(any::<[prop::sample::Index; 3]>(), 1..80),
        exponent in -30_i32..17,
    ) {
        let indices = corners.iter().flatten().map(|corner| corner.index(points.len()) as u32).collect();
        let mut soup = Geometry::new(points.iter().map(|p| p.map(|v| f32::from(v) * 10_f32.powi(exponent))).collect(), indices);
        let plain = soup.clone();
        soup.uv0 = Some((0..points.len()).map(|i| [(i % 3) as f32, (i % 5) as f32]).collect());
        soup.normals = Some((0..points.len()).map(|i| Vec3::AXES[i % 3].to_array()).collect());
        for source in [vec![plain.clone()], vec![soup, plain]] {
            for level in generate_levels(&source, &LevelOptions::new(Targets::Count { levels: 6, ratio: 0.6 })).unwrap().levels {
                prop_assert!(level.triangle_count() > 0 && level.error.is_finite() && level.switch_error.is_finite());
                prop_assert!(level.primitives.iter().all(|primitive| primitive.indices.is_empty() || primitive.validate().is_ok()));
            }
        }
    }
}
