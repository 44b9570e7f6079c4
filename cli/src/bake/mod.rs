//! The pipeline, from an imported model to a baked one. `assemble` and `export` write the result.

mod assemble;
mod blob;
mod borders;
mod clusters;
mod far;
mod finish;
mod instances;
mod levels;
mod looks;
mod model_levels;
mod normals;
pub(crate) mod order;
mod poses;
mod progress;
pub(crate) mod quantize;
mod rig;
mod stored;
mod tangents;
mod textures;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use wsg_geometry::{Chain, ClusterHierarchy, LevelOptions};

pub use blob::{Baked, bake, bake_bytes};
pub(crate) use far::BakedFar;
pub(crate) use progress::Progress;

use crate::error::{Fallible, fail};
use crate::model::Dependency;
use crate::output_format::OutputFormat;
use crate::settings::FileSettings;
use crate::texture::TextureEncoder;
use crate::{Model, Options};
use looks::Appearance;
use progress::ProgressMeter;
use textures::{BakedTextures, TexturePlan};

/// Which model to bake, how, and for what.
pub(crate) struct Request<'a> {
    pub path: &'a Path,
    pub options: &'a Options,
    pub settings: &'a FileSettings,
    pub format: OutputFormat,
    pub progress: Progress<'a>,
    pub textures: &'a TextureEncoder<'a>,
}

/// What the pipeline hands to a writer.
pub(crate) struct BakedModel {
    /// Its meshes are level 0. Its warnings include those of the bake.
    pub model: Model,
    /// For each mesh, levels 1 and up.
    pub chains: Vec<Chain>,
    /// For each mesh, what its chain was made with.
    pub level_options: Vec<LevelOptions>,
    /// For each mesh, its clusters, if it has any.
    pub hierarchies: Vec<Option<ClusterHierarchy>>,
    /// Empty for a `.glb`, which keeps the source's images.
    pub textures: BakedTextures,
    pub far: Option<BakedFar>,
    pub missed_targets: Vec<String>,
}

/// Runs every stage, on rayon's current pool.
pub(crate) fn bake_model(mut model: Model, request: &Request) -> Fallible<BakedModel> {
    let settings = request.settings;
    enforce_strict(&model.warnings(), request.options)?;
    let texture_plan = TexturePlan::new(&model, request.format);
    let meter = ProgressMeter::new(&model, texture_plan.texel_count(&model), request.progress);

    // What the collapses must respect: shared borders, poses, and how much each face shows.
    let mut level_options = levels::options_by_mesh(&mut model, settings)?;
    looks::weigh_by_look(&mut model, &mut level_options, settings);

    // Each mesh's levels, by itself. Under `triangles`, they are then made again for the whole model.
    let (chains, textures) = rayon::join(
        || levels::make_chains(&model, &level_options, &meter),
        || texture_plan.encode(&model, request, &meter),
    );
    let (mut chains, textures) = (chains?, textures?);
    let appearance = Appearance::new(&model, &textures, request);
    let parted_from = model_levels::meet_budgets(&model, &mut chains, &level_options, &appearance, settings)?;

    // Pictures need the final normals, so finishing comes first.
    let has_clusters = clusters::plan(&mut model, &level_options, request);
    finish::finish_levels(&mut model, &mut chains, &has_clusters, request);
    looks::set_switch_errors(&model, &mut chains, &level_options, &appearance, settings);

    // Far levels and clusters go by those switch errors, so the bias comes last.
    let far = far::make(&mut model, &chains, &level_options, &textures, &appearance, request)?;
    let hierarchies = clusters::make(&mut model, &has_clusters, &chains, &level_options, settings)?;
    looks::apply_lod_bias(&model, &mut chains, settings);

    let mut missed_targets = model_levels::report(&mut model, &chains, parted_from, far.as_ref(), settings);
    levels::report(&mut model, &chains, &mut missed_targets);
    enforce_strict(&model.warnings(), request.options)?;
    Ok(BakedModel { model, chains, level_options, hierarchies, textures, far, missed_targets })
}

/// Runs every item as a task of its own. The failure that is reported is the first on any thread count.
fn try_each<T: Send>(results: impl IndexedParallelIterator<Item = Fallible<T>>) -> Fallible<Vec<T>> {
    results.with_max_len(1).collect::<Vec<_>>().into_iter().collect()
}

pub(crate) fn dependency_paths(
    model: &Path,
    dependencies: &[Dependency],
    settings: &FileSettings,
) -> Vec<PathBuf> {
    let needed = dependencies.iter().filter(|dependency| !dependency.is_alternative);
    needed.map(|dependency| dependency.path(model)).chain(settings.config_path.clone()).collect()
}

pub(crate) fn enforce_strict(warnings: &[String], options: &Options) -> Fallible<()> {
    if options.strict && !warnings.is_empty() {
        fail!(Strict, "with --strict, warnings fail: {}", warnings.join("; "));
    }
    Ok(())
}
