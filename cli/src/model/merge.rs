//! Taking from a model what no node draws, and adding another model to it.

use wsg_formats::OptionalIndex;

use super::{Model, Scene};

/// Keeps the items that `used` names, in their order. Returns their old indices.
fn retain<T>(items: &mut Vec<T>, used: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut kept: Vec<usize> = used.collect();
    kept.sort_unstable();
    kept.dedup();
    let mut index = 0..;
    items.retain(|_| index.next().is_some_and(|index| kept.binary_search(&index).is_ok()));
    kept
}

fn renumbered(kept: &[usize], old: usize) -> u32 {
    kept.partition_point(|&other| other < old) as u32
}

impl Model {
    /// Removes the meshes that no node has, and the materials and images that are then unused. Returns the old index of
    /// each image that is left.
    pub(crate) fn retain_drawn(&mut self) -> Vec<usize> {
        let kept = retain(&mut self.meshes, self.nodes.iter().filter_map(|node| Some(node.mesh? as usize)));
        self.renumber_meshes(|old| renumbered(&kept, old as usize));
        let used = self.meshes.iter().flat_map(|mesh| &mesh.materials).flatten();
        let kept = retain(&mut self.materials, used.map(|&material| material as usize));
        self.renumber_materials(|old| renumbered(&kept, old as usize));
        let used = self.materials.iter().flat_map(|material| material.slots());
        let kept = retain(&mut self.images, used.filter_map(|slot| slot.texture.get()));
        self.renumber_images(|old| renumbered(&kept, old));
        kept
    }

    /// Adds the nodes of `other`, which has no samplers, lights or motion, to the default scene.
    pub(crate) fn append(&mut self, mut other: Self) {
        other.renumber_meshes(|old| old + self.meshes.len() as u32);
        other.renumber_materials(|old| old + self.materials.len() as u32);
        other.renumber_images(|old| (old + self.images.len()) as u32);
        if self.scenes.is_empty() {
            let roots = (0..).zip(&self.nodes).filter(|it| it.1.parent.is_none()).map(|it| it.0).collect();
            self.scenes.push(Scene { roots, ..Scene::default() });
        }
        let first = self.nodes.len() as u32;
        for (index, mut node) in (first..).zip(other.nodes) {
            self.scenes[0].roots.extend(node.parent.is_none().then_some(index));
            (node.parent, node.light) = (node.parent.map(|parent| parent + first), None);
            self.nodes.push(node);
        }
        other
            .materials
            .iter_mut()
            .flat_map(|it| it.slots_mut())
            .for_each(|slot| slot.sampler = OptionalIndex::NONE);
        self.meshes.extend(other.meshes);
        self.materials.extend(other.materials);
        self.images.extend(other.images);
    }

    fn renumber_meshes(&mut self, new: impl Fn(u32) -> u32) {
        self.nodes.iter_mut().for_each(|node| node.mesh = node.mesh.map(&new));
    }

    fn renumber_materials(&mut self, new: impl Fn(u32) -> u32) {
        self.meshes.iter_mut().flat_map(|mesh| &mut mesh.materials).flatten().for_each(|it| *it = new(*it));
    }

    fn renumber_images(&mut self, new: impl Fn(usize) -> u32) {
        for slot in self.materials.iter_mut().flat_map(|material| material.slots_mut()) {
            slot.texture = slot.texture.get().map(&new).into();
        }
    }
}
