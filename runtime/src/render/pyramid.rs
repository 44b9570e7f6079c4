//! The depth pyramids that occlusion is tested against. Each has its levels back to back in one buffer.

use glam::UVec4;

use super::context::Context;
use crate::buffer::GrowingBuffer;
use crate::resources::{Bind, Kernel, for_pixels, shader, uniform};
use crate::{Error, Gpu};

pub(super) const SHADER: &str = concat!(include_str!("frame_record.wgsl"), include_str!("pyramid.wgsl"));

/// The top level is at most this many texels across. `FOOTPRINT` in `visibility.wgsl`.
const FOOTPRINT: u32 = 8;
const LEVELS: usize = 8;

/// Whose depth a pyramid holds. The value is where its levels start in the frame's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Seen {
    FromCamera = 0,
    /// It starts at a quarter of the shadow map's size.
    FromSun = LEVELS as isize,
}

#[derive(Debug)]
pub(super) struct Pyramid {
    pub seen: Seen,
    pub texels: GrowingBuffer,
    /// For a depth of one sample, and of four.
    read_depth: [Kernel; 2],
    /// For levels 1 and up, each with its index in the frame's list.
    reduce: [(Kernel, wgpu::Buffer); LEVELS - 1],
}

/// The pipelines, which all pyramids share.
#[derive(Debug)]
pub(super) struct PyramidKernels([Kernel; 4]);

impl PyramidKernels {
    pub fn new(gpu: &Gpu) -> Self {
        let module = shader(gpu, "pyramid", SHADER);
        let entry_points = ["copy_depth", "reduce_shadow_map", "copy_multisampled_depth", "reduce"];
        Self(entry_points.map(|entry_point| Kernel::new(gpu, &module, entry_point)))
    }
}

impl Pyramid {
    pub fn new(
        gpu: &Gpu,
        PyramidKernels([of_camera, of_sun, multisampled, reduce]): &PyramidKernels,
        seen: Seen,
    ) -> Self {
        let level_uniform = |below: usize| uniform(gpu, "level", &(seen as u32 + below as u32 + 1));
        Self {
            seen,
            texels: GrowingBuffer::storage(gpu, "bytes of the depth pyramid"),
            read_depth: [if seen == Seen::FromSun { of_sun } else { of_camera }, multisampled]
                .map(Kernel::clone),
            reduce: std::array::from_fn(|below| (reduce.clone(), level_uniform(below))),
        }
    }

    /// Lays the levels out over `depth`. Returns false if the device cannot bind a pyramid that large.
    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        shapes: &mut [UVec4],
        depth: &wgpu::TextureView,
    ) -> Result<bool, Error> {
        let step = if self.seen == Seen::FromSun { 4 } else { 1 };
        let mut size = [depth.texture().width(), depth.texture().height()].map(|side| side.div_ceil(step));
        let mut texels = 0;
        for shape in &mut shapes[self.seen as usize..][..LEVELS] {
            *shape = UVec4::new(size[0], size[1], texels as u32, 0);
            texels += u64::from(size[0]) * u64::from(size[1]);
            if size[0].max(size[1]) <= FOOTPRINT {
                break;
            }
            size = size.map(|side| side.div_ceil(4));
        }
        let fits = texels * 4 <= gpu.largest_buffer(wgpu::BufferUsages::STORAGE);
        if fits {
            self.texels.reserve(gpu, texels * 4)?;
        }
        Ok(fits)
    }

    pub fn build(&mut self, cx: &Context, pass: &mut wgpu::ComputePass, depth: &wgpu::TextureView) {
        let workgroups = |shape: &UVec4| for_pixels([shape.x, shape.y], 1);
        let (read, depth) = match depth.texture().sample_count() {
            1 => (&mut self.read_depth[0], depth.at(2)),
            _ => (&mut self.read_depth[1], depth.at(3)),
        };
        let shapes = &cx.frame.pyramids[self.seen as usize..];
        read.dispatch(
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
