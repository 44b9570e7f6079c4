//! Geometry as OBJ, PLY and STL.

use wsg_geometry::Geometry;

/// Positions, faces and any UVs.
pub fn obj(geometry: &Geometry) -> String {
    let positions = geometry.positions.iter().map(|[x, y, z]| format!("v {x} {y} {z}\n"));
    let uvs = geometry.uv0.iter().flatten().map(|[u, v]| format!("vt {u} {}\n", 1.0 - v));
    let corner = |index: u32| {
        if geometry.uv0.is_some() { format!("{0}/{0}", index + 1) } else { (index + 1).to_string() }
    };
    let faces = geometry.triangles().iter().map(|triangle| format!("f {}\n", triangle.map(corner).join(" ")));
    positions.chain(uvs).chain(faces).collect()
}

/// Positions and faces, in binary.
pub fn ply(geometry: &Geometry) -> Vec<u8> {
    let header = format!(
        "ply\nformat binary_little_endian 1.0\nelement vertex {}\nproperty float x\nproperty float y\nproperty float z\n\
         element face {}\nproperty list uchar uint vertex_indices\nend_header\n",
        geometry.positions.len(),
        geometry.triangle_count()
    );
    let mut bytes = [header.as_bytes(), bytemuck::cast_slice(&geometry.positions)].concat();
    for triangle in geometry.triangles() {
        bytes.push(3);
        bytes.extend(bytemuck::bytes_of(triangle));
    }
    bytes
}

/// In binary, with zero normals.
pub fn stl(geometry: &Geometry) -> Vec<u8> {
    let mut bytes = [&[0; 80][..], &(geometry.triangle_count() as u32).to_le_bytes()].concat();
    for triangle in geometry.triangles() {
        let corners = triangle.map(|index| geometry.positions[index as usize]);
        bytes.extend([&[0; 12], bytemuck::bytes_of(&corners), &[0; 2]].concat());
    }
    bytes
}
