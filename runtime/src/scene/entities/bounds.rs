//! Bounds around entities.

use glam::{Mat3A, Vec3, Vec3A};
use wsg_formats::Bounds;

use crate::scene::records::Instance;
use crate::{Entity, Error, Scene, Sphere};

/// The lowest and the highest corner of a box in the world.
type Corners = [Vec3A; 2];

fn union(a: Corners, b: Corners) -> Corners {
    [a[0].min(b[0]), a[1].max(b[1])]
}

/// A box around every visible entity. It follows their changes by growing, and is now and then fitted again.
#[derive(Debug)]
pub(super) struct Extent {
    corners: Option<Corners>,
    /// The changes that it has followed since it was fitted.
    changes: usize,
}

impl Scene {
    /// A sphere around every visible entity, if there is one. It visits them all.
    pub fn bounds(&self) -> Option<Sphere> {
        self.bounds_around(self.entities.instances.spawned().flat_map(|record| self.parts_or_itself(*record)))
    }

    /// A sphere around an entity, or around a model's parts, unless nothing of it is visible.
    pub fn bounds_of(&self, entity: Entity) -> Result<Option<Sphere>, Error> {
        let record = self.instance_of(entity)?;
        Ok(match self.parent(entity) {
            Some(_) => self.bounds_around([record].into_iter()),
            None => self.bounds_around(self.parts_or_itself(record)),
        })
    }

    /// The instances of the parts of a spawned model, or else that of the spawned mesh.
    fn parts_or_itself(&self, record: Instance) -> impl Iterator<Item = Instance> + Clone {
        let spawned = self.entities.models.get(record.slot);
        let parts = spawned.into_iter().flat_map(|it| it.remaining_parts());
        parts
            .map(move |index| self.instance_of_part(record.slot, index))
            .chain(spawned.is_none().then_some(record))
    }

    fn bounds_around(&self, records: impl Iterator<Item = Instance> + Clone) -> Option<Sphere> {
        let [min, max] = self.box_around(records.clone())?;
        let center = Vec3::from((min + max) / 2.0);
        let spheres = records.filter_map(|record| self.shown_sphere(&record));
        let reach = spheres.map(|sphere| sphere.center.distance(center) + sphere.radius).fold(0.0, f32::max);
        Some(Sphere { center, radius: reach.min(min.distance(max) / 2.0) })
    }

    /// An entity's sphere in the world, unless it shows nothing.
    pub(crate) fn shown_sphere(&self, record: &Instance) -> Option<Sphere> {
        Some(Sphere::of_mesh(&self.shown_bounds(record)?).transformed(&record.transform()))
    }

    /// The bounds of an entity in its own space, unless it shows nothing.
    fn shown_bounds(&self, record: &Instance) -> Option<Bounds> {
        let (_, mesh) = self.assets.meshes.at(record.mesh).filter(|_| !record.has(Instance::HIDDEN))?;
        self.animator.poses.bounds(record.slot).or(Some(mesh.gpu.bounds))
    }

    /// Moves the camera, without turning it, to show every visible entity, and fits the shadows to them.
    pub fn frame_all(&mut self) {
        if let Some(bounds) = self.bounds() {
            self.camera = self.camera.framing(bounds, 1.0);
            self.sun.shadow_distance = self.camera.eye.distance(bounds.center) + bounds.radius * 2.0;
        }
    }

    /// The corners of a box around every visible entity, perhaps with room to spare.
    pub(crate) fn extent(&mut self) -> Option<Corners> {
        if self.entities.extent.is_none() {
            let slots = 0..self.entities.instances.records().len() as u32;
            let corners = self.box_around(slots.map(|slot| self.entities.instance_in_world(slot)));
            self.entities.extent = Some(Extent { corners, changes: 0 });
        }
        self.entities.extent.as_ref()?.corners
    }

    /// Takes in the instances that are about to be uploaded.
    pub(crate) fn follow_extent(&mut self) {
        let Some(Extent { corners, changes }) = self.entities.extent.take() else { return };
        let changes = changes + self.entities.changed().count();
        // By then, visiting them all costs in proportion to the changes.
        if changes <= self.entities.instances.records().len() / 4 {
            let changed =
                self.box_around(self.entities.changed().map(|slot| self.entities.instance_in_world(slot)));
            self.entities.extent =
                Some(Extent { corners: corners.into_iter().chain(changed).reduce(union), changes });
        }
    }

    fn box_around(&self, records: impl Iterator<Item = Instance>) -> Option<Corners> {
        let in_world = |record: Instance| {
            let (bounds, transform) = (self.shown_bounds(&record)?, record.transform());
            let (min, max) = (Vec3A::from(bounds.min), Vec3A::from(bounds.max));
            let center = transform.transform_point3a((min + max) / 2.0);
            let half = Mat3A::abs(&transform.matrix3) * (max - min) / 2.0;
            Some([center - half, center + half])
        };
        records.filter_map(in_world).reduce(union)
    }
}
