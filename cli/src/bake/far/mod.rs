//! The stage for far levels: which nodes get them, and what they may take. `wsg_look::far_groups` makes them.

mod pack;

use glam::DAffine3;
use wsg_formats::{Blob, FarMember, FarSubstitute, MAX_TEXTURE_SIZE, VertexLayout};
use wsg_geometry::{Chain, Geometry, LevelOptions, Targets};
use wsg_look::{FarOptions, Kinds, MAX_GROUP_TRIANGLES};

use super::Request;
use super::looks::Appearance;
use super::textures::BakedTextures;
use crate::error::{Fallible, label};
use crate::output_format::OutputFormat;
use crate::{Far, Mesh, Model, Settings, Textures};

/// Far levels take no more bytes than this, nor more than the rest of the blob.
const MOST_BYTES: usize = 4_000_000;
/// A smaller model would hardly get far levels if it stood still either.
const FEWEST_TRIANGLES_FOR_A_NOTE: usize = 1000;
/// With this many parts, each may fall under a pixel and be culled while the whole still shows.
const MANY_PARTS: usize = 64;
/// No texture of theirs has a longer side, which every device can hold.
const LARGEST_SIDE: u32 = 8192;

/// A model's far levels, as a blob holds them.
pub(crate) struct BakedFar {
    pub blob: Blob<Vec<u8>>,
    pub members: Vec<FarMember>,
    pub substitutes: Vec<FarSubstitute>,
}

/// For each mesh, the nodes that far levels may stand in for, and where they are.
type Members = Vec<Vec<(u32, DAffine3)>>;

/// `chains` have their switch errors, without the bias. What is left out goes into the model's notes.
pub(super) fn make(
    model: &mut Model,
    chains: &[Chain],
    options: &[LevelOptions],
    textures: &BakedTextures,
    appearance: &Appearance,
    request: &Request,
) -> Fallible<Option<BakedFar>> {
    let settings = request.settings.for_file();
    let Some(kinds) = kinds(model, &settings, request.format) else { return Ok(None) };
    let may_join = |(mesh, options): (&Mesh, &LevelOptions)| {
        let own = request.settings.for_mesh(&mesh.name);
        // A mesh that must meet its neighbours, or keep within an error, would do neither.
        let is_free = matches!(options.targets, Targets::Auto { .. })
            && !options.lock_borders
            && options.max_error.is_none()
            && own.triangles == settings.triangles;
        own.far != Some(Far::Off) && (is_free || kinds.is_forced())
    };
    let may_join: Vec<bool> = model.meshes.iter().zip(options).map(may_join).collect();
    let members = members(model, chains, &may_join, kinds);
    if members.iter().all(Vec::is_empty) {
        return Ok(None);
    }

    let bytes_per_texel = match (request.format, settings.textures.unwrap_or_default()) {
        (OutputFormat::Blob, Textures::Bc) => 1,
        (OutputFormat::Blob, _) => 4,
        // About what PNG makes of it.
        (OutputFormat::Glb, _) => 2,
    };
    let mut far_options = FarOptions::new(
        kinds,
        least_other_bytes(model, chains, textures, request).min(MOST_BYTES),
        bytes_per_texel,
        settings.max_texture_size.map_or(MAX_TEXTURE_SIZE, |side| side.get()).min(LARGEST_SIDE),
    );
    if let Some(budgets) = &settings.triangles {
        far_options.counts = counts_for_members(model, chains, &members, budgets.get());
        if far_options.counts.is_empty() {
            return Ok(None);
        }
    }
    let placements = members.iter().map(|nodes| nodes.iter().map(|node| node.1).collect()).collect();
    let groups = appearance
        .with_meshes(model, chains, options, placements, |meshes| wsg_look::far_groups(meshes, &far_options));
    if groups.is_empty() {
        if kinds.is_forced() {
            model.notes.add("no far level of the kind that was asked for could be made");
        } else if settings.triangles.is_none()
            && request.format == OutputFormat::Blob
            && members.iter().map(Vec::len).sum::<usize>() >= MANY_PARTS
        {
            model.notes.add("its many parts vanish once each is under a pixel, as no far level fits the blob's size; `--far impostor` adds one");
        }
        return Ok(None);
    }

    let mut far_members: Vec<FarMember> = Vec::new();
    for (group, it) in (0..).zip(&groups) {
        far_members
            .extend(it.members.iter().map(|&[mesh, at]| FarMember { node: members[mesh][at].0, group }));
    }
    far_members.sort_unstable_by_key(|member| member.node);
    let (last_level, proxy_count) = (far_options.counts.len() as u32, groups[0].levels.proxies.len() as u32);
    let substitute = |far_level| FarSubstitute {
        model_level: last_level - proxy_count + far_level + 1,
        group: 0,
        far_level,
    };
    let substitutes = (0..proxy_count).filter(|_| last_level > 0).map(substitute).collect();
    let blob = pack::pack(groups, &settings, request.format)?;
    Ok(Some(BakedFar { blob, members: far_members, substitutes }))
}

/// None if the settings ask for no far levels, or allow none.
fn kinds(model: &mut Model, settings: &Settings, format: OutputFormat) -> Option<Kinds> {
    let kinds = match settings.far.unwrap_or_default() {
        Far::Off => return None,
        Far::Auto if !settings.measures_looks() => return None,
        Far::Auto => Kinds::WhatPays,
        Far::Proxy => Kinds::Proxies,
        Far::Impostor => Kinds::Impostor,
    };
    let obstacle = match format {
        _ if settings.textures == Some(Textures::None) && (format == OutputFormat::Blob || model.is_gltf) => {
            "they need textures, and `textures` is `none`"
        }
        OutputFormat::Glb if kinds == Kinds::Impostor => "glTF cannot hold an impostor",
        _ if kinds == Kinds::Impostor && settings.triangles.is_some() => {
            "an impostor cannot meet `triangles`"
        }
        OutputFormat::Glb if kinds == Kinds::WhatPays => return Some(Kinds::ProxiesThatPay),
        _ => return Some(kinds),
    };
    if kinds.is_forced() {
        model.warnings.add(format!("there are no far levels: {obstacle}"));
    }
    None
}

fn members(model: &mut Model, chains: &[Chain], may_join: &[bool], kinds: Kinds) -> Members {
    let (mut members, is_moving) = (vec![Vec::new(); model.meshes.len()], model.moving_nodes());
    let instances = model.instances();
    let triangles: usize = instances.iter().map(|it| model.meshes[it.1].triangle_count()).sum();
    let is_worth_a_note = kinds.is_forced() || triangles >= FEWEST_TRIANGLES_FOR_A_NOTE;
    for (node, mesh, placement) in instances.into_iter().filter(|it| may_join[it.1]) {
        match is_moving[node] {
            true if !is_worth_a_note => {}
            true => {
                let context = label("node", node, &model.nodes[node].name);
                model.notes.add_at("a part that moves gets no far levels", &context);
            }
            false => members[mesh].push((node as u32, placement)),
        }
    }
    let coarsest = |((mesh, chain), nodes): ((&Mesh, &Chain), &Vec<_>)| {
        mesh.triangles_at(chain, usize::MAX) * nodes.len()
    };
    if model.meshes.iter().zip(chains).zip(&members).map(coarsest).sum::<usize>() > MAX_GROUP_TRIANGLES {
        let text = format!(
            "the whole gets no far levels, as its coarsest levels have over {MAX_GROUP_TRIANGLES} triangles"
        );
        model.notes.add(text);
    }
    members
}

/// What each budget leaves for the members, once the other nodes have their level. Empty if that is too little, or
/// does not fall from each level to the next.
fn counts_for_members(model: &Model, chains: &[Chain], members: &Members, budgets: &[usize]) -> Vec<usize> {
    let instances = model.instances_by_mesh();
    let count = |(level, budget): (usize, &usize)| {
        let others = |mesh: usize| {
            model.meshes[mesh].triangles_at(&chains[mesh], level)
                * (instances[mesh].len() - members[mesh].len())
        };
        budget.saturating_sub((0..chains.len()).map(others).sum())
    };
    let counts: Vec<usize> = (1..).zip(budgets).map(count).collect();
    if counts.is_sorted_by(|a, b| a > b) && !counts.contains(&0) { counts } else { Vec::new() }
}

/// The vertices, indices and texels of the output without far levels, at least.
fn least_other_bytes(model: &Model, chains: &[Chain], textures: &BakedTextures, request: &Request) -> usize {
    let of_mesh = |(mesh, chain): (&Mesh, &Chain)| {
        let is_quantized = request.settings.for_mesh(&mesh.name).quantize == Some(true);
        let bytes = |it: &Geometry| {
            VertexLayout::smallest_for(it.attributes(), is_quantized).stride() * it.positions.len()
                + 2 * it.indices.len()
        };
        mesh.primitives
            .iter()
            .chain(chain.levels.iter().flat_map(|level| &level.primitives))
            .map(bytes)
            .sum::<usize>()
    };
    let texels: usize = match request.format {
        OutputFormat::Blob => textures.encoded.iter().flat_map(|it| &it.1.mips).map(Vec::len).sum(),
        OutputFormat::Glb => model.images.iter().map(|image| image.bytes.len()).sum(),
    };
    model.meshes.iter().zip(chains).map(of_mesh).sum::<usize>() + texels
}
