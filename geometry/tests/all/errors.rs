//! The measured errors, and limits on them.

use glam::Vec3;
use wsg_geometry::{
    Geometry, LevelOptions, MaxError, Obstacle, Targets, extend_levels, generate_levels, shapes,
};

use crate::checks::{REFINED, dense_distance, distance, refined_distance};
use crate::meshes::{
    bare, faceted_torus, fan, fine_box, grid, grille, joined, leaf_cards, levels, lumpy_ball, moved, portion,
    random, terrain,
};

#[test]
fn the_error_bounds_a_dense_measurement_tightly() {
    let mut random = random(5);
    let sources = [
        lumpy_ball(3),
        terrain(20, 0.0),
        moved(grid(14), |p| p + Vec3::Y * 0.2 * random()),
        faceted_torus(),
        leaf_cards(150),
        fan(200, 0.5),
        moved(portion(&grille(3), |p| p.x > -0.4), |p| p + Vec3::Y * (p.x * 0.5).sin() * (p.z * 0.4).cos()),
        portion(&lumpy_ball(3), |p| (p.x * 9.0).sin() < 0.7),
        moved(lumpy_ball(3), |p| p * Vec3::new(1.0, 0.01, 0.3)),
        joined([lumpy_ball(2), moved(lumpy_ball(2), |p| p * 0.01 + 1.0), moved(fine_box(3), |p| p * 2.0)]),
    ];
    for (case, source) in sources.into_iter().enumerate() {
        let (source, mut largest) = ([source], 0.0_f64);
        for level in generate_levels(&source, &LevelOptions::new(Targets::Ratios(vec![0.5, 0.15, 0.04])))
            .unwrap()
            .levels
        {
            let dense = dense_distance(&source, &level.primitives, 10);
            largest = largest.max(dense);
            assert!(
                (dense..=1.25 * largest + 2e-6).contains(&f64::from(level.error)),
                "case {case}: {} for {dense}",
                level.error
            );
        }
    }
}

#[test]
fn the_error_is_never_below_a_dense_measurement_of_rough_torn_and_folded_meshes() {
    for seed in 0..24 {
        let mut random = random(seed);
        let (roughness, torn, thickness) =
            (0.2 * random() * random(), 0.1 * random(), 0.02 + random() * random());
        let ball = moved(bare(shapes::icosphere(1.0, 3)), |p| {
            let bump = (p.dot(Vec3::new(431.0, 977.0, 613.0)) + seed as f32).sin();
            p * (1.0 + roughness * bump.powi(5)) * Vec3::new(1.0, thickness, 1.0)
        });
        let source =
            [portion(&ball, |p| seed % 2 == 0 || (p.x * 9431.0 + p.z * 7717.0).sin() < 1.0 - torn * torn)];
        // Each by itself, or the error of one level would cover for the next.
        for ratio in [0.7, 0.4, 0.1] {
            let chain = generate_levels(&source, &LevelOptions::new(Targets::Ratios(vec![ratio]))).unwrap();
            let (error, dense) =
                (chain.levels[0].error, dense_distance(&source, &chain.levels[0].primitives, 6));
            assert!(f64::from(error) >= dense, "seed {seed} at {ratio}: {error} for {dense}");
        }
    }
}

#[test]
fn a_flat_grid_goes_to_two_triangles_and_a_box_to_twelve_with_no_error() {
    for (source, count) in [(grid(40), 2), (shapes::plane(10.0, 33), 2), (fine_box(16), 12)] {
        let chain = generate_levels(&[source], &LevelOptions::new(Targets::Triangles(vec![count]))).unwrap();
        assert_eq!((chain.levels[0].triangle_count(), chain.levels[0].error), (count, 0.0));
        assert!(chain.levels[0].switch_error < 1e-4);
    }
}

#[test]
fn a_painted_grid_has_no_error_but_switches_by_its_pattern() {
    let mut painted = grid(48);
    let shade = |p: &[f32; 3]| {
        if (p[0] * 25.0).sin() * (p[2] * 25.0).sin() > 0.0 { [1.0; 4] } else { [0.0, 0.0, 0.0, 1.0] }
    };
    painted.colors = Some(painted.positions.iter().map(shade).collect());
    let levels = levels(&[painted], &[0.5, 0.005]);
    assert_eq!(levels[1].error, 0.0);
    assert!(levels[0].switch_error < 0.02, "{}", levels[0].switch_error);
    assert!(levels[1].switch_error > 0.1, "{}", levels[1].switch_error);
}

#[test]
fn an_error_limit_stops_the_chain_close_to_it() {
    let source = [lumpy_ball(4)];
    let free = levels(&source, &[0.5, 0.25, 0.125]);
    let limit = (free[1].error * free[2].error).sqrt();
    let mut options = LevelOptions::new(Targets::Ratios(vec![0.5, 0.25, 0.01]));
    options.max_error = Some(MaxError::Absolute(limit));
    let chain = generate_levels(&source, &options).unwrap();
    assert_eq!(chain.levels[..2], free[..2]);
    assert!(chain.levels.len() == 3 && chain.levels[2].error <= limit);
    let shortfall = chain.shortfall.unwrap();
    assert_eq!((shortfall.level, shortfall.wanted, shortfall.obstacle), (3, 51, Obstacle::MaxError));
    assert_eq!(shortfall.got, chain.levels[2].triangle_count());
}

#[test]
fn a_relative_limit_follows_the_size_and_a_zero_limit_allows_only_what_is_free() {
    let mut options = LevelOptions::default();
    options.max_error = Some(MaxError::Relative(0.01));
    for scale in [1e-3, 1e3] {
        let chain =
            generate_levels(&[moved(bare(shapes::icosphere(1.0, 4)), |p| p * scale)], &options).unwrap();
        assert!((0.01..=0.02).contains(&(chain.levels.last().unwrap().error / scale)));
    }
    options.max_error = Some(MaxError::Absolute(0.0));
    assert_eq!(generate_levels(&[lumpy_ball(2)], &options).unwrap().levels, []);
    options.targets = Targets::Triangles(vec![4]);
    assert_eq!(generate_levels(&[fine_box(8)], &options).unwrap().levels[0].triangle_count(), 12);
}

#[test]
fn authored_levels_are_measured_kept_and_extended() {
    let (source, authored) = ([shapes::icosphere(1.0, 3)], vec![shapes::icosphere(1.02, 2)]);
    let options = LevelOptions::new(Targets::Count { levels: 4, ratio: 0.5 });
    let chain = extend_levels(&source, vec![authored.clone()], &options).unwrap();
    assert_eq!(chain.levels[0].primitives, authored);
    let summary: Vec<_> = chain.levels.iter().map(|level| (level.authored, level.triangle_count())).collect();
    assert_eq!(summary, [(true, 320), (false, 160), (false, 80)]);
    for level in &chain.levels {
        let dense = dense_distance(&source, &level.primitives, 8);
        assert!((dense..1.25 * dense).contains(&f64::from(level.error)), "{} for {dense}", level.error);
    }
    let nothing = vec![Geometry::unindexed(vec![[0.0; 3]; 3])];
    assert!(extend_levels(&source, vec![nothing], &options).unwrap().levels[0].switch_error >= 2.0);
}

#[test]
fn over_several_cells_the_error_is_at_most_five_percent_above_the_truth() {
    // A flat level lies under the tips of these spikes, so the true distance is at a vertex, and is known exactly.
    let spike = |p: Vec3| {
        ((p.x * 160.0).round() as i32 % 16 == 0 && (p.z * 160.0).round() as i32 % 16 == 0) as u8 as f32
    };
    let source = [moved(grid(160), |p| p + Vec3::Y * spike(p) * 0.002 * (1.0 + p.x + 0.3 * p.z))];
    let chain =
        extend_levels(&source, vec![vec![grid(7)]], &LevelOptions::new(Targets::Ratios(vec![0.5]))).unwrap();
    let tallest = source[0].positions.iter().map(|p| p[1]).fold(0.0, f32::max);
    assert!(
        (tallest..=1.0501 * tallest).contains(&chain.levels[0].error),
        "{} for {tallest}",
        chain.levels[0].error
    );

    // A whole chain, whose coarse levels are measured by way of finer ones.
    let (source, mut largest) = ([terrain(130, 0.0)], 0.0_f64);
    assert!(source[0].positions.len() > 2 * 8192);
    for level in levels(&source, &[0.04, 0.01, 0.003, 0.001]) {
        let dense = refined_distance(&source, &level.primitives);
        largest = largest.max(dense);
        assert!(
            (dense..=1.0501 * largest * REFINED).contains(&f64::from(level.error)),
            "{} for {dense}",
            level.error
        );
    }
}

#[test]
fn a_stray_vertex_hides_no_error() {
    for far in [1e3, 1e6, 1e12, 1e17] {
        let mut ball = bare(shapes::icosphere(1.0, 3));
        ball.positions[5] = [far, 0.0, 0.0];
        let source = [ball];
        let chain = generate_levels(&source, &LevelOptions::default()).unwrap();
        assert!(chain.levels.len() > 2);
        for level in chain.levels {
            let near =
                source[0].positions.iter().map(|p| Vec3::from(*p).as_dvec3()).filter(|p| p.length() < 2.0);
            let truth = near.map(|point| distance(point, &level.primitives)).fold(0.0, f64::max);
            assert!(f64::from(level.error) >= truth, "at {far}: {} for {truth}", level.error);
        }
    }
}
