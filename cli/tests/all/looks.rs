//! What pictures decide: switch errors, levels of the whole model, and smooth normals.

use glam::Vec3;
use serde_json::{Value, json};
use wsg_geometry::{Geometry, shapes};
use wsg_testdata::{Gltf, arm, ply, rock};

use crate::support::*;

/// The levels of each mesh, as a bake with `--json` reports them.
fn baked_levels(scratch: &Scratch, command: &str) -> Vec<Vec<Value>> {
    let json = scratch.run(&format!("{command} --json --force")).exits(0).json();
    let meshes = json["files"][0]["meshes"].as_array().unwrap();
    meshes.iter().map(|mesh| mesh["levels"].as_array().unwrap().clone()).collect()
}

fn column(levels: &[Value], key: &str) -> Vec<f64> {
    levels.iter().map(|level| level[key].as_f64().unwrap()).collect()
}

/// The triangles of the whole model at each level.
fn model_counts(scratch: &Scratch, command: &str) -> Vec<u64> {
    let json = scratch.run(&format!("{command} --json --force")).exits(0).json();
    let levels = json["files"][0]["model"]["levels"].as_array().unwrap();
    levels.iter().map(|level| level["triangles"].as_u64().unwrap()).collect()
}

#[track_caller]
fn assert_met(counts: &[u64], budgets: &[u64]) {
    let is_met = |(count, budget): (&u64, &u64)| (budget * 9 / 10..=*budget).contains(count);
    assert!(counts.len() == budgets.len() + 1 && counts[1..].iter().zip(budgets).all(is_met), "{counts:?}");
}

/// A ball with a smaller one hidden in it, and six pebbles of one mesh around it.
fn shrine() -> Scratch {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::default());
    for (name, radius) in [("shell", 1.0), ("core", 0.5)] {
        let mesh = gltf.mesh(name, &[(&shapes::icosphere(radius, 4), None)]);
        gltf.root(json!({ "mesh": mesh }));
    }
    let pebble = gltf.mesh("pebble", &[(&shapes::icosphere(0.05, 3), None)]);
    for step in 0..6 {
        gltf.root(json!({ "mesh": pebble, "translation": [f64::from(step) * 0.3 - 0.75, 1.2, 0] }));
    }
    scratch.write("shrine.glb", gltf.glb());
    scratch
}

#[test]
fn pictures_change_the_switch_errors_and_not_the_proven_ones() {
    let scratch = Scratch::new();
    scratch.write("rock.ply", ply(&rock(4)));
    let [seen, unseen] = ["", "--looks=false"]
        .map(|flag| baked_levels(&scratch, &format!("rock.ply --levels 5 {flag}")).remove(0));
    assert_eq!(column(&seen, "error"), column(&unseen, "error"));
    assert_eq!(column(&unseen, "switch_error"), column(&unseen, "error"));
    assert_ne!(column(&seen, "switch_error"), column(&unseen, "switch_error"));
}

#[test]
fn an_automatic_chain_has_no_level_that_is_never_drawn() {
    let scratch = Scratch::with_models(".", &["showpiece.glb", "arm.glb", "gear.stl"]);
    // Every level of a flat sheet is exact, so only the coarsest is of use.
    scratch.write("sheet.glb", Gltf::of(&shapes::plane(1.0, 16)).glb());
    for name in ["showpiece.glb", "arm.glb", "gear.stl", "sheet.glb"] {
        for levels in baked_levels(&scratch, name) {
            let errors = column(&levels, "switch_error");
            assert!(errors[1..].is_sorted_by(|a, b| a < b), "{name}: {errors:?}");
        }
    }
    assert_eq!(
        column(&baked_levels(&scratch, "sheet.glb --levels 3")[0], "triangles"),
        [512.0, 256.0, 128.0]
    );
}

#[test]
fn the_bias_multiplies_switch_errors_in_both_outputs_and_for_single_meshes() {
    let scratch = shrine();
    let errors = |command: &str| -> Vec<Vec<f64>> {
        baked_levels(&scratch, command).iter().map(|levels| column(levels, "switch_error")).collect()
    };
    let assert_scaled = |biased: &[f64], plain: &[f64], factor: f64| {
        let agrees = |(a, b): (&f64, &f64)| (a - b * factor).abs() <= 1e-6 * a;
        assert!(
            plain[1] > 0.0 && biased.len() == plain.len() && biased.iter().zip(plain).all(agrees),
            "{biased:?} {plain:?} {factor}"
        );
    };
    let plain = errors("shrine.glb");
    assert_scaled(&errors("shrine.glb --lod-bias 2")[0], &plain[0], 2.0);
    assert_scaled(&errors("shrine.glb --lod-bias 0.25 -o out.glb")[2], &plain[2], 0.25);

    let coverage = |bias: u32| {
        scratch.run(&format!("shrine.glb --lod-bias {bias} -o out.glb")).exits(0);
        let json = json_of(&scratch.read("out.glb"));
        json["nodes"][0]["extras"]["MSFT_screencoverage"][4].as_f64().unwrap()
    };
    assert!((coverage(1) / coverage(2) - 4.0).abs() < 1e-3);

    scratch.write("wsg.toml", "[[override]]\nmesh = \"core\"\nlod-bias = 3");
    let biased = errors("shrine.glb");
    assert_scaled(&biased[0], &plain[0], 1.0);
    assert_scaled(&biased[1], &plain[1], 3.0);
}

#[test]
fn bad_biases_and_counts_are_refused() {
    let scratch = shrine();
    for flags in ["--lod-bias 0", "--lod-bias nan", "--triangles 0", "--triangles 50,100", "--triangles 9,,1"]
    {
        scratch.run(&format!("shrine.glb {flags}")).exits(2).complains("such as");
    }
    scratch.run("shrine.glb --triangles 100 --levels 3").exits(2).complains("cannot be used with");
    for (config, cause) in [
        ("triangles = [100]\nratio = 0.5", "`triangles` excludes"),
        ("[[override]]\nmesh = \"core\"\ntriangles = [100]", "apply to whole files"),
    ] {
        scratch.write("wsg.toml", config);
        scratch.run("shrine.glb").exits(1).complains("wsg.toml").complains(cause);
    }
}

#[test]
fn the_model_meets_each_count_and_the_triangles_go_where_they_show() {
    let scratch = shrine();
    for output in ["out.glb", "out.wsg"] {
        let counts = model_counts(&scratch, &format!("shrine.glb --triangles 6000,1000,100 -o {output}"));
        assert_met(&counts, &[6000, 1000, 100]);
    }
    let blob = scratch.blob("out.wsg");
    let [shell, core, pebble] = [0, 1, 2].map(|mesh| triangles(&blob, mesh, 2).len());
    assert!(shell > 10 * core && shell > 5 * pebble, "{shell} {core} {pebble}");

    scratch.run("export out.wsg --level 2 -o level.glb").exits(0);
    assert_eq!(model_counts(&scratch, "level.glb --levels 1"), [(shell + core + 6 * pebble) as u64]);
}

#[test]
fn a_mesh_that_is_left_out_keeps_a_true_error() {
    let scratch = shrine();
    scratch.run("shrine.glb --triangles 40").exits(0);
    let blob = scratch.blob("shrine.wsg");
    let [[a, b, c]] = triangles(&blob, 1, 1)[..] else { panic!("the hidden core is kept") };
    assert!(a.position == b.position && b.position == c.position);
    assert!((1.0..1.01).contains(&blob.levels_of(&blob.meshes()[1])[1].error));
}

#[test]
fn counts_come_from_a_config_and_leave_meshes_with_settings_of_their_own_alone() {
    let scratch = shrine();
    scratch.write("wsg.toml", "triangles = [8000, 6000]\n[[override]]\nmesh = \"core\"\nlevels = 1");
    assert_met(&model_counts(&scratch, "shrine.glb"), &[8000, 6000]);
    assert_eq!(triangle_counts(&scratch.blob("shrine.wsg"), 1), [5120]);
    assert_eq!(model_counts(&scratch, "shrine.glb --levels 2"), [17920, 8960]);
    scratch.run("shrine.glb --triangles 3000").exits(0);
    assert!(triangle_counts(&scratch.blob("shrine.wsg"), 1)[1] < 3000, "flags win over overrides");
}

#[test]
fn a_count_that_cannot_be_met_gives_a_note() {
    let scratch = shrine();
    let run = |flags: &str| scratch.run(&format!("shrine.glb --strict {flags}")).exits(0);
    run("--triangles 100000,5000").complains("level 1: wanted 100000, got 17920: the source has no more");
    assert_eq!(triangle_counts(&scratch.blob("shrine.wsg"), 0)[..2], [5120, 5120]);
    run("--triangles 100 --max-error 0.1%").complains("wanted 100").complains("cannot be reduced further");
}

#[test]
fn tiles_let_go_of_their_shared_border_only_for_a_count_that_needs_it() {
    let scratch = Scratch::with_models(".", &["terrain.glb"]);
    let roomy = scratch.run("terrain.glb --triangles 400 --json").exits(0).json();
    assert_eq!([&roomy["files"][0]["missed_targets"], &roomy["files"][0]["notes"]], [&json!([]); 2]);
    scratch.run("terrain.glb --triangles 20 --far off").exits(0).complains("shared borders may part");
    let tight = scratch.run("terrain.glb --triangles 20 --far off --json").exits(0).json();
    assert_eq!(tight["files"][0]["missed_targets"], json!([]));
    assert_met(&model_counts(&scratch, "terrain.glb --triangles 400,20"), &[400, 20]);
    scratch.run("terrain.glb --triangles 20 --lock-borders").exits(0).complains("cannot be reduced further");
}

#[test]
fn a_count_is_met_where_seams_stall_the_chain() {
    let (scratch, ball) = (Scratch::new(), shapes::icosphere(1.0, 3));
    // Every face is an island of the atlas, far from its neighbours'.
    let corners: Vec<u32> = (0..ball.indices.len() as u32).collect();
    let uv = |&corner: &u32| {
        let (cell, [right, down]) =
            (corner / 3 * 577 % 1296, [[0.0, 0.0], [0.7, 0.0], [0.0, 0.7]][corner as usize % 3]);
        [((cell % 36) as f32 + right) / 36.0, ((cell / 36) as f32 + down) / 36.0]
    };
    let mut shattered = ball.gather(&ball.indices, corners.clone());
    shattered.uv0 = Some(corners.iter().map(uv).collect());
    scratch.write("ball.glb", Gltf::of(&shattered).glb());
    assert_met(&model_counts(&scratch, "ball.glb --triangles 300,60"), &[300, 60]);
    let errors = column(&baked_levels(&scratch, "ball.glb --triangles 300,60")[0], "error");
    assert!(errors[1] > 0.005 && errors[2] < 0.5, "{errors:?}");
}

#[test]
fn hidden_faces_go_first() {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::default());
    let (shell, core) = (shapes::icosphere(1.0, 4), shapes::icosphere(0.8, 4));
    let mesh = gltf.mesh("nut", &[(&shell, None), (&core, None)]);
    gltf.root(json!({ "mesh": mesh }));
    scratch.write("nut.glb", gltf.glb());
    let shell_triangles = |flag: &str| {
        scratch.run(&format!("nut.glb --ratios 0.1 {flag}")).exits(0);
        let faces = triangles(&scratch.blob("nut.wsg"), 0, 1);
        faces.iter().filter(|face| Vec3::from(face[0].position).length() > 0.93).count()
    };
    let (weighed, even) = (shell_triangles(""), shell_triangles("--looks=false"));
    assert!(weighed > 768 && even < 640, "{weighed} and {even} of 1024");
}

#[test]
fn counts_suit_single_meshes_characters_and_an_artists_levels() {
    let scratch = Scratch::new();
    scratch.write("rock.ply", ply(&rock(4)));
    scratch.write("arm.glb", arm().glb());
    scratch.write("authored.glb", std::fs::read(testdata("models/rock.glb")).unwrap());
    assert_eq!(model_counts(&scratch, "rock.ply --triangles 1000,300"), [2048, 1000, 300]);
    assert_met(&model_counts(&scratch, "arm.glb --triangles 300,100"), &[300, 100]);
    let authored = model_counts(&scratch, "authored.glb --levels 2")[1];
    assert_eq!(
        model_counts(&scratch, &format!("authored.glb --triangles {authored},40"))[1..],
        [authored, 40]
    );
}

#[test]
fn a_large_coarse_part_keeps_its_triangles_beside_tiny_dense_ones() {
    let scratch = Scratch::new();
    scratch.write("mixed.glb", std::fs::read(testdata("looks/mixed-sizes.glb")).unwrap());
    let json = scratch.run("mixed.glb --triangles 1620 --json").exits(0).json();
    let levels = json["files"][0]["model"]["levels"].as_array().unwrap();
    assert_eq!(levels[0]["triangles"], 4 * 1620);
    assert!(column(levels, "error")[1] < 0.05 && (1458.0..=1620.0).contains(&column(levels, "triangles")[1]));
}

fn baked_without_normals(shape: Geometry) -> Owned {
    try_bake("shape.ply", ply(&shape), &levels(8)).unwrap().0
}

#[test]
fn derived_normals_keep_a_ball_smooth_at_every_level() {
    let blob = baked_without_normals(shapes::icosphere(1.0, 4));
    assert_eq!(triangle_counts(&blob, 0)[7], 40);
    for corner in corners(&blob, 0, 7) {
        assert!(Vec3::from(corner.normal).dot(Vec3::from(corner.position).normalize()) > 0.98, "{corner:?}");
    }
    assert_eq!(blob.primitives()[7].vertex_count, 22);
}

#[test]
fn fitted_normals_lie_nearer_to_level_zeros() {
    let (scratch, radii) = (Scratch::new(), Vec3::new(1.0, 0.6, 0.3));
    let mut egg = shapes::icosphere(1.0, 5);
    egg.positions.iter_mut().for_each(|point| *point = (Vec3::from(*point) * radii).to_array());
    scratch.write("egg.ply", ply(&egg));
    let deviation = |flag: &str| {
        scratch.run(&format!("egg.ply --ratios 0.02 {flag}")).exits(0);
        let of_face = |face: &[wsg_formats::Vertex; 3]| {
            let normal = face.iter().map(|corner| Vec3::from(corner.normal)).sum::<Vec3>();
            let centre = face.iter().map(|corner| Vec3::from(corner.position)).sum::<Vec3>();
            normal.normalize().distance_squared((centre / radii / radii).normalize())
        };
        triangles(&scratch.blob("egg.wsg"), 0, 1).iter().map(of_face).sum::<f32>()
    };
    let (fitted, derived) = (deviation(""), deviation("--looks=false"));
    assert!(fitted < 0.6 * derived, "{fitted} {derived}");
}

#[test]
fn derived_normals_keep_a_cylinders_rims_hard_and_its_side_smooth() {
    let blob = baked_without_normals(shapes::cylinder(1.0, 2.0, 48));
    let coarse = triangles(&blob, 0, 3);
    assert!(coarse.len() <= 24, "its sides meet at more than the crease angle");
    for triangle in coarse {
        let [a, b, c] = triangle.map(|corner| Vec3::from(corner.position));
        let is_cap = (b - a).cross(c - a).normalize().y.abs() > 0.7;
        for corner in triangle {
            let position = Vec3::from(corner.position);
            let wanted = if is_cap { Vec3::Y * position.y } else { position.with_y(0.0) };
            assert!(Vec3::from(corner.normal).dot(wanted.normalize()) > 0.95, "{corner:?}");
        }
    }
}

#[test]
fn a_picture_shows_two_blobs_and_where_they_differ() {
    let scratch = Scratch::with_models(".", &["pebble.ply"]);
    scratch.run("pebble.ply --ratios 0.5 -o old.wsg").exits(0);
    scratch.run("pebble.ply --ratios 0.05 -o new.wsg").exits(0);
    scratch.run("diff old.wsg new.wsg --picture out/diff.png").exits(3).prints("level 1");
    let picture = image::load_from_memory(&scratch.read("out/diff.png")).unwrap().into_rgb8();
    let side = picture.width() / 3;
    assert_eq!(picture.height(), 2 * side);
    let tile = |column: u32, row: u32| {
        image::imageops::crop_imm(&picture, column * side, row * side, side, side).to_image()
    };
    let differing =
        |tile: image::RgbImage| tile.pixels().filter(|&pixel| pixel != tile.get_pixel(0, 0)).count();
    assert!(tile(0, 0) == tile(1, 0) && differing(tile(0, 0)) > 10_000 && differing(tile(2, 0)) == 0);
    assert!(tile(0, 1) != tile(1, 1) && differing(tile(2, 1)) > 10_000);

    scratch.run("diff old.wsg old.wsg --picture same.png").exits(0);
    scratch.run("diff old.wsg new.wsg --picture old.wsg").exits(2).complains(".png");
    scratch.run("diff old.wsg pebble.ply --picture bad.png").exits(1).complains("pebble.ply");
    assert!(scratch.path("same.png").exists() && !scratch.path("bad.png").exists());
}

fn case(name: &str, flags: &str) -> Owned {
    let scratch = Scratch::new();
    scratch.write("case.glb", std::fs::read(testdata(&format!("looks/{name}.glb"))).unwrap());
    scratch.run(&format!("case.glb {flags}")).exits(0);
    scratch.blob("case.wsg")
}

#[test]
fn specks_of_a_palette_keep_their_colours_as_points_do() {
    // The rock is star-shaped, and its palette is a row of stripes.
    let stripe_toward = |faces: &[[wsg_formats::Vertex; 3]], direction: Vec3| {
        let is_hit = |face: &&[wsg_formats::Vertex; 3]| {
            let [a, b, c] = face.map(|corner| Vec3::from(corner.position));
            [a.cross(b), b.cross(c), c.cross(a)].iter().all(|side| side.dot(direction) >= 0.0)
        };
        faces.iter().find(is_hit).map(|face| (face[0].uv0[0] * 4.0) as u32)
    };
    let [specks, points] = ["palette-specks", "palette-points"].map(|name| {
        let blob = case(name, "--ratios 0.25");
        let [source, level] = [0, 1].map(|level| triangles(&blob, 0, level));
        assert_eq!(level.len(), 320);
        let mut directions = shapes::icosphere(1.0, 4).positions;
        directions
            .iter_mut()
            .for_each(|it| *it = (glam::Quat::from_rotation_x(1.0) * Vec3::from(*it)).into());
        let has_changed =
            |&&to: &&[f32; 3]| stripe_toward(&source, to.into()) != stripe_toward(&level, to.into());
        directions.iter().filter(has_changed).count() as f64 / directions.len() as f64
    });
    assert!(specks < 0.04 && (specks - points).abs() < 0.005, "{specks} {points}");
    let speck = triangles(&case("palette-specks", "--ratios 0.25"), 0, 0)[0];
    assert_ne!(speck[0].uv0, speck[1].uv0, "level 0 stays exact");
}

#[test]
fn wires_stay_on_their_poles() {
    let blob = case("wires", "--levels 4");
    let errors: Vec<f32> = blob.levels_of(&blob.meshes()[0]).iter().map(|level| level.error).collect();
    assert!(errors[3] < 0.15, "{errors:?}");
}

#[test]
fn a_wall_loses_its_triangles_before_its_windows() {
    let blob = case("windows", "--levels 2");
    let [source, level] = [0, 1].map(|level| triangles(&blob, 0, level));
    assert_eq!([source.len(), level.len()], [288, 144]);
    let panes = |faces: &[[wsg_formats::Vertex; 3]]| {
        let corners = faces.iter().flatten().map(|corner| corner.position).filter(|&[.., z]| z > 3.005);
        let mut corners: Vec<_> = corners.map(|at| at.map(|axis| (axis * 1e4).round() as i32)).collect();
        corners.sort_unstable();
        corners
    };
    assert_eq!(panes(&source).len(), 48 * 6);
    assert_eq!(panes(&level), panes(&source));
}

#[test]
fn a_band_of_another_colour_keeps_more_triangles_than_one_of_the_same() {
    let band_triangles = |color: [f32; 4]| {
        let mut gltf = Gltf::default();
        let [wood, band] = [[0.5, 0.1, 0.05, 1.0], color].map(|color| {
            Some(gltf.push("materials", json!({ "pbrMetallicRoughness": { "baseColorFactor": color } })))
        });
        let parts = [(&shapes::sphere(1.0, 16, 12), wood), (&shapes::cylinder(1.03, 0.4, 16), band)];
        let mesh = gltf.mesh("ball", &parts);
        gltf.root(json!({ "mesh": mesh }));
        let blob = bake(&gltf, &levels(4));
        let bands = blob.primitives().iter().filter(|it| it.material.get() == band);
        bands.map(|it| it.index_count / 3).sum::<u32>()
    };
    let [same, other] = [[0.5, 0.1, 0.05, 1.0], [0.5, 0.6, 0.7, 1.0]].map(band_triangles);
    assert!(other >= same + 8, "{other} against {same}");
}

#[test]
fn the_table_says_what_is_drawn_with_each_mesh_at_its_own_level() {
    let scratch = shrine();
    scratch.run("shrine.glb --far off").exits(0).prints("at 256 px");
    let json = scratch.run("inspect shrine.wsg --json").json();
    let (model, meshes) = (&json["model"], json["meshes"].as_array().unwrap());
    for (drawn, pixels) in model["drawn"].as_array().unwrap().iter().zip([1024.0, 256.0, 64.0, 16.0]) {
        let pixel = model["diameter"].as_f64().unwrap() / pixels;
        let of_mesh = |(mesh, instances): (&Value, u64)| {
            let mut levels = mesh["levels"].as_array().unwrap().iter();
            instances
                * levels.rfind(|it| it["switch_error"].as_f64().unwrap() <= pixel).unwrap()["triangles"]
                    .as_u64()
                    .unwrap()
        };
        assert_eq!(drawn["triangles"], meshes.iter().zip([1, 1, 6]).map(of_mesh).sum::<u64>());
    }
    assert!(model["drawn"][3]["triangles"].as_u64() < model["drawn"][0]["triangles"].as_u64());
}
