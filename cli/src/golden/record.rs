//! What a golden file says about a blob, and its text, which is TOML.

use std::fmt::Write;
use std::path::Path;

use bytemuck::{bytes_of, cast_slice};
use serde::Deserialize;
use wsg_formats::{Blob, Level, Light, Material, Name, Node, Primitive, PrimitiveDeformation, Track};
use xxhash_rust::xxh3::Xxh3;

use super::fields::{Details, Item};
use crate::error::{Fallible, Fault, Locate, fail};
use crate::{ClusterSummary, Error, LevelSummary, Summary, disk};

const VERSION: u32 = 1;
/// Past this many materials or nodes a golden keeps only their hash, so that it stays small.
const MAX_LISTED: usize = 1000;

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct Record {
    golden: u32,
    pub origin: Origin,
    pub blob: BlobRecord,
    #[serde(default, rename = "mesh")]
    pub meshes: Vec<MeshRecord>,
    #[serde(default, rename = "texture")]
    pub textures: Vec<TextureRecord>,
    #[serde(default, rename = "far")]
    pub far_meshes: Vec<MeshRecord>,
    #[serde(default, rename = "far_texture")]
    pub far_textures: Vec<TextureRecord>,
    #[serde(default)]
    pub details: Details,
}

/// What the blob was made from. It explains a difference, and never is one.
#[derive(Debug, Default, PartialEq, Deserialize)]
pub(super) struct Origin {
    /// The model's path from the golden's folder. The first release did not write it.
    pub model: Option<String>,
    pub source: String,
    pub settings: String,
    pub baker: String,
}

/// The blob's size, and hashes of all of it and of its parts.
#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct BlobRecord {
    pub bytes: u64,
    pub hash: String,
    pub materials: String,
    pub nodes: String,
    /// Skins, morph weights and clips. Empty for a static model.
    #[serde(default)]
    pub motion: String,
    /// The groups and materials of the far levels. Empty if there are none.
    #[serde(default)]
    pub far: String,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct MeshRecord {
    pub name: String,
    pub size: f32,
    pub levels: Vec<LevelRecord>,
    pub clusters: Option<ClustersRecord>,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct ClustersRecord {
    pub groups: u64,
    pub triangles: u64,
    /// Of the coarsest cut, as is `switch_error`.
    pub error: f32,
    pub switch_error: f32,
    pub hash: String,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct LevelRecord {
    pub triangles: u64,
    pub vertices: u64,
    pub error: f32,
    pub switch_error: f32,
    pub hash: String,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct TextureRecord {
    pub name: String,
    /// Size and format, such as `512x512 bc7-srgb`.
    pub kind: String,
    pub hash: String,
}

pub(super) fn hash(pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Xxh3::new();
    for piece in pieces {
        hasher.update(&(piece.as_ref().len() as u64).to_le_bytes());
        hasher.update(piece.as_ref());
    }
    format!("{:016x}", hasher.digest())
}

impl Record {
    /// The hashes of the parts leave out offsets, so that a change in one part does not show in the others.
    pub fn of<B: AsRef<[u8]>>(blob: &Blob<B>, origin: Origin) -> Self {
        let summary = Summary::of(blob);
        let primitive = |(index, primitive): (usize, &Primitive)| {
            let without_offsets = Primitive { first_index: 0, base_vertex: 0, ..*primitive };
            let drawn = [
                bytes_of(&without_offsets),
                &blob.vertex_bytes()[primitive.vertex_range()],
                &blob.index_bytes()[primitive.index_range()],
            ];
            let ranges = |record: &PrimitiveDeformation| {
                [record.influence_range(primitive.vertex_count), record.morph_range(primitive.vertex_count)]
            };
            let moved = blob.primitive_deformation(index).into_iter().flat_map(ranges);
            hash(drawn.into_iter().chain(moved.map(|range| &blob.deformation_bytes()[range])))
        };
        let level = |(level, summary): (&Level, &LevelSummary)| {
            let LevelSummary { triangles, vertices, error, switch_error, .. } = *summary;
            LevelRecord {
                triangles,
                vertices,
                error,
                switch_error,
                hash: hash((level.first_primitive as usize..).zip(blob.primitives_of(level)).map(primitive)),
            }
        };
        let meshes =
            blob.meshes().iter().zip(summary.meshes).enumerate().map(|(index, (mesh, summary))| MeshRecord {
                clusters: summary.clusters.map(
                    |ClusterSummary { groups, triangles, error, switch_error, .. }| ClustersRecord {
                        groups,
                        triangles,
                        error,
                        switch_error,
                        hash: clusters_hash(blob, index),
                    },
                ),
                levels: blob.levels_of(mesh).iter().zip(&summary.levels).map(level).collect(),
                name: summary.name,
                size: summary.size,
            });
        let textures = blob.textures().iter().zip(summary.textures).map(|(texture, summary)| TextureRecord {
            name: summary.name,
            kind: format!("{}x{} {}", summary.width, summary.height, summary.format),
            hash: hash(texture.mips().map(|mip| &blob.texel_bytes()[mip.range])),
        });
        let named = |name: Name, rest: &[u8]| hash([blob.name(name).as_bytes(), rest]);
        // Without a clearcoat or a light, the hash is the one that a golden of the first release holds.
        let material = |(index, record): (usize, &Material)| {
            let own = named(record.name, bytes_of(&Material { name: Name::default(), ..*record }));
            std::iter::once(own).chain(blob.clearcoat(index).map(|coat| hash([bytes_of(coat)])))
        };
        let node = |(index, record): (usize, &Node)| {
            let light =
                |light: &Light| named(light.name, bytes_of(&Light { name: Name::default(), ..*light }));
            let own = named(record.name, bytes_of(&Node { name: Name::default(), ..*record }));
            std::iter::once(own).chain(blob.light(index).map(light))
        };
        let materials = blob.materials().iter().enumerate().flat_map(material);
        let nodes = blob.nodes().iter().enumerate().flat_map(node);
        let scenes = blob.scenes().iter().map(|scene| named(scene.name, cast_slice(blob.roots_of(scene))));
        let far = blob.far().map(|far| (Self::of(&far, Origin::default()), far));
        let far_hash = far.as_ref().map(|(record, far)| {
            let groups = [
                cast_slice(blob.far_members()),
                cast_slice(blob.far_substitutes()),
                cast_slice(far.impostors()),
            ];
            hash(groups.into_iter().chain([record.blob.materials.as_bytes(), record.blob.nodes.as_bytes()]))
        });
        let (far_meshes, far_textures) = far.map(|(it, _)| (it.meshes, it.textures)).unwrap_or_default();
        let whole = BlobRecord {
            far: far_hash.unwrap_or_default(),
            bytes: summary.bytes,
            hash: format!("{:016x}", blob.checksum()),
            materials: hash(materials.chain([hash([cast_slice(blob.samplers())])])),
            nodes: hash(nodes.chain(scenes)),
            motion: motion_hash(blob),
        };
        Self {
            golden: VERSION,
            origin,
            blob: whole,
            meshes: meshes.collect(),
            textures: textures.collect(),
            far_meshes,
            far_textures,
            details: Details::of(blob),
        }
    }

    pub fn without_long_lists(mut self) -> Self {
        let Details { materials, nodes, scenes } = &mut self.details;
        materials.take_if(|materials| materials.len() > MAX_LISTED);
        if [&nodes, &scenes].iter().any(|list| list.as_ref().is_some_and(|list| list.len() > MAX_LISTED)) {
            (*nodes, *scenes) = (None, None);
        }
        self
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        disk::read(path).and_then(|bytes| Self::parse(&disk::decode_text(&bytes))).in_file(path)
    }

    fn parse(text: &str) -> Fallible<Self> {
        let record: Self = toml::from_str(text).map_err(|error| {
            let (line, _) = disk::line_at(text, error.span().map_or(0, |span| span.start));
            Fault::invalid(format_args!("line {line}: not a golden: {}", error.message()))
        })?;
        if record.golden > VERSION {
            fail!(
                Unsupported,
                "a golden of version {}, but this build reads up to version {VERSION}",
                record.golden
            );
        }
        Ok(record)
    }

    /// One line for each level, so that a version control diff reads as a table.
    pub fn to_text(&self) -> String {
        let (
            Origin { model, source, settings, baker },
            BlobRecord { bytes, hash, materials, nodes, motion, far },
        ) = (&self.origin, &self.blob);
        let mut text = format!("# Written by `wsg-bake check --update`.\ngolden = {VERSION}\n");
        text.push_str("\n[origin]\n");
        if let Some(model) = model {
            _ = writeln!(text, "model = {}", quoted(model));
        }
        _ = writeln!(text, "source = \"{source}\"\nsettings = {}\nbaker = \"{baker}\"", quoted(settings));
        _ = writeln!(
            text,
            "\n[blob]\nbytes = {bytes}\nhash = \"{hash}\"\nmaterials = \"{materials}\"\nnodes = \"{nodes}\""
        );
        for (key, hash) in [("motion", motion), ("far", far)].into_iter().filter(|it| !it.1.is_empty()) {
            _ = writeln!(text, "{key} = \"{hash}\"");
        }
        let meshes =
            self.meshes.iter().map(|it| ("mesh", it)).chain(self.far_meshes.iter().map(|it| ("far", it)));
        for (table, mesh) in meshes {
            _ = writeln!(
                text,
                "\n[[{table}]]\nname = {}\nsize = {:?}\nlevels = [",
                quoted(&mesh.name),
                mesh.size
            );
            for LevelRecord { triangles, vertices, error, switch_error, hash } in &mesh.levels {
                let errors = format!("error = {error:?}, switch_error = {switch_error:?}");
                _ = writeln!(
                    text,
                    "  {{ triangles = {triangles}, vertices = {vertices}, {errors}, hash = \"{hash}\" }},"
                );
            }
            text.push_str("]\n");
            if let Some(ClustersRecord { groups, triangles, error, switch_error, hash }) = &mesh.clusters {
                let errors = format!("error = {error:?}, switch_error = {switch_error:?}");
                _ = writeln!(
                    text,
                    "clusters = {{ groups = {groups}, triangles = {triangles}, {errors}, hash = \"{hash}\" }}"
                );
            }
        }
        let textures = self.textures.iter().map(|it| ("texture", it));
        for (table, TextureRecord { name, kind, hash }) in
            textures.chain(self.far_textures.iter().map(|it| ("far_texture", it)))
        {
            _ = writeln!(
                text,
                "\n[[{table}]]\nname = {}\nkind = \"{kind}\"\nhash = \"{hash}\"",
                quoted(name)
            );
        }
        text.push_str("\n[details]\n");
        let Details { materials, nodes, scenes } = &self.details;
        for (key, items) in [("materials", materials), ("nodes", nodes), ("scenes", scenes)] {
            items.iter().for_each(|items| write_items(&mut text, key, items));
        }
        text
    }
}

fn write_items(text: &mut String, key: &str, items: &[Item]) {
    _ = write!(text, "{key} = [{}", if items.is_empty() { "" } else { "\n" });
    for Item { name, fields } in items {
        let fields: String =
            fields.iter().map(|(key, value)| format!(", {key} = {}", quoted(value))).collect();
        _ = writeln!(text, "  {{ name = {}{fields} }},", quoted(name));
    }
    text.push_str("]\n");
}

fn clusters_hash<B>(blob: &Blob<B>, mesh: usize) -> String {
    hash(blob.cluster_groups(mesh).iter().map(|group| {
        let lengths = [group.radius, group.error, group.switch_error];
        hash([
            bytes_of(&group.center),
            bytes_of(&lengths),
            bytes_of(&group.checksum),
            cast_slice(blob.parents_of(group)),
        ])
    }))
}

fn motion_hash<B>(blob: &Blob<B>) -> String {
    let name = |name| blob.name(name).as_bytes();
    let skins = blob.skins().iter().map(|skin| hash([name(skin.name), cast_slice(blob.joints_of(skin))]));
    let rigs = (0..blob.nodes().len()).filter_map(|node| blob.rig(node));
    let rigs =
        rigs.map(|rig| hash([bytes_of(&rig.node), bytes_of(&rig.skin), cast_slice(blob.weights_of(rig))]));
    let targets = (0..blob.meshes().len())
        .filter_map(|mesh| blob.mesh_deformation(mesh))
        .flat_map(|mesh| blob.morph_targets_of(mesh));
    let targets = targets.map(|target| hash([name(target.name), bytes_of(&target.weight)]));
    let track = |Track { node, property, interpolation, times, values }| {
        hash([
            bytes_of(&[node, property as u32, interpolation as u32]),
            cast_slice(times),
            cast_slice(values),
        ])
    };
    let clips = blob
        .clips()
        .iter()
        .map(|clip| hash([name(clip.name), hash(blob.tracks_of(clip).map(track)).as_bytes()]));
    let parts: Vec<_> = skins.chain(rigs).chain(targets).chain(clips).collect();
    if parts.is_empty() { String::new() } else { hash(parts) }
}

/// A TOML basic string.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => format!("\\u{:04X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
