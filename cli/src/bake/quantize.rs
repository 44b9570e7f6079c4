//! Decides how `--quantize` rounds each mesh, so that meshes which meet stay joined and textures stay put.
//!
//! Meshes that share points get grids on one lattice. Its step is a power of two, so a point is rounded and
//! read back alike in each of them. Where their placements keep the lattices from lining up, they stay exact.

use foldhash::{HashMap, HashMapExt};
use glam::{DAffine3, DVec3};
use wsg_geometry::{Chain, ClusterHierarchy, Grid, LevelOptions, Quantization};
use wsg_look::DisjointSets;

use super::instances::{self, Instance};
use crate::error::label;
use crate::model::{bounding_box, widen};
use crate::settings::FileSettings;
use crate::{Mesh, Model};

/// The steps of a grid, less one for moving its corner onto the lattice.
const USABLE_STEPS: f64 = u16::MAX as f64 - 1.0;
/// Placed points count as equal within this share of their coordinates: a few roundings of an `f32`.
const EQUAL_WITHIN: f64 = 4.0 * f32::EPSILON as f64;
/// How far rounding may move a texture coordinate.
const MAX_TEXELS: f32 = 0.5;

/// A pinned point of one instance of a mesh.
#[derive(Clone, Copy)]
struct Pin<'a> {
    mesh: usize,
    instance: &'a Instance,
    point: [f32; 3],
}

/// For each mesh, how to quantize it, or none to keep it exact.
pub(super) fn plan(
    model: &mut Model,
    chains: &[Chain],
    hierarchies: &[Option<ClusterHierarchy>],
    level_options: &[LevelOptions],
    settings: &FileSettings,
) -> Vec<Option<Quantization>> {
    let wanted: Vec<_> = model.meshes.iter().map(|mesh| is_wanted(mesh, settings)).collect();
    let mut plans = plan_for(model, chains, hierarchies, level_options, &wanted);
    plans.iter_mut().flatten().for_each(|plan| plan.for_compression = settings.for_file().compresses());
    plans
}

pub(crate) fn is_wanted(mesh: &Mesh, settings: &FileSettings) -> bool {
    settings.for_mesh(&mesh.name).quantize == Some(true)
}

/// As [`plan`], where only the `wanted` meshes may be quantized.
pub(crate) fn plan_for(
    model: &mut Model,
    chains: &[Chain],
    hierarchies: &[Option<ClusterHierarchy>],
    level_options: &[LevelOptions],
    wanted: &[bool],
) -> Vec<Option<Quantization>> {
    let mut plans: Vec<_> = model
        .meshes
        .iter()
        .zip(wanted)
        .map(|(mesh, wanted)| wanted.then(|| for_textures(model, mesh)))
        .collect();
    if plans.iter().all(Option::is_none) {
        return plans;
    }
    let instances = instances::in_all_scenes(model);
    let boxes: Vec<_> = (0..chains.len())
        .map(|at| box_of_levels(&model.meshes[at], &chains[at], hierarchies[at].as_ref()))
        .collect();
    let (pairs, tolerance) = equal_pins(level_options, &instances, &boxes);
    let (groups, group_of) = connected_meshes(model.meshes.len(), &pairs);
    // A locked border is to meet meshes of other files, which land on the same lattice if they are of like size.
    for group in groups.iter().filter(|group| group.len() > 1 || level_options[group[0]].lock_borders) {
        for (&mesh, grid) in group.iter().zip(lattice_grids(group, &instances, &boxes)) {
            plans[mesh].iter_mut().for_each(|plan| plan.grid = Some(grid));
        }
    }

    let rounded = |pin: Pin| {
        let grid = plans[pin.mesh].and_then(|plan| plan.grid);
        Pin { point: grid.map_or(pin.point, |grid| grid.round(pin.point)), ..pin }.in_scene()
    };
    let mut would_crack = vec![false; groups.len()];
    for &[a, b] in &pairs {
        let stays_joined = rounded(a).distance(rounded(b)) <= a.in_scene().distance(b.in_scene()) + tolerance;
        would_crack[group_of[a.mesh]] |= !stays_joined;
    }
    for (index, (plan, mesh)) in plans.iter_mut().zip(&model.meshes).enumerate() {
        if plan.take_if(|_| would_crack[group_of[index]]).is_some() {
            let text = "a mesh is not quantized, as the border that it shares would crack";
            model.notes.add_at(text, &label("mesh", index, &mesh.name));
        }
    }
    plans
}

impl Pin<'_> {
    fn in_scene(self) -> DVec3 {
        self.instance.world_from_mesh.transform_point3(widen(self.point))
    }
}

/// Limits the rounding of each UV set by the finest texture that reads it.
fn for_textures(model: &Model, mesh: &Mesh) -> Quantization {
    let mut limits = [None::<f32>; 2];
    let materials = mesh.source_levels().flat_map(|level| level.materials.iter().flatten());
    for slot in materials.flat_map(|&material| model.materials[material as usize].slots()) {
        let Some(image) = slot.texture.get() else { continue };
        let [width, height] = model.images[image].size;
        let texels_per_unit = width.max(height) as f32 * slot.scale[0].abs().max(slot.scale[1].abs());
        let limit = &mut limits[slot.uv_set as usize];
        *limit = Some(limit.unwrap_or(f32::MAX).min(MAX_TEXELS / texels_per_unit));
    }
    let mut quantization = Quantization::default();
    quantization.max_uv_rounding = [0, 1].map(|set| limits[set].unwrap_or(quantization.max_uv_rounding[set]));
    quantization
}

fn box_of_levels(mesh: &Mesh, chain: &Chain, hierarchy: Option<&ClusterHierarchy>) -> [DVec3; 2] {
    let parts = hierarchy.into_iter().flat_map(ClusterHierarchy::groups).flat_map(|group| &group.parts);
    let coarser = chain
        .levels
        .iter()
        .flat_map(|level| &level.primitives)
        .chain(parts.map(|part| &part.simplified))
        .flat_map(|primitive| &primitive.positions);
    bounding_box(mesh.points().chain(coarser.copied().map(widen)))
}

/// Pairs each pinned point with the first that lies at the same spot of its scene. Also says how near that is.
fn equal_pins<'a>(
    level_options: &[LevelOptions],
    instances: &'a [Vec<Instance>],
    boxes: &[[DVec3; 2]],
) -> (Vec<[Pin<'a>; 2]>, f64) {
    let pinned = || (0..boxes.len()).filter(|&mesh| !level_options[mesh].locked_points.is_empty());
    let reach = |mesh: usize| {
        let [min, max] = boxes[mesh];
        Some(instances[mesh].first()?.world_from_mesh.transform_vector3(min.abs().max(max.abs())).length())
    };
    let mut reaches: Vec<f64> = pinned().filter_map(reach).collect();
    reaches.sort_unstable_by(f64::total_cmp);
    let tolerance = reaches.get(reaches.len() / 2).map_or(0.0, |reach| reach * EQUAL_WITHIN);

    let (mut firsts, mut pairs) = (HashMap::<_, Pin>::new(), Vec::new());
    for (mesh, instance) in
        pinned().flat_map(|mesh| instances[mesh].iter().map(move |instance| (mesh, instance)))
    {
        for pin in level_options[mesh].locked_points.iter().map(|&point| Pin { mesh, instance, point }) {
            let in_cells = pin.in_scene() / (2.0 * tolerance);
            let mut near = instance.cells_near(in_cells).filter_map(|cell| firsts.get(&cell).copied());
            match near.find(|first| first.in_scene().distance(pin.in_scene()) <= tolerance) {
                Some(first) => pairs.push([first, pin]),
                None => _ = firsts.entry(instance.cell(in_cells)).or_insert(pin),
            }
        }
    }
    (pairs, tolerance)
}

/// The sets of meshes that `pairs` join, directly or not, and each mesh's set.
fn connected_meshes(mesh_count: usize, pairs: &[[Pin; 2]]) -> (Vec<Vec<usize>>, Vec<usize>) {
    let mut sets = DisjointSets::new(mesh_count);
    pairs.iter().for_each(|[a, b]| sets.join(a.mesh, b.mesh));
    let (groups, mut group_of) = (sets.into_sets(), vec![0; mesh_count]);
    for (index, group) in groups.iter().enumerate() {
        group.iter().for_each(|&mesh| group_of[mesh] = index);
    }
    (groups, group_of)
}

/// A grid for each mesh of `group`, on a lattice through the first mesh's origin and along its axes.
fn lattice_grids(group: &[usize], instances: &[Vec<Instance>], boxes: &[[DVec3; 2]]) -> Vec<Grid> {
    let placement =
        |mesh: usize| instances[mesh].first().map_or(DAffine3::IDENTITY, |first| first.world_from_mesh);
    let world_from_lattice = placement(group[0]);
    // Each mesh's scale along its own axes, and the lattice's origin, in the mesh's space.
    let frame = |&mesh: &usize| {
        let world_from_mesh = placement(mesh);
        if world_from_mesh == world_from_lattice {
            return (DVec3::ONE, DVec3::ZERO);
        }
        let axes = (world_from_lattice.inverse() * world_from_mesh).matrix3;
        let shift = world_from_lattice.translation - world_from_mesh.translation;
        (
            DVec3::from([0, 1, 2].map(|axis| axes.col(axis).length())),
            world_from_mesh.matrix3.inverse() * shift,
        )
    };
    let frames: Vec<_> = group.iter().map(frame).collect();
    let side = |(&mesh, (scale, _)): (&usize, &(DVec3, _))| {
        ((boxes[mesh][1] - boxes[mesh][0]) * *scale).max_element()
    };
    let longest_side = group.iter().zip(&frames).map(side).fold(0.0, f64::max);
    let lattice_step = libm::scalbn(1.0, libm::frexp(longest_side / USABLE_STEPS).1);
    let grid = |(&mesh, &(scale, origin)): (&usize, &(DVec3, DVec3))| {
        let step = (lattice_step / scale).as_vec3().as_dvec3();
        let min = origin + ((boxes[mesh][0] - origin) / step).floor() * step;
        Grid { min: min.as_vec3().into(), size: (step * f64::from(u16::MAX)).as_vec3().into() }
    };
    group.iter().zip(&frames).map(grid).collect()
}
