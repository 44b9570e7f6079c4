//! OBJ, PLY and STL.

use glam::Vec3;
use wsg_formats::AlphaMode;
use wsg_testdata::png;

use crate::support::*;

const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";

#[track_caller]
fn read(name: &str, text: impl Into<Vec<u8>>) -> Owned {
    try_bake(name, text, &levels(1)).unwrap().0
}

/// Twice each triangle's signed area, seen from +z.
fn areas(blob: &Owned) -> Vec<f32> {
    let area = |triangle: &[wsg_formats::Vertex; 3]| {
        let [a, b, c] = triangle.map(|corner| Vec3::from(corner.position));
        (b - a).cross(c - a).z
    };
    triangles(blob, 0, 0).iter().map(area).collect()
}

fn text_ply(vertex_properties: &str, vertices: &str, faces: &str) -> String {
    let properties: String =
        vertex_properties.split(',').map(|property| format!("property {property}\n")).collect();
    let count = vertices.lines().count();
    format!(
        "ply\nformat ascii 1.0\nelement vertex {count}\nproperty float x\nproperty float y\n{properties}{}",
        faces.replace("|", &format!("\nend_header\n{vertices}\n"))
    )
}

#[test]
fn a_concave_polygon_is_cut_inside_its_outline_from_any_first_corner() {
    let outline = "v 0 0 0\nv 1 0 0\nv 2 0 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\n";
    for (first, sign) in (0..7).flat_map(|first| [(first, 1), (first, -1)]) {
        let face: Vec<_> = (0..7_i32).map(|at| ((first + sign * at).rem_euclid(7) + 1).to_string()).collect();
        let areas = areas(&read("l.obj", format!("{outline}f {}", face.join(" "))));
        assert!(areas.len() == 5 && areas.iter().all(|area| area * sign as f32 >= 0.0), "{areas:?}");
        assert_eq!(areas.iter().sum::<f32>(), 6.0 * sign as f32);
    }
}

#[test]
fn obj_faces_of_mixed_form_keep_their_own_attributes() {
    let blob = read(
        "a.obj",
        format!("{TRIANGLE}vt 0.25 0.25\nvn 1 0 0\nf 1 2 3\nf 1/1/1 2/1/1 3/1/1 # note\nf -3//1 -2//1 -1//1"),
    );
    let firsts: Vec<_> =
        triangles(&blob, 0, 0).iter().map(|triangle| (triangle[0].normal, triangle[0].uv0)).collect();
    assert_eq!(
        firsts,
        [([0.0, 0.0, 1.0], [0.0; 2]), ([1.0, 0.0, 0.0], [0.25, 0.75]), ([1.0, 0.0, 0.0], [0.0; 2])]
    );
}

#[test]
fn obj_objects_are_meshes_and_groups_are_not() {
    let blob = read("a.obj", format!("{TRIANGLE}o left arm\ng a\nf 1 2 3\ng b\nf 1 3 2\no right\nf 1 2 3"));
    assert_eq!(
        blob.meshes().iter().map(|mesh| blob.name(mesh.name)).collect::<Vec<_>>(),
        ["left arm", "right"]
    );
    assert_eq!(triangle_counts(&blob, 0), [2]);
}

#[test]
fn mtl_becomes_metallic_roughness() {
    let scratch = Scratch::new();
    scratch.write("lib/tex/red brick.png", png(4, |_, _| glam::dvec4(1.0, 0.0, 0.0, 1.0)));
    scratch.write("lib/height.png", png(4, |u, _| glam::dvec4(u, u, u, 1.0)));
    let glass = "newmtl glass\r\nKd 0.1 0.2 0.3\r\nd 0.5\r\nNs 250\r\nKe 4 2 0\r\n";
    scratch.write("lib/a b.mtl", format!("{glass}newmtl wall\nKd 0 0 0\nmap_Kd -s 2 4 -clamp on tex\\red brick.png\nbump height.png\nmap_Ks x.png"));
    let path = scratch
        .write("a.obj", format!("mtllib lib/a b.mtl\n{TRIANGLE}usemtl glass\nf 1 2 3\nusemtl wall\nf 1 3 2"));
    let baked = wsg_bake::bake(path, &levels(1)).unwrap();
    assert_eq!(baked.warnings, ["height maps are left out (wall)", "`map_ks` textures are left out (wall)"]);
    let blob = verified(baked.to_bytes().unwrap());
    let [glass, wall] = blob.materials() else { panic!() };
    assert_eq!(
        (glass.base_color, glass.alpha_mode, glass.roughness, glass.metallic),
        ([0.1, 0.2, 0.3, 0.5], AlphaMode::Blend, 0.5, 0.0)
    );
    assert_eq!((glass.emissive, glass.emissive_strength), ([1.0, 0.5, 0.0], 4.0));
    let slot = wall.base_color_texture;
    assert_eq!(
        (wall.base_color, slot.texture.get(), slot.scale, slot.offset),
        ([1.0; 4], Some(0), [2.0, 4.0], [0.0, -3.0])
    );
    assert_eq!(blob.textures().len(), 1);
}

#[test]
fn colours_are_srgb_in_the_file_and_linear_in_the_blob() {
    let faces = "element face 1\nproperty list uchar int vertex_indices|3 0 1 2";
    let ply = text_ply(
        "float z,uchar red,uchar green,uchar blue",
        "0 0 0 255 188 0\n1 0 0 255 188 0\n0 1 0 255 188 0",
        faces,
    );
    let obj = TRIANGLE.replace('\n', " 1 0.737 0\n") + "f 1 2 3";
    for blob in [read("a.ply", ply), read("a.obj", obj)] {
        let color = glam::Vec4::from(corners(&blob, 0, 0)[0].color);
        assert!(color.abs_diff_eq(glam::vec4(1.0, 0.503, 0.0, 1.0), 0.002), "{color}");
    }
}

#[test]
fn ply_strips_quads_and_corner_uvs() {
    let square = "0 0 0\n1 0 0\n0 1 0\n1 1 0";
    let strips = text_ply(
        "double z",
        square,
        "element tristrips 1\nproperty list int int vertex_indices|10 0 1 2 3 -1 0 0 2 1 -1",
    );
    assert_eq!(areas(&read("a.ply", strips)), [1.0; 3]);
    let faces = "element face 1\nproperty list uchar int vertex_indices\nproperty list uchar float texcoord|4 0 1 3 2 8 0 0 1 0 1 1 0 1";
    let quad = read("a.ply", text_ply("float z", square, faces));
    assert_eq!(areas(&quad), [1.0; 2]);
    assert!(
        corners(&quad, 0, 0)
            .iter()
            .all(|corner| corner.uv0 == [corner.position[0], 1.0 - corner.position[1]])
    );
}

#[test]
fn binary_ply_faces_need_not_all_be_sound_triangles() {
    let ply = |faces: &[&[i32]]| {
        let header = text_ply(
            "float z",
            "\n\n\n\n",
            &format!("element face {}\nproperty list uchar int vertex_indices|", faces.len()),
        );
        let mut bytes =
            (header.replace("ascii", "binary_little_endian").trim_end().to_owned() + "\n").into_bytes();
        bytes.extend(bytemuck::bytes_of(&[0_f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0]));
        faces
            .iter()
            .for_each(|face| bytes.extend([&[face.len() as u8], bytemuck::cast_slice(face)].concat()));
        bytes
    };
    assert_eq!(areas(&read("a.ply", ply(&[&[0, 1, 2], &[2, 1, 3]]))), [1.0; 2]);
    assert_eq!(areas(&read("a.ply", ply(&[&[0, 1, 2], &[0, 1, 3, 2]]))), [1.0; 3]);
    assert_refused("a.ply", ply(&[&[0, 1, 2], &[0, -1, 2]]), "face 1: -1 is not the index of a vertex");
    assert_refused("a.ply", ply(&[&[0, 1, 4]]), "a face names vertex 4");
}

#[test]
fn the_three_formats_agree_on_a_shape() {
    let rock = wsg_testdata::rock(2);
    let expected = read("a.obj", wsg_testdata::obj(&rock));
    assert!(shape(&read("a.ply", wsg_testdata::ply(&rock)), 0, 0) == shape(&expected, 0, 0));
    assert!(shape(&read("a.stl", wsg_testdata::stl(&rock)), 0, 0) == shape(&expected, 0, 0));
}

#[test]
fn stl_facet_colours_get_a_warning() {
    let mut stl = wsg_testdata::stl(&wsg_testdata::rock(0));
    *stl.last_mut().unwrap() = 0x80;
    assert_eq!(try_bake("a.stl", stl, &levels(1)).unwrap().1, ["facet colours are left out"]);
}

#[test]
fn faults_name_their_line_or_element() {
    assert_refused(
        "a.obj",
        "v 0 0 0\r\nv 0,5 0 0",
        "line 2: `0,5` is not a number; numbers take a decimal point",
    );
    assert_refused("a.obj", format!("{TRIANGLE}f 1 2"), "line 4: a face needs 3 corners");
    assert_refused("a.obj", "<html>", "is not an OBJ statement");
    assert_refused("a.obj", format!("{TRIANGLE}l 1 2"), "no triangles; lines are left out");
    assert_refused(
        "a.ply",
        text_ply("float z", "0 0 0", "element face 1\nproperty list uchar int vertex_indices|3 0 0 1"),
        "names vertex 1",
    );
    assert_refused("a.stl", "solid\nfacet\nvertex 0 0 0\nendfacet", "line 4: a facet has 1 vertices");
    assert_refused("a.fbx", "x", "must end in .gltf");
}
