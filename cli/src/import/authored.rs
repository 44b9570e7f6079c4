//! Artists' own levels: nodes or meshes named `name_LOD0`, `name_LOD1`..., and `MSFT_lod`, become one mesh.

use std::collections::{BTreeMap, HashMap};

use glam::{DAffine3, DVec3};
use wsg_formats::{MAX_LEVELS, Property};

use crate::error::{Fallible, Locate, label};
use crate::limits::{Allowance, check_count};
use crate::model::bounding_box;
use crate::{Mesh, Model, unique};

const MERGED_BY_NAME: &str =
    "names that end in _LOD and a number are merged as levels; --levels-by-name=false keeps them apart";

#[derive(Default)]
pub(super) struct Merged {
    /// For a node that draws level 0, the nodes that drew its other levels.
    pub level_nodes: HashMap<u32, Vec<u32>>,
    /// The nodes that stood for a coarser level.
    pub spent: Vec<bool>,
    /// For a mesh, the meshes of its other levels, each with its transform into level 0's space.
    chains: BTreeMap<u32, Vec<(u32, DAffine3)>>,
    /// For a mesh that is a coarser level, its level 0.
    owners: HashMap<u32, u32>,
}

/// What ties a node that draws a coarser level to the one that draws level 0.
#[derive(PartialEq, Eq, Hash)]
enum Pairing {
    /// Its name without the level, and its scene.
    Named(String, usize),
    /// Its number from [`locations_of_nodes`].
    At(u32),
}

/// `Rock_lod2.001` gives `Rock.001` and 2. Blender numbers copies in that way.
pub(crate) fn split_level_name(name: &str) -> Option<(String, u32)> {
    let start = name.to_ascii_lowercase().rfind("_lod")?;
    let rest = &name[start + 4..];
    let (level, copy) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let level = level.parse().ok().filter(|_| is_number(level) && is_number(copy.trim_start_matches('.')))?;
    Some((format!("{}{copy}", &name[..start]), level))
}

/// Groups indices whose names differ in their level alone, finest first. A bare name stands in for `_LOD0`.
fn chains_by_name<'a, Scope: Copy + Ord>(
    items: impl Iterator<Item = (u32, Scope, &'a str)> + Clone,
) -> Vec<Vec<u32>> {
    let mut groups: BTreeMap<_, BTreeMap<u32, Vec<u32>>> = BTreeMap::new();
    for (index, scope, name) in items.clone() {
        if let Some((base, level)) = split_level_name(name) {
            groups.entry((scope, base.to_lowercase())).or_default().entry(level).or_default().push(index);
        }
    }
    if !groups.is_empty() {
        for (index, scope, name) in items {
            groups
                .get_mut(&(scope, name.to_lowercase()))
                .map(|levels| levels.entry(0).or_insert(vec![index]));
        }
    }
    let chains = groups.values().flat_map(|levels| in_step(&levels.values().collect::<Vec<_>>()));
    chains.filter(|chain| chain.len() > 1).collect()
}

/// The first of each list, then the second of each, as far as the first list goes.
fn in_step(lists: &[&Vec<u32>]) -> Vec<Vec<u32>> {
    (0..lists[0].len()).map(|at| lists.iter().map_while(|list| list.get(at).copied()).collect()).collect()
}

/// Without `by_name`, only `MSFT_lod` makes a chain.
pub(super) fn merge(model: &mut Model, by_name: bool, allowance: &Allowance) -> Fallible<Merged> {
    let mut merged = Merged { spent: vec![false; model.nodes.len()], ..Merged::default() };
    merged.link_nodes(model, by_name)?;
    if by_name {
        merged.link_meshes(model);
    }
    merged.move_levels(model, allowance)?;
    Ok(merged)
}

impl Merged {
    fn link_nodes(&mut self, model: &mut Model, by_name: bool) -> Fallible<()> {
        let listed = (0..).zip(&model.nodes).filter(|(_, node)| !node.lod_nodes.is_empty());
        let mut chains: Vec<Vec<u32>> =
            listed.map(|(index, node)| [&[index][..], &node.lod_nodes].concat()).collect();
        let listed_count = chains.len();
        if by_name {
            // Roots are siblings only within a scene.
            let nodes = (0..).zip(model.nodes.iter().zip(scenes_of_nodes(model)));
            let scoped: Vec<_> =
                nodes.map(|(index, (node, scene))| (index, (node.parent, scene), &*node.name)).collect();
            chains.extend(chains_by_name(scoped.into_iter()));
        }
        let mut children = vec![Vec::new(); if chains.is_empty() { 0 } else { model.nodes.len() }];
        for (index, node) in (0..).zip(&model.nodes).take(children.len()) {
            node.parent.inspect(|&parent| children[parent as usize].push(index));
        }

        let mut visited = vec![false; model.nodes.len()];
        for (index, chain) in chains.into_iter().enumerate() {
            let first = chain[0] as usize;
            let context = label("node", first, &model.nodes[first].name);
            check_count("levels", chain.len(), MAX_LEVELS).at(|| &context)?;
            if chain.iter().any(|&node| visited[node as usize]) {
                continue;
            }
            let Some(rows) = match_subtrees(model, &children, &chain, &mut visited) else {
                model.warnings.add_at(
                    "authored levels whose node trees or skins differ are kept as separate meshes",
                    &context,
                );
                continue;
            };
            for (nodes, spaces) in rows {
                nodes[1..].iter().for_each(|&node| self.spent[node as usize] = true);
                let meshes: Option<Vec<u32>> =
                    nodes.iter().map(|&node| model.nodes[node as usize].mesh).collect();
                if let Some(meshes) = meshes {
                    if !self.link(&meshes, spaces[1..].iter().map(|space| spaces[0].inverse() * *space)) {
                        model.warnings.add_at(
                            "a mesh has several chains of authored levels; the first is used",
                            &context,
                        );
                    }
                    self.level_nodes.insert(nodes[0], nodes[1..].to_vec());
                }
            }
            if index >= listed_count {
                model.notes.add_at(MERGED_BY_NAME, &context);
                if let Some((base, _)) = split_level_name(&model.nodes[first].name) {
                    model.nodes[first].name = base;
                }
            }
        }
        Ok(())
    }

    /// Whether `meshes`, finest first, are now a chain.
    fn link(&mut self, meshes: &[u32], transforms: impl Iterator<Item = DAffine3>) -> bool {
        let first = meshes[0];
        let mut levels: Vec<_> =
            meshes[1..].iter().copied().zip(transforms).filter(|level| level.0 != first).collect();
        levels.dedup_by_key(|level| level.0);
        if let Some(known) = self.chains.get(&first) {
            return known.iter().map(|level| level.0).eq(levels.iter().map(|level| level.0));
        }
        if self.owners.contains_key(&first) || levels.iter().any(|level| self.chains.contains_key(&level.0)) {
            return false;
        }
        levels.iter().for_each(|level| _ = self.owners.entry(level.0).or_insert(first));
        self.chains.insert(first, levels);
        true
    }

    /// Links by the meshes' own names, where the nodes did not say.
    ///
    /// A node that draws a coarser level goes only if it doubles one that draws level 0: by standing in the
    /// same spot, or by being named as a level. Any other is an object of its own, and stays.
    fn link_meshes(&mut self, model: &mut Model) {
        let is_free = |index: &u32| !self.chains.contains_key(index) && !self.owners.contains_key(index);
        let free = (0..).zip(&model.meshes).filter(|(index, _)| is_free(index));
        let chains = chains_by_name(free.map(|(index, mesh)| (index, (), &*mesh.name)));
        if chains.is_empty() {
            return;
        }
        let (locations, scenes) = (locations_of_nodes(model), scenes_of_nodes(model));
        let mut users = vec![Vec::new(); model.meshes.len()];
        for (index, node) in (0..).zip(&model.nodes) {
            node.mesh.inspect(|&mesh| users[mesh as usize].push(index));
        }
        let spot_of = |node: u32| match split_level_name(&model.nodes[node as usize].name) {
            Some((base, _)) => Pairing::Named(base.to_lowercase(), scenes[node as usize]),
            None => Pairing::At(locations[node as usize]),
        };
        for mut meshes in chains {
            let first = meshes[0];
            let mesh = &model.meshes[first as usize];
            meshes.retain(|&level| lies_on(&model.meshes[level as usize], mesh));
            if meshes.len() < 2 {
                continue;
            }
            self.link(&meshes, std::iter::repeat(DAffine3::IDENTITY));
            model.notes.add_at(MERGED_BY_NAME, &label("mesh", first as usize, &mesh.name));
            for &level in &meshes[1..] {
                let mut doubles: HashMap<Pairing, Vec<u32>> = HashMap::new();
                for &node in users[level as usize].iter().rev() {
                    doubles.entry(spot_of(node)).or_default().push(node);
                }
                for &node in &users[first as usize] {
                    let name = &model.nodes[node as usize].name;
                    let bare = Pairing::Named(name.to_lowercase(), scenes[node as usize]);
                    let spots = [spot_of(node), bare, Pairing::At(locations[node as usize])];
                    if let Some(double) = spots.iter().find_map(|spot| doubles.get_mut(spot)?.pop()) {
                        self.spent[double as usize] = true;
                        self.level_nodes.entry(node).or_default().push(double);
                    }
                }
            }
        }
    }

    /// Moves each level into its mesh. A node that draws a coarser level on its own now draws the whole mesh.
    fn move_levels(&self, model: &mut Model, allowance: &Allowance) -> Fallible<()> {
        // Many chains can name one coarse level, and each gets a copy.
        let sizes: Vec<usize> = model.meshes.iter().map(Mesh::byte_size).collect();
        let copies = self.chains.values().flatten().map(|&(level, _)| sizes[level as usize] as u64);
        allowance.charge(copies.sum()).at(|| "its authored levels")?;
        for (&first, levels) in &self.chains {
            let mesh = &model.meshes[first as usize];
            check_count("levels", levels.len() + 1, MAX_LEVELS)
                .at(|| label("mesh", first as usize, &mesh.name))?;
            let levels = levels
                .iter()
                .map(|&(level, transform)| aligned(&model.meshes[level as usize], transform, mesh));
            let (levels, name) = (levels.collect(), split_level_name(&mesh.name));
            let mesh = &mut model.meshes[first as usize];
            mesh.authored_levels = levels;
            mesh.name = name.map_or(mesh.name.clone(), |(base, _)| base);
        }
        let mut new_index = Vec::new();
        for (old, mesh) in (0..).zip(std::mem::take(&mut model.meshes)) {
            new_index.push(model.meshes.len() as u32);
            model.meshes.extend((!self.owners.contains_key(&old)).then_some(mesh));
        }
        for (node, &spent) in model.nodes.iter_mut().zip(&self.spent) {
            let renumber = |old: u32| new_index[*self.owners.get(&old).unwrap_or(&old) as usize];
            node.mesh = node.mesh.filter(|_| !spent).map(renumber);
        }
        Ok(())
    }
}

/// For each node, the first scene that holds it, or else the default one.
fn scenes_of_nodes(model: &Model) -> Vec<usize> {
    let mut scenes = vec![0; model.nodes.len()];
    for (index, scene) in model.scenes.iter().enumerate().rev() {
        scene.roots.iter().for_each(|&root| scenes[root as usize] = index);
    }
    for (index, node) in model.nodes.iter().enumerate() {
        node.parent.inspect(|&parent| scenes[index] = scenes[parent as usize]);
    }
    scenes
}

/// A number for each node, equal for those that draw in the same spot of the same scene and move together.
fn locations_of_nodes(model: &Model) -> Vec<u32> {
    // The nearest node at or above each one that a clip moves.
    let mut movers = vec![None; model.nodes.len()];
    let tracks = model.clips.iter().flat_map(|clip| &clip.tracks);
    for track in tracks.filter(|track| track.property != Property::Weights) {
        movers[track.node as usize] = Some(track.node);
    }
    for (index, node) in model.nodes.iter().enumerate() {
        movers[index] = movers[index].or(node.parent.and_then(|parent| movers[parent as usize]));
    }
    let bits = |transform: DAffine3| transform.to_cols_array().map(|value| (value as f32 + 0.0).to_bits());
    let placements: Vec<Vec<_>> = (model.nodes.iter().zip(model.world_from_nodes()))
        .map(|(node, world)| {
            [world].into_iter().chain(node.instances.iter().map(|at| at.affine())).map(bits).collect()
        })
        .collect();
    unique::number(placements.iter().zip(scenes_of_nodes(model)).zip(movers)).0
}

/// Whether `level` lies where `first` does, to within half its size.
fn lies_on(level: &Mesh, first: &Mesh) -> bool {
    let ([low, high], [min, max]) = (bounding_box(level.points()), bounding_box(first.points()));
    low.distance(min) + high.distance(max) <= min.distance(max)
}

/// One node of each level's subtree, and their transforms to the space in which the subtrees hang.
type Row = (Vec<u32>, Vec<DAffine3>);

/// Walks the subtrees of `chain` in step. A coarser level may end where level 0 has children that the
/// levels share, such as attachments; any other difference in shape gives none.
fn match_subtrees(
    model: &Model,
    children: &[Vec<u32>],
    chain: &[u32],
    visited: &mut [bool],
) -> Option<Vec<Row>> {
    let nodes = &model.nodes;
    let joints = |node: u32| nodes[node as usize].skin.map(|skin| &model.skins[skin as usize].joints);
    let local = |node: u32| nodes[node as usize].transform.affine();
    let mut rows = vec![(chain.to_vec(), chain.iter().map(|&node| local(node)).collect::<Vec<_>>())];
    let mut next = 0;
    while let Some((row, spaces)) = rows.get(next).cloned() {
        next += 1;
        let has_mesh = |node: &u32| nodes[*node as usize].mesh.is_some();
        let lists: Vec<_> = row.iter().map(|&node| &children[node as usize]).collect();
        let ends_here = lists[1..].iter().all(|list| list.is_empty());
        let is_repeat = row.iter().any(|&node| std::mem::replace(&mut visited[node as usize], true));
        let same_shape = ends_here || lists.iter().all(|list| list.len() == lists[0].len());
        if is_repeat
            || !same_shape
            || row.iter().any(|node| has_mesh(node) != has_mesh(&row[0]) || joints(*node) != joints(row[0]))
        {
            return None;
        }
        for below in if ends_here { Vec::new() } else { in_step(&lists) } {
            let spaces = spaces.iter().zip(&below).map(|(space, &node)| *space * local(node)).collect();
            rows.push((below, spaces));
        }
    }
    Some(rows)
}

/// A level's node can differ from level 0's because artists lay levels out side by side, or because it
/// undoes the mesh's quantization. Whichever reading puts the level on top of level 0 is the right one.
fn aligned(level: &Mesh, transform: DAffine3, first: &Mesh) -> Mesh {
    let mut level = Mesh { authored_levels: Vec::new(), ..level.clone() };
    let [min, max] = bounding_box(first.points());
    let misfit = |[low, high]: [DVec3; 2]| low.distance(min) + high.distance(max);
    let moved_box = bounding_box(level.points().map(|point| transform.transform_point3(point)));
    // A skinned mesh is placed by its joints, whatever its node says.
    let is_usable = level.primitives.iter().all(|primitive| primitive.influences.is_none())
        && transform.is_finite()
        && transform.matrix3.determinant() != 0.0;
    if is_usable
        && !transform.abs_diff_eq(DAffine3::IDENTITY, 1e-9)
        && misfit(moved_box) < misfit(bounding_box(level.points()))
    {
        level.primitives.iter_mut().for_each(|primitive| super::transform::apply(primitive, transform));
        level.origin.moved = true;
    }
    level
}
