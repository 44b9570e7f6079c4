//! Switch errors from pictures.

use wsg_formats::{Influence, Material as Record, TextureSlot};
use wsg_geometry::{Geometry, Morph, Pose, shapes};
use wsg_look::glam::{DAffine3, DVec3};
use wsg_look::{Judgement, Level, Material, Mesh, Texture};

use crate::support::{balls, joined, material, matte, mesh_at, square, switch_errors};

const GREY: [f32; 3] = [0.6; 3];

fn errors_of(meshes: &[Mesh]) -> Vec<Vec<f32>> {
    Judgement::new(meshes).switch_errors()
}

#[test]
fn an_outline_that_moves_by_a_length_comes_in_at_a_few_times_that_length() {
    let white = Record { flags: Record::UNLIT, ..matte([1.0; 3]) };
    for shrink in [0.01, 0.03, 0.09] {
        let errors = switch_errors(&[shapes::icosphere(1.0, 4), shapes::icosphere(1.0 - shrink, 4)], white);
        // A shift by half a pixel moves an outline by 0.35 of one on average, and less than that is allowed.
        assert!((3.0..6.0).contains(&(errors[1] / shrink)), "{shrink}: {errors:?}");
    }
}

#[test]
fn a_level_that_looks_the_same_comes_in_early_however_far_it_strays() {
    let (ball, core) = (shapes::icosphere(1.0, 4), shapes::icosphere(0.3, 3));
    let errors = switch_errors(&[joined(&ball, &core, [0.0; 3]), ball], matte(GREY));
    assert!(errors[1] > 0.0 && errors[1] < 0.005, "{errors:?}");
}

#[test]
fn a_shiny_surface_shows_wrong_normals_sooner() {
    let (smooth, mut faceted) = (shapes::icosphere(1.0, 4), shapes::icosphere(1.0, 2));
    faceted.normals = None;
    let levels = [smooth, faceted];
    let shiny = switch_errors(&levels, Record { roughness: 0.1, metallic: 1.0, ..matte(GREY) });
    assert!(shiny[1] > 1.3 * switch_errors(&levels, matte(GREY))[1]);
}

#[test]
fn sliding_uvs_count_by_what_the_texture_does() {
    let mut slid = square(1.0, 0.0);
    slid.uv0.iter_mut().flatten().for_each(|uv| uv[0] += 0.03);
    let levels = [square(1.0, 0.0), slid];
    let error_with = |texel: fn(u32) -> u8| {
        let textures =
            [Texture::new([([64, 1], (0..64).flat_map(|x| [texel(x); 4]).collect())], true).unwrap()];
        let base_color_texture = TextureSlot { texture: 0.into(), ..TextureSlot::default() };
        let material = Material::new(&Record { base_color_texture, ..matte([1.0; 3]) }, &textures, &[]);
        errors_of(&[mesh_at(&levels, &material, &[[0.0; 3]])])[0][1]
    };
    assert!(error_with(|x| if x % 16 < 8 { 255 } else { 0 }) > 0.1);
    assert!(error_with(|_| 200) < 0.01);
}

#[test]
fn a_small_lost_part_counts_though_the_mean_hides_it() {
    let (ball, knob) = (shapes::icosphere(1.0, 5), shapes::icosphere(0.04, 2));
    let errors = switch_errors(&[joined(&ball, &knob, [1.2, 0.0, 0.0]), ball], matte([1.0; 3]));
    // The knob may go once it is two or three pixels wide.
    assert!((0.08 / 3.5..0.08).contains(&errors[1]), "{errors:?}");
}

/// The faces of a ball around +z.
fn label(radius: f32) -> Geometry {
    let mut label = shapes::icosphere(radius, 4);
    let is_on_cap = |face: &&[u32; 3]| face.iter().all(|&at| label.positions[at as usize][2] > 0.7);
    label.indices = label.triangles().iter().filter(is_on_cap).flatten().copied().collect();
    label
}

#[test]
fn a_level_waits_while_one_layer_shows_through_another() {
    let (white, red) = (material(matte([0.9; 3])), material(matte([0.7, 0.02, 0.02])));
    let body = [shapes::icosphere(1.0, 4)];
    let mut dented = label(1.002);
    dented.positions.iter_mut().step_by(40).for_each(|point| *point = point.map(|axis| axis * 0.99));
    let labels = [label(1.002), dented];

    let alone = errors_of(&[mesh_at(&labels, &red, &[[0.0; 3]])])[0][1];
    let two_meshes =
        errors_of(&[mesh_at(&body, &white, &[[0.0; 3]]), mesh_at(&labels, &red, &[[0.0; 3]])])[1][1];
    let levels = labels.iter().map(|label| Level::new(vec![(&body[0], &white), (label, &red)], 1.0));
    let one_mesh = errors_of(&[Mesh::new(levels.collect(), vec![DAffine3::IDENTITY])])[0][1];
    // The label is 1.4 wide, so at 0.2 it has seven pixels.
    assert!(alone < 0.03 && two_meshes > 0.2 && one_mesh > 0.2, "{alone} {two_meshes} {one_mesh}");
}

#[test]
fn a_hidden_mesh_still_looks_right_alone() {
    let (shell, core, grey) = (balls(1.0), balls(0.5), material(matte(GREY)));
    let hidden = errors_of(&[mesh_at(&shell, &grey, &[[0.0; 3]]), mesh_at(&core, &grey, &[[0.0; 3]])]);
    let alone = switch_errors(&core, matte(GREY));
    // A part may be half as wrong again as a whole model, and any level will do once it is 8 pixels wide.
    let is_held = |level: usize| hidden[1][level] > (alone[level] / 1.5).min(0.99 / 8.0);
    assert!((2..5).all(is_held), "{hidden:?} {alone:?}");
}

#[test]
fn a_part_that_strays_by_half_a_pixel_comes_in_unless_the_model_shows_it() {
    let (shell, [grey, darker]) = (balls(1.0), [GREY, [0.5; 3]].map(|color| material(matte(color))));
    let core = shapes::icosphere(0.5, 3);
    let error_at = |x: f64| {
        // Its level keeps the shape and loses the look, as that of a fine grille does.
        let levels = vec![Level::new(vec![(&core, &grey)], 0.0), Level::new(vec![(&core, &darker)], 0.005)];
        let core = Mesh::new(levels, vec![DAffine3::from_translation(DVec3::X * x)]);
        errors_of(&[mesh_at(&shell, &grey, &[[0.0; 3]]), core])[1][1]
    };
    let [hidden, seen] = [0.0, 1.5].map(error_at);
    // By its look alone, it would wait until it is 8 pixels wide, at 0.125.
    assert!((0.01..0.06).contains(&hidden) && seen > 0.125, "{hidden} {seen}");
}

#[test]
fn a_level_is_judged_in_poses_and_morphs() {
    let (ball, grey) = (shapes::icosphere(1.0, 4), material(matte(GREY)));
    let is_top = |point: &[f32; 3]| point[1] > 0.8;
    let at_rest = switch_errors(&[ball.clone(), ball.clone()], matte(GREY))[1];

    let mut morphed = [ball.clone(), ball.clone()];
    let offsets =
        |height: f32| ball.positions.iter().map(|it| [0.0, f32::from(is_top(it)) * height, 0.0]).collect();
    (morphed[0].morphs, morphed[1].morphs) = (vec![Morph::new(offsets(0.4))], vec![Morph::new(offsets(0.0))]);
    assert!(switch_errors(&morphed, matte(GREY))[1] > 0.2 && at_rest < 0.01);

    let mut skinned = [ball.clone(), ball.clone()];
    let on_joint = |joint: bool| Influence { joints: [joint.into(), 0, 0, 0], weights: [1.0, 0.0, 0.0, 0.0] };
    skinned[0].influences = Some(ball.positions.iter().map(|it| on_joint(is_top(it))).collect());
    skinned[1].influences = Some(vec![on_joint(false); ball.positions.len()]);
    let raised_by = |height: f32| [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0, height, 0.0]];
    let poses = [Pose::new(vec![raised_by(0.0), raised_by(0.4)], Vec::new())];
    let mut mesh = mesh_at(&skinned, &grey, &[[0.0; 3]]);
    mesh.poses = &poses;
    assert!(errors_of(&[mesh])[0][1] > 0.2);
}

#[test]
fn errors_are_in_mesh_units_wherever_the_mesh_stands() {
    let (levels, grey) = (balls(1.0), material(matte(GREY)));
    let plain = switch_errors(&levels, matte(GREY));
    for scale in [1e-12, 1e12] {
        let mut mesh = mesh_at(&levels, &grey, &[]);
        mesh.placements =
            vec![DAffine3::from_scale(DVec3::splat(scale)) * DAffine3::from_translation(DVec3::X * 1e7)];
        let placed = errors_of(&[mesh]).remove(0);
        let scaled = switch_errors(&balls(scale as f32), matte(GREY));
        for level in 2..5 {
            assert!((placed[level] / plain[level] - 1.0).abs() < 0.02, "{placed:?} {plain:?}");
            assert!((scaled[level] / scale as f32 / plain[level] - 1.0).abs() < 0.02, "{scaled:?} {plain:?}");
        }
    }
}

#[test]
fn meshes_that_show_nothing_get_finite_rising_errors() {
    let (point, line) =
        (Geometry::unindexed(vec![[1.0; 3]; 3]), Geometry::unindexed(vec![[0.0; 3], [1.0; 3], [2.0; 3]]));
    let (points, lines, levels) = ([point.clone(), point], [line, Geometry::default()], balls(1.0));
    let grey = material(matte(GREY));
    let mut flattened = mesh_at(&levels, &grey, &[]);
    flattened.placements =
        vec![DAffine3::from_scale(DVec3::ZERO), DAffine3::from_scale(DVec3::new(1.0, 0.0, 1.0))];
    let meshes = [mesh_at(&points, &grey, &[[0.0; 3]]), mesh_at(&lines, &grey, &[[0.0; 3]]), flattened];
    for errors in errors_of(&meshes).into_iter().chain(errors_of(&meshes[..2])) {
        assert!(errors.is_sorted() && errors.iter().all(|error| error.is_finite()), "{errors:?}");
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let (large, small, grey) = (balls(1.0), balls(0.4), material(matte(GREY)));
    let meshes =
        [mesh_at(&large, &grey, &[[0.0; 3]]), mesh_at(&small, &grey, &[[1.0, 0.0, 0.0], [0.0, 1.2, 0.0]])];
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| errors_of(&meshes))
    };
    assert_eq!(on(1), on(5));
}
