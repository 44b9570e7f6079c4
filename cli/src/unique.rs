//! Numbering distinct values, and with it merging equal vertices.

use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;
use wsg_geometry::Geometry;
use xxhash_rust::xxh3::xxh3_128;

/// Gives each key the number of its first occurrence among the distinct keys, and lists those keys.
pub(crate) fn number<K: Copy + Eq + Hash>(keys: impl Iterator<Item = K>) -> (Vec<u32>, Vec<K>) {
    // A vertex of a closed mesh has six corners.
    let mut seen = HashMap::with_capacity(keys.size_hint().0 / 4);
    let mut distinct = Vec::new();
    let numbers = keys.map(|key| {
        *seen.entry(key).or_insert_with(|| {
            distinct.push(key);
            distinct.len() as u32 - 1
        })
    });
    (numbers.collect(), distinct)
}

/// The numbers that [`number`] gives, and for each distinct key the index of its last occurrence.
pub(crate) fn representatives<K: Copy + Eq + Hash>(keys: impl Iterator<Item = K>) -> (Vec<u32>, Vec<u32>) {
    let (numbers, distinct) = number(keys);
    let mut last = vec![0; distinct.len()];
    (0..).zip(&numbers).for_each(|(index, &number)| last[number as usize] = index);
    (numbers, last)
}

/// Merges the vertices that agree in every bit of every attribute.
pub(crate) fn merge_equal_vertices(geometry: &Geometry) -> Geometry {
    let (channels, count) = (channels(geometry), geometry.positions.len());
    let digest = |bytes: &mut Vec<u8>, vertex: usize| {
        bytes.clear();
        for channel in &channels {
            let size = channel.len() / count;
            bytes.extend_from_slice(&channel[vertex * size..][..size]);
        }
        xxh3_128(bytes)
    };
    let digests: Vec<u128> =
        (0..count).into_par_iter().with_min_len(4096).map_init(Vec::new, digest).collect();
    let (numbers, kept) = representatives(digests.into_iter());
    geometry.gather(&kept, geometry.indices.iter().map(|&index| numbers[index as usize]).collect())
}

/// The bytes of each attribute that is present, morph offsets too.
pub(crate) fn channels(geometry: &Geometry) -> Vec<&[u8]> {
    fn bytes<T: bytemuck::Pod>(values: &Option<Vec<T>>) -> Option<&[u8]> {
        values.as_deref().map(bytemuck::cast_slice)
    }
    let Geometry {
        positions,
        normals,
        tangents,
        uv0,
        uv1,
        colors,
        influences,
        labels,
        morphs,
        extra_sets,
        ..
    } = geometry;
    let offsets = morphs.iter().flat_map(|morph| {
        [Some(bytemuck::cast_slice(&morph.positions)), bytes(&morph.normals), bytes(&morph.tangents)]
    });
    let positions = Some(bytemuck::cast_slice(positions));
    [positions, bytes(normals), bytes(tangents), bytes(uv0), bytes(uv1), bytes(colors), bytes(influences)]
        .into_iter()
        .chain(extra_sets.iter().map(|set| Some(bytemuck::cast_slice(set))))
        .chain([bytes(labels)])
        .chain(offsets)
        .flatten()
        .collect()
}
