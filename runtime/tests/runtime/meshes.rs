//! Meshes made at run time, and their modes.

use wsg_runtime::prelude::*;

use crate::support::*;

fn triangles(rig: &Rig, id: &str) -> Vec<u64> {
    rig.scene.mesh(id).unwrap().levels.iter().map(|level| level.triangle_count()).collect()
}

fn rig_with_material() -> (Rig, MaterialId) {
    let mut rig = Rig::new();
    let white = rig.scene.create_material(flat(Vec3::ONE)).unwrap();
    (rig, white)
}

#[test]
fn each_change_of_mode() {
    let (mut rig, white) = rig_with_material();
    let ball = |splits| shapes::icosphere(1.0, splits);
    let state = |rig: &Rig, id| (rig.scene.lod_mode(id).unwrap(), triangles(rig, id));
    rig.scene.create_mesh("off", &ball(2), white).unwrap();
    assert_eq!(state(&rig, "off"), (LodMode::Off, vec![320]));
    rig.scene.add_mesh_lod("off", 1, &ball(1)).unwrap();
    assert_eq!(state(&rig, "off"), (LodMode::Manual, vec![320, 80]));
    rig.scene.update_geometry("off", &ball(0)).unwrap();
    assert_eq!(state(&rig, "off"), (LodMode::Off, vec![20]));

    for id in ["auto", "reset"] {
        rig.scene.create_mesh_with_lod(id, &ball(3), white, 3).unwrap();
        assert_eq!(state(&rig, id), (LodMode::Auto, vec![1280, 640, 320]));
    }
    rig.scene.add_mesh_lod("auto", 2, &ball(1)).unwrap();
    assert_eq!(state(&rig, "auto"), (LodMode::Manual, vec![1280, 640, 80]));
    rig.scene.update_geometry("reset", &shapes::cube(1.0)).unwrap();
    assert_eq!(state(&rig, "reset"), (LodMode::Off, vec![12]));
}

#[test]
fn a_loaded_mesh_takes_levels_too_and_they_are_measured() {
    let mut rig = Rig::new();
    let ball = rig.ball();
    assert_eq!(rig.scene.lod_mode(ball).unwrap(), LodMode::Auto);
    rig.scene.add_mesh_lod(ball, 4, &shapes::icosphere(1.5, 0)).unwrap();
    let mesh = rig.scene.mesh(ball).unwrap();
    assert!((0.5..0.65).contains(&mesh.levels[4].error) && mesh.bounds.radius >= 1.5, "{mesh:?}");

    // Against a new level 0, level 1 is 0.25 too small.
    rig.scene.add_mesh_lod(ball, 0, &shapes::icosphere(1.25, 4)).unwrap();
    assert_eq!(triangles(&rig, "mesh0"), [5120, 320, 80, 20, 20]);
    assert!((0.25..0.35).contains(&rig.scene.mesh(ball).unwrap().levels[1].error));
    assert_eq!(rig.scene.lod_mode(ball).unwrap(), LodMode::Manual);
}

#[test]
fn add_mesh_lod_refuses_gaps_other_attributes_and_bad_geometry() {
    let (mut rig, white) = rig_with_material();
    let (scene, ball) = (&mut rig.scene, shapes::icosphere(1.0, 0));
    scene.create_mesh("ball", &ball, white).unwrap();
    assert!(matches!(scene.add_mesh_lod("ball", 2, &ball), Err(Error::LevelGap { level: 2, count: 1 })));
    assert!(matches!(scene.add_mesh_lod("ball", 1, &quad(1.0)), Err(Error::AttributeMismatch { .. })));
    assert!(matches!(scene.add_mesh_lod("ball", 1, &Geometry::default()), Err(Error::Geometry(_))));
    assert!(matches!(scene.add_mesh_lod("bell", 1, &ball), Err(Error::UnknownName { .. })));
    assert!(matches!(scene.create_mesh("ball", &ball, white), Err(Error::DuplicateName { .. })));
    assert_eq!(scene.lod_mode("ball").unwrap(), LodMode::Off);
    (1..16).for_each(|level| scene.add_mesh_lod("ball", level, &ball).unwrap());
    assert!(matches!(scene.add_mesh_lod("ball", 16, &ball), Err(Error::LevelGap { level: 16, count: 16 })));
}

#[test]
fn changed_levels_are_what_is_drawn() {
    let (mut rig, white) = rig_with_material();
    rig.look_flat(4.0);
    let mesh = rig.scene.create_mesh("quad", &quad(2.0), white).unwrap();
    let entity = rig.scene.spawn(mesh, Affine3A::IDENTITY).unwrap();
    rig.scene.set_forced_level(entity, Some(1)).unwrap();
    assert_eq!(covered(&rig.render()), 64 * 64);
    for (side, pixels) in [(1.0, 32), (3.0, 96)] {
        rig.scene.add_mesh_lod(mesh, 1, &quad(side)).unwrap();
        assert_eq!(covered(&rig.render()), pixels * pixels);
    }
    rig.scene.update_geometry(mesh, &quad(0.5)).unwrap();
    assert_eq!(covered(&rig.render()), 16 * 16);
    assert!(matches!(rig.scene.remove_material(white), Err(Error::InUse(_))));
    rig.scene.remove_mesh(mesh).unwrap();
    rig.scene.remove_material(white).unwrap();
    assert_eq!((covered(&rig.render()), rig.scene.contains(entity)), (0, false));
}

#[test]
fn a_level_over_65536_vertices_is_drawn_whole() {
    let mut rig = Rig::new();
    rig.look_flat(4.0);
    rig.add(&shapes::plane(2.0, 300), flat(Vec3::ONE), Affine3A::from_rotation_x(90_f32.to_radians()));
    assert_eq!(covered(&rig.render()), 64 * 64);
}
