//! Reading back what the GPU decided, for tests and debugging.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};

use super::Renderer;
use super::cull::draw_bytes;
use super::frame::{BLENDED_VIEW, FIRST_SHADOW_VIEW, LATE_VIEW, MAIN_VIEW};
use crate::scene::records::{Instance, NONE};
use crate::scene::tables::Source;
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
    /// Every draw of each view, in order, the empty ones too.
    pub draws: Vec<Draw>,
}

impl Renderer {
    /// Reads back the last frame's levels and draws, which stalls the GPU.
    /// `scene` must be the one that was drawn, unchanged since.
    pub fn debug_dump(&self, scene: &Scene) -> Result<DebugDump, Error> {
        let Some((plan, identity)) = &self.last else { return Ok(DebugDump::default()) };
        let (frame, tables, buffers) = (&plan.frame, &scene.tables, &self.culler.buffers);
        if *identity != scene.identity || tables.stale || tables.sources.len() != frame.entry_count as usize {
            return Err(Error::Stale("frame's scene"));
        }
        let states: Vec<u32> =
            self.gpu.read_buffer(&buffers.states.buffer, 0..u64::from(frame.instance_count) * 4)?;
        let levels = (scene.instances.entities())
            .filter(|(_, record)| record.mesh != NONE && !record.has(Instance::HIDDEN))
            .filter_map(|(entity, record)| Some((entity, states.get(record.slot as usize)? & LEVEL_MASK)))
            .collect();

        let read =
            |view, count| self.gpu.read_buffer(&buffers.draws.buffer, draw_bytes(frame, view, &(0..count)));
        let draw = |view, source: &Source, args| {
            let Source { state, level, mesh, primitive } = *source;
            Draw { view, mesh, level, primitive, mirrored: state.style.mirrored, args }
        };
        let cascades =
            [DrawView::Shadow, DrawView::LateShadow].map(|view| (0..frame.cascade_count).map(view));
        let cascades = (FIRST_SHADOW_VIEW..frame.view_count()).zip(cascades.into_iter().flatten());
        let late = plan.tests_occlusion.then_some((LATE_VIEW, DrawView::Late));
        let mut draws = Vec::new();
        for (number, view) in cascades.chain([(MAIN_VIEW, DrawView::Main)]).chain(late) {
            let drawn = |it: &Source| {
                number >= FIRST_SHADOW_VIEW || it.state.style.traits.alpha_mode != AlphaMode::Blend
            };
            let entries = tables.sources.iter().zip(read(number, frame.entry_count)?);
            draws.extend(
                entries.filter(|(source, _)| drawn(source)).map(|(source, args)| draw(view, source, args)),
            );
        }
        for (&[slot, blend_slot], args) in
            self.blended.draws.iter().zip(read(BLENDED_VIEW, frame.blended_count)?)
        {
            let level = (states[slot as usize] & LEVEL_MASK) as usize;
            let entry = tables.blend_slots.get(blend_slot as usize).map_or(NONE, |it| it.entries[level]);
            if let Some(source) = tables.sources.get(entry as usize) {
                let mirrored = scene.instances.records()[slot as usize].has(Instance::MIRRORED);
                draws.push(Draw { mirrored, ..draw(DrawView::Blended, source, args) });
            }
        }
        Ok(DebugDump { levels, draws })
    }
}
