//! Finds the borders that two meshes of a scene share. Pinned, they keep meeting at every level.

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;
use wsg_geometry::border_points;

use super::instances::{self, Instance};
use crate::Model;
use crate::error::{Fallible, label};
use crate::model::{bounding_box, widen};

/// As a share of a typical mesh's size. It spans the rounding of exporters and of 14-bit compression.
const TOLERANCE: f64 = 1e-4;
/// Over all instances. Past it lie forests of leaf cards, which share no borders.
const MAX_PLACED_POINTS: usize = 1 << 24;
/// Stands for the mesh in a cell that holds points of several.
const SEVERAL: u32 = u32::MAX;

type Points = Vec<[f32; 3]>;

/// For each mesh, its border points that lie on another mesh's. A mesh that is not checked goes into the model's notes.
pub(super) fn shared_points(model: &mut Model) -> Fallible<Vec<Points>> {
    let mut instances = instances::in_all_scenes(model);
    if instances.iter().filter(|placed| !placed.is_empty()).count() < 2 {
        return Ok(vec![Points::new(); model.meshes.len()]);
    }
    let border = |(mesh, placed): (&crate::Mesh, &Vec<Instance>)| match placed.is_empty() {
        true => Ok(Points::new()),
        false => border_points(&mesh.primitives),
    };
    let borders: Vec<Points> =
        model.meshes.par_iter().zip(&instances).map(border).collect::<Result<_, _>>()?;

    let mut by_cost: Vec<_> =
        (0..borders.len()).map(|mesh| (borders[mesh].len() * instances[mesh].len(), mesh)).collect();
    by_cost.sort_unstable();
    let mut total = 0;
    for (cost, mesh) in by_cost {
        total += cost;
        if total > MAX_PLACED_POINTS {
            instances[mesh].clear();
            let context = label("mesh", mesh, &model.meshes[mesh].name);
            model.notes.add_at("too many border vertices in the scene to look for shared ones", &context);
        }
    }
    Ok(find_shared(&borders, &instances))
}

fn find_shared(borders: &[Points], instances: &[Vec<Instance>]) -> Vec<Points> {
    let tolerance = |(points, placed): (&Points, &Vec<Instance>)| {
        let instance = placed.first().filter(|_| !points.is_empty())?;
        let [min, max] =
            bounding_box(points.iter().map(|&point| instance.world_from_mesh.transform_point3(widen(point))));
        let rounding = min.abs().max(max.abs()).max_element() * f64::from(f32::EPSILON);
        Some((max - min).max_element() * TOLERANCE + 2.0 * rounding)
    };
    let mut tolerances: Vec<f64> = borders.iter().zip(instances).filter_map(tolerance).collect();
    tolerances.sort_unstable_by(f64::total_cmp);
    let cell_size = 2.0 * tolerances.get(tolerances.len() / 2).unwrap_or(&1.0);
    let in_cells = |instance: &Instance, point: [f32; 3]| {
        instance.world_from_mesh.transform_point3(widen(point)) / cell_size
    };

    let mut owners = HashMap::new();
    for (mesh, (points, placed)) in (0..).zip(borders.iter().zip(instances)) {
        for instance in placed {
            for &point in points {
                let owner = owners.entry(instance.cell(in_cells(instance, point))).or_insert(mesh);
                *owner = if *owner == mesh { mesh } else { SEVERAL };
            }
        }
    }
    let is_shared = |mesh: u32, instance: &Instance, point: [f32; 3]| {
        let mut cells = instance.cells_near(in_cells(instance, point));
        cells.any(|cell| owners.get(&cell).is_some_and(|&owner| owner != mesh))
    };
    let shared = |(mesh, (points, placed)): (usize, (&Points, &Vec<Instance>))| {
        points
            .iter()
            .copied()
            .filter(|&point| placed.iter().any(|instance| is_shared(mesh as u32, instance, point)))
            .collect()
    };
    borders.par_iter().zip(instances).enumerate().map(shared).collect()
}
