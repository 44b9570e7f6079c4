//! Draco meshes and Basis textures, as their reference encoders wrote them into `testdata/compressed`.

use std::fs;

use glam::{Vec3, Vec4};
use wsg_bake::{Pixels, import};
use wsg_geometry::Geometry;
use wsg_testdata::textured_square;

use crate::support::*;
use crate::textures::psnr;

pub fn decoded(image: &[u8]) -> Pixels {
    let scratch = Scratch::new();
    import(scratch.write("a.glb", textured_square(image).glb()), &levels(1)).unwrap().images[0]
        .decode()
        .unwrap()
}

#[test]
fn basis_textures_decode_to_the_picture_that_was_encoded() {
    let file = |name: &str| decoded(&fs::read(testdata("compressed").join(name)).unwrap());
    let picture = file("picture.tga");
    for (name, least_psnr, alpha_slack) in [("etc1s.ktx2", 30.0, 8), ("uastc.ktx2", 36.0, 8)] {
        let got = file(name);
        assert!(psnr(&got, &picture) > least_psnr, "{name}: {}", psnr(&got, &picture));
        let alpha_error =
            got.rgba.iter().zip(&picture.rgba).skip(3).step_by(4).map(|(a, b)| a.abs_diff(*b)).max();
        assert!(alpha_error <= Some(alpha_slack), "{name}: {alpha_error:?}");
    }
}

/// Whether two vertices agree to within Draco's default quantization.
fn are_twins((a, i): (&Geometry, usize), (b, j): (&Geometry, usize)) -> bool {
    let normal = |of: &Geometry, at: usize| Vec3::from(of.normals.as_ref().unwrap()[at]);
    let color = |of: &Geometry, at: usize| of.colors.as_ref().map_or(Vec4::ONE, |all| all[at].into());
    let forearm_share = |of: &Geometry, at: usize| {
        let slots = of.influences.iter().flat_map(|all| all[at].joints.into_iter().zip(all[at].weights));
        slots.filter(|slot| slot.0 == 1).map(|slot| slot.1).sum::<f32>()
    };
    let swell = |of: &Geometry, at: usize| of.morphs.first().map(|morph| morph.positions[at]);
    Vec3::from(a.positions[i]).distance(b.positions[j].into()) < 3e-4
        && normal(a, i).distance(normal(b, j)) < 0.01
        && color(a, i).distance(color(b, j)) < 0.01
        && (forearm_share(a, i) - forearm_share(b, j)).abs() < 0.01
        && swell(a, i) == swell(b, j)
}

#[test]
fn draco_meshes_have_the_triangles_of_their_plain_twins() {
    for name in ["terrain", "arm"] {
        let [plain, draco] = [format!("models/{name}.glb"), format!("compressed/{name}-draco.glb")]
            .map(|path| import(testdata(&path), &levels(1)).unwrap().meshes);
        assert_eq!(plain.len(), draco.len());
        for (plain, draco) in plain.iter().zip(&draco).map(|(a, b)| (&a.primitives[0], &b.primitives[0])) {
            // A seam has two vertices that are alike, so the first stands for both.
            let faces = |of: &Geometry| {
                let twin = |at| {
                    (0..plain.positions.len()).find(|&other| are_twins((of, at), (plain, other))).unwrap()
                };
                let twins: Vec<_> = (0..of.positions.len()).map(twin).collect();
                canonical(of.triangles().iter().map(|face| face.map(|vertex| twins[vertex as usize])))
            };
            assert!(faces(plain) == faces(draco), "{name}");
        }
    }
}
