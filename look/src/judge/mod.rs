//! Judges a model's levels by pictures: each mesh alone and in its poses, then all of them together.

mod alone;
mod budget;
mod curve;
mod cut;
mod poses;
mod references;
mod switches;
mod together;

use rayon::prelude::*;

use crate::mesh::{Level, Mesh, is_assembly};
use crate::turntable::Sides;
pub(crate) use alone::Role;
use alone::{Alone, Trial};
pub(crate) use curve::Curve;
pub(crate) use references::{References, Subject};
use together::Together;

/// The largest `wrong` at which a model looks right. It is below 1 to leave room for the renderer's own aliasing.
const WHOLE_LIMIT: f64 = 0.68;
/// A picture of few pixels is right or wrong partly by chance. Its `wrong` grows by this many over its pixels across.
const CHANCY_PIXELS: f64 = 1.0;
/// The sides from which a subject is seen.
const VIEW_COUNT: usize = 6;
/// Shaded samples in one of the largest pictures, for each triangle of level 0. This sets the time taken.
const SAMPLES_PER_TRIANGLE: f64 = 0.3;
/// Samples that a model gets besides, so that a small one is still seen at a useful size: one for two triangles on top of
/// the first figure, up to the second. A folder of tiny models would otherwise spend most of its time on pictures.
const SAMPLES_PER_MODEL: [f64; 2] = [2000.0, 6000.0];

/// What pictures say of a model's levels. The same meshes give the same bits on any thread count and CPU.
#[derive(Debug)]
pub struct Judgement {
    meshes: Vec<Judged>,
    /// Of the whole model; 0 unless it has several parts.
    diameter: f64,
}

#[derive(Debug)]
struct Judged {
    alone: Alone,
    /// What its squared `wrong` alone adds to the model's, by the size of a pixel in the model.
    share: Curve,
    /// The most that an instance magnifies it; 0 if none shows it.
    scale: f64,
    instances: usize,
    /// How much of the model's picture it makes up.
    seen_share: f64,
    /// Those that follow are left out.
    levels_with_a_surface: usize,
    /// For each level.
    triangles: Vec<usize>,
}

impl Judgement {
    /// Draws the levels of `meshes`, on rayon's current pool.
    ///
    /// # Panics
    /// If a mesh has no level. May panic on geometry that fails [`validate`](wsg_geometry::Geometry::validate).
    pub fn new(meshes: &[Mesh]) -> Self {
        let all_triangles = meshes.iter().map(Mesh::triangle_count).sum::<usize>().max(1) as f64;
        let has_levels = meshes.iter().any(|mesh| mesh.levels.len() > 1);
        let is_assembly = has_levels && is_assembly(meshes);
        let besides = (SAMPLES_PER_MODEL[0] + all_triangles / 2.0).min(SAMPLES_PER_MODEL[1]);
        // An assembly is drawn both in parts and whole.
        let samples = besides + SAMPLES_PER_TRIANGLE * all_triangles / if is_assembly { 2.0 } else { 1.0 };
        let whole = Trial { sides: Sides::as_usually_seen(VIEW_COUNT, 0), samples, role: Role::Whole };

        let judge = |mesh: &Mesh| {
            let role = if is_assembly && mesh.scale() > 0.0 { Role::Part } else { Role::Whole };
            let samples = samples * mesh.triangle_count() as f64 / all_triangles;
            judge_alone(mesh, Trial { samples, role, ..whole })
        };
        let mut alone: Vec<Alone> = meshes.par_iter().with_max_len(1).map(judge).collect();
        let Together { diameter, shares } =
            is_assembly.then(|| Together::new(meshes, &mut alone, whole)).flatten().unwrap_or_default();
        let shares = shares.into_iter().chain(std::iter::repeat((Curve::default(), 1.0)));
        let judged = |((mesh, alone), (share, seen_share)): ((&Mesh, Alone), (Curve, f64))| Judged {
            alone,
            share,
            seen_share,
            levels_with_a_surface: mesh.levels.iter().rposition(Level::has_a_surface).unwrap_or(0) + 1,
            scale: mesh.scale(),
            instances: mesh.placements.len(),
            triangles: mesh.levels.iter().map(Level::triangle_count).collect(),
        };
        Self { meshes: meshes.iter().zip(alone).zip(shares).map(judged).collect(), diameter }
    }
}

/// What a `wrong` is multiplied by, where the subject is this many pixels across. Specks need no more caution than that.
pub(crate) fn chance_factor(pixels_across: f64) -> f64 {
    1.0 + CHANCY_PIXELS / pixels_across.max(Role::Part.fewest_pixels())
}

fn judge_alone(mesh: &Mesh, trial: Trial) -> Alone {
    if mesh.levels.len() == 1 {
        return Alone::unseen(mesh);
    }
    let (mut alone, posed) = rayon::join(|| Alone::new(mesh, trial), || poses::switch_errors(mesh, trial));
    for errors in posed {
        alone.switch_errors.iter_mut().zip(errors).for_each(|(largest, error)| *largest = largest.max(error));
    }
    alone
}

impl Judged {
    /// What `level` adds to the model's squared `wrong` where a pixel has this size in the model.
    fn squared_wrong(&self, level: usize, pixel: f64) -> f64 {
        let wrong = self.alone.wrong[level].error_at(pixel / self.scale);
        self.share.at(pixel) * wrong * wrong
    }
}
