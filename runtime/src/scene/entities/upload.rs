//! Bringing the GPU's instances up to date.

use super::Entities;
use crate::resources::{Bind, Kernel, for_items, shader};
use crate::{Error, Gpu};

pub(crate) const SHADER: &str = concat!(include_str!("../records.wgsl"), include_str!("upload.wgsl"));

/// A renderer keeps them, since only that has checked the device.
#[derive(Debug)]
pub(crate) struct UploadKernels {
    scatter_instances: Kernel,
    scatter_links: Kernel,
    attach: Kernel,
}

impl UploadKernels {
    pub fn new(gpu: &Gpu) -> Self {
        let module = shader(gpu, "upload", SHADER);
        let [scatter, attach] =
            ["scatter", "attach"].map(|entry_point| Kernel::new(gpu, &module, entry_point));
        Self { scatter_links: scatter.clone(), scatter_instances: scatter, attach }
    }
}

impl Entities {
    /// Returns the bytes sent.
    pub fn upload(&mut self, gpu: &Gpu, kernels: &mut UploadKernels) -> Result<u64, Error> {
        let (instances, links) = (&mut self.instances.store, &mut self.links.store);
        instances.fit(gpu)?;
        links.fit(gpu)?;
        let sent = instances.upload(gpu)? + links.upload(gpu)?;
        if sent > 0 {
            let mut encoder = gpu.encoder();
            let mut pass = encoder.begin_compute_pass(&Default::default());
            instances.scatter(gpu, &mut pass, &mut kernels.scatter_instances);
            links.scatter(gpu, &mut pass, &mut kernels.scatter_links);
            let (resources, count) =
                ([links.buffer.at(2), instances.buffer.at(3)], links.records.len() as u32);
            kernels.attach.dispatch(gpu, &mut pass, &resources, for_items(count, 1));
            drop(pass);
            gpu.queue.submit([encoder.finish()]);
        }
        Ok(sent + self.tints.upload(gpu))
    }
}
