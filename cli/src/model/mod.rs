//! The validated model that every importer produces.

mod dependency;
mod extra;
mod instances;
mod material;
mod merge;
mod motion;
mod space;

use glam::{DAffine3, DVec3};
use wsg_formats::{OptionalIndex, RestPose, Sampler};
use wsg_geometry::{Chain, Geometry, Level};

pub(crate) use dependency::Dependency;
pub(crate) use extra::{Column, ElementFormat, ExtraAttributes, ExtraSet};
pub use material::Material;
pub(crate) use motion::{Clip, Skin, Track, rigid_influence, strongest_influences};
pub(crate) use space::{Transform, bounding_box, unit_rotation, widen};

use crate::unique;
use crate::warnings::Warnings;

/// A source file's contents, checked: every index is in range and every number is finite.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Model {
    /// Every mesh that has a triangle, whether or not a scene uses it.
    pub meshes: Vec<Mesh>,
    /// Parents come before their children.
    pub nodes: Vec<Node>,
    /// The default scene comes first.
    pub scenes: Vec<Scene>,
    /// The materials.
    pub materials: Vec<Material>,
    /// The samplers that the materials use.
    pub samplers: Vec<Sampler>,
    /// The images that the materials use, each once.
    pub images: Vec<Image>,
    pub(crate) lights: Vec<Light>,
    pub(crate) skins: Vec<Skin>,
    pub(crate) clips: Vec<Clip>,
    pub(crate) warnings: Warnings,
    /// Decisions that the user may want to know of. They lose nothing, and pass `--strict`.
    pub(crate) notes: Warnings,
    /// The source's digest, then the files that it refers to.
    pub(crate) dependencies: Vec<Dependency>,
    /// glTF shades a primitive without normals flat; the other formats leave it to us.
    pub(crate) is_gltf: bool,
    /// The source is an edited `.glb` output, whose own parts refer to what that bake added.
    pub(crate) keeps_added_items: bool,
    pub(crate) placements: Vec<Placement>,
}

/// A mesh, as the source has it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Mesh {
    /// May be empty.
    pub name: String,
    /// Each passes [`Geometry::validate`]. Those for which the source has no normals have none.
    pub primitives: Vec<Geometry>,
    /// For each primitive, its index in [`Model::materials`].
    pub materials: Vec<Option<u32>>,
    /// The artist's own levels 1 and up, in this mesh's space.
    pub authored_levels: Vec<Mesh>,
    pub(crate) morph_targets: Vec<MorphTarget>,
    pub(crate) origin: Origin,
    /// A copy of `primitives` that looks the same with fewer seams, if there is one.
    pub(crate) seamless_primitives: Option<Vec<Geometry>>,
}

#[derive(Clone, Debug)]
pub(crate) struct MorphTarget {
    pub name: String,
    /// Unless a node or a clip sets another.
    pub weight: f32,
}

/// Where a mesh stands in its glTF document.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub mesh: usize,
    /// One for each of the mesh's primitives.
    pub primitives: Vec<PrimitiveOrigin>,
    /// An authored level whose vertices were moved into level 0's space.
    pub moved: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct PrimitiveOrigin {
    /// Among its glTF mesh's primitives.
    pub index: usize,
    pub extra: ExtraAttributes,
}

/// A node of the source that draws a mesh of the model, and the source's nodes for its authored levels.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub node: usize,
    pub mesh: usize,
    pub level_nodes: Vec<usize>,
}

/// A named transform, and an instance if it has a mesh.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Node {
    /// May be empty.
    pub name: String,
    /// An index in [`Model::nodes`].
    pub parent: Option<u32>,
    /// An index in [`Model::meshes`].
    pub mesh: Option<u32>,
    pub(crate) transform: Transform,
    /// Its index among the nodes of its glTF document; for one instance of many, that of the node which has them all.
    pub(crate) source: Option<usize>,
    pub(crate) light: Option<u32>,
    pub(crate) skin: Option<u32>,
    /// Its own morph weights, or none.
    pub(crate) weights: Vec<f32>,
    /// The nodes that `MSFT_lod` lists, until the levels are merged.
    pub(crate) lod_nodes: Vec<u32>,
    /// From `EXT_mesh_gpu_instancing`, until each becomes a child.
    pub(crate) instances: Vec<Transform>,
}

/// A set of root nodes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scene {
    /// May be empty.
    pub name: String,
    /// Indices in [`Model::nodes`].
    pub roots: Vec<u32>,
}

/// A light that any number of nodes may carry.
#[derive(Clone, Debug)]
pub(crate) struct Light {
    pub name: String,
    /// Its `node` and its own `name` are unset.
    pub record: wsg_formats::Light,
}

/// An image file, not yet decoded.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Image {
    /// May be empty.
    pub name: String,
    /// PNG, JPEG, WebP, KTX2, BMP or TGA.
    pub bytes: Vec<u8>,
    /// Width and height, from its header.
    pub size: [u32; 2],
    /// How messages refer to it.
    pub(crate) context: String,
}

impl Model {
    /// What the importer left out or mended.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lines()
    }

    /// Each node's transform to its scene's space, as the columns of an affine matrix.
    pub fn world_transforms(&self) -> Vec<[[f64; 3]; 4]> {
        self.world_from_nodes().iter().map(DAffine3::to_cols_array_2d).collect()
    }

    pub(crate) fn world_from_nodes(&self) -> Vec<DAffine3> {
        let mut worlds: Vec<DAffine3> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let local = node.transform.affine();
            worlds.push(node.parent.map_or(local, |parent| worlds[parent as usize] * local));
        }
        worlds
    }

    /// The morph weights of a node that no clip moves: its own, or else its mesh's.
    pub(crate) fn rest_weights(&self, node: u32) -> Vec<f32> {
        match &self.nodes[node as usize] {
            Node { weights, mesh: Some(mesh), .. } if weights.is_empty() => {
                self.meshes[*mesh as usize].morph_targets.iter().map(|target| target.weight).collect()
            }
            node => node.weights.clone(),
        }
    }

    /// The index of `sampler`; the default one needs none.
    pub(crate) fn add_sampler(&mut self, sampler: Sampler) -> OptionalIndex {
        if sampler == Sampler::default() {
            return OptionalIndex::NONE;
        }
        let index = self.samplers.iter().position(|known| *known == sampler).unwrap_or_else(|| {
            self.samplers.push(sampler);
            self.samplers.len() - 1
        });
        (index as u32).into()
    }

    /// Adds a mesh, and a root node of the same name that draws it at `origin`.
    pub(crate) fn add_placed_mesh(&mut self, mesh: Mesh, origin: DVec3) {
        self.nodes.push(Node {
            name: mesh.name.clone(),
            mesh: Some(self.meshes.len() as u32),
            transform: Transform::Parts(RestPose {
                translation: origin.as_vec3().into(),
                ..RestPose::default()
            }),
            ..Node::default()
        });
        self.meshes.push(mesh);
    }
}

impl Mesh {
    /// The triangles of level 0.
    pub fn triangle_count(&self) -> usize {
        self.primitives.iter().map(Geometry::triangle_count).sum()
    }

    /// At `level` of its `chain`, or at its coarsest.
    pub(crate) fn triangles_at(&self, chain: &Chain, level: usize) -> usize {
        chain.levels.iter().take(level).next_back().map_or(self.triangle_count(), Level::triangle_count)
    }

    pub(crate) fn single(name: &str, geometry: Geometry, material: Option<u32>) -> Self {
        Self {
            name: name.to_owned(),
            primitives: vec![geometry],
            materials: vec![material],
            ..Self::default()
        }
    }

    /// The memory that its vertices and indices take.
    pub(crate) fn byte_size(&self) -> usize {
        let of_primitive = |geometry: &Geometry| {
            size_of_val(&geometry.indices[..])
                + unique::channels(geometry).iter().map(|bytes| bytes.len()).sum::<usize>()
        };
        self.primitives.iter().map(of_primitive).sum()
    }

    /// What its levels are made from.
    pub(crate) fn primitives_to_decimate(&self) -> &[Geometry] {
        self.seamless_primitives.as_ref().unwrap_or(&self.primitives)
    }

    /// Itself, then its authored levels.
    pub(crate) fn source_levels(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.authored_levels)
    }

    /// The source level whose primitives `level` has: its own, or for a generated level the last.
    pub(crate) fn source_of_level(&self, level: usize) -> &Self {
        self.source_levels().take(level + 1).last().unwrap_or(self)
    }

    pub(crate) fn points(&self) -> impl Iterator<Item = DVec3> {
        self.primitives.iter().flat_map(|primitive| &primitive.positions).map(|&point| widen(point))
    }
}

impl Image {
    pub(crate) fn pixel_count(&self) -> u64 {
        u64::from(self.size[0]) * u64::from(self.size[1])
    }
}
