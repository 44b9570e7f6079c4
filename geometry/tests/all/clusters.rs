//! Hierarchies of clusters: their cuts, their errors, and the meshes that could stall them.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec3;
use rayon::prelude::*;
use wsg_formats::{Blob, BlobBuilder, ClusterSource};
use wsg_geometry::{
    ClusterHierarchy, ClusterOptions, Geometry, GeometryError, Level, Morph, Quantization, Shading,
    border_points, build_clusters, pack_clustered, shapes,
};

use crate::checks::{Point, dense_distance, key, open_edges};
use crate::meshes::{
    bare, fan, fine_box, grid, grille, joined, leaf_cards, levels, lumpy_ball, moved, portion, random,
    terrain, unwelded,
};

struct Built {
    level_zero: Vec<Geometry>,
    hierarchy: ClusterHierarchy,
}

/// Every attribute of a vertex, as bits.
fn vertex_bits(geometry: &Geometry, index: u32) -> Vec<u32> {
    fn of<const N: usize>(values: &Option<Vec<[f32; N]>>, index: u32) -> impl Iterator<Item = f32> {
        values.iter().flat_map(move |values| values[index as usize])
    }
    let Geometry { positions, normals, tangents, uv0, colors, .. } = geometry;
    let attributes =
        of(normals, index).chain(of(tangents, index)).chain(of(uv0, index)).chain(of(colors, index));
    positions[index as usize].into_iter().chain(attributes).map(|value| (value + 0.0).to_bits()).collect()
}

fn sorted_triangles(geometry: &Geometry) -> Vec<[Vec<u32>; 3]> {
    let mut all: Vec<_> =
        geometry.triangles().iter().map(|it| it.map(|at| vertex_bits(geometry, at))).collect();
    all.sort_unstable();
    all
}

impl Built {
    fn new(source: &[Geometry]) -> Self {
        Self::with(source, &ClusterOptions::default())
    }

    /// Also checks all that holds of every hierarchy.
    fn with(source: &[Geometry], options: &ClusterOptions) -> Self {
        let mut level_zero = source.to_vec();
        let hierarchy = build_clusters(&mut level_zero, options).unwrap();
        for (before, after) in source.iter().zip(&level_zero) {
            assert!(sorted_triangles(before) == sorted_triangles(after), "level 0 has changed");
            let next_new = |next: u32, &index: &u32| (index <= next).then_some(next.max(index + 1));
            assert!(after.indices.iter().try_fold(0, next_new).is_some(), "vertices are not by first use");
        }
        let groups = hierarchy.groups();
        for group in groups {
            let center = Vec3::from(group.center).as_dvec3();
            let reach = |point: [f32; 3]| center.distance(Vec3::from(point).as_dvec3());
            for parent in group.parents.iter().map(|&parent| &groups[parent as usize]) {
                assert!(parent.error >= group.error && parent.switch_error >= group.switch_error);
                assert!(reach(parent.center) + f64::from(group.radius) <= f64::from(parent.radius));
            }
            for part in &group.parts {
                let (mut points, whole) = (part.simplified.positions.clone(), &level_zero[part.primitive]);
                for cluster in &part.clusters {
                    if let ClusterSource::LevelZero { first_triangle } = cluster.source {
                        let run =
                            &whole.triangles()[first_triangle as usize..][..cluster.triangle_count as usize];
                        points
                            .extend(run.as_flattened().iter().map(|&index| whole.positions[index as usize]));
                    }
                }
                assert!(points.into_iter().all(|point| reach(point) <= f64::from(group.radius)));
            }
        }
        let built = Self { level_zero, hierarchy };
        built.blob(None);
        built
    }

    /// Its checks cover the counts, the parents, and that each triangle of level 0 is in one cluster.
    fn blob(&self, quantization: Option<Quantization>) -> Blob<Vec<u8>> {
        let (mut builder, levels) = (BlobBuilder::new(), [Level::new(self.level_zero.clone())]);
        builder.add_mesh("mesh", pack_clustered(&levels, &self.hierarchy, quantization).unwrap());
        let blob = Blob::open(builder.to_bytes().unwrap()).unwrap();
        blob.verify().unwrap();
        blob
    }

    fn roots(&self) -> Vec<Geometry> {
        self.hierarchy.cut(&self.level_zero, |_| false)
    }

    /// Whether each group is open: a few at random, and all their ancestors.
    fn random_openings(&self, seed: u64) -> Vec<bool> {
        let (groups, mut random) = (self.hierarchy.groups(), random(seed));
        let share = (random(), random()).1 * 0.4;
        let mut open: Vec<bool> =
            groups.iter().map(|group| group.parents.is_empty() || random() < share).collect();
        for index in (0..groups.len()).rev() {
            groups[index].parents.iter().for_each(|&parent| open[parent as usize] |= open[index]);
        }
        open
    }

    fn random_cut(&self, seed: u64) -> Vec<Geometry> {
        let open = self.random_openings(seed);
        self.hierarchy.cut(&self.level_zero, |group| open[group])
    }

    /// Tries cuts through the packed pages. `identity` gives the bytes of a vertex that must match along each edge.
    fn assert_no_cracks(&self, blob: &Blob<Vec<u8>>, cuts: u64, identity: fn(&[u8]) -> &[u8]) {
        let primitives = blob.primitives_of(&blob.levels_of(&blob.meshes()[0])[0]);
        // Each cluster's group, its finer group, and its edges that it does not itself run both ways.
        let (mut numbers, mut clusters) = (BTreeMap::new(), Vec::new());
        for group in 0..self.hierarchy.groups().len() {
            for part in blob.read_page(0, group).unwrap() {
                let vertices = part.vertices.chunks(primitives[part.primitive as usize].layout.stride());
                let mut number = |bytes: &[u8]| {
                    let next = numbers.len();
                    *numbers.entry(identity(bytes).to_vec()).or_insert(next)
                };
                let (numbers, mut triangles): (Vec<usize>, _) =
                    (vertices.map(&mut number).collect(), part.indices.chunks(3));
                for cluster in part.clusters {
                    let mut edges = Vec::new();
                    for triangle in triangles.by_ref().take(cluster.triangle_count as usize) {
                        let [a, b, c] = [0, 1, 2].map(|side| numbers[usize::from(triangle[side])]);
                        edges.extend([[a, b], [b, c], [c, a]]);
                    }
                    let finer = match cluster.source {
                        ClusterSource::Simplified { finer_group } => Some(finer_group as usize),
                        ClusterSource::LevelZero { .. } => None,
                    };
                    clusters.push((group, finer, unmatched(edges)));
                }
            }
        }
        let distinct: BTreeSet<Vec<bool>> =
            (0..).map(|seed| self.random_openings(seed)).take(cuts as usize).collect();
        assert!(distinct.len() as u64 > cuts / 2, "only {} cuts differ", distinct.len());
        distinct.par_iter().for_each(|open| {
            let drawn =
                clusters.iter().filter(|(group, finer, _)| open[*group] && finer.is_none_or(|it| !open[it]));
            assert_eq!(
                unmatched(drawn.flat_map(|cluster| &cluster.2).copied().collect()).len(),
                0,
                "a cut has cracks"
            );
        });
    }
}

/// The directed edges that are left when each cancels one that runs the other way.
fn unmatched(mut edges: Vec<[usize; 2]>) -> Vec<[usize; 2]> {
    let undirected = |&[a, b]: &[usize; 2]| [a.min(b), a.max(b)];
    edges.retain(|[a, b]| a != b);
    edges.sort_unstable_by_key(undirected);
    let excess = |copies: &[[usize; 2]]| {
        let ([low, high], rising) = (undirected(&copies[0]), copies.iter().filter(|[a, b]| a < b).count());
        let edge = if 2 * rising > copies.len() { [low, high] } else { [high, low] };
        std::iter::repeat_n(edge, copies.len().abs_diff(2 * rising))
    };
    edges.chunk_by(|a, b| undirected(a) == undirected(b)).flat_map(excess).collect()
}

fn count(mesh: &[Geometry]) -> usize {
    mesh.iter().map(Geometry::triangle_count).sum()
}

fn points(mesh: &[Geometry]) -> BTreeSet<Point> {
    mesh.iter().flat_map(|primitive| &primitive.positions).map(|&point| key(point)).collect()
}

fn exact_position(vertex: &[u8]) -> &[u8] {
    &vertex[..12]
}

/// A closed ring with UV seams, in three primitives.
fn banded_ring() -> Vec<Geometry> {
    let ring = moved(shapes::torus(1.0, 0.4, 200, 80), |p| {
        p * (1.0 + 0.05 * (p.x * 9.0).sin() * (p.z * 7.0).cos()) + 0.0
    });
    (0..3).map(|band| portion(&ring, |p| ((p.x + p.y + 2.0) * 3.0) as i32 % 3 == band)).collect()
}

#[test]
fn random_cuts_of_closed_meshes_have_no_cracks() {
    for source in [vec![lumpy_ball(6)], banded_ring(), vec![bare(fine_box(64))]] {
        let source: Vec<_> = source.into_iter().map(|primitive| moved(primitive, |p| p + 0.0)).collect();
        assert!(open_edges(&source).is_empty());
        let built = Built::new(&source);
        assert!(count(&built.roots()) <= 256);
        built.assert_no_cracks(&built.blob(None), 1000, exact_position);
    }
}

#[test]
fn quantized_cuts_have_no_cracks_and_their_errors_allow_for_rounding() {
    let built = Built::new(&banded_ring());
    let blob = built.blob(Some(Quantization::default()));
    assert!(blob.primitives().iter().all(|primitive| primitive.layout.is_quantized()));
    built.assert_no_cracks(&blob, 200, |vertex| &vertex[..6]);
    let mut pairs = blob.cluster_groups(0).iter().zip(built.hierarchy.groups());
    assert!(pairs.all(|(packed, group)| packed.error > group.error && packed.radius > group.radius));
}

#[test]
fn locked_vertices_keep_all_their_attributes() {
    let mut ball = lumpy_ball(5).with_derived_normals(Shading::Crease(1.5));
    let points = || ball.positions.iter().map(|&point| Vec3::from(point));
    // These tangents are not perpendicular to the normals, as those of a level are made to be.
    let tangents = points().map(|p| (p.cross(Vec3::ONE) + p * 0.1).normalize().extend(1.0).into()).collect();
    (ball.tangents, ball.colors) =
        (Some(tangents), Some(points().map(|p| p.abs().extend(1.0).into()).collect()));
    let built = Built::new(&[ball]);
    built.assert_no_cracks(&built.blob(None), 30, |vertex| vertex);
}

#[test]
fn no_cut_is_further_from_level_zero_than_its_groups_say() {
    for source in [vec![lumpy_ball(4)], vec![terrain(64, 0.0)], vec![leaf_cards(1500)]] {
        let built = Built::new(&source);
        let groups = built.hierarchy.groups();
        let cuts = (0..3).map(|seed| built.random_openings(seed)).chain([vec![false; groups.len()]]);
        for open in cuts {
            let replaced =
                groups.iter().zip(&open).filter(|(group, open)| !**open && !group.parents.is_empty());
            let error = replaced.map(|(group, _)| f64::from(group.error)).fold(0.0, f64::max);
            let distance =
                dense_distance(&source, &built.hierarchy.cut(&built.level_zero, |group| open[group]), 2);
            assert!(distance <= error + 1e-12 && error <= 5.0 * distance, "{distance} against {error}");
        }
    }
}

#[test]
fn any_thread_count_gives_the_same_bytes() {
    let mut source = banded_ring();
    source.extend([leaf_cards(2000), lumpy_ball(6)]);
    let [alone, shared] = [1, 5].map(|threads| {
        let (pool, mut level_zero) =
            (rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap(), source.clone());
        pool.install(|| {
            let hierarchy = build_clusters(&mut level_zero, &ClusterOptions::default()).unwrap();
            pack_clustered(&[Level::new(level_zero)], &hierarchy, None).unwrap()
        })
    });
    assert!(alone == shared);
}

#[test]
fn awkward_meshes_come_down_to_a_small_root() {
    let mut place = random(3);
    let mut scattered = |part: Geometry, spread: f32| {
        let shift = Vec3::new(place(), place(), place()) * spread;
        moved(part, |p| p + shift)
    };
    let finned = joined((0..5).map(|at| match at {
        0 => grid(48),
        _ => moved(grid(48), |p| Vec3::new(p.x, p.z + 0.5, at as f32 / 8.0 - 0.25)),
    }));
    let mut degenerate = terrain(64, 0.0);
    degenerate.indices.extend((0..6000).flat_map(|at| [at % 4000, at % 4000, at % 7]));
    let patchwork = (0..150).map(|at| {
        portion(&terrain(64, 0.0), |p| ((p.x + 0.5) * 15.0) as i32 * 10 + ((p.z + 0.5) * 10.0) as i32 == at)
    });
    let cases = [
        ("flat-shaded", vec![lumpy_ball(5).with_derived_normals(Shading::Flat)]),
        ("unwelded", vec![unwelded(&lumpy_ball(5))]),
        ("hard edges", vec![fine_box(32)]),
        ("open", vec![terrain(80, 0.0)]),
        ("non-manifold", vec![finned]),
        ("degenerate", vec![degenerate]),
        ("no area", vec![Geometry::new(vec![[1.0; 3]; 3], [0, 1, 2].repeat(9000))]),
        (
            "one triangle many times",
            vec![Geometry::new(Vec3::AXES.map(Into::into).to_vec(), [0, 1, 2].repeat(5000))],
        ),
        ("fan", vec![fan(9000, 0.5)]),
        ("cards", vec![leaf_cards(5000)]),
        ("tunnels", vec![grille(10)]),
        ("cubes", vec![joined((0..1500).map(|_| scattered(shapes::cube(0.05), 2.0)))]),
        ("islands", vec![joined((0..100).map(|_| scattered(lumpy_ball(2), 1000.0)))]),
        ("primitives", patchwork.chain([Geometry::default()]).collect()),
        ("tiny", vec![grid(1)]),
    ];
    let too_large = |(name, source): &(&'static str, Vec<Geometry>)| {
        let built = Built::new(source);
        let roots = built.hierarchy.groups().iter().filter(|group| group.parents.is_empty()).count();
        let triangles = count(&built.roots());
        (roots > 1 || triangles > 256).then_some((*name, roots, triangles))
    };
    assert_eq!(cases.par_iter().filter_map(too_large).collect::<Vec<_>>(), []);
}

#[test]
fn pinned_borders_and_points_are_in_every_cut() {
    let source = [terrain(100, 0.0)];
    let (border, inside) = (border_points(&source).unwrap(), source[0].positions[5050]);
    let east: Vec<_> = border.iter().copied().filter(|point| point[0] == 0.5).collect();
    let mut options = [(); 2].map(|()| ClusterOptions::default());
    options[0].lock_borders = true;
    (options[1].locked_points, options[1].pinned_points) = (east.clone(), vec![inside]);
    for (options, pins) in options.iter().zip([border, [east, vec![inside]].concat()]) {
        let built = Built::with(&source, options);
        assert!(count(&built.roots()) < 3 * pins.len());
        for cut in (0..10).map(|seed| built.random_cut(seed)).chain([built.roots()]) {
            let points = points(&cut);
            assert!(pins.iter().all(|&pin| points.contains(&key(pin))));
            assert!(!options.lock_borders || open_edges(&cut) == open_edges(&source));
        }
    }
}

#[test]
fn the_shared_borders_of_a_soup_are_let_go() {
    let scraps = (0..400)
        .map(|at| moved(terrain(4, 0.0), |p| p + Vec3::new((at % 20) as f32, 0.0, (at / 20) as f32) * 2.0));
    let (source, mut options) = ([joined(scraps)], ClusterOptions::default());
    options.locked_points = border_points(&source).unwrap();
    assert!(count(&Built::with(&source, &options).roots()) <= 256);
}

#[test]
fn a_hairline_crack_does_not_widen() {
    let ball = lumpy_ball(5);
    let halves =
        [portion(&ball, |p| p.x < 0.0), moved(portion(&ball, |p| p.x >= 0.0), |p| p + Vec3::X * 3e-7)];
    let built = Built::new(&[joined(halves)]);
    assert!(open_edges(&built.roots()).is_empty());
    for seed in 0..10 {
        let ends = |&(a, b): &(Point, Point)| [a, b].map(|point| Vec3::from(point.map(f32::from_bits)));
        let open: Vec<_> = open_edges(&built.random_cut(seed)).iter().map(ends).collect();
        let is_faced =
            |[a, b]: &[Vec3; 2]| open.iter().any(|[c, d]| a.distance(*d).max(b.distance(*c)) < 1e-5);
        assert!(open.iter().all(is_faced));
    }
}

#[test]
fn rough_or_painted_ground_keeps_its_detail_longer() {
    let rough =
        moved(grid(128), |p| p + Vec3::Y * p.x.max(0.0) * 0.02 * (p.x * 90.0).sin() * (p.z * 70.0).sin());
    let mut painted = grid(128);
    let color = |&[x, _, z]: &[f32; 3]| [0.5 + x.max(0.0) * (x * 90.0).sin() * (z * 70.0).sin(); 4];
    painted.colors = Some(painted.positions.iter().map(color).collect());
    for source in [rough, painted] {
        let built = Built::new(&[source]);
        let switch_errors = |side: f32| {
            let groups = built.hierarchy.groups().iter();
            groups.filter(move |group| group.center[0] * side > group.radius).map(|group| group.switch_error)
        };
        let (plain, detailed) = (switch_errors(-1.0).reduce(f32::max), switch_errors(1.0).reduce(f32::min));
        assert!(detailed.unwrap() > 100.0 * plain.unwrap());
    }
}

#[test]
fn matched_switch_errors_follow_the_chain() {
    let mut built = Built::new(&[lumpy_ball(5)]);
    let mut chain = levels(&built.level_zero, &[0.5, 0.2, 0.05]);
    chain.iter_mut().zip([1.0, 1.5, 40.0]).for_each(|(level, length)| level.switch_error = length);
    let mut capped = built.hierarchy.clone();
    capped.match_switch_errors(&chain, 2.0);
    for (capped, own) in capped.groups().iter().zip(built.hierarchy.groups()) {
        assert!((capped.switch_error - 2.0 * own.switch_error).abs() <= 1e-5 * own.switch_error);
    }
    built.hierarchy.match_switch_errors(&chain, f32::INFINITY);
    built.blob(None);
    let groups = built.hierarchy.groups();
    let triangles =
        |length: f32| count(&built.hierarchy.cut(&built.level_zero, |at| groups[at].switch_error > length));
    for level in &chain {
        let (before, after) = (triangles(level.switch_error.next_down()), triangles(level.switch_error));
        assert!(before > level.triangle_count() && level.triangle_count() >= after);
    }
}

#[test]
fn what_cannot_have_clusters_is_refused() {
    let (mut morphed, options) = (grid(4), ClusterOptions::default());
    morphed.morphs = vec![Morph::new(morphed.positions.clone())];
    assert_eq!(build_clusters(&mut [morphed], &options), Err(GeometryError::Deforms));
    assert_eq!(build_clusters(&mut [], &options), Err(GeometryError::Empty));
    let hierarchy = build_clusters(&mut [grid(4)], &options).unwrap();
    assert_eq!(
        pack_clustered(&[Level::new(vec![grid(5)])], &hierarchy, None),
        Err(GeometryError::ForeignHierarchy)
    );
}
