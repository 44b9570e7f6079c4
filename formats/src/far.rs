//! Far levels: what stands in for a whole model, or for a group of its nodes, from a distance.
//!
//! They lie in a blob of their own inside the model's. Each node of that blob is a group, and each level of the node's
//! mesh is a proxy or an [`Impostor`].

use bytemuck::{Pod, Zeroable};

/// Puts a node of the model in a group, and so in that group's parent too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct FarMember {
    /// The index of a node of the model. It has a mesh.
    pub node: u32,
    /// The index of a node of the far blob.
    pub group: u32,
}

/// Says that a level of the whole model shows a proxy in place of a group's members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct FarSubstitute {
    /// From 1 to [`MAX_LEVELS`](crate::MAX_LEVELS), exclusive.
    pub model_level: u32,
    /// The index of a node of the far blob that has no parent.
    pub group: u32,
    /// A level of that node's mesh, counted from the mesh's first.
    pub far_level: u32,
}

/// Makes a material's textures a grid of frames: pictures of a group from all around.
///
/// Frames are taken in *impostor space*, `(point − center) / radii`, where the group lies within the unit sphere.
/// Alpha is coverage. The normal texture holds a normal of the mesh's space in RGB, and the height toward the frame's
/// viewer in alpha, each mapped from −1..1 to 0..1.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Impostor {
    /// The index of its material, which has a base colour texture and a normal texture.
    pub material: u32,
    /// Frames along each side of the textures: 2 to [`MAX_FRAMES`](Self::MAX_FRAMES).
    pub frames: u32,
    /// The centre of an ellipsoid around the group, in the mesh's space.
    pub center: [f32; 3],
    /// Its positive half axes.
    pub radii: [f32; 3],
}

impl Impostor {
    /// The most frames along a side.
    pub const MAX_FRAMES: u32 = 64;

    /// The unit vectors to the right, up and toward the viewer of a frame, in impostor space.
    pub fn frame_axes(&self, [column, row]: [u32; 2]) -> [[f32; 3]; 3] {
        let last = self.frames as f32 - 1.0;
        let [u, v] = [column, row].map(|index| (2.0 * index as f32 - last) / last);
        let y = 1.0 - u.abs() - v.abs();
        let [x, z] = match y < 0.0 {
            true => [(1.0 - v.abs()).copysign(u), (1.0 - u.abs()).copysign(v)],
            false => [u, v],
        };
        let length = (x * x + y * y + z * z).sqrt();
        let [x, y, z] = [x / length, y / length, z / length];
        let across = (x * x + z * z).sqrt();
        let [right_x, right_z] = if across > 0.0 { [z / across, -x / across] } else { [1.0, 0.0] };
        [[right_x, 0.0, right_z], [y * right_z, z * right_x - x * right_z, -y * right_x], [x, y, z]]
    }

    /// The columns and rows of the three frames to blend, and their weights, which sum to 1. `to_viewer` is in impostor
    /// space, at any length but 0.
    pub fn frames_toward(&self, to_viewer: [f32; 3]) -> [([u32; 2], f32); 3] {
        let length: f32 = to_viewer.iter().map(|part| part.abs()).sum();
        let [x, y, z] = to_viewer.map(|part| part / length);
        let [u, v] = match y < 0.0 {
            true => [(1.0 - z.abs()).copysign(x), (1.0 - x.abs()).copysign(z)],
            false => [x, z],
        };
        let last = self.frames as f32 - 1.0;
        let [(column, right), (row, down)] = [u, v].map(|part| {
            let position = (part + 1.0) * last / 2.0;
            let cell = position.floor().min(last - 1.0);
            (cell as u32, position - cell)
        });
        // Cells are cut along the octahedron's equator, where that runs through them.
        let middle = |cell: u32| 2.0 * cell as f32 + 1.0 - last;
        let is_flipped = middle(column) * middle(row) > 0.0;
        let (first, second, right) =
            if is_flipped { (column + 1, column, 1.0 - right) } else { (column, column + 1, right) };
        let corner = if right > down { [second, row] } else { [first, row + 1] };
        [
            ([first, row], 1.0 - right.max(down)),
            (corner, (right - down).abs()),
            ([second, row + 1], right.min(down)),
        ]
    }
}
