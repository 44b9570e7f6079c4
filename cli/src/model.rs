//! The validated model that every importer produces.

use glam::{DAffine3, DQuat, DVec3, Vec3};
use wsg_formats::{OptionalIndex, Sampler, TextureSlot};
use wsg_geometry::Geometry;

use crate::import::Dependency;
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
    pub(crate) warnings: Warnings,
    /// The source's digest, then the files that it refers to.
    pub(crate) dependencies: Vec<Dependency>,
    /// glTF shades a primitive without normals flat; the other formats leave it to us.
    pub(crate) is_gltf: bool,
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
    pub(crate) origin: Origin,
}

/// Where a mesh stands in its glTF document.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub mesh: usize,
    pub primitives: Vec<usize>,
    /// An authored level whose vertices were moved into level 0's space.
    pub moved: bool,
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
    /// The nodes that `MSFT_lod` lists, until the levels are merged.
    pub(crate) lod_nodes: Vec<u32>,
    /// From `EXT_mesh_gpu_instancing`, until each becomes a child.
    pub(crate) instances: Vec<Transform>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Transform {
    Columns([[f32; 3]; 4]),
    Parts { translation: [f32; 3], rotation: [f32; 4], scale: [f32; 3] },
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

/// A named material.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Material {
    /// May be empty.
    pub name: String,
    /// Its slots' textures are indices in [`Model::images`], and its own `name` is unset.
    pub record: wsg_formats::Material,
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
    pub(crate) place: String,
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

    /// Adds a mesh, and a root node of the same name that draws it.
    pub(crate) fn add_placed_mesh(&mut self, mesh: Mesh) {
        self.nodes.push(Node {
            name: mesh.name.clone(),
            mesh: Some(self.meshes.len() as u32),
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

    pub(crate) fn single(name: &str, geometry: Geometry, material: Option<u32>) -> Self {
        Self {
            name: name.to_owned(),
            primitives: vec![geometry],
            materials: vec![material],
            ..Self::default()
        }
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

pub(crate) fn widen(point: [f32; 3]) -> DVec3 {
    Vec3::from(point).as_dvec3()
}

/// The lowest and the highest corner.
pub(crate) fn bounding_box(points: impl Iterator<Item = DVec3>) -> [DVec3; 2] {
    points.fold([DVec3::INFINITY, DVec3::NEG_INFINITY], |[min, max], point| [min.min(point), max.max(point)])
}

impl Default for Transform {
    fn default() -> Self {
        Self::Parts { translation: [0.0; 3], rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] }
    }
}

// glam's f64 types are scalar code, so these give the same bits on every CPU.
impl Transform {
    pub fn affine(self) -> DAffine3 {
        match self {
            Self::Columns(columns) => {
                DAffine3::from_cols_array_2d(&columns.map(|column| column.map(f64::from)))
            }
            Self::Parts { translation, rotation, scale } => DAffine3::from_scale_rotation_translation(
                widen(scale),
                unit_rotation(rotation),
                widen(translation),
            ),
        }
    }

    pub fn columns(self) -> [[f32; 3]; 4] {
        // Adding zero turns -0 into 0, which files spell either way.
        self.affine().to_cols_array_2d().map(|column| column.map(|value| value as f32 + 0.0))
    }

    /// Translation, unit rotation and scale. A shear, which glTF forbids, is lost.
    pub fn parts(self) -> ([f32; 3], [f32; 4], [f32; 3]) {
        let narrow = |rotation: DQuat| rotation.to_array().map(|value| value as f32);
        match self {
            Self::Parts { translation, rotation, scale } => {
                (translation, narrow(unit_rotation(rotation)), scale)
            }
            Self::Columns(columns) => {
                let axes = [0, 1, 2].map(|axis| widen(columns[axis]));
                let mut scale = axes.map(DVec3::length);
                if axes[0].cross(axes[1]).dot(axes[2]) < 0.0 {
                    scale[0] = -scale[0];
                }
                let mut units = [0, 1, 2].map(|axis| (axes[axis] / scale[axis]).normalize_or_zero());
                // An axis that is scaled to nothing may point wherever completes the frame.
                for axis in 0..3 {
                    let [next, last] = [units[(axis + 1) % 3], units[(axis + 2) % 3]];
                    if units[axis] == DVec3::ZERO {
                        let beside =
                            (next + last).try_normalize().map(|other| other.any_orthonormal_vector());
                        units[axis] =
                            next.cross(last).try_normalize().or(beside).unwrap_or(DVec3::AXES[axis]);
                    }
                }
                let rotation = DQuat::from_rotation_axes(units[0], units[1], units[2]).normalize();
                (columns[3], narrow(rotation), scale.map(|value| value as f32))
            }
        }
    }
}

fn unit_rotation(rotation: [f32; 4]) -> DQuat {
    let rotation = DQuat::from_array(rotation.map(f64::from));
    if rotation.length_squared() > 0.0 { rotation.normalize() } else { DQuat::IDENTITY }
}

impl Material {
    /// The five texture slots, in the order of [`wsg_formats::Material::slots`].
    pub(crate) fn slots_mut(&mut self) -> [&mut TextureSlot; 5] {
        let record = &mut self.record;
        [
            &mut record.base_color_texture,
            &mut record.metallic_roughness_texture,
            &mut record.normal_texture,
            &mut record.occlusion_texture,
            &mut record.emissive_texture,
        ]
    }
}
