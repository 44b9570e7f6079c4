//! Reading back what the GPU decided, for tests and debugging.

use std::collections::BTreeMap;

use super::cull_buffers::{LEVEL_MASK, counter_bytes, draw_bytes, state_words};
use super::dump_levels::States;
use super::frame_record::{BLENDED_LIST, FIRST_SHADOW_LIST, LATE_LIST, MAIN_LIST};
use super::view_state::{FramePlan, ViewState};
use super::{DrawArgs, View};
use crate::scene::assets::groups::{DrawGroup, PrimitiveIndex};
use crate::scene::records::Instance;
use crate::{AlphaMode, Entity, Error, MeshId, Scene};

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
    /// Whether that is the far levels of a group. [`Scene::mesh`] describes such a mesh, but nothing else takes it.
    pub far: bool,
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
    /// The level of each entity that has a mesh and is not hidden, whether it was culled or not. For a part of a
    /// closed group, it is the level that the part would have.
    pub levels: BTreeMap<Entity, u32>,
    /// For each part of a closed group, the far level that stood in for it.
    pub far_levels: BTreeMap<Entity, u32>,
    /// For each part of the frame in order, a draw for each primitive of each mesh that has entities. Those of
    /// levels that no instance had are empty. Levels that were fading have a draw more. Clusters are not listed.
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
        let bytes = u64::from(plan.frame.instance_count * state_words(&plan.frame)) * 4;
        let states = States {
            words: scene.gpu.read_buffer(&state.culler.buffers.states.buffer, 0..bytes)?,
            plan,
            scene,
        };
        let mut draws = state.listed_draws(scene, plan)?;
        draws.extend(state.blended_draws(scene, plan, &states)?);
        let [levels, far_levels] = states.levels();
        Ok(DebugDump { levels, far_levels, draws })
    }
}

impl DrawGroup {
    fn draw(
        &self,
        view: DrawView,
        PrimitiveIndex { level, primitive }: PrimitiveIndex,
        args: DrawArgs,
    ) -> Draw {
        let (far, mirrored) = (self.state.style.traits.stand_in.is_some(), self.state.style.mirrored);
        Draw { view, mesh: self.mesh, far, level, primitive, mirrored, args }
    }
}

impl ViewState {
    fn read_draws(&self, plan: &FramePlan, list: u32, count: u32) -> Result<Vec<DrawArgs>, Error> {
        self.shared
            .gpu
            .read_buffer(&self.culler.buffers.draws.buffer, draw_bytes(&plan.frame, list, &(0..count)))
    }

    fn listed_draws(&self, scene: &Scene, plan: &FramePlan) -> Result<Vec<Draw>, Error> {
        let (frame, tables) = (&plan.frame, &scene.assets.tables.flat);
        let counts: Vec<u32> =
            scene.gpu.read_buffer(&self.culler.buffers.counters.buffer, counter_bytes(frame))?;
        let cascades =
            [DrawView::Shadow, DrawView::LateShadow].map(|view| (0..frame.cascade_count).map(view));
        let cascades = (FIRST_SHADOW_LIST..frame.list_count()).zip(cascades.into_iter().flatten());
        let late = frame.tests_occlusion().then_some((LATE_LIST, DrawView::Late));
        let mut draws = Vec::new();
        for (list, view) in cascades.chain([(MAIN_LIST, DrawView::Main)]).chain(late) {
            let written = self.read_draws(plan, list, frame.table_length())?;
            let is_drawn = |it: &&DrawGroup| {
                list >= FIRST_SHADOW_LIST || it.state.style.traits.alpha_mode != AlphaMode::Blend
            };
            for group in tables.groups.iter().filter(is_drawn) {
                for fading in 0..=frame.fade_shift {
                    // The entries that have instances took the group's draws in order.
                    let own =
                        if fading == 0 { group.draws.clone() } else { frame.fading_draws(&group.draws) };
                    let mut taken = own.map(|draw| written[draw as usize]);
                    for entry in group.entries.clone().map(|entry| entry as usize) {
                        let steady =
                            tables.entries[entry].level_index * 2 + u32::from(group.state.style.mirrored);
                        let bucket = list * frame.bucket_count + (steady << frame.fade_shift | fading);
                        let args = (counts[bucket as usize] > 0).then(|| taken.next()).flatten();
                        let args = args.or((fading == 0).then(DrawArgs::default));
                        draws.extend(args.map(|args| group.draw(view, tables.sources[entry], args)));
                    }
                }
            }
        }
        Ok(draws)
    }

    fn blended_draws(&self, scene: &Scene, plan: &FramePlan, states: &States) -> Result<Vec<Draw>, Error> {
        let (tables, written) =
            (&scene.assets.tables.flat, self.read_draws(plan, BLENDED_LIST, plan.frame.blended_count)?);
        let draw = |(&[item, group], args): (&[u32; 2], _)| {
            let (group, state) =
                (&tables.groups[group as usize], Some(states.of_item(item)).filter(|&it| it != 0)?);
            let entry =
                group.entries.clone().find(|&it| tables.entries[it as usize].level == state & LEVEL_MASK)?;
            let source = tables.sources[entry as usize];
            let mirrored = scene.entities.instances[item >> plan.frame.fade_shift].has(Instance::MIRRORED);
            Some(Draw { mirrored, ..group.draw(DrawView::Blended, source, args) })
        };
        Ok(self.blended.draws.iter().zip(written).filter_map(draw).collect())
    }
}
