//! The depth pyramid that occlusion is tested against. Its levels lie back to back in one buffer.

use glam::UVec4;

use super::cull::Context;
use super::frame::Frame;
use crate::resources::{Bind, GrowingBuffer, Kernel, for_pixels, shader, uniform};
use crate::{Error, Gpu};

pub(super) const SHADER: &str = concat!(include_str!("frame.wgsl"), include_str!("pyramid.wgsl"));

/// The top level is at most this many texels across. `FOOTPRINT` in `visibility.wgsl`.
const FOOTPRINT: u32 = 8;

#[derive(Debug)]
pub(super) struct Pyramid {
    pub texels: GrowingBuffer,
    copy_depth: Kernel,
    copy_multisampled_depth: Kernel,
    /// For levels 1 and up, each with its number.
    reduce: [(Kernel, wgpu::Buffer); 7],
}

impl Pyramid {
    pub fn new(gpu: &Gpu) -> Self {
        let module = shader(gpu, "pyramid", SHADER);
        let reduce = Kernel::new(gpu, &module, "reduce");
        Self {
            texels: GrowingBuffer::storage(gpu, "bytes of the depth pyramid"),
            copy_depth: Kernel::new(gpu, &module, "copy_depth"),
            copy_multisampled_depth: Kernel::new(gpu, &module, "copy_multisampled_depth"),
            reduce: std::array::from_fn(|below| (reduce.clone(), uniform(gpu, "level", &(below as u32 + 1)))),
        }
    }

    /// Lays the levels out and turns occlusion culling on in `frame`, unless the device cannot bind a
    /// pyramid that large. The picture is the same either way.
    pub fn prepare(&mut self, gpu: &Gpu, frame: &mut Frame, mut size: [u32; 2]) -> Result<(), Error> {
        let mut texels = 0;
        for shape in &mut frame.pyramid {
            *shape = UVec4::new(size[0], size[1], texels as u32, 0);
            texels += u64::from(size[0]) * u64::from(size[1]);
            if size[0].max(size[1]) <= FOOTPRINT {
                break;
            }
            size = size.map(|side| side.div_ceil(4));
        }
        if texels * 4 <= gpu.largest_buffer(wgpu::BufferUsages::STORAGE) {
            self.texels.reserve(gpu, texels * 4)?;
            frame.flags |= Frame::CULL_OCCLUDED;
        }
        Ok(())
    }

    pub fn build(&mut self, cx: Context, pass: &mut wgpu::ComputePass, depth: &wgpu::TextureView) {
        let workgroups = |shape: &UVec4| for_pixels([shape.x, shape.y], 1);
        let (copy, depth) = match depth.texture().sample_count() {
            1 => (&mut self.copy_depth, depth.at(2)),
            _ => (&mut self.copy_multisampled_depth, depth.at(3)),
        };
        let shapes = &cx.frame.pyramid;
        copy.dispatch(
            cx.gpu,
            pass,
            &[cx.frame_buffer.at(0), self.texels.at(1), depth],
            workgroups(&shapes[0]),
        );
        for ((reduce, level), shape) in self.reduce.iter_mut().zip(&shapes[1..]) {
            let resources = [cx.frame_buffer.at(0), self.texels.at(1), level.at(4)];
            reduce.dispatch(cx.gpu, pass, &resources, workgroups(shape));
        }
    }
}
