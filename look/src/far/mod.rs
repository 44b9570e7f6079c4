//! Far levels: proxies and impostors that stand in for many meshes at once. `docs/far-levels.md` explains the method.

mod atlas;
mod cast;
mod charts;
mod choose;
mod groups;
mod impostor;
mod judge;
mod maps;
mod merge;
mod proxy;
mod remesh;
mod scan;
mod search;
mod source;
mod surfel;
mod texels;
mod voxels;

use glam::DVec3;
use rayon::prelude::*;
use wsg_formats::Impostor;
use wsg_geometry::Geometry;

pub use maps::{Content, Maps};

use crate::draw::largest_scale;
use crate::mesh::Mesh;
use choose::GroupPlan;
use groups::{Extent, neighbourhoods};
use source::{Cost, Part, Source};

/// In a scene, the share of the bytes and the time that goes to the far levels of the whole.
const SHARE_OF_THE_WHOLE: f64 = 0.25;
/// A group with fewer triangles gains too little for the time that far levels take. Each instance after the first counts
/// as so many more.
const FEWEST_TRIANGLES: usize = 1500;
const TRIANGLES_PER_INSTANCE: usize = 250;
/// The smallest impostor takes about this many bytes.
const FEWEST_BYTES: f64 = 16e3;
/// A scene has no more groups than one for this many bytes of its budget.
const BYTES_PER_GROUP: usize = 100_000;
/// A group whose coarsest levels have more triangles gets none, as drawing it from all around would take too long.
pub const MAX_GROUP_TRIANGLES: usize = 1 << 22;

/// Which far levels to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kinds {
    /// Proxies and an impostor, where they pay.
    WhatPays,
    /// Proxies, where they pay.
    ProxiesThatPay,
    /// Proxies: at least one if any can be made, whatever it gains or takes.
    Proxies,
    /// An impostor if one can be made, whatever it gains or takes.
    Impostor,
}

/// What to ask of [`far_groups`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FarOptions {
    /// Which to make.
    pub kinds: Kinds,
    /// What the vertices, indices and textures of all groups may take.
    pub byte_budget: usize,
    /// What a texel takes once it is stored.
    pub bytes_per_texel: usize,
    /// The most texels along a side of a texture.
    pub largest_side: u32,
    /// The triangles that the meshes may have together at levels 1 and up. If there are any, there is one group and no
    /// impostor, and its proxies stand for the last of those levels, where they look better than the meshes' own.
    pub counts: Vec<usize>,
}

/// Instances of meshes, and the far levels that stand in for them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FarGroup {
    /// For each member, the index of its mesh and of its placement. Those of the first group are in no other.
    pub members: Vec<[usize; 2]>,
    /// Where the origin of its far levels lies in the model.
    pub center: DVec3,
    /// Half the sides of a box around all that they stand in for.
    pub half_sides: DVec3,
    /// The radius of a sphere around the same.
    pub radius: f64,
    /// Only the first group may have none.
    pub levels: FarLevels,
}

/// The far levels of a group.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FarLevels {
    /// Finest first.
    pub proxies: Vec<FarProxy>,
    /// Their material, if there are any.
    pub proxy_maps: Option<Maps>,
    /// It comes after them.
    pub impostor: Option<FarImpostor>,
}

/// One mesh with newly cast textures.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FarProxy {
    /// With normals, tangents and UVs.
    pub geometry: Geometry,
    /// How far its visible surface lies from the source's, in 95% of the samples.
    pub error: f32,
    /// The length that may cover one pixel.
    pub switch_error: f32,
}

/// Pictures from all around.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FarImpostor {
    /// Its `material` is unset.
    pub record: Impostor,
    /// Its frames.
    pub maps: Maps,
    /// The length that may cover one pixel.
    pub switch_error: f32,
}

impl Kinds {
    /// Whether a level is made whatever it gains.
    pub fn is_forced(self) -> bool {
        matches!(self, Self::Proxies | Self::Impostor)
    }
}

impl FarOptions {
    /// Without `counts`.
    pub fn new(kinds: Kinds, byte_budget: usize, bytes_per_texel: usize, largest_side: u32) -> Self {
        Self { kinds, byte_budget, bytes_per_texel, largest_side, counts: Vec::new() }
    }
}

impl FarLevels {
    /// Whether there is neither a proxy nor an impostor.
    pub fn is_empty(&self) -> bool {
        self.proxies.is_empty() && self.impostor.is_none()
    }

    /// None while the group is open.
    fn cost_at(&self, pixel: f64) -> Option<Cost> {
        let proxies = self.proxies.iter().map(|it| (it.switch_error, it.geometry.triangle_count()));
        let mut levels = proxies.chain(self.impostor.iter().map(|it| (it.switch_error, 2)));
        levels
            .rfind(|level| f64::from(level.0) <= pixel)
            .map(|(_, triangles)| Cost { triangles, instances: 1 })
    }
}

/// Makes far levels for all placements of `meshes`, which stand still. Each level's `geometric_error` must be its switch
/// error. The first group is the whole, and any others are its children. There are none if no far level is worth having.
///
/// The same meshes give the same bits on any thread count and CPU.
pub fn far_groups(meshes: &[Mesh], options: &FarOptions) -> Vec<FarGroup> {
    let (parts, extents) = parts(meshes);
    let child_parts = if options.counts.is_empty() {
        neighbourhoods(&parts, &extents, options.byte_budget / BYTES_PER_GROUP)
    } else {
        Vec::new()
    };
    let share = (1.0 - SHARE_OF_THE_WHOLE) / child_parts.len() as f64;
    let child = |indices: &Vec<usize>| {
        let own: Vec<Part> = indices.iter().map(|&part| parts[part]).collect();
        let extent = Extent::around(indices.iter().map(|&part| extents[part]));
        let group = group(&own, extent, options, share, &|pixel| cost_of(&own, pixel));
        (!group.levels.is_empty()).then_some((group, own))
    };
    let children: Vec<(FarGroup, Vec<Part>)> =
        child_parts.par_iter().with_max_len(1).filter_map(child).collect();

    let taken: std::collections::HashSet<_> = children.iter().flat_map(|(group, _)| &group.members).collect();
    let others: Vec<Part> = parts.iter().copied().filter(|part| !taken.contains(&part.id)).collect();
    let cost_without = |pixel: f64| {
        let of_child = |(group, own): &(FarGroup, Vec<Part>)| {
            group.levels.cost_at(pixel).unwrap_or_else(|| cost_of(own, pixel))
        };
        children.iter().map(of_child).chain([cost_of(&others, pixel)]).sum()
    };
    let share = if children.is_empty() { 1.0 } else { SHARE_OF_THE_WHOLE };
    let mut whole = group(&parts, Extent::around(extents.into_iter()), options, share, &cost_without);
    whole.members = others.iter().map(|part| part.id).collect();
    if whole.levels.is_empty() && children.is_empty() {
        return Vec::new();
    }
    std::iter::once(whole).chain(children.into_iter().map(|(group, _)| group)).collect()
}

/// Every placement that shows something, and its box.
fn parts<'a>(meshes: &'a [Mesh<'a>]) -> (Vec<Part<'a>>, Vec<Extent>) {
    let of_mesh = |(index, mesh): (usize, &'a Mesh<'a>)| {
        let (extent, radius) =
            if mesh.placements.is_empty() { (Extent::EMPTY, 0.0) } else { Extent::of_mesh(mesh) };
        let sphere = (extent.center(), radius);
        let parts =
            (0..mesh.placements.len()).map(move |placement| Part { mesh, id: [index, placement], sphere });
        parts.map(move |part| (part, extent.placed(&part)))
    };
    let is_shown = |(part, extent): &(Part, Extent)| {
        extent.0.iter().all(|corner| corner.as_vec3().is_finite())
            && largest_scale(part.placement().matrix3).is_normal()
    };
    meshes.iter().enumerate().flat_map(of_mesh).filter(is_shown).unzip()
}

fn cost_of(parts: &[Part], pixel: f64) -> Cost {
    parts.iter().map(|part| part.cost_at(pixel)).sum()
}

fn group(
    parts: &[Part],
    extent: Extent,
    options: &FarOptions,
    share: f64,
    cost_without: &(dyn Fn(f64) -> Cost + Sync),
) -> FarGroup {
    // A node holds its translation in `f32`.
    let center = extent.center().as_vec3().as_dvec3();
    let weight = cost_of(parts, 0.0).triangles + TRIANGLES_PER_INSTANCE * parts.len().saturating_sub(1);
    let may_pay = weight >= FEWEST_TRIANGLES && options.byte_budget as f64 * share >= FEWEST_BYTES;
    let is_worth_trying =
        may_pay || options.kinds.is_forced() || (!options.counts.is_empty() && parts.len() > 1);
    // Products of three lengths must stay within the range of `f32`.
    let has_usable_size = (1e-9..1e9).contains(&extent.size());
    let can_be_drawn = cost_of(parts, f64::INFINITY).triangles <= MAX_GROUP_TRIANGLES;
    let source = (is_worth_trying && has_usable_size && can_be_drawn)
        .then(|| Source::new(parts, center, extent.size()));
    let levels = source.flatten().map(|source| {
        let plan = GroupPlan { source: &source, options, share, cost_without };
        if options.counts.is_empty() { plan.make() } else { plan.substitute(&options.counts) }
    });
    FarGroup {
        members: parts.iter().map(|part| part.id).collect(),
        center,
        half_sides: (extent.0[1] - center).max(center - extent.0[0]),
        radius: parts.iter().map(|part| part.reach_from(center)).fold(0.0, f64::max),
        levels: levels.unwrap_or_default(),
    }
}
