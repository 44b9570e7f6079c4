//! Bloom: threshold into half resolution, blur down a pyramid, and sum its levels on the way back up.

use bytemuck::{Pod, Zeroable};

use super::BloomConfig;
use crate::resources::{Bind, Kernel, Resource, for_pixels, linear_sampler, shader, uniform, view_of};
use crate::{Error, Gpu};

pub(super) const SHADER: &str = include_str!("bloom.wgsl");

/// The width of the halo's core for each unit of `radius`, in heights of the picture.
const CORE_PER_RADIUS: f32 = 2.5 / 1080.0;
/// Texels on each side of a level. `MARGIN` in `bloom.wgsl`.
const MARGIN: u32 = 5;
/// Going down to level `k` and back up blurs by a Gaussian of 2^k times this, in pixels of the picture.
/// It is √(8/3) times `FILTER_SIGMA` in `bloom.wgsl`.
const BASE_SIGMA_PX: f32 = 2.37;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Step {
    pub threshold: f32,
    pub coarser_share: f32,
}

/// One dispatch. Each has its own uniform, since two writes to one would both give the last value.
#[derive(Debug)]
struct Stage {
    kernel: Kernel,
    resources: Vec<(u32, Resource)>,
    size: [u32; 2],
}

#[derive(Debug)]
struct Chain {
    /// The scene's texture, the threshold and the radius that it was made for.
    made_for: (wgpu::TextureView, f32, f32),
    stages: Vec<Stage>,
    glow: wgpu::TextureView,
}

#[derive(Debug)]
pub(super) struct Bloom {
    kernels: [Kernel; 4],
    chain: Option<Chain>,
}

fn size_of_view(view: &wgpu::TextureView) -> [u32; 2] {
    [view.texture().width(), view.texture().height()]
}

/// The part of the glow that each of `count` levels gives, up to a common factor.
///
/// Gaussians an octave apart, so weighted, add up to Moffat's profile (1 + (r / core)²)^-1.5.
fn level_weights(core_px: f32, count: usize) -> Vec<f32> {
    let sigma_px = |level: i32| BASE_SIGMA_PX * 2_f32.powi(level);
    // A core that no level is near would leave every weight at 0.
    let core_px = core_px.clamp(sigma_px(-8), sigma_px(count as i32 - 1));
    let weight = |level: i32| {
        let ratio = core_px / sigma_px(level);
        ratio * (-0.5 * ratio * ratio).exp()
    };
    // Level 0 stands in for the blurs that are narrower still.
    std::iter::once((-12..=0).map(weight).sum()).chain((1..count as i32).map(weight)).collect()
}

impl Bloom {
    pub fn new(gpu: &Gpu) -> Self {
        let module = shader(gpu, "bloom", SHADER);
        let kernels =
            ["threshold", "shrink", "enlarge", "finish"].map(|entry| Kernel::new(gpu, &module, entry));
        Self { kernels, chain: None }
    }

    /// The half-resolution texture that holds the glow in the end.
    pub fn glow(&self) -> Option<&wgpu::TextureView> {
        self.chain.as_ref().map(|chain| &chain.glow)
    }

    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        scene: &wgpu::TextureView,
        config: BloomConfig,
    ) -> Result<(), Error> {
        let wanted = (scene.clone(), config.threshold, config.radius);
        if self.chain.as_ref().is_none_or(|chain| chain.made_for != wanted) {
            self.chain = Some(self.make_chain(gpu, wanted)?);
        }
        Ok(())
    }

    fn make_chain(&self, gpu: &Gpu, made_for: (wgpu::TextureView, f32, f32)) -> Result<Chain, Error> {
        let (ref scene, threshold, radius) = made_for;
        let texture = |size| {
            let storage = |it: &mut wgpu::TextureDescriptor| it.usage |= wgpu::TextureUsages::STORAGE_BINDING;
            gpu.texture("bloom", wgpu::TextureFormat::Rgba16Float, size, storage).map(|it| view_of(&it))
        };
        // The last level is one texel, whose blur is wider than the picture. So no light shows where the halo ends.
        let [width, height] = size_of_view(scene);
        let level_count = width.max(height).next_power_of_two().ilog2().max(2) as usize;
        let size_at = |level: usize| [width, height].map(|side| side.div_ceil(2 << level));
        let with_margin = |level: usize| texture(size_at(level).map(|side| side + 2 * MARGIN));
        let levels = (0..level_count).map(with_margin).collect::<Result<Vec<_>, _>>()?;

        let [first, shrink, enlarge, finish] = &self.kernels;
        let sampler = linear_sampler(gpu, None);
        let step = |coarser_share| uniform(gpu, "bloom", &Step { threshold, coarser_share }).at(2);
        let stage = |kernel: &Kernel, from: &wgpu::TextureView, to: &wgpu::TextureView, more: &[_]| Stage {
            kernel: kernel.clone(),
            resources: [&[from.at(0), to.at(1)], more].concat(),
            size: size_of_view(to),
        };
        let mut stages = vec![stage(first, scene, &levels[0], &[step(0.0)])];
        stages.extend(levels.windows(2).map(|pair| stage(shrink, &pair[0], &pair[1], &[sampler.at(3)])));

        let weights = level_weights(radius * CORE_PER_RADIUS * height as f32, level_count);
        let weight_from = |level: usize| weights[level..].iter().sum::<f32>();
        let mut glow = levels[level_count - 1].clone();
        for level in (0..level_count - 1).rev() {
            let (kernel, finer) =
                if level == 0 { (finish, texture(size_at(0))?) } else { (enlarge, with_margin(level)?) };
            let coarser_share = weight_from(level + 1) / weight_from(level);
            stages.push(stage(
                kernel,
                &glow,
                &finer,
                &[step(coarser_share), sampler.at(3), levels[level].at(4)],
            ));
            glow = finer;
        }
        Ok(Chain { made_for, stages, glow })
    }

    pub fn run(&mut self, gpu: &Gpu, pass: &mut wgpu::ComputePass) {
        for Stage { kernel, resources, size } in self.chain.iter_mut().flat_map(|chain| &mut chain.stages) {
            kernel.dispatch(gpu, pass, resources, for_pixels(*size, 1));
        }
    }
}
