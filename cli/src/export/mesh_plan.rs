//! How each mesh of a `.glb` is to be stored.

use serde_json::Value;

use super::grid::Grid;
use super::level_meshes::LevelMeshes;
use super::raw;
use crate::Model;
use crate::bake::quantize;
use crate::error::label;
use crate::settings::FileSettings;

/// What is to be done with one mesh of the document.
#[derive(Clone, Copy, Default)]
pub(super) struct MeshPlan {
    pub quantizes: bool,
    /// Without one, positions stay as they are.
    pub grid: Option<Grid>,
    /// The baker has ordered its triangles already.
    pub is_ordered: bool,
}

/// For each mesh of the document, how it is to be stored. Its first `source_meshes` were there before the levels.
pub(super) fn plan_meshes(
    json: &Value,
    model: &mut Model,
    [levels, proxies]: &[Vec<LevelMeshes>; 2],
    source_meshes: usize,
    settings: &FileSettings,
) -> Vec<MeshPlan> {
    let mut plans = vec![None; raw::count(json, "meshes")];
    let of_model = levels.iter().zip(model.meshes.iter().map(|mesh| quantize::is_wanted(mesh, settings)));
    for (chain, quantizes) in of_model.chain(proxies.iter().map(|chain| (chain, chain.grid.is_some()))) {
        for &mesh in &chain.meshes {
            let is_ordered = !model.is_gltf || mesh >= source_meshes;
            plans[mesh] = Some(MeshPlan { quantizes, grid: chain.grid, is_ordered });
        }
    }
    for (index, _) in plans.iter().enumerate().filter(|(_, plan)| plan.is_none()) {
        let name = json["meshes"][index]["name"].as_str().unwrap_or_default();
        if settings.for_mesh(name).quantize == Some(true) {
            let text = "a mesh is not quantized, as it has no triangles or is a level that is not used";
            model.notes.add_at(text, &label("mesh", index, name));
        }
    }
    plans.into_iter().map(Option::unwrap_or_default).collect()
}
