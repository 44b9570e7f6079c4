//! The small sections of a blob, between their records and their bytes.

use bytemuck::CheckedBitPattern;

use crate::animation::TrackRecord;
use crate::clusters::ClusteredMesh;
use crate::container::{Section, SectionBytes, record_bytes, section_bytes};
use crate::{
    Clearcoat, Clip, ClusterGroup, FarMember, FarSubstitute, FormatError, Impostor, Joint, JointBounds,
    Level, Light, Material, Mesh, MeshDeformation, MorphTarget, Node, Primitive, PrimitiveDeformation, Rig,
    Sampler, Scene, Skin, Tag, Texture, TextureDigest, Track,
};

/// Held as copies, so that they stay valid even if a mapped file changes under the reader.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tables {
    pub names: String,
    pub meshes: Vec<Mesh>,
    pub levels: Vec<Level>,
    pub primitives: Vec<Primitive>,
    pub nodes: Vec<Node>,
    pub scenes: Vec<Scene>,
    pub roots: Vec<u32>,
    pub materials: Vec<Material>,
    pub samplers: Vec<Sampler>,
    pub textures: Vec<Texture>,
    /// One for each texture, or none.
    pub texture_digests: Vec<TextureDigest>,
    pub textures_are_shared: bool,
    pub mesh_deformations: Vec<MeshDeformation>,
    pub primitive_deformations: Vec<PrimitiveDeformation>,
    pub morph_targets: Vec<MorphTarget>,
    pub joint_bounds: Vec<JointBounds>,
    pub skins: Vec<Skin>,
    pub joints: Vec<Joint>,
    pub rigs: Vec<Rig>,
    pub clips: Vec<Clip>,
    pub tracks: Vec<TrackRecord>,
    pub numbers: Vec<f32>,
    pub lights: Vec<Light>,
    pub clearcoats: Vec<Clearcoat>,
    pub far_members: Vec<FarMember>,
    pub far_substitutes: Vec<FarSubstitute>,
    pub impostors: Vec<Impostor>,
    pub clustered_meshes: Vec<ClusteredMesh>,
    pub cluster_groups: Vec<ClusterGroup>,
    pub cluster_parents: Vec<u32>,
}

impl Tables {
    pub fn read(bytes: &[u8], sections: &[Section]) -> Result<Self, FormatError> {
        let names = section_bytes(bytes, sections, Tag::NAMES);
        let textures_are_shared = sections.iter().any(|section| section.tag == Tag::SHARED_TEXTURES);
        Ok(Self {
            texture_digests: read_records(bytes, sections, digests_tag(textures_are_shared))?,
            textures_are_shared,
            names: String::from_utf8(names.to_vec()).map_err(|_| FormatError::NamesNotUtf8)?,
            meshes: read_records(bytes, sections, Tag::MESHES)?,
            levels: read_records(bytes, sections, Tag::LEVELS)?,
            primitives: read_records(bytes, sections, Tag::PRIMITIVES)?,
            nodes: read_records(bytes, sections, Tag::NODES)?,
            scenes: read_records(bytes, sections, Tag::SCENES)?,
            roots: read_records(bytes, sections, Tag::ROOTS)?,
            materials: read_records(bytes, sections, Tag::MATERIALS)?,
            samplers: read_records(bytes, sections, Tag::SAMPLERS)?,
            textures: read_records(bytes, sections, Tag::TEXTURES)?,
            mesh_deformations: read_records(bytes, sections, Tag::MESH_DEFORMATIONS)?,
            primitive_deformations: read_records(bytes, sections, Tag::PRIMITIVE_DEFORMATIONS)?,
            morph_targets: read_records(bytes, sections, Tag::MORPH_TARGETS)?,
            joint_bounds: read_records(bytes, sections, Tag::JOINT_BOUNDS)?,
            skins: read_records(bytes, sections, Tag::SKINS)?,
            joints: read_records(bytes, sections, Tag::JOINTS)?,
            rigs: read_records(bytes, sections, Tag::RIGS)?,
            clips: read_records(bytes, sections, Tag::CLIPS)?,
            tracks: read_records(bytes, sections, Tag::TRACKS)?,
            numbers: read_records(bytes, sections, Tag::NUMBERS)?,
            lights: read_records(bytes, sections, Tag::LIGHTS)?,
            clearcoats: read_records(bytes, sections, Tag::CLEARCOATS)?,
            far_members: read_records(bytes, sections, Tag::FAR_MEMBERS)?,
            far_substitutes: read_records(bytes, sections, Tag::FAR_SUBSTITUTES)?,
            impostors: read_records(bytes, sections, Tag::IMPOSTORS)?,
            clustered_meshes: read_records(bytes, sections, Tag::CLUSTERED_MESHES)?,
            cluster_groups: read_records(bytes, sections, Tag::CLUSTER_GROUPS)?,
            cluster_parents: read_records(bytes, sections, Tag::CLUSTER_PARENTS)?,
        })
    }

    pub fn sections(&self) -> Vec<SectionBytes<'_>> {
        vec![
            record_bytes(Tag::NAMES, self.names.as_bytes()),
            record_bytes(Tag::MESHES, &self.meshes),
            record_bytes(Tag::LEVELS, &self.levels),
            record_bytes(Tag::PRIMITIVES, &self.primitives),
            record_bytes(Tag::NODES, &self.nodes),
            record_bytes(Tag::SCENES, &self.scenes),
            record_bytes(Tag::ROOTS, &self.roots),
            record_bytes(Tag::MATERIALS, &self.materials),
            record_bytes(Tag::SAMPLERS, &self.samplers),
            record_bytes(Tag::TEXTURES, &self.textures),
            record_bytes(digests_tag(self.textures_are_shared), &self.texture_digests),
            record_bytes(Tag::MESH_DEFORMATIONS, &self.mesh_deformations),
            record_bytes(Tag::PRIMITIVE_DEFORMATIONS, &self.primitive_deformations),
            record_bytes(Tag::MORPH_TARGETS, &self.morph_targets),
            record_bytes(Tag::JOINT_BOUNDS, &self.joint_bounds),
            record_bytes(Tag::SKINS, &self.skins),
            record_bytes(Tag::JOINTS, &self.joints),
            record_bytes(Tag::RIGS, &self.rigs),
            record_bytes(Tag::CLIPS, &self.clips),
            record_bytes(Tag::TRACKS, &self.tracks),
            record_bytes(Tag::NUMBERS, &self.numbers),
            record_bytes(Tag::LIGHTS, &self.lights),
            record_bytes(Tag::CLEARCOATS, &self.clearcoats),
            record_bytes(Tag::FAR_MEMBERS, &self.far_members),
            record_bytes(Tag::FAR_SUBSTITUTES, &self.far_substitutes),
            record_bytes(Tag::IMPOSTORS, &self.impostors),
            record_bytes(Tag::CLUSTERED_MESHES, &self.clustered_meshes),
            record_bytes(Tag::CLUSTER_GROUPS, &self.cluster_groups),
            record_bytes(Tag::CLUSTER_PARENTS, &self.cluster_parents),
        ]
    }

    pub fn mesh_deformation(&self, mesh: usize) -> Option<&MeshDeformation> {
        find_by_key(&self.mesh_deformations, mesh, |record| record.mesh)
    }

    /// Those of all levels of a mesh, whose records are valid.
    pub fn deformed_primitives(&self, deformation: &MeshDeformation) -> &[PrimitiveDeformation] {
        let mesh = &self.meshes[deformation.mesh as usize];
        let [first, last] =
            [0, mesh.level_count - 1].map(|level| &self.levels[(mesh.first_level + level) as usize]);
        let start_of = |primitive: u32| {
            self.primitive_deformations.partition_point(|record| record.primitive < primitive)
        };
        &self.primitive_deformations
            [start_of(first.first_primitive)..start_of(last.first_primitive + last.primitive_count)]
    }

    pub fn impostor_of(&self, level: &Level) -> Option<&Impostor> {
        let material = self.primitives[level.first_primitive as usize].material.get()?;
        find_by_key(&self.impostors, material, |impostor| impostor.material)
    }

    pub fn rig(&self, node: usize) -> Option<&Rig> {
        find_by_key(&self.rigs, node, |rig| rig.node)
    }

    pub fn track(&self, record: &TrackRecord) -> Track<'_> {
        let (times, rest) = self.numbers[record.first_number as usize..].split_at(record.key_count as usize);
        let TrackRecord { node, property, interpolation, .. } = *record;
        Track { node, property, interpolation, times, values: &rest[..record.value_count as usize] }
    }
}

/// Shared textures have the same records under a tag that is required.
pub(crate) fn digests_tag(textures_are_shared: bool) -> Tag {
    if textures_are_shared { Tag::SHARED_TEXTURES } else { Tag::TEXTURE_DIGESTS }
}

/// The record that belongs to another's index, among records whose keys rise.
pub(crate) fn find_by_key<T>(records: &[T], index: usize, key: impl Fn(&T) -> u32) -> Option<&T> {
    records.binary_search_by_key(&index, |record| key(record) as usize).ok().map(|at| &records[at])
}

/// Reads the known start of each record, since a later writer may have made records longer.
pub(crate) fn read_records<T: CheckedBitPattern>(
    bytes: &[u8],
    sections: &[Section],
    tag: Tag,
) -> Result<Vec<T>, FormatError> {
    let Some(section) = sections.iter().find(|section| section.tag == tag) else {
        return Ok(Vec::new());
    };
    let (Section { size, record_size, .. }, minimum) = (*section, size_of::<T>());
    if usize::from(record_size) < minimum || size % u64::from(record_size) != 0 {
        return Err(FormatError::RecordSize { tag, size, record_size, minimum });
    }
    let read = |(record, bytes): (usize, &[u8])| {
        bytemuck::checked::try_pod_read_unaligned(&bytes[..minimum])
            .map_err(|_| FormatError::UnknownValue { tag, record })
    };
    bytes[section.range()].chunks_exact(record_size.into()).enumerate().map(read).collect()
}
