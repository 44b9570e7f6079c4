//! A small blob that has every section, and ways to take it apart.

use wsg_formats::*;
use xxhash_rust::xxh3::xxh3_64;

pub const TRACK: Track = Track {
    node: 1,
    property: Property::Translation,
    interpolation: Interpolation::Linear,
    times: &[1.0, 3.0],
    values: &[0.0, 0.0, 0.0, 4.0, 8.0, 0.0],
};

pub fn triangle(indices: [u16; 3]) -> PackedMesh {
    let vertices = (0..18).flat_map(|value| (value as f32).to_le_bytes()).collect();
    let mut level = PackedLevel::default();
    level.primitives = vec![PackedPrimitive::new(
        VertexLayout::Plain,
        vertices,
        IndexWidth::U16,
        bytemuck::bytes_of(&indices).to_vec(),
    )];
    let mut mesh = PackedMesh::default();
    mesh.levels = vec![level];
    mesh
}

pub const RUN: Cluster =
    Cluster { triangle_count: 1, source: ClusterSource::LevelZero { first_triangle: 0 } };

/// The part of a page that has one triangle, which replaces `finer_group`.
pub fn replacement(finer_group: u32) -> PagePart {
    let clusters = vec![Cluster { triangle_count: 1, source: ClusterSource::Simplified { finer_group } }];
    PagePart { primitive: 0, clusters, vertices: vec![7; 72], indices: vec![2, 1, 0] }
}

pub fn page(parts: &[PagePart]) -> Result<PackedPage, PageFault> {
    PackedPage::new(&triangle([2, 0, 1]).levels[0], parts)
}

/// A root that replaces a group with the one triangle of level 0.
pub fn clustered(change: impl FnOnce(&mut Vec<PackedClusterGroup>)) -> PackedMesh {
    let mut mesh = triangle([2, 0, 1]);
    let parts = [replacement(1), PagePart { clusters: vec![RUN], ..PagePart::default() }];
    mesh.clusters = parts.map(|part| PackedClusterGroup::new(page(&[part]).unwrap())).into();
    mesh.clusters[1].parents = vec![0];
    change(&mut mesh.clusters);
    mesh
}

/// One of everything.
pub fn builder() -> BlobBuilder {
    let mut builder = BlobBuilder::new();
    let texture =
        builder.add_texture("tile", TextureFormat::Rgba8Srgb, [2, 1], vec![vec![1; 8], vec![2; 4]]).unwrap();
    let slot = TextureSlot {
        texture: texture.into(),
        sampler: builder.add_sampler(Sampler::default()).into(),
        ..TextureSlot::default()
    };
    let name = builder.add_name("paint");
    let mut mesh = triangle([0, 1, 2]);
    mesh.morph_targets = vec![PackedMorphTarget::default()];
    mesh.joint_bounds = vec![JointBounds { center: [0.0; 3], radius: 1.0 }];
    let primitive = &mut mesh.levels[0].primitives[0];
    primitive.material =
        builder.add_material(Material { name, base_color_texture: slot, ..Material::default() }).into();
    primitive.deformation.influences = vec![Influence { joints: [0; 4], weights: [1.0, 0.0, 0.0, 0.0] }; 3];
    primitive.deformation.morph_offsets = vec![0.5; 9];
    let mesh = builder.add_mesh("hüll", mesh);
    builder.add_mesh("", clustered(|_| {}));
    let root = builder.add_node(Node { mesh: mesh.into(), ..Node::default() });
    let bone = builder.add_node(Node { parent: root.into(), ..Node::default() });
    builder.add_scene("stage", &[root]);
    let skin =
        builder.add_skin("body", &[Joint { node: bone, joint_from_mesh: Node::default().parent_from_node }]);
    builder.add_rig(root, RestPose::default(), Some(skin), &[0.25]);
    builder.add_rig(bone, RestPose::default(), None, &[]);
    builder.add_clip("walk", &[TRACK]);
    let name = builder.add_name("torch");
    builder.add_light(Light { node: bone, name, kind: LightKind::Spot, range: 9.0, ..Light::default() });
    builder.add_clearcoat(Clearcoat { factor: 0.5, roughness_texture: slot, ..Clearcoat::default() });
    builder.set_far(far_blob(|_| {}), &[MEMBER], &[SUBSTITUTE]);
    builder
}

pub const MEMBER: FarMember = FarMember { node: 0, group: 0 };
pub const SUBSTITUTE: FarSubstitute = FarSubstitute { model_level: 1, group: 0, far_level: 0 };
pub const IMPOSTOR: Impostor = Impostor { material: 0, frames: 9, center: [0.0; 3], radii: [1.0; 3] };

/// One group with a proxy and an impostor.
pub fn far_blob(change: impl FnOnce(&mut BlobBuilder)) -> Blob<Vec<u8>> {
    let mut far = BlobBuilder::new();
    let texture = far.add_texture("", TextureFormat::Rgba8, [1, 1], vec![vec![1; 4]]).unwrap();
    let slot = TextureSlot { texture: texture.into(), ..TextureSlot::default() };
    let mut mesh = triangle([0, 1, 2]);
    mesh.levels.push(mesh.levels[0].clone());
    mesh.levels[1].primitives[0].material = far
        .add_material(Material { base_color_texture: slot, normal_texture: slot, ..Material::default() })
        .into();
    far.add_impostor(IMPOSTOR);
    let mesh = far.add_mesh("", mesh).into();
    far.add_node(Node { mesh, ..Node::default() });
    change(&mut far);
    Blob::open(far.to_bytes().unwrap()).unwrap()
}

pub struct Section {
    pub tag: [u8; 4],
    pub flags: u16,
    pub record_size: u16,
    pub bytes: Vec<u8>,
}

/// The blob of [`builder`], with its sections changed.
pub fn rewritten(change: impl FnOnce(&mut Vec<Section>)) -> Vec<u8> {
    rewritten_from(&builder().to_bytes().unwrap(), change)
}

/// Takes a blob apart and puts it together again with valid checksums, from the specification alone.
pub fn rewritten_from(blob: &[u8], change: impl FnOnce(&mut Vec<Section>)) -> Vec<u8> {
    let number = |at: usize, size: usize| {
        blob[at..at + size].iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte))
    };
    let section = |at: usize| Section {
        tag: blob[at..at + 4].try_into().unwrap(),
        flags: number(at + 4, 2) as u16,
        record_size: number(at + 6, 2) as u16,
        bytes: blob[number(at + 8, 8)..][..number(at + 16, 8)].to_vec(),
    };
    let mut sections: Vec<Section> = (0..number(12, 4)).map(|index| section(32 + 32 * index)).collect();
    change(&mut sections);

    let (mut table, mut body, start) = (Vec::new(), Vec::new(), 32 + 32 * sections.len());
    for Section { tag, flags, record_size, bytes } in &sections {
        let offset = body.len();
        body.extend(bytes);
        body.resize(body.len().next_multiple_of(16), 0);
        table.extend(tag.iter().copied().chain(flags.to_le_bytes()).chain(record_size.to_le_bytes()));
        table.extend(
            [(start + offset) as u64, bytes.len() as u64, xxh3_64(&body[offset..])]
                .into_iter()
                .flat_map(u64::to_le_bytes),
        );
    }
    let header =
        [&blob[..12], &(sections.len() as u32).to_le_bytes(), &((start + body.len()) as u64).to_le_bytes()]
            .concat();
    [&header[..], &xxh3_64(&[&header[..], &table].concat()).to_le_bytes(), &table, &body].concat()
}

/// Follows every reference.
pub fn read_all(blob: &Blob<&[u8]>) -> usize {
    let mut sum =
        blob.textures().iter().flat_map(Texture::mips).map(|mip| blob.texel_bytes()[mip.range].len()).sum();
    for (index, mesh) in blob.meshes().iter().enumerate() {
        let primitives = blob.levels_of(mesh).iter().flat_map(|level| blob.primitives_of(level));
        sum += blob.name(mesh.name).len()
            + primitives.map(|p| blob.vertices_of(p).count() + blob.indices_of(p).count()).sum::<usize>();
        for (group, record) in blob.cluster_groups(index).iter().enumerate() {
            sum +=
                blob.parents_of(record).len() + blob.read_page(index, group).map_or(0, |parts| parts.len());
        }
        sum += blob
            .mesh_deformation(index)
            .map_or(0, |mesh| blob.morph_targets_of(mesh).len() + blob.joint_bounds_of(mesh).len());
    }
    sum += blob
        .primitive_deformation(0)
        .map_or(0, |p| blob.influences_of(p).len() + blob.morph_offsets_of(p).len());
    sum += blob.scenes().iter().map(|scene| blob.roots_of(scene).len()).sum::<usize>();
    sum += blob.skins().iter().map(|skin| blob.joints_of(skin).len()).sum::<usize>();
    sum += (0..2).filter_map(|node| blob.rig(node)).map(|rig| blob.weights_of(rig).len()).sum::<usize>();
    if let Some(far) = blob.far() {
        sum += read_all(&far)
            + blob
                .far_members()
                .iter()
                .map(|it| far.name(far.nodes()[it.group as usize].name).len())
                .sum::<usize>();
    }
    for light in blob.lights() {
        sum += blob.name(light.name).len() + blob.name(blob.nodes()[light.node as usize].name).len();
    }
    for coat in blob.clearcoats() {
        let textures = coat.slots().into_iter().filter_map(|slot| slot.texture.get());
        sum += blob.name(blob.materials()[coat.material as usize].name).len()
            + textures.map(|index| blob.textures()[index].mips().count()).sum::<usize>();
    }
    for track in blob.clips().iter().flat_map(|clip| blob.tracks_of(clip)) {
        track.sample(2.0, &mut vec![0.0; track.width()]);
    }
    sum
}
