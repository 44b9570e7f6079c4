//! Runs every stage on awkward meshes. In tests, the decimator checks the mesh's invariants after each stage.

use glam::Vec3;

use super::*;
use crate::mesh::Vertex;
use crate::shapes;

/// The triangles of `mesh` whose first corners pass a test.
fn portion(mut mesh: Geometry, keep: impl Fn(Vec3) -> bool) -> Geometry {
    let is_kept = |triangle: &&[u32; 3]| keep(mesh.positions[triangle[0] as usize].into());
    mesh.indices = mesh.triangles().iter().filter(is_kept).flatten().copied().collect();
    mesh
}

fn moved(mut mesh: Geometry, map: impl Fn(Vec3) -> Vec3) -> Geometry {
    mesh.positions.iter_mut().for_each(|position| *position = map((*position).into()).to_array());
    mesh
}

/// Halves `primitives` down to a dozen faces or as far as they go, and shows `visit` the source and each level.
fn halve(
    primitives: &[Geometry],
    constraints: Constraints,
    mut visit: impl FnMut(&Source, &crate::mesh::Mesh),
) {
    let reference = Reference::new(prepare(primitives, Frame::new(primitives), &[], constraints));
    reference.source.mesh.check();
    let decimator = Decimator::new(&reference, Scope::Everything, crate::Stages::default());
    let (mut progress, mut faces) = (decimator.start(), reference.source.mesh.face_count / 2);
    while faces >= 12 {
        progress = decimator.step(&progress, Goal { faces, drift_limit: f32::INFINITY }).progress;
        visit(&reference.source, progress.levels.fitted(progress.levels.last()).mesh);
        faces /= 2;
    }
}

#[test]
fn every_stage_keeps_the_invariants() {
    let torus = shapes::torus(1.0, 0.4, 160, 60);
    let sieve = portion(shapes::plane(1.0, 48), |p| (p.x * 75.0).sin() * (p.z * 75.0).sin() < 0.9);
    let touching_cubes =
        (0..40).map(|step| moved(shapes::cube(1.0), |p| p + Vec3::new(step as f32, (step % 2) as f32, 0.0)));
    let two_materials_in_two_cells =
        vec![portion(torus.clone(), |p| p.x < 0.0), portion(torus, |p| p.x >= 0.0)];
    for primitives in
        [two_materials_in_two_cells, vec![sieve], touching_cubes.collect(), vec![shapes::cone(1.0, 2.0, 300)]]
    {
        let mut last = usize::MAX;
        halve(&primitives, Constraints::default(), |_, level| {
            level.check();
            last = level.face_count;
        });
        assert!(last < triangle_count(&primitives) / 4, "{last} of {}", triangle_count(&primitives));
    }
}

#[test]
fn pinned_vertices_survive_unmoved_and_survivors_name_distinct_source_vertices() {
    let ball = [shapes::icosphere(1.0, 3)];
    let pinned_points: Vec<_> = ball[0].positions.iter().copied().step_by(40).collect();
    halve(&ball, Constraints { pinned_points: &pinned_points, ..Constraints::default() }, |source, level| {
        assert!(source.mesh.vertices.iter().filter(|vertex| vertex.flags & Vertex::PINNED != 0).count() > 10);
        level.check_pins(&source.mesh);
        let origins: std::collections::BTreeSet<u32> =
            level.vertices.iter().map(|vertex| vertex.source_vertex).collect();
        assert_eq!(origins.len(), level.vertices.len());
    });
}

#[test]
#[should_panic = "twins"]
fn the_checker_notices_a_broken_link() {
    let cube = [shapes::cube(1.0)];
    let mut mesh = prepare(&cube, Frame::new(&cube), &[], Constraints::default()).mesh;
    mesh.faces[0].twins.swap(0, 1);
    mesh.check();
}
