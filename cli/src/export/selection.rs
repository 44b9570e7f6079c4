//! What a blob shows at one level: which proxies, and the parts that they leave.

use rayon::prelude::*;
use wsg_formats::Blob;

use super::from_blob::{mesh_at_level, untextured_model};
use crate::error::{Fallible, fail};
use crate::{Model, Pixels};

/// A level of a whole blob.
#[derive(Clone, Copy)]
pub(crate) enum Selection {
    /// Each mesh at this level or its coarsest, or the proxy that stands for the level.
    Level(usize),
    /// The proxies in the order in which a model that recedes shows them: those of a scene's groups, and then those of
    /// the whole. What has none is at its coarsest level.
    Proxy(usize),
}

/// A part of a blob as a model, whose images have no bytes yet.
pub(crate) struct Extract {
    pub model: Model,
    /// For each image, the index of its texture in the blob that the extract came from.
    pub textures: Vec<usize>,
}

/// For each group of a far blob, how many of its levels are proxies.
fn proxy_counts(far: &Blob<&[u8]>) -> Vec<usize> {
    let count = |mesh: usize| {
        far.levels_of(&far.meshes()[mesh]).iter().take_while(|level| far.impostor_of(level).is_none()).count()
    };
    far.nodes().iter().map(|node| node.mesh.get().map_or(0, count)).collect()
}

/// The most proxies that a child group has, and that a group without a parent has.
fn most_proxies(far: &Blob<&[u8]>) -> [usize; 2] {
    let counts = proxy_counts(far);
    let of_tier = |is_child: bool| {
        let groups = far.nodes().iter().zip(&counts).filter(|it| it.0.parent.get().is_some() == is_child);
        groups.map(|it| *it.1).max().unwrap_or(0)
    };
    [true, false].map(of_tier)
}

impl Selection {
    /// The number of different [`Selection::Proxy`] that a blob has.
    pub fn proxy_count<B: AsRef<[u8]>>(blob: &Blob<B>) -> usize {
        blob.far().map_or(0, |far| most_proxies(&far).iter().sum())
    }

    /// For each group, the proxy that is shown, if one is.
    fn proxies<B>(self, blob: &Blob<B>, far: &Blob<&[u8]>) -> Vec<Option<usize>> {
        let mut shown = vec![None; far.nodes().len()];
        match self {
            Self::Level(level) => {
                if let Some(it) = blob.far_substitutes().iter().rfind(|it| it.model_level as usize <= level) {
                    shown[it.group as usize] = Some(it.far_level as usize);
                }
            }
            Self::Proxy(step) => {
                let [of_children, _] = most_proxies(far);
                for (group, (node, count)) in far.nodes().iter().zip(proxy_counts(far)).enumerate() {
                    let own_step = match node.parent.get() {
                        Some(parent) => shown[parent].is_none().then_some(step),
                        None => step.checked_sub(of_children),
                    };
                    shown[group] = own_step.zip(count.checked_sub(1)).map(|(step, last)| step.min(last));
                }
            }
        }
        shown
    }

    /// What is shown of the blob itself, and of its far blob if any proxy is.
    pub fn extracts<B: AsRef<[u8]> + Sync>(self, blob: &Blob<B>) -> Fallible<(Extract, Option<Extract>)> {
        let level = if let Self::Level(level) = self { level } else { usize::MAX };
        let mut parts = untextured_model(blob, |_| level)?;
        let far = blob.far().map(|far| (self.proxies(blob, &far), far));
        let Some((shown, far)) = far.filter(|(shown, _)| shown.iter().any(Option::is_some)) else {
            return Ok((Extract { textures: (0..parts.images.len()).collect(), model: parts }, None));
        };
        for group in (0..shown.len()).filter(|&group| shown[group].is_some()) {
            far.members_of(group, blob.far_members()).for_each(|node| parts.nodes[node].mesh = None);
        }
        let mut levels = vec![0; far.meshes().len()];
        for (mesh, level) in far.nodes().iter().zip(&shown).filter_map(|(node, it)| node.mesh.get().zip(*it))
        {
            levels[mesh] = level;
        }
        let mut proxies = untextured_model(&far, |mesh| levels[mesh])?;
        proxies.nodes.iter_mut().zip(&shown).for_each(|(node, shown)| node.mesh = shown.and(node.mesh));
        Ok((Extract::of_the_drawn(parts), Some(Extract::of_the_drawn(proxies))))
    }
}

impl Extract {
    /// Every proxy of a far blob as a mesh of its own, at a node without a parent. Also each one's group.
    pub fn of_all_proxies(far: &Blob<&[u8]>) -> Fallible<(Self, Vec<usize>)> {
        let mut all = untextured_model(far, |_| 0)?;
        let (world_from_nodes, mut groups) = (all.world_from_nodes(), Vec::new());
        all.nodes.clear();
        for (group, (node, count)) in far.nodes().iter().zip(proxy_counts(far)).enumerate() {
            let Some(mesh) = node.mesh.get() else { continue };
            for level in 0..count {
                all.add_placed_mesh(mesh_at_level(far, mesh, level)?, world_from_nodes[group].translation);
                groups.push(group);
            }
        }
        Ok((Self::of_the_drawn(all), groups))
    }

    fn of_the_drawn(mut model: Model) -> Self {
        Self { textures: model.retain_drawn(), model }
    }

    /// With the largest mip of each of its textures in `blob` as a PNG image.
    pub(super) fn with_images<B: AsRef<[u8]> + Sync>(self, blob: &Blob<B>) -> Fallible<Model> {
        let Self { mut model, textures } = self;
        model.images.par_iter_mut().zip(textures).try_for_each(|(image, texture)| {
            let Some(pixels) = Pixels::of_texture(blob, &blob.textures()[texture], 0) else {
                fail!(Internal, "texture {texture} was not loaded")
            };
            pixels.to_png().map(|bytes| image.bytes = bytes)
        })?;
        Ok(model)
    }
}
