//! The corners of each format's specification, mostly from `testdata/formats`.

use std::fs;

use glam::{DVec3, Vec3};
use wsg_bake::{Options, Pixels, Textures};
use wsg_formats::AlphaMode;
use wsg_geometry::{Geometry, Morph, Pose, Shading};
use wsg_testdata::textured_square;

use crate::support::*;

fn exact_textures() -> Options {
    let mut options = levels(1);
    options.settings.textures = Some(Textures::Rgba);
    options
}

/// The blob and the warnings.
#[track_caller]
fn case(name: &str) -> (Owned, Vec<String>) {
    let baked = wsg_bake::bake(testdata("formats").join(name), &exact_textures()).unwrap();
    (verified(baked.to_bytes().unwrap()), baked.warnings)
}

fn texels(blob: &Owned) -> Vec<[u8; 4]> {
    Pixels::of_texture(blob, &blob.textures()[0], 0).unwrap().rgba.as_chunks().0.to_vec()
}

#[test]
fn flat_normals_follow_a_morph() {
    let (blob, wanted) = (case("morph_flat.gltf").0, corners(&case("morph_flat_ref.gltf").0, 0, 0)[0].normal);
    let deformation = blob.primitive_deformation(0).unwrap();
    assert_eq!(deformation.morph_stride(), 6);
    let offsets = blob.morph_offsets_of(deformation);
    for (vertex, offsets) in blob.vertices_of(&blob.primitives()[0]).zip(offsets.chunks(6)) {
        assert!(Vec3::from(vertex.normal).distance(wanted.into()) > 0.1, "the morph turns it");
        let morphed = (Vec3::from(vertex.normal) + Vec3::from_slice(&offsets[3..])).normalize();
        assert!(morphed.abs_diff_eq(wanted.into(), 1e-5), "{morphed} {wanted:?}");
    }
}

#[test]
fn coplanar_faces_get_their_own_normals_when_a_morph_folds_them() {
    let corners = vec![[0.0; 3], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]];
    let mut square = Geometry::new(corners, vec![0, 1, 2, 0, 2, 3]);
    square.morphs = vec![Morph::new(vec![[0.0; 3], [0.0, 0.0, 1.0], [0.0; 3], [0.0; 3]])];
    for weight in [0.3, 1.0] {
        let pose = Pose::new(Vec::new(), vec![weight]);
        let got = square.clone().with_derived_normals(Shading::Flat).posed(&pose);
        let wanted = square.posed(&pose).with_derived_normals(Shading::Flat);
        let normal = |of: &Geometry, corner: usize| {
            Vec3::from(of.normals.as_ref().unwrap()[of.indices[corner] as usize])
        };
        assert!((0..6).all(|corner| normal(&got, corner).abs_diff_eq(normal(&wanted, corner), 1e-5)));
    }
}

#[test]
fn generated_tangents_follow_the_normal_maps_transform() {
    let [turned, wanted] =
        ["normal_turned.gltf", "normal_turned_ref.gltf"].map(|name| corners(&case(name).0, 0, 0));
    for (got, wanted) in turned.iter().zip(&wanted) {
        assert!(glam::Vec4::from(got.tangent).abs_diff_eq(wanted.tangent.into(), 1e-5), "{got:?} {wanted:?}");
    }
    // A quarter turn and a mirror, against the same mapping written into the UVs.
    let tangent = |transform: serde_json::Value, map: fn([f32; 2]) -> [f32; 2]| {
        let mut square = wsg_testdata::surface([1, 1], |u, v| glam::dvec3(u, v, 0.0));
        square.uv0.iter_mut().flatten().for_each(|uv| *uv = map(*uv));
        let mut gltf = textured_square(&fs::read(testdata("formats/tilt.png")).unwrap());
        let mesh = gltf.mesh("", &[(&square, Some(0))]);
        let extensions = serde_json::json!({ "KHR_texture_transform": transform });
        gltf.json["materials"][0] =
            serde_json::json!({ "normalTexture": { "index": 0, "extensions": extensions } });
        glam::Vec4::from(corners(&bake(&gltf, &levels(1)), mesh, 0)[0].tangent)
    };
    let transformed =
        tangent(serde_json::json!({ "rotation": std::f64::consts::FRAC_PI_2, "scale": [-1, 1] }), |uv| uv);
    assert!(transformed.abs_diff_eq(tangent(serde_json::json!({}), |[u, v]| [v, u]), 1e-5));
}

/// The corners of level 0 of every node's mesh, in the scene.
fn placed_points(blob: &Owned) -> Vec<DVec3> {
    let of_node = |node: &wsg_formats::Node| {
        let origin = Vec3::from(node.parent_from_node[3]).as_dvec3();
        let corners = corners(blob, node.mesh.get().unwrap(), 0).into_iter();
        corners.map(move |corner| origin + Vec3::from(corner.position).as_dvec3())
    };
    blob.nodes().iter().flat_map(of_node).collect()
}

#[test]
fn far_coordinates_keep_their_shape_with_the_offset_in_the_node() {
    let text = fs::read_to_string(testdata("formats/utm.ply")).unwrap();
    let rows = || text.lines().skip_while(|&line| line != "end_header").skip(1);
    let numbers = |row: &str| row.split(' ').map(|word| word.parse::<f64>().unwrap()).collect::<Vec<_>>();
    let points: Vec<_> = rows().take(81).map(|row| DVec3::from_slice(&numbers(row))).collect();
    let faces: Vec<_> = rows().skip(81).map(|row| [1, 2, 3].map(|at| numbers(row)[at] as usize)).collect();
    let spelled = |point: DVec3| format!("{} {} {}", point.x, point.y, point.z);
    let vertices: String = points.iter().map(|&point| format!("v {}\n", spelled(point))).collect();
    let obj: String = faces.iter().map(|[a, b, c]| format!("f {} {} {}\n", a + 1, b + 1, c + 1)).collect();
    let facet = |face: &[usize; 3]| {
        let corners = face.map(|vertex| format!("vertex {}\n", spelled(points[vertex]))).concat();
        format!("facet\nouter loop\n{corners}endloop\nendfacet\n")
    };
    let near_home = "o home\nv 0 0 0\nv 0.01 0 0\nv 0 0.01 0\nf -1 -2 -3\n";
    let home = [DVec3::ZERO, DVec3::X * 0.01, DVec3::Y * 0.01];
    for (name, text, more) in [
        ("a.ply", text.clone(), &[][..]),
        ("a.obj", format!("{vertices}{obj}"), &[]),
        ("two.obj", format!("{vertices}{obj}{near_home}"), &home),
        ("a.stl", format!("solid\n{}endsolid\n", faces.iter().map(facet).collect::<String>()), &[]),
    ] {
        let (blob, warnings) = try_bake(name, text, &levels(1)).unwrap();
        let got = placed_points(&blob);
        let is_kept = |point: &DVec3| got.iter().any(|other| other.distance(*point) < 1e-6);
        assert!(points.iter().chain(more).all(is_kept) && warnings.is_empty(), "{name}");
    }
}

#[test]
fn printed_floats_stay_where_they_are_however_far() {
    let [x, y] = [1000.001_f32, 1000.002];
    let (blob, _) =
        try_bake("a.obj", format!("v {x} 0 0\nv {y} 0 0\nv {x:.6} 0.001 0\nf 1 2 3"), &levels(1)).unwrap();
    assert_eq!(blob.nodes()[0].parent_from_node[3], [0.0; 3]);
    assert_eq!((blob.meshes()[0].bounds.min[0], blob.meshes()[0].bounds.max[0]), (x, y));
}

#[test]
fn obj_groups_stay_in_their_object_unless_they_are_levels() {
    for name in ["obj_bare_group.obj", "obj_o_and_g.obj"] {
        let blob = bake_file(&testdata("formats").join(name), &levels(2));
        assert_eq!(
            (blob.meshes().len(), blob.nodes().len(), triangle_counts(&blob, 0)),
            (1, 1, vec![2, 1]),
            "{name}"
        );
        assert_eq!(blob.name(blob.meshes()[0].name), "rock");
    }
}

#[test]
fn every_legal_form_of_an_mtl_value_bakes() {
    let (blob, warnings) = case("mtl_halo.obj");
    let material = blob.materials()[0];
    assert_eq!((material.base_color, material.alpha_mode), ([1.0, 0.0, 0.0, 0.5], AlphaMode::Blend));
    assert!(matches!(&warnings[..], [only] if only.contains("halo")));

    let (blob, warnings) = case("mtl_xyz.obj");
    let color = Vec3::from_slice(&blob.materials()[0].base_color);
    assert!(color.abs_diff_eq(Vec3::new(0.735, 0.183, 0.172), 1e-3) && warnings.is_empty(), "{color}");

    let scratch = Scratch::new();
    scratch.write("a.mtl", "newmtl m\nKd spectral ident.rfl 1.0\nmap_aat on\n");
    let path = scratch.write("a.obj", "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl m\nf 1 2 3");
    assert_eq!(wsg_bake::bake(path, &levels(1)).unwrap().warnings, ["spectral colours are left out (m)"]);
}

#[test]
fn the_first_material_library_wins() {
    assert_eq!(case("mtl_first.obj").0.materials()[0].base_color, [1.0, 0.0, 0.0, 1.0]);
}

#[test]
fn padding_between_jpeg_headers_is_skipped() {
    let padded = fs::read(testdata("formats/j_pad.jpg")).unwrap();
    let tables = padded.windows(2).position(|marker| marker == [0xff, 0xdb]).unwrap();
    let clean = [&padded[..20], &padded[tables..]].concat();
    assert!(clean.len() < padded.len());
    assert_eq!(texels(&case("jpeg_pad.obj").0), texels(&bake(&textured_square(&clean), &exact_textures())));
}

#[test]
fn a_red_green_basis_texture_keeps_its_green() {
    let texels = texels(&case("ktx_rg.gltf").0);
    assert!(texels.iter().all(|&[x, y, ..]| x.abs_diff(200) <= 3 && y.abs_diff(60) <= 3), "{texels:?}");
}

#[test]
fn black_in_bc1_without_alpha_is_opaque() {
    assert_eq!(texels(&case("ktx_bc1.obj").0), [[0, 0, 0, 255]; 16]);
}

#[test]
fn ktx_orientation_swizzle_and_premultiplied_alpha_are_followed() {
    let up = texels(&case("ktx_up.obj").0);
    assert_eq!((up[0], up[15]), ([255, 0, 0, 255], [0, 0, 255, 255]));

    // The file's 4x4 texels become 0, 1, 2.. in red, and its one key is replaced.
    let changed = |entry: &[u8], change: &dyn Fn(&mut [u8])| {
        let mut file = fs::read(testdata("formats/up.ktx2")).unwrap();
        file[0x94..0xac].fill(0);
        file[0x94] = entry.len() as u8;
        file[0x98..][..entry.len()].copy_from_slice(entry);
        (0..)
            .zip(file[0xb0..].chunks_mut(4))
            .for_each(|(at, texel)| texel.copy_from_slice(&[at, 50, 60, 85]));
        change(&mut file);
        texels(&bake(&textured_square(&file), &exact_textures()))
    };
    for (orientation, first) in [("rd", 0), ("ld", 3), ("ru", 12), ("lu", 15)] {
        assert_eq!(changed(format!("KTXorientation\0{orientation}\0").as_bytes(), &|_| {})[0][0], first);
    }
    assert_eq!(changed(b"KTXswizzle\0ba01\0", &|_| {})[0], [60, 85, 0, 255]);
    // The descriptor's transfer function becomes linear, and its flags say premultiplied.
    assert_eq!(changed(b"", &|file| file[0x76..0x78].fill(1))[1], [3, 150, 180, 85]);
}

#[test]
fn extensions_that_change_no_triangle_are_warnings() {
    for (name, text) in
        [("material_lod.gltf", "MSFT_lod on materials"), ("selectability.gltf", "KHR_node_selectability")]
    {
        let (blob, warnings) = case(name);
        assert!(matches!(&warnings[..], [only] if only.contains(text)), "{warnings:?}");
        assert_eq!(triangle_counts(&blob, 0), [128]);
    }
}

#[test]
fn a_huge_morph_offset_is_kept_and_measured() {
    let blob = bake_file(&testdata("formats/huge_morph_offset.glb"), &levels(3));
    assert_eq!(triangle_counts(&blob, 0), [1024, 512, 256]);
    assert!(blob.morph_targets_of(blob.mesh_deformation(0).unwrap())[0].reach > 9e17);
}
