//! Damage for mutation tests and fuzzers, and what a damaged blob must survive.

use std::hint::black_box;

use wsg_formats::{Blob, Bulk, FormatError};
use xxhash_rust::xxh3::xxh3_64;

use crate::paint::random;

const HEADER_SIZE: usize = 32;
const ENTRY_SIZE: usize = 32;

/// `bytes` with a few changes, chosen by `seed`, of the kinds that break parsers.
pub fn mutated(bytes: &[u8], seed: u32) -> Vec<u8> {
    const WORDS: [u32; 8] = [0, 1, 0xffff, 0x7fff_ffff, 0x8000_0000, u32::MAX, 0x7fc0_0000, 0x7f7f_ffff];
    const NUMBERS: [&[u8]; 6] = [b"0", b"-1", b"7", b"1e30", b"4294967295", b"0.5"];
    let mut draws = 0;
    let mut below = |limit: usize| {
        draws += 1;
        (random(seed.into(), draws) * limit as f64) as usize
    };
    let mut bytes = bytes.to_vec();
    for _ in 0..=below(3) {
        // Headers and tables come first, and hold most of what can go wrong.
        let reach = if below(2) == 0 { bytes.len() } else { bytes.len().min(2048) };
        let (at, rest) = (below(reach), bytes.len());
        let digit = bytes[at..].iter().position(u8::is_ascii_digit).map(|offset| at + offset);
        match (below(8), digit) {
            _ if at + 4 > rest => {}
            (0, _) => bytes.truncate(at),
            (1, Some(digit)) => {
                drop(bytes.splice(digit..=digit, NUMBERS[below(NUMBERS.len())].iter().copied()))
            }
            (2 | 3, Some(digit)) => bytes[digit] = b'0' + below(10) as u8,
            (4 | 5, _) => bytes[at & !3..][..4].copy_from_slice(&WORDS[below(WORDS.len())].to_le_bytes()),
            _ => bytes[at] ^= 1 << below(8),
        }
    }
    bytes
}

/// A damaged blob with its checksums made right again, so that the checks behind them are reached.
pub fn resealed(bytes: &[u8]) -> Vec<u8> {
    let number = |at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let mut sealed = bytes.to_vec();
    let table_end = HEADER_SIZE + ENTRY_SIZE * (number(8).unwrap_or(0) >> 32);
    if table_end > bytes.len() {
        return sealed;
    }
    for entry in (HEADER_SIZE..table_end).step_by(ENTRY_SIZE).take(256) {
        let far = number(entry + 8).zip(number(entry + 16)).filter(|_| bytes[entry..].starts_with(b"FARB"));
        let far = far
            .filter(|&(start, _)| start >= table_end)
            .and_then(|(start, size)| sealed.get_mut(start..)?.get_mut(..size));
        far.into_iter().for_each(|far| far.copy_from_slice(&resealed(far)));
        let section =
            || sealed.get(number(entry + 8)?..)?.get(..number(entry + 16)?.checked_next_multiple_of(16)?);
        let checksum = xxh3_64(section().unwrap_or_default());
        sealed[entry + 24..][..8].copy_from_slice(&checksum.to_le_bytes());
    }
    let checksum = xxh3_64(&[&sealed[..24], &sealed[HEADER_SIZE..table_end]].concat());
    sealed[24..HEADER_SIZE].copy_from_slice(&checksum.to_le_bytes());
    sealed
}

/// Opens a blob, follows every reference in it, and verifies it. It must never panic.
pub fn read_everything(bytes: &[u8]) -> Result<(), FormatError> {
    let blob = Blob::open(bytes)?;
    if let Some(far) = blob.far() {
        for member in blob.far_members() {
            black_box((blob.nodes()[member.node as usize], far.nodes()[member.group as usize]));
        }
        for substitute in blob.far_substitutes() {
            let mesh = far.nodes()[substitute.group as usize].mesh.get().map(|mesh| &far.meshes()[mesh]);
            black_box(mesh.map(|mesh| far.impostor_of(&far.levels_of(mesh)[substitute.far_level as usize])));
        }
        for impostor in far.impostors() {
            let frames =
                impostor.frames_toward([0.3, -0.5, 0.8]).map(|(frame, _)| impostor.frame_axes(frame));
            black_box((far.materials()[impostor.material as usize], frames));
        }
        read_everything(far.bytes())?;
    }
    for mesh in blob.meshes() {
        black_box(blob.name(mesh.name));
        for primitive in blob.levels_of(mesh).iter().flat_map(|level| blob.primitives_of(level)) {
            black_box((blob.vertices_of(primitive).next(), blob.indices_of(primitive).max()));
            black_box(primitive.material.get().map(|material| blob.materials()[material]));
        }
    }
    for mesh in 0..blob.meshes().len() {
        let groups = blob.cluster_groups(mesh);
        for (index, group) in groups.iter().enumerate() {
            black_box(
                blob.parents_of(group).iter().map(|&parent| groups[parent as usize].cluster_count).max(),
            );
            // A wrong checksum is found only after the whole page has been decoded.
            for part in blob.read_page(mesh, index).unwrap_or_default() {
                let primitive =
                    blob.primitives_of(&blob.levels_of(&blob.meshes()[mesh])[0])[part.primitive as usize];
                let vertices: Vec<_> =
                    primitive.layout.decode(&part.vertices, primitive.dequantization).collect();
                black_box(part.indices.iter().map(|&index| vertices[usize::from(index)]).next_back());
            }
        }
    }
    for (index, material) in blob.materials().iter().enumerate() {
        black_box(blob.name(material.name));
        for slot in
            material.slots().into_iter().chain(blob.clearcoat(index).into_iter().flat_map(|it| it.slots()))
        {
            black_box(slot.texture.get().map(|texture| blob.textures()[texture]));
            black_box(slot.sampler.get().map(|sampler| blob.samplers()[sampler]));
        }
    }
    for texture in blob.textures() {
        black_box((
            blob.name(texture.name),
            blob.read(Bulk::Texels, texture.texel_range()).map(|texels| texels.len()).ok(),
        ));
    }
    for node in blob.nodes() {
        black_box((blob.name(node.name), node.mesh.get().map(|mesh| blob.meshes()[mesh])));
        black_box(node.parent.get().map(|parent| blob.nodes()[parent]));
    }
    for light in blob.lights() {
        black_box((blob.name(light.name), blob.nodes()[light.node as usize]));
    }
    for scene in blob.scenes() {
        black_box((
            blob.name(scene.name),
            blob.roots_of(scene).iter().map(|&root| blob.nodes()[root as usize]).next_back(),
        ));
    }
    for deformation in
        (0..blob.primitives().len()).filter_map(|primitive| blob.primitive_deformation(primitive))
    {
        black_box((blob.influences_of(deformation), blob.morph_offsets_of(deformation)));
    }
    for mesh in (0..blob.meshes().len()).filter_map(|mesh| blob.mesh_deformation(mesh)) {
        black_box((
            blob.joint_bounds_of(mesh),
            blob.morph_targets_of(mesh).iter().map(|target| blob.name(target.name)).max(),
        ));
    }
    for rig in (0..blob.nodes().len()).filter_map(|node| blob.rig(node)) {
        let joints = rig.skin.get().map_or(&[][..], |skin| blob.joints_of(&blob.skins()[skin]));
        black_box((
            blob.weights_of(rig),
            joints.iter().map(|joint| blob.nodes()[joint.node as usize].mesh.get()).max(),
        ));
    }
    for track in blob.clips().iter().flat_map(|clip| blob.tracks_of(clip)) {
        track.sample(0.7, &mut vec![0.0; track.width()]);
    }
    blob.verify()
}

/// A sealed blob of required sections, each with its record size.
fn container(sections: &[(&[u8; 4], u16, &[u8])]) -> Vec<u8> {
    let (mut table, mut body) = (Vec::new(), Vec::new());
    let start = HEADER_SIZE + ENTRY_SIZE * sections.len();
    for &(tag, record_size, bytes) in sections {
        table.extend(tag.iter().chain(&1_u16.to_le_bytes()).chain(&record_size.to_le_bytes()));
        table.extend(
            [start + body.len(), bytes.len(), 0].into_iter().flat_map(|it| (it as u64).to_le_bytes()),
        );
        body.extend(bytes);
        body.resize(body.len().next_multiple_of(16), 0);
    }
    let numbers = [1 | (sections.len() as u64) << 32, (start + body.len()) as u64, 0].map(u64::to_le_bytes);
    resealed(&[&wsg_formats::MAGIC, numbers.as_flattened(), &table, &body].concat())
}

/// A compressed blob whose vertices are one chunk. Checksums would keep any damage from the decoders, so they are made here.
///
/// `bytes` are the `u16` size that the chunk decodes to, the `u16` size of its pieces if those are in a zstd frame and
/// otherwise 0, and the chunk.
pub fn around_chunk(bytes: &[u8]) -> Vec<u8> {
    let (&[a, b, c, d], chunk) = bytes.split_first_chunk().unwrap_or((&[0; 4], &[]));
    let [size, framed_size] = [[a, b], [c, d]].map(|it| u32::from(u16::from_le_bytes(it)));
    let coded_size = if framed_size == 0 { chunk.len() as u32 } else { framed_size };
    let record = [0, size, coded_size, chunk.len() as u32, xxh3_64(chunk) as u32].map(u32::to_le_bytes);
    let tables = container(&[(b"CHNK", 20, record.as_flattened())]);
    // A zstd frame of one block that is stored as it is.
    let block = ((tables.len() as u32) << 3 | 1).to_le_bytes();
    let frame = [&[0x28, 0xb5, 0x2f, 0xfd, 0x20, tables.len() as u8], &block[..3], &tables].concat();
    container(&[
        (b"ZTAB", 1, &[&(tables.len() as u64).to_le_bytes()[..], &frame].concat()),
        (b"ZDAT", 1, chunk),
    ])
}
