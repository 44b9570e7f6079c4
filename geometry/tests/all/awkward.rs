//! Meshes that simple decimators spoil or leave alone.

use glam::{DVec3, Vec3};
use wsg_geometry::{
    Geometry, LevelOptions, Obstacle, Shading, Targets, border_points, generate_levels, shapes,
};

use crate::checks::{area, closed_euler_characteristic, edges, key, normal, open_edges, triangles};
use crate::meshes::{
    bare, faceted_torus, fan, fine_box, grid, grille, joined, leaf_cards, levels, lumpy_ball, moved, portion,
    random, terrain, unwelded,
};

#[test]
fn flat_shaded_and_unwelded_meshes_reduce_and_stay_watertight() {
    for source in [faceted_torus(), unwelded(&shapes::torus(1.0, 0.35, 64, 24))] {
        for level in levels(&[source], &[0.5, 0.25, 0.05]) {
            assert_eq!(closed_euler_characteristic(&level.primitives), 0);
        }
    }
}

#[test]
fn two_materials_never_crack_and_keep_their_halves() {
    let torus = shapes::torus(1.0, 0.35, 64, 24);
    for level in
        levels(&[portion(&torus, |p| p.x < 0.0), bare(portion(&torus, |p| p.x > 0.0))], &[0.5, 0.25, 0.05])
    {
        assert_eq!(closed_euler_characteristic(&level.primitives), 0);
        assert!(level.primitives[0].positions.iter().all(|p| p[0] <= level.error));
        assert!(level.primitives[1].positions.iter().all(|p| p[0] >= -level.error));
        assert!(level.primitives[0].uv0.is_some() && level.primitives[1].uv0.is_none());
    }
}

#[test]
fn open_borders_reduce_but_keep_their_outline() {
    let source = [terrain(48, 0.0)];
    let level = levels(&source, &[0.1]).remove(0);
    let border = open_edges(&level.primitives);
    assert!(border.len() < open_edges(&source).len() / 2);
    let points: Vec<[f32; 3]> = border.iter().map(|edge| edge.0.map(f32::from_bits)).collect();
    assert!(points.iter().all(|p| (p[0].abs().max(p[2].abs()) - 0.5).abs() < 0.004));
    assert_eq!(points.iter().filter(|p| p[0].abs().min(p[2].abs()) > 0.496).count(), 4);
}

#[test]
fn locked_borders_stay_exactly_and_explain_a_missed_target() {
    let source = [terrain(32, 0.0)];
    let mut options = LevelOptions::new(Targets::Triangles(vec![500, 60, 30]));
    options.lock_borders = true;
    let chain = generate_levels(&source, &options).unwrap();
    assert_eq!(chain.levels.len(), 2);
    assert!(chain.levels.iter().all(|level| open_edges(&level.primitives) == open_edges(&source)));
    let shortfall = chain.shortfall.unwrap();
    assert_eq!(shortfall.obstacle, Obstacle::LockedBorders);
    assert_eq!(
        shortfall.to_string(),
        format!("wanted 60, got {}: borders are locked", chain.levels[1].triangle_count())
    );
}

#[test]
fn a_level_that_gains_next_to_nothing_is_left_out() {
    let mut options = LevelOptions::new(Targets::Ratios(vec![0.5]));
    options.lock_borders = true;
    let chain = generate_levels(&[fan(60, 0.0)], &options).unwrap();
    assert_eq!(chain.levels, []);
    assert_eq!(chain.shortfall.unwrap().got, 60);
}

#[test]
fn tiles_still_meet_along_their_locked_points() {
    let tiles = [[terrain(32, 0.0)], [terrain(32, 1.0)]];
    let theirs: Vec<_> = border_points(&tiles[1]).unwrap().into_iter().map(key).collect();
    let mut options = LevelOptions::new(Targets::Ratios(vec![0.1]));
    options.locked_points =
        border_points(&tiles[0]).unwrap().into_iter().filter(|&point| theirs.contains(&key(point))).collect();
    assert_eq!(options.locked_points.len(), 33);
    let both: Vec<Geometry> = tiles
        .iter()
        .flat_map(|tile| generate_levels(tile, &options).unwrap().levels.remove(0).primitives)
        .collect();
    let on_joint = |point: [u32; 3]| (f32::from_bits(point[0]) - 0.5).abs() < 0.01;
    assert!(!open_edges(&both).iter().any(|&(a, b)| on_joint(a) && on_joint(b)));
    assert!(open_edges(&both).len() < 4 * 32);
}

#[test]
fn an_open_dome_has_no_flipped_face() {
    for dome in
        [shapes::sphere(1.0, 64, 64), bare(shapes::sphere(1.0, 96, 24)), bare(shapes::icosphere(1.0, 4))]
    {
        let level = levels(&[portion(&dome, |p| p.y > 0.0)], &[0.5, 0.25, 0.1]).remove(2);
        for triangle in triangles(&level.primitives) {
            assert!(
                normal(triangle).normalize().dot((triangle[0] + triangle[1] + triangle[2]).normalize()) > 0.0
            );
        }
    }
}

#[test]
fn a_long_thin_box_never_becomes_empty() {
    let source = [moved(fine_box(10), |p| p * Vec3::new(100.0, 0.01, 0.01))];
    let chain = generate_levels(&source, &LevelOptions::new(Targets::Triangles(vec![100, 12, 1]))).unwrap();
    assert_eq!(chain.levels[1].triangle_count(), 12);
    for level in &chain.levels {
        assert_eq!(closed_euler_characteristic(&level.primitives), 2);
        assert!(level.error < 0.02);
    }
}

#[test]
fn a_soup_of_small_and_touching_parts_reaches_a_tenth() {
    let mut random = random(2);
    let bolts = (0..2000).map(|_| {
        let center = Vec3::new(random() - 0.5, random() - 0.5, random() - 0.5).normalize() * 1.01;
        moved(shapes::cube(0.004), |p| p + center)
    });
    let steps = (0..60).map(|i| {
        moved(shapes::cube(0.125), |p| {
            p + Vec3::new(i as f32 % 10.0, i as f32 % 2.0, (i / 10) as f32) * 0.125 + 1.0
        })
    });
    let source = [joined(bolts.chain(steps).chain([shapes::icosphere(1.0, 4)]))];
    let level = levels(&source, &[0.1]).remove(0);
    assert!(open_edges(&level.primitives).is_empty());
    assert!(level.error < 0.03, "{}", level.error);
    assert!(level.switch_error >= 0.004);
}

#[test]
fn an_edge_with_three_faces_is_left_alone() {
    let fin = moved(portion(&bare(shapes::plane(1.0, 32)), |p| p.x > 0.0 && p.z.abs() < 0.125), |p| {
        Vec3::new(0.0, p.x, p.z)
    });
    let source = [joined([bare(shapes::plane(1.0, 32)), fin])];
    let crowded =
        |mesh: &[Geometry]| edges(mesh).into_iter().filter(|&(_, count)| count > 1).collect::<Vec<_>>();
    assert_eq!(crowded(&source).len(), 8);
    assert_eq!(crowded(&levels(&source, &[0.25])[0].primitives), crowded(&source));
}

#[test]
fn leaf_cards_thin_out_and_grow() {
    let source = [leaf_cards(2000), shapes::cylinder(0.05, 2.0, 64)];
    for level in levels(&source, &[0.5, 0.25, 0.125, 0.03]) {
        let ratio = area(&level.primitives[..1]) / area(&source[..1]);
        assert!((0.99..1.01).contains(&ratio), "{ratio}");
        assert!(level.primitives[1].triangle_count() >= 4);
        assert!(level.switch_error > 0.1);
    }
}

#[test]
fn cards_with_faces_back_to_back_thin_out_too() {
    let front = leaf_cards(500);
    let back = Geometry::new(front.positions.clone(), front.indices.iter().rev().copied().collect());
    let source = [joined([front, back])];
    for level in levels(&source, &[0.5, 0.124]) {
        let ratio = area(&level.primitives) / area(&source);
        assert!((0.99..1.01).contains(&ratio), "{ratio}");
    }
}

#[test]
fn the_holes_of_a_sieve_close_once_they_are_negligible() {
    let is_hole = |p: Vec3| [p.x, p.z].iter().all(|at| ((at + 0.5) * 96.0) as u32 % 4 == 1);
    let level = levels(&[portion(&terrain(96, 0.0), |p| !is_hole(p))], &[0.02]).remove(0);
    assert!(open_edges(&level.primitives).len() < 150 && level.error < 0.02, "{}", level.error);
}

#[test]
fn the_tunnels_of_a_grille_close_in_a_chain_but_decimated_keeps_a_closed_one() {
    let open = portion(&grille(16), |p| p.x > -0.4);
    for source in [open.clone(), open.with_derived_normals(Shading::Crease(0.5))] {
        // Its 256 tunnels alone would need over a thousand triangles.
        let level = levels(&[source], &[0.02]).remove(0);
        assert!(level.triangle_count() < 500 && level.error < 2.0, "{}", level.error);
    }
    let level = levels(&[grille(16)], &[0.02]).remove(0);
    assert!(open_edges(&level.primitives).is_empty() && level.error < 2.0, "{}", level.error);
    let closed = grille(16).decimated(200).unwrap();
    assert_eq!(closed_euler_characteristic(&[closed]), 2 - 2 * 256);
}

#[test]
fn a_grille_grows_no_spikes() {
    for holes in 10..=14 {
        // The plate reaches half a unit up and down.
        let level = levels(&[portion(&grille(holes), |p| p.x > -0.4)], &[0.02]).remove(0);
        let highest = level.primitives[0].positions.iter().map(|p| p[1].abs()).fold(0.0, f32::max);
        assert!(highest < 1.75, "{holes}: {highest}");
    }
}

#[test]
fn pins_that_stall_a_chain_leave_it_its_shape() {
    let dome = [moved(grid(48), |p| p + Vec3::Y * (0.25 - p.x * p.x) * (0.25 - p.z * p.z) * 8.0)];
    let mut options = LevelOptions::new(Targets::Triangles(vec![50]));
    options.lock_borders = true;
    let chain = generate_levels(&dome, &options).unwrap();
    assert_eq!(chain.shortfall.unwrap().obstacle, Obstacle::LockedBorders);
    // The border alone needs 190 triangles, and would leave the dome flat: 0.5 off.
    let level = &chain.levels[0];
    assert!(level.triangle_count() < 230 && level.error < 0.06, "{} {}", level.triangle_count(), level.error);
}

#[test]
fn a_seam_from_border_to_border_is_never_pinched() {
    let tile = |index: usize| {
        let (mut tile, shift) = (shapes::plane(1.0, 1), index as f32);
        tile.uv0.iter_mut().flatten().for_each(|uv| uv[0] += 2.0 * shift);
        moved(tile, |p| Vec3::new(p.x + shift + 0.5, (p.x + shift + 0.5).sin(), p.z * 0.01))
    };
    let source: Vec<Geometry> = (0..64).map(tile).collect();
    for level in generate_levels(&source, &LevelOptions::default()).unwrap().levels {
        let border = open_edges(&level.primitives);
        let starts: std::collections::BTreeSet<_> = border.iter().map(|edge| edge.0).collect();
        assert_eq!(starts.len(), border.len());
    }
}

#[test]
fn a_soup_lets_go_of_shared_borders_but_a_tile_does_not() {
    let shortfall = |parts: usize| {
        let source = [joined((0..parts).map(|part| terrain(8, 2.0 * part as f32)))];
        let mut options = LevelOptions::new(Targets::Ratios(vec![0.1]));
        options.locked_points = border_points(&source).unwrap();
        generate_levels(&source, &options).unwrap().shortfall.map(|shortfall| shortfall.obstacle)
    };
    assert_eq!([shortfall(16), shortfall(17)], [Some(Obstacle::LockedBorders), None]);
}

#[test]
fn position_and_scale_hardly_matter() {
    let error = |map: fn(Vec3) -> Vec3| {
        let level = levels(&[moved(lumpy_ball(4), map)], &[0.1]).remove(0);
        assert_eq!(closed_euler_characteristic(&level.primitives), 2);
        level.error
    };
    let plain = error(|p| p);
    assert!(error(|p| p * 5e-4) / 5e-4 < 1.4 * plain);
    // Positions there are multiples of 1/128.
    assert!(error(|p| p * 10.0 + 1e5) / 10.0 < 1.4 * plain);
}

#[test]
fn huge_fans_and_heaps_of_vertices_finish() {
    for height in [0.0, 0.5] {
        assert!(levels(&[fan(100_000, height)], &[0.5, 0.01])[1].error < 1e-4);
    }
    let mut random = random(4);
    let mut point = || [random(), random(), random()];
    let burst = Geometry::unindexed(
        (0..100_000).flat_map(|_| [[0.0; 3], point().map(|v| v * 1e-9), [0.0; 3]]).collect(),
    );
    assert_eq!(joined([lumpy_ball(2), burst]).decimated(100).unwrap().triangle_count(), 100);
    let book = Geometry::unindexed((0..100_000).flat_map(|_| [[0.0; 3], [0.0, 2.0, 0.0], point()]).collect());
    // No page has an edge that can collapse, and each is too large to drop.
    let chain = generate_levels(&[book], &LevelOptions::new(Targets::Ratios(vec![0.5]))).unwrap();
    let shortfall = chain.shortfall.unwrap();
    assert_eq!((chain.levels.len(), shortfall.got, shortfall.obstacle), (0, 100_000, Obstacle::Topology));
}

#[test]
fn a_closed_mesh_with_some_faces_flipped_stays_closed() {
    for (whole, euler) in [(lumpy_ball(4), 2), (faceted_torus(), 0), (unwelded(&fine_box(12)), 2)] {
        let (mut source, mut random) = (whole.clone(), random(9));
        let flipped =
            source.indices.chunks_mut(3).filter(|_| random() < 0.03).map(|face| face.swap(1, 2)).count();
        let chain = generate_levels(&[source], &LevelOptions::new(Targets::Ratios(vec![0.5, 0.1]))).unwrap();
        assert_eq!((chain.flipped_faces, chain.levels.len()), (flipped, 2));
        assert!(chain.levels.iter().all(|level| closed_euler_characteristic(&level.primitives) == euler));
        assert_eq!(generate_levels(&[whole], &LevelOptions::default()).unwrap().flipped_faces, 0);
    }
}

#[test]
fn pins_are_only_blamed_if_they_are_in_the_way() {
    let obstacle = |source: Geometry| {
        let mut options = LevelOptions::new(Targets::Triangles(vec![20]));
        (options.lock_borders, options.stages.clean_up) = (true, false);
        generate_levels(&[source], &options).unwrap().shortfall.unwrap().obstacle
    };
    assert_eq!(obstacle(joined([grille(6), fan(4, 1.0)])), Obstacle::Topology);
    assert_eq!(obstacle(joined([lumpy_ball(2), fan(400, 1.0)])), Obstacle::LockedBorders);
}

#[test]
fn weights_keep_triangles_where_they_are_high() {
    let source = [bare(shapes::icosphere(1.0, 4))];
    let mut options = LevelOptions::new(Targets::Ratios(vec![0.1]));
    options.face_weights =
        vec![triangles(&source).iter().map(|face| if face[0].x > 0.0 { 1.0 } else { 0.001 }).collect()];
    let level = triangles(&generate_levels(&source, &options).unwrap().levels[0].primitives);
    assert!(level.iter().filter(|face| face[0].x > 0.0).count() > level.len() * 3 / 4);
}

#[test]
fn a_chain_does_not_stall_where_every_edge_meets_a_seam() {
    // Each face at the tip has a UV of its own there.
    let chain = generate_levels(&[shapes::cone(1.0, 2.0, 300)], &LevelOptions::default()).unwrap();
    let last = chain.levels.last().unwrap();
    assert!(last.triangle_count() < 24, "{}", last.triangle_count());
    assert_eq!(closed_euler_characteristic(&last.primitives), 2);
}

#[test]
fn thin_wires_keep_their_ends_and_their_sag() {
    let tube = |radius: f32, sides: u32, rings: u32| {
        let point = |ring: u32, side: u32| {
            let (sin, cos) = (side as f32 / sides as f32 * std::f32::consts::TAU).sin_cos();
            [radius * sin, ring as f32 / rings as f32, radius * cos]
        };
        let at = |ring: u32, side: u32| ring * sides + side % sides;
        let quad = |ring, side| {
            [
                at(ring, side),
                at(ring, side + 1),
                at(ring + 1, side),
                at(ring + 1, side),
                at(ring, side + 1),
                at(ring + 1, side + 1),
            ]
        };
        Geometry::new(
            (0..=rings).flat_map(|ring| (0..sides).map(move |side| point(ring, side))).collect(),
            (0..rings).flat_map(|ring| (0..sides).flat_map(move |side| quad(ring, side))).collect(),
        )
    };
    let wire = |z: f32| {
        moved(tube(0.02, 6, 32), move |p| Vec3::new(20.0 * p.y, 8.0 - 4.0 * p.y * (1.0 - p.y) - p.x, z + p.z))
    };
    let pole = |x: f32| moved(tube(0.15, 12, 4), move |p| Vec3::new(x + p.x, 8.0 * p.y, p.z));
    let source = joined([wire(-0.5), wire(0.0), wire(0.5), pole(0.0), pole(20.0)])
        .with_derived_normals(Shading::Crease(2.0));
    let level = levels(&[source], &[0.5, 0.25, 0.125]).remove(2);
    assert!(level.error < 0.15, "{}", level.error);
}

#[test]
fn panes_are_no_foliage() {
    let pane = |center: Vec3| moved(grid(1), move |p| p * 0.08 + center);
    let in_rows =
        (0..48).map(|at| pane(Vec3::new((at % 8) as f32 * 0.11 - 0.4, 0.6, (at / 8) as f32 * 0.15 - 0.4)));
    let on_a_ball = shapes::icosphere(1.0, 1)
        .positions
        .into_iter()
        .map(Vec3::from)
        .map(|up| moved(pane(Vec3::Y * 1.001), move |p| glam::Quat::from_rotation_arc(Vec3::Y, up) * p));
    for source in [[bare(fine_box(4)), joined(in_rows)], [bare(shapes::icosphere(1.0, 3)), joined(on_a_ball)]]
    {
        let level = levels(&source, &[0.5]).remove(0);
        assert_eq!(level.primitives[1].triangle_count(), source[1].triangle_count());
        assert!((area(&level.primitives[1..]) / area(&source[1..]) - 1.0).abs() < 1e-3);
    }
}

#[test]
fn no_level_reaches_far_past_its_source() {
    let mut flat_ring = shapes::torus(1.0, 0.3, 48, 8);
    flat_ring.positions.iter_mut().for_each(|point| point[1] *= 0.2);
    for source in
        [shapes::cylinder(1.0, 0.4, 24), shapes::icosphere(1.0, 3), shapes::cone(1.0, 2.0, 32), flat_ring]
    {
        let reach = |mesh: &Geometry, way: Vec3| {
            mesh.positions.iter().map(|&it| way.dot(it.into())).fold(f32::MIN, f32::max)
        };
        let size = Vec3::AXES
            .map(|axis| reach(&source, axis) + reach(&source, -axis))
            .into_iter()
            .fold(0.0, f32::max);
        let chain = generate_levels(std::slice::from_ref(&source), &LevelOptions::default()).unwrap();
        assert!(chain.levels.last().unwrap().triangle_count() < 48);
        for level in &chain.levels {
            for way in shapes::icosphere(1.0, 2).positions.into_iter().map(Vec3::from) {
                // The margin, and the corners of the bound between its planes.
                let past = (reach(&level.primitives[0], way) - reach(&source, way)) / size;
                assert!(past < 0.045, "{past} toward {way} at {} triangles", level.triangle_count());
            }
        }
    }
}

#[test]
fn hidden_pits_do_not_drag_the_fitted_surface_down() {
    // A plane with deep, narrow pits, whose walls are hidden.
    let mut plane = bare(shapes::plane(1.0, 48));
    let pits = plane
        .positions
        .iter_mut()
        .enumerate()
        .filter(|(index, _)| [index % 49 % 6, index / 49 % 6] == [3; 2]);
    pits.for_each(|(_, position)| position[1] = -0.02);
    let source = [plane];
    let mean_height = |weight_in_a_pit: f32| {
        let weight =
            |face: &[DVec3; 3]| if face.iter().any(|corner| corner.y < 0.0) { weight_in_a_pit } else { 1.0 };
        let mut options = LevelOptions::new(Targets::Triangles(vec![32]));
        options.face_weights = vec![triangles(&source).iter().map(weight).collect()];
        let level = triangles(&generate_levels(&source, &options).unwrap().levels[0].primitives);
        let area = |[a, b, c]: &[DVec3; 3]| (b - a).cross(c - a).y;
        let volume: f64 = level.iter().map(|face| area(face) * face.iter().sum::<DVec3>().y / 3.0).sum();
        volume / level.iter().map(area).sum::<f64>()
    };
    let (seen, hidden) = (mean_height(1.0), mean_height(0.01));
    assert!(seen < -3e-4 && hidden.abs() < 0.25 * seen.abs(), "{seen} {hidden}");
}
