//! A blob's meshes as chains of Bevy's meshes and materials. Each is made once, when the first node needs it.

use std::collections::HashMap;
use std::sync::Arc;

use bevy::asset::{LoadContext, RenderAssetUsages};
use bevy::camera::primitives::Aabb;
use bevy::mesh::morph::MorphAttributes;
use bevy::mesh::{Indices, PrimitiveTopology, VertexAttributeValues};
use bevy::prelude::*;
use wsg_formats::{self as wsg, Attribute, Blob, PrimitiveDeformation, Vertex};

use super::LoadError;
use super::materials::material;
use super::textures::Images;
use crate::chain::{Chain, Level, Primitive};

/// How a node uses its mesh. Bevy needs another `Mesh` for each way.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Usage {
    pub is_mirrored: bool,
    pub has_skin: bool,
}

/// The chains of one blob: the model's own, or its far blob.
pub(super) struct Chains<'a> {
    pub blob: &'a Blob<&'a [u8]>,
    label_prefix: &'a str,
    /// By their index in the blob, or none for glTF's default material.
    materials: HashMap<Option<usize>, StandardMaterial>,
    made: HashMap<(usize, Usage), Arc<Chain>>,
}

impl<'a> Chains<'a> {
    pub async fn new(
        blob: &'a Blob<&'a [u8]>,
        label_prefix: &'a str,
        has_bc: bool,
        context: &mut LoadContext<'_>,
    ) -> Result<Self, LoadError> {
        let (mut images, mut materials) = (Images::new(blob, label_prefix, has_bc), HashMap::new());
        let is_impostor = |index: usize| blob.impostor(index).is_some();
        for index in (0..blob.materials().len()).filter(|&index| !is_impostor(index)).map(Some).chain([None])
        {
            materials.insert(index, material(blob, index, &mut images, context).await?);
        }
        Ok(Self { blob, label_prefix, materials, made: HashMap::new() })
    }

    /// The levels of the mesh `index`. Impostors are left out, as they need a shader of their own.
    pub fn of_mesh(&mut self, index: usize, usage: Usage, context: &mut LoadContext) -> Arc<Chain> {
        if let Some(chain) = self.made.get(&(index, usage)) {
            return chain.clone();
        }
        let (blob, mesh) = (self.blob, &self.blob.meshes()[index]);
        let targets = morph_targets(blob, index);
        let level = |level: &wsg::Level| {
            let primitives =
                level.first_primitive as usize..(level.first_primitive + level.primitive_count) as usize;
            let primitives =
                primitives.map(|primitive| self.primitive(primitive, targets, usage, context)).collect();
            Level { switch_error: level.switch_error, primitives }
        };
        let levels = blob
            .levels_of(mesh)
            .iter()
            .filter(|level| blob.impostor_of(level).is_none())
            .map(level)
            .collect();
        let reach: f32 = targets.iter().map(|target| target.reach).sum();
        let wsg::Bounds { center, radius, min, max } = mesh.bounds;
        let bounds = Aabb::from_min_max(Vec3::from(min) - reach, Vec3::from(max) + reach);
        let chain = Arc::new(Chain { levels, center: center.into(), radius, bounds });
        self.made.insert((index, usage), chain.clone());
        chain
    }

    fn primitive(
        &self,
        index: usize,
        targets: &[wsg::MorphTarget],
        usage: Usage,
        context: &mut LoadContext,
    ) -> Primitive {
        let (record, deformation) = (&self.blob.primitives()[index], self.blob.primitive_deformation(index));
        let is_skinned =
            usage.has_skin && deformation.is_some_and(|it| it.flags & PrimitiveDeformation::SKINNED != 0);
        let is_morphed = deformation.is_some_and(|it| it.target_count > 0);
        let skinned = if is_skinned { "/Skinned" } else { "" };
        let mirrored = if usage.is_mirrored { "/Mirrored" } else { "" };
        let mesh =
            labeled(context, format!("{}Primitive{index}{skinned}{mirrored}", self.label_prefix), || {
                let mut mesh = rigid_mesh(self.blob, record);
                if let Some(deformation) = deformation {
                    add_deformation(&mut mesh, self.blob, deformation, is_skinned);
                }
                if is_morphed {
                    mesh.set_morph_target_names(
                        targets.iter().map(|it| self.blob.name(it.name).into()).collect(),
                    );
                }
                // Bevy tells front from back by winding alone. Culling the other face would not do, since a
                // double-sided material would still be lit from behind.
                if usage.is_mirrored {
                    mesh.invert_winding().expect("the mesh is a list of whole triangles");
                }
                mesh
            });

        let key = record.material.get().filter(|index| self.materials.contains_key(&Some(*index)));
        let name = key.map_or("DefaultMaterial".into(), |index| format!("Material{index}"));
        let material =
            labeled(context, format!("{}{name}", self.label_prefix), || self.materials[&key].clone());
        Primitive { mesh, material, is_skinned, is_morphed }
    }
}

pub(super) fn morph_targets<'a>(blob: &'a Blob<&[u8]>, mesh: usize) -> &'a [wsg::MorphTarget] {
    blob.mesh_deformation(mesh).map_or(&[], |deformation| blob.morph_targets_of(deformation))
}

/// The asset of this label, which is made if it is the first.
fn labeled<A: Asset>(context: &mut LoadContext, label: String, make: impl FnOnce() -> A) -> Handle<A> {
    match context.has_labeled_asset(label.clone()) {
        true => context.get_label_handle(label),
        false => context.add_labeled_asset(label, make()),
    }
}

fn rigid_mesh(blob: &Blob<&[u8]>, primitive: &wsg::Primitive) -> Mesh {
    fn column<T>(vertices: &[Vertex], field: fn(&Vertex) -> T) -> Vec<T> {
        vertices.iter().map(field).collect()
    }
    let vertices: Vec<Vertex> = blob.vertices_of(primitive).collect();
    let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default());
    for field in primitive.layout.fields().filter(|field| primitive.attributes.contains(field.attribute)) {
        match field.attribute {
            Attribute::Position => {
                mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, column(&vertices, |it| it.position))
            }
            Attribute::Normal => {
                mesh.insert_attribute(Mesh::ATTRIBUTE_NORMAL, column(&vertices, |it| it.normal))
            }
            Attribute::Tangent => {
                mesh.insert_attribute(Mesh::ATTRIBUTE_TANGENT, column(&vertices, |it| it.tangent))
            }
            Attribute::Uv0 => mesh.insert_attribute(Mesh::ATTRIBUTE_UV_0, column(&vertices, |it| it.uv0)),
            Attribute::Uv1 => mesh.insert_attribute(Mesh::ATTRIBUTE_UV_1, column(&vertices, |it| it.uv1)),
            Attribute::Color => {
                mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, column(&vertices, |it| it.color))
            }
            _ => {}
        }
    }
    let indices = blob.indices_of(primitive);
    mesh.with_inserted_indices(match primitive.index_width {
        wsg::IndexWidth::U16 => Indices::U16(indices.map(|index| index as u16).collect()),
        wsg::IndexWidth::U32 => Indices::U32(indices.collect()),
    })
}

fn add_deformation(
    mesh: &mut Mesh,
    blob: &Blob<&[u8]>,
    deformation: &PrimitiveDeformation,
    is_skinned: bool,
) {
    if is_skinned {
        let (joints, weights): (_, Vec<_>) =
            blob.influences_of(deformation).iter().map(|it| (it.joints, it.weights)).unzip();
        mesh.insert_attribute(Mesh::ATTRIBUTE_JOINT_INDEX, VertexAttributeValues::Uint16x4(joints));
        mesh.insert_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, weights);
        mesh.generate_skinned_mesh_bounds().expect("the mesh has positions, joints and weights");
    }
    let offsets = |numbers: &[f32]| {
        let mut vectors = numbers.chunks_exact(3).map(Vec3::from_slice);
        let mut next_if = |is_stored: bool| is_stored.then(|| vectors.next()).flatten().unwrap_or_default();
        let [normals, tangents] = [PrimitiveDeformation::MORPH_NORMALS, PrimitiveDeformation::MORPH_TANGENTS]
            .map(|flag| deformation.flags & flag != 0);
        MorphAttributes::new(next_if(true), next_if(normals), next_if(tangents))
    };
    if deformation.target_count > 0 {
        mesh.set_morph_targets(
            blob.morph_offsets_of(deformation)
                .chunks_exact(deformation.morph_stride())
                .map(offsets)
                .collect(),
        );
    }
}
