//! Picking: what lies under a pixel is drawn again into that alone, which is read back without waiting.

use wgpu::BufferUsages;

use super::arrival::{Arrival, Status};
use super::attachments::{DEPTH_FORMAT, PICK_FORMAT, attachment, color_attachment, depth_attachment};
use super::context::Context;
use crate::scene::handle::{Key, SceneId};
use crate::{Entity, Error, Gpu};

/// What a view showed at a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pick {
    /// The pixel that was asked about.
    pub pixel: [u32; 2],
    /// The nearest entity at its centre, which may have been removed since. For a model it is the part, whose
    /// [`parent`](crate::Scene::parent) is the whole.
    pub entity: Option<Entity>,
}

#[derive(Debug)]
struct PendingPick {
    pixel: [u32; 2],
    scene: SceneId,
    buffer: wgpu::Buffer,
    arrival: Arrival,
}

#[derive(Debug)]
pub(super) struct Picker {
    entity: wgpu::TextureView,
    depth: wgpu::TextureView,
    /// Oldest first.
    pending: Vec<PendingPick>,
    spare_buffers: Vec<wgpu::Buffer>,
}

impl Picker {
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        let [entity, depth] = [PICK_FORMAT, DEPTH_FORMAT].map(|format| attachment(gpu, format, 1, [1, 1]));
        Ok(Self { entity: entity?, depth: depth?, pending: Vec::new(), spare_buffers: Vec::new() })
    }

    /// Has `draw` fill a pass that keeps only `pixel` of the target, and sends for the result.
    pub fn ask(
        &mut self,
        cx: &Context,
        encoder: &mut wgpu::CommandEncoder,
        pixel: [u32; 2],
        draw: impl FnOnce(&mut wgpu::RenderPass) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("pick"),
            color_attachments: &[color_attachment(&self.entity, Default::default())],
            depth_stencil_attachment: Some(depth_attachment(&self.depth, true)),
            ..Default::default()
        });
        let viewport = cx.destination.viewport;
        if viewport.contains(pixel) {
            let [x, y] = [pixel[0] - viewport.x, pixel[1] - viewport.y].map(|it| -(it as f32));
            pass.set_viewport(x, y, viewport.width as f32, viewport.height as f32, 0.0, 1.0);
            draw(&mut pass)?;
        }
        drop(pass);

        let create = || cx.gpu.buffer("pick", 16, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let buffer = self.spare_buffers.pop().map_or_else(create, Ok)?;
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout: Default::default() };
        encoder.copy_texture_to_buffer(
            self.entity.texture().as_image_copy(),
            destination,
            Default::default(),
        );
        let arrival = Arrival::default();
        arrival.expect_mapping(encoder, &buffer);
        self.pending.push(PendingPick { pixel, scene: cx.scene.id, buffer, arrival });
        Ok(())
    }

    /// The newest answer that has arrived since the last call.
    pub fn collect(&mut self) -> Option<Pick> {
        let mut newest = None;
        self.pending.retain(|PendingPick { pixel, scene, buffer, arrival }| match arrival.take() {
            Status::Arrived => {
                if let Ok([slot, generation, part, _]) =
                    buffer.get_mapped_range(..).map(|it| bytemuck::pod_read_unaligned::<[u32; 4]>(&it))
                {
                    let entity = (generation > 0)
                        .then_some(Entity { key: Key { slot, generation, scene: *scene }, part });
                    newest = Some(Pick { pixel: *pixel, entity });
                }
                buffer.unmap();
                self.spare_buffers.push(buffer.clone());
                false
            }
            status => status == Status::Pending,
        });
        newest
    }
}
