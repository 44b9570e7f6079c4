//! meshoptimizer's hierarchy of clusters, with its default settings.

use meshopt::{ClodMesh, VertexDataAdapter, clod_build, clod_default_config};
use wsg_geometry::Geometry;

use crate::Fallible;

/// The weight of each axis of a normal, as in meshoptimizer's own demo.
const NORMAL_WEIGHT: f32 = 0.5;

struct Cluster {
    /// Of the group that it was made from; zero in level 0.
    own_error: f32,
    /// Of the group that holds it; `f32::MAX` in a root.
    coarser_error: f32,
    indices: Vec<u32>,
}

pub struct Hierarchy(Vec<Cluster>);

impl Hierarchy {
    /// Normals count if `mesh` has them, and UV seams are protected.
    pub fn new(mesh: &Geometry) -> Fallible<Self> {
        let vertices =
            VertexDataAdapter::new(bytemuck::cast_slice(&mesh.positions), size_of::<[f32; 3]>(), 0)?;
        let record = |(vertex, normal): (usize, &[f32; 3])| {
            let [u, v] = mesh.uv0.as_ref().map_or([0.0; 2], |uvs| uvs[vertex]);
            [normal[0], normal[1], normal[2], u, v]
        };
        let attributes: Vec<[f32; 5]> = mesh.normals.iter().flatten().enumerate().map(record).collect();
        let mut input = ClodMesh::new(&mesh.indices, &vertices);
        if mesh.normals.is_some() {
            (input.vertex_attributes, input.vertex_attributes_stride) =
                (attributes.as_flattened(), size_of::<[f32; 5]>());
            (input.attribute_weights, input.attribute_protect_mask) = (&[NORMAL_WEIGHT; 3], 0b11000);
        }
        let (mut errors, mut clusters) = (Vec::new(), Vec::new());
        clod_build(clod_default_config(128), &input, |group, members| {
            clusters.extend(members.iter().map(|member| Cluster {
                own_error: usize::try_from(member.refined).map_or(0.0, |finer| errors[finer]),
                coarser_error: group.simplified.error,
                indices: member.indices.to_vec(),
            }));
            errors.push(group.simplified.error);
            errors.len() as i32 - 1
        });
        Ok(Self(clusters))
    }

    fn within(&self, error: f32) -> impl Iterator<Item = &Cluster> {
        self.0.iter().filter(move |cluster| cluster.own_error <= error && error < cluster.coarser_error)
    }

    /// By rising error, the triangles of the coarsest cut within it.
    pub fn even_cuts(&self) -> Vec<(f32, usize)> {
        let mut errors: Vec<f32> = self.0.iter().map(|cluster| cluster.own_error).collect();
        errors.sort_unstable_by(f32::total_cmp);
        errors.dedup();
        errors
            .into_iter()
            .map(|error| (error, self.within(error).map(|it| it.indices.len() / 3).sum()))
            .collect()
    }

    /// The coarsest cut of `mesh` within `error`.
    pub fn cut(&self, mesh: &Geometry, error: f32) -> Geometry {
        Geometry::new(
            mesh.positions.clone(),
            self.within(error).flat_map(|it| &it.indices).copied().collect(),
        )
    }
}
