//! Render pipelines, each compiled once, on whichever thread first needs it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{PoisonError, RwLock};

use crate::Gpu;

#[derive(Debug)]
pub(super) struct PipelineCache<K>(RwLock<HashMap<K, wgpu::RenderPipeline>>);

impl<K: Copy + Eq + Hash> PipelineCache<K> {
    pub fn new() -> Self {
        Self(RwLock::default())
    }

    pub fn get(&self, key: K, compile: impl FnOnce() -> wgpu::RenderPipeline) -> wgpu::RenderPipeline {
        if let Some(pipeline) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return pipeline.clone();
        }
        // Unlocked, so that a frame does not wait for what another thread compiles.
        let pipeline = compile();
        self.0.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(pipeline).clone()
    }

    pub fn keys(&self) -> Vec<K> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).keys().copied().collect()
    }
}

/// A shader that covers its target with one triangle, and its one bind group.
#[derive(Debug)]
pub(super) struct FullScreenShader {
    pub label: &'static str,
    pub module: wgpu::ShaderModule,
    pub layout: wgpu::BindGroupLayout,
}

impl FullScreenShader {
    pub fn compile(
        &self,
        gpu: &Gpu,
        format: wgpu::TextureFormat,
        depth: Option<(wgpu::DepthStencilState, wgpu::MultisampleState)>,
        constants: &[(&str, f64)],
    ) -> wgpu::RenderPipeline {
        let layout = gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&self.layout)],
            ..Default::default()
        });
        let (depth_stencil, multisample) = depth.unzip();
        gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(self.label),
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module: &self.module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: Default::default(),
            depth_stencil,
            multisample: multisample.unwrap_or_default(),
            fragment: Some(wgpu::FragmentState {
                module: &self.module,
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
                targets: &[Some(format.into())],
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}
