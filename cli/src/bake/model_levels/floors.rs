//! Takes meshes below the coarsest level of their chain, when the model's count cannot do without.
//!
//! First the borders that they share are let go. What topology still holds is then clustered on a grid
//! (Rossignac and Borrel, 1993), which keeps neither seams nor holes.

use wsg_geometry::{Chain, Geometry, Level, LevelOptions, Targets, extend_levels, generate_levels};

use crate::bake::order;
use crate::error::Fallible;
use crate::settings::FileSettings;
use crate::{Mesh, Model};

/// No mesh goes below its floor while all floors together are at most this share of the budget.
const LARGEST_SHARE_OF_FLOORS: f64 = 0.5;
/// A chain that ends with fewer triangles has not stalled, unless it has borders that are pinned.
const FEWEST_STALLED_TRIANGLES: usize = 24;
/// Halvings end at the least that is closed: a tetrahedron.
const FEWEST_TRIANGLES: usize = 4;
/// The most halvings below a floor. They are measured as an artist's levels, whose number is limited.
const MOST_HALVINGS: usize = 14;
/// A grid meets a count only roughly. So it leaves this many times as much, and collapses do the rest.
const CLUSTERED_EXCESS: f64 = 1.3;

/// The level at which a mesh's chain has stalled.
pub(super) struct Floor {
    level: Level,
    is_pinned: bool,
}

/// For each mesh that may go further, its floor. There are none unless `budget` needs it.
pub(super) fn floors(
    model: &Model,
    chains: &[Chain],
    options: &[LevelOptions],
    settings: &FileSettings,
    budget: usize,
) -> Vec<Option<Floor>> {
    let floor = |((mesh, chain), options): ((&Mesh, &Chain), &LevelOptions)| {
        let settings = settings.for_mesh(&mesh.name);
        let is_held = settings.triangles.is_none()
            || settings.lock_borders == Some(true)
            || settings.max_error.is_some();
        let triangles = chain.levels.last().map_or(mesh.triangle_count(), Level::triangle_count);
        let is_pinned = !options.locked_points.is_empty();
        (!is_held && (is_pinned || triangles >= FEWEST_STALLED_TRIANGLES)).then(|| Floor {
            level: chain.levels.last().cloned().unwrap_or_else(|| Level::new(mesh.primitives.clone())),
            is_pinned,
        })
    };
    let mut floors: Vec<Option<Floor>> = model.meshes.iter().zip(chains).zip(options).map(floor).collect();
    let placed = floors.iter().zip(model.instances_by_mesh());
    let stalled: usize =
        placed.map(|(floor, at)| floor.as_ref().map_or(0, Floor::triangle_count) * at.len()).sum();
    if stalled as f64 <= LARGEST_SHARE_OF_FLOORS * budget as f64 {
        floors.fill_with(|| None);
    }
    floors
}

impl Floor {
    pub fn triangle_count(&self) -> usize {
        self.level.triangle_count()
    }

    /// Half of its triangles, a quarter, and so on.
    pub fn halvings(&self) -> Vec<usize> {
        let counts = (1..=MOST_HALVINGS).map(|step| self.triangle_count() >> step);
        counts.take_while(|&count| count >= FEWEST_TRIANGLES).collect()
    }

    /// Levels of `mesh` for the falling `counts`, measured against its level 0. Any of them may be missing.
    pub fn levels_below(
        &self,
        mesh: &Mesh,
        options: &LevelOptions,
        counts: &[usize],
    ) -> Fallible<Vec<Level>> {
        let counts = &counts[..counts.len().min(MOST_HALVINGS)];
        let (mut options, mut levels) = (options.clone(), Vec::new());
        options.locked_points.clear();
        if self.is_pinned && !counts.is_empty() {
            // The decimator skips the target of the level that it starts from.
            options.targets = Targets::Triangles([&[0], counts].concat());
            levels = extend_levels(&mesh.primitives, vec![self.level.primitives.clone()], &options)?
                .levels
                .split_off(1);
        }

        let last = levels.last().unwrap_or(&self.level);
        let missed = counts.iter().filter(|&&count| count < last.triangle_count());
        let clustered =
            missed.filter_map(|&count| clustered_to(last, count).transpose()).collect::<Fallible<_>>()?;
        options.targets = Targets::Triangles(Vec::new());
        levels.extend(extend_levels(&mesh.primitives, clustered, &options)?.levels);
        levels.iter_mut().for_each(|level| level.authored = false);
        Ok(levels)
    }
}

/// With at most `count` triangles, and as near to that as can be had. None if nothing would be left.
fn clustered_to(level: &Level, count: usize) -> Fallible<Option<Vec<Geometry>>> {
    let share = count as f64 / level.triangle_count() as f64;
    let with_share =
        |share: f64| Level::new(level.primitives.iter().map(|it| clustered(it, share)).collect());
    let mut candidates = vec![with_share(share), with_share(share * CLUSTERED_EXCESS)];
    if candidates[1].triangle_count() > count {
        let mut options = LevelOptions::new(Targets::Triangles(vec![count]));
        options.stages.measure = false;
        candidates.extend(generate_levels(&candidates[1].primitives, &options)?.levels);
    }
    candidates.retain(|level| (1..=count).contains(&level.triangle_count()));
    Ok(candidates.into_iter().max_by_key(Level::triangle_count).map(|level| level.primitives))
}

fn clustered(primitive: &Geometry, share: f64) -> Geometry {
    let most_corners = 3 * (share.min(1.0) * primitive.triangle_count() as f64) as usize;
    if most_corners == 0 {
        return Geometry::default();
    }
    let indices = meshopt::simplify_sloppy_decoder(
        &primitive.indices,
        &primitive.positions,
        most_corners,
        f32::MAX,
        None,
    );
    if indices.is_empty() {
        return Geometry::default();
    }
    let mut clustered = primitive.clone();
    clustered.indices = indices;
    order::for_fetch(clustered)
}
