//! Reading back what the GPU decided, for tests and debugging.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};

use super::View;
use super::cull::{counter_bytes, draw_bytes};
use super::frame_record::{BLENDED_LIST, FIRST_SHADOW_LIST, LATE_LIST, MAIN_LIST};
use super::view_state::{Plan, ViewState};
use crate::scene::assets::groups::{Group, Source};
use crate::scene::records::{Instance, NONE};
use crate::{AlphaMode, Entity, Error, MeshId, Scene};

/// The level's bits in an instance's state. `LEVEL_MASK` in `cull.wgsl`.
const LEVEL_MASK: u32 = 15;

/// One indexed indirect draw, as the GPU reads it. A draw with no instances is all zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DrawArgs {
    /// Three for each triangle.
    pub index_count: u32,
    /// The instances that passed culling at this level.
    pub instance_count: u32,
    /// From the start of the index buffer.
    pub first_index: u32,
    /// From the start of the vertex buffer.
    pub base_vertex: i32,
    /// Leads the vertex shader to its instances.
    pub first_instance: u32,
}

/// The part of the frame that a draw belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DrawView {
    /// What is in view, but for what was occluded in the frame before.
    Main,
    /// What the main view left out and has come into sight since.
    Late,
    /// A shadow cascade, from 0.
    Shadow(u32),
    /// What a cascade left out, and is no longer in the shadow of other casters.
    LateShadow(u32),
    /// The sorted draws, one instance each.
    Blended,
}

/// An indirect draw, and what it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Draw {
    /// Where in the frame it is drawn.
    pub view: DrawView,
    /// The mesh that is drawn.
    pub mesh: MeshId,
    /// The level of the mesh that is drawn.
    pub level: u32,
    /// The index of the primitive within the level.
    pub primitive: u32,
    /// Whether its instances are mirrored.
    pub mirrored: bool,
    /// What the GPU wrote.
    pub args: DrawArgs,
}

/// What the GPU decided in a frame.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugDump {
    /// The level of each entity that has a mesh and is not hidden, whether it was culled or not.
    pub levels: BTreeMap<Entity, u32>,
    /// For each part of the frame in order, a draw for each primitive of each mesh that has entities. Those of
    /// levels that no instance had are empty.
    pub draws: Vec<Draw>,
}

impl View {
    /// Reads back the last frame's levels and draws, which stalls the GPU.
    /// `scene` must be the one that was drawn, unchanged since.
    pub fn debug_dump(&self, scene: &Scene) -> Result<DebugDump, Error> {
        let Some((state, plan)) = self.state.as_ref().and_then(|it| Some((it, it.last.as_ref()?))) else {
            return Ok(DebugDump::default());
        };
        let tables = &scene.assets.tables;
        if plan.scene != scene.id || tables.are_outdated() || tables.version != plan.tables_version {
            return Err(Error::Stale("frame's scene"));
        }
        let states: Vec<u32> = scene
            .gpu
            .read_buffer(&state.culler.buffers.states.buffer, 0..u64::from(plan.frame.instance_count) * 4)?;
        let levels = (scene.entities.instances.entities())
            .filter(|(_, record)| record.mesh != NONE && !record.has(Instance::HIDDEN))
            .filter_map(|(entity, record)| Some((entity, states.get(record.slot as usize)? & LEVEL_MASK)))
            .collect();
        let mut draws = state.listed_draws(scene, plan)?;
        draws.extend(state.blended_draws(scene, plan, &states)?);
        Ok(DebugDump { levels, draws })
    }
}

impl Group {
    fn draw(&self, view: DrawView, Source { level, primitive }: Source, args: DrawArgs) -> Draw {
        Draw { view, mesh: self.mesh, level, primitive, mirrored: self.state.style.mirrored, args }
    }
}

impl ViewState {
    fn read_draws(&self, plan: &Plan, list: u32, count: u32) -> Result<Vec<DrawArgs>, Error> {
        self.shared
            .gpu
            .read_buffer(&self.culler.buffers.draws.buffer, draw_bytes(&plan.frame, list, &(0..count)))
    }

    fn listed_draws(&self, scene: &Scene, plan: &Plan) -> Result<Vec<Draw>, Error> {
        let (frame, tables) = (&plan.frame, &scene.assets.tables.flat);
        let counts: Vec<u32> =
            scene.gpu.read_buffer(&self.culler.buffers.counters.buffer, counter_bytes(frame))?;
        let cascades =
            [DrawView::Shadow, DrawView::LateShadow].map(|view| (0..frame.cascade_count).map(view));
        let cascades = (FIRST_SHADOW_LIST..frame.list_count()).zip(cascades.into_iter().flatten());
        let late = plan.tests_occlusion.then_some((LATE_LIST, DrawView::Late));
        let mut draws = Vec::new();
        for (list, view) in cascades.chain([(MAIN_LIST, DrawView::Main)]).chain(late) {
            let written = self.read_draws(plan, list, frame.draw_count)?;
            let is_drawn = |it: &&Group| {
                list >= FIRST_SHADOW_LIST || it.state.style.traits.alpha_mode != AlphaMode::Blend
            };
            for group in tables.groups.iter().filter(is_drawn) {
                // The entries that have instances took the group's draws in order.
                let mut taken = group.draws.clone().map(|draw| written[draw as usize]);
                for entry in group.entries.clone().map(|entry| entry as usize) {
                    let bucket =
                        tables.entries[entry].level_index * 2 + u32::from(group.state.style.mirrored);
                    let has_instances = counts[(list * frame.bucket_count + bucket) as usize] > 0;
                    let args = has_instances.then(|| taken.next()).flatten().unwrap_or_default();
                    draws.push(group.draw(view, tables.sources[entry], args));
                }
            }
        }
        Ok(draws)
    }

    fn blended_draws(&self, scene: &Scene, plan: &Plan, states: &[u32]) -> Result<Vec<Draw>, Error> {
        let (tables, written) =
            (&scene.assets.tables.flat, self.read_draws(plan, BLENDED_LIST, plan.frame.blended_count)?);
        let draw = |(&[slot, group], args): (&[u32; 2], _)| {
            let (group, level) = (&tables.groups[group as usize], states[slot as usize] & LEVEL_MASK);
            let source =
                group.entries.clone().map(|it| tables.sources[it as usize]).find(|it| it.level == level)?;
            let mirrored = scene.entities.instances.records()[slot as usize].has(Instance::MIRRORED);
            Some(Draw { mirrored, ..group.draw(DrawView::Blended, source, args) })
        };
        Ok(self.blended.draws.iter().zip(written).filter_map(draw).collect())
    }
}
