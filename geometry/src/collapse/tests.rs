//! The kernel by itself.

use glam::Vec3;

use super::plan::{Collapse, Refusal};
use super::shortlist::BARRED;
use super::*;
use crate::frame::Frame;
use crate::math::hull::Hull;
use crate::mesh::Channels;
use crate::source::{Constraints, Source};
use crate::{Geometry, shapes};

const ATTRIBUTES: AttributeWeights =
    AttributeWeights { uvs: 0.5, normals: 0.5, colors: 0.5, morphs: 1.0, poses: 1.0 };

fn working(geometry: Geometry) -> Source {
    let (primitives, frame) = (std::slice::from_ref(&geometry), Frame::new([&geometry]));
    Source::new(primitives, frame, Channels::new(primitives, frame.scale, &[]), Constraints::default())
}

fn lumpy(mut mesh: Geometry) -> Geometry {
    let lump = |p: Vec3| p * (1.0 + 0.15 * (p.x * 5.0 + 1.0).sin() * (p.y * 4.0 + p.z * 3.0).cos());
    mesh.positions.iter_mut().for_each(|position| *position = lump((*position).into()).to_array());
    mesh
}

fn bare(mesh: Geometry) -> Geometry {
    Geometry::new(mesh.positions, mesh.indices)
}

fn weights<'a>(mesh: &Mesh, channels: &'a Channels) -> Weights<'a> {
    Weights::new(channels, Hull::UNBOUNDED, ATTRIBUTES, mesh.area() / mesh.face_count as f64)
}

/// The estimate and the planned cost of each edge that has an estimate.
fn estimates_and_costs(geometry: Geometry) -> Vec<(f32, f32)> {
    let (Source { mut mesh, channels, .. }, mut kernel) = (working(geometry), Kernel::default());
    let weights = weights(&mesh, &channels);
    kernel.refresh(&mesh, &weights);
    let edges = (0..mesh.faces.len()).flat_map(|face| (0..3).map(move |side| Corner::new(face, side)));
    let estimated = |edge: Corner| {
        (kernel.costs[edge.face()][edge.side()], [edge, edge.next()].map(|end| mesh.vertex_at(end)))
    };
    let edges: Vec<_> = edges.map(estimated).filter(|&(estimate, _)| estimate != BARRED).collect();
    let (region, mut collapse) =
        (RegionMut::whole(&mut mesh, &mut kernel.states, &mut kernel.costs), Collapse::new());
    // A plan that may cost nothing is refused with what it would cost.
    let mut cost =
        |ends| match collapse.plan(&region, &weights, &kernel.quadrics, ends, (-1.0, f32::INFINITY)) {
            Err(Refusal::Costs(cost)) => cost,
            _ => panic!("no plan is free, and none leaves the whole mesh"),
        };
    edges.into_iter().map(|(estimate, ends)| (estimate, cost(ends))).collect()
}

#[test]
fn the_f32_estimate_is_close_to_the_f64_cost() {
    let torus = lumpy(shapes::torus(1.0, 0.4, 80, 30));
    let mut far_away = bare(torus.clone());
    far_away.positions.iter_mut().for_each(|position| position[0] += 1000.0);
    for (case, mesh) in [bare(lumpy(shapes::icosphere(1.0, 5))), torus, far_away].into_iter().enumerate() {
        let mut ratios: Vec<f32> =
            estimates_and_costs(mesh).iter().map(|(estimate, cost)| estimate / cost).collect();
        ratios.sort_by(f32::total_cmp);
        let [low, median, high] = [5, 50, 95].map(|percent| ratios[ratios.len() * percent / 100]);
        assert!(
            low > 0.5 && (0.9..1.1).contains(&median) && high < 1.5,
            "case {case}: {low}, {median}, {high}"
        );
    }
}

#[test]
fn a_flat_sheet_with_linear_uvs_is_free_but_for_its_corners() {
    let curved = estimates_and_costs(lumpy(shapes::icosphere(1.0, 2)))
        .iter()
        .map(|pair| pair.1)
        .fold(f32::MAX, f32::min);
    let flat = estimates_and_costs(shapes::plane(2.0, 12));
    assert!(flat.len() > 400);
    assert!(
        flat.iter().all(|&(estimate, cost)| estimate.max(cost) < 1e-3 * curved),
        "{flat:?} against {curved}"
    );
}

#[test]
fn a_pass_keeps_to_its_limits() {
    let Source { mesh, channels, .. } = working(lumpy(shapes::icosphere(1.0, 4)));
    let after = |limits: PassLimits| {
        let mut copy = mesh.clone();
        let outcome = Kernel::default().pass(&mut copy, &weights(&mesh, &channels), limits);
        copy.check();
        assert_eq!(copy.face_count + outcome.removed_faces, mesh.face_count);
        outcome
    };
    let free = PassLimits { faces: 5000, rank: 2500, drift: f32::INFINITY };
    assert_eq!(after(PassLimits { faces: 101, ..free }).removed_faces, 100);
    let (all, drift) = (after(free), 0.8 * after(free).seen_drift);
    let limited = after(PassLimits { drift, ..free });
    assert!(limited.seen_drift <= drift && (1..all.removed_faces).contains(&limited.removed_faces));
}

#[test]
fn costs_renewed_around_collapses_are_those_of_a_fresh_kernel() {
    let Source { mut mesh, channels, .. } = working(bare(lumpy(shapes::icosphere(1.0, 5))));
    let (weights, mut kernel, mut fresh) = (weights(&mesh, &channels), Kernel::default(), Kernel::default());
    kernel.pass(&mut mesh, &weights, PassLimits { faces: 2000, rank: 1000, drift: f32::INFINITY });
    let refused = kernel.costs.clone();
    kernel.refresh(&mesh, &weights);
    fresh.refresh(&mesh, &weights);
    let sides =
        || kernel.costs.as_flattened().iter().zip(fresh.costs.as_flattened()).zip(refused.as_flattened());
    assert!(sides().filter(|((renewed, _), before)| renewed != before).count() > 5000);
    // A refused edge keeps its planned cost until its surroundings change.
    assert!(
        sides().all(|((renewed, fresh), before)| renewed == fresh || renewed == before && renewed > fresh)
    );
}
