//! Bloom: threshold into half resolution, filter down until the blur's taps are adjacent, blur, filter up.

use bytemuck::{Pod, Zeroable};

use super::BloomConfig;
use crate::resources::{Bind, Kernel, Resource, for_pixels, linear_sampler, shader, uniform, view_of};
use crate::{Error, Gpu};

pub(super) const SHADER: &str = include_str!("bloom.wgsl");

/// The height at which `radius` counts half-resolution pixels.
const REFERENCE_LINES: f32 = 1080.0;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Step {
    pub spacing: [f32; 2],
    pub threshold: f32,
    pub padding: u32,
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

impl Bloom {
    pub fn new(gpu: &Gpu) -> Self {
        let module = shader(gpu, "bloom", SHADER);
        let kernels =
            ["threshold", "shrink", "blur", "enlarge"].map(|entry| Kernel::new(gpu, &module, entry));
        Self { kernels, chain: None }
    }

    /// The half-resolution texture that is written first, and that holds the glow in the end.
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
        if self.chain.as_ref().is_some_and(|chain| chain.made_for == wanted) {
            return Ok(());
        }
        let half = size_of_view(scene).map(|side| side.div_ceil(2));
        let spacing_px = config.radius * scene.texture().height() as f32 / REFERENCE_LINES;
        // There, taps are one texel apart, so the halo has the same shape at any resolution.
        let smallest = half.map(|side| ((side as f32 / spacing_px.max(1.0)).round() as u32).max(1));
        let halve = |size: &[u32; 2]| {
            (*size != smallest).then(|| [0, 1].map(|i| size[i].div_ceil(2).max(smallest[i])))
        };
        let texture = |size| {
            let storage = |it: &mut wgpu::TextureDescriptor| it.usage |= wgpu::TextureUsages::STORAGE_BINDING;
            gpu.texture("bloom", wgpu::TextureFormat::Rgba16Float, size, storage).map(|it| view_of(&it))
        };
        let levels = std::iter::successors(Some(half), halve).map(texture).collect::<Result<Vec<_>, _>>()?;
        let (bottom, spare) = (&levels[levels.len() - 1], texture(smallest)?);

        let [threshold, shrink, blur, enlarge] = &self.kernels;
        let sampler = linear_sampler(gpu, None).at(3);
        let step =
            |spacing| uniform(gpu, "bloom", &Step { spacing, threshold: config.threshold, padding: 0 }).at(2);
        let [across, down] = [0, 1].map(|i| spacing_px.min(1.0) / smallest[i] as f32);
        let stage = |kernel: &Kernel, from: &wgpu::TextureView, to: &wgpu::TextureView, more: &[_]| Stage {
            kernel: kernel.clone(),
            resources: [&[from.at(0), to.at(1)], more].concat(),
            size: size_of_view(to),
        };
        let mut stages = vec![stage(threshold, scene, &levels[0], &[step([0.0; 2])])];
        stages.extend(levels.windows(2).map(|pair| stage(shrink, &pair[0], &pair[1], &[])));
        stages.push(stage(blur, bottom, &spare, &[step([across, 0.0]), sampler.clone()]));
        stages.push(stage(blur, &spare, bottom, &[step([0.0, down]), sampler.clone()]));
        let sampler = [sampler];
        stages.extend(levels.windows(2).rev().map(|pair| stage(enlarge, &pair[1], &pair[0], &sampler)));
        self.chain = Some(Chain { made_for: wanted, stages, glow: levels[0].clone() });
        Ok(())
    }

    pub fn run(&mut self, gpu: &Gpu, pass: &mut wgpu::ComputePass) {
        for Stage { kernel, resources, size } in self.chain.iter_mut().flat_map(|chain| &mut chain.stages) {
            kernel.dispatch(gpu, pass, resources, for_pixels(*size, 1));
        }
    }
}
