//! The models that have far levels, in sparse grids, so that a view finds those near it without visiting the rest.
//!
//! Each grid's cells are twice as wide as those of the one before. A model goes by its centre into the grid whose
//! cells are about as wide as the distance from which it opens.

use std::collections::{BTreeMap, HashMap};

use glam::{IVec3, Vec3};

use crate::Sphere;
use crate::scene::assets::far::Reach;

/// A cell is at least so many of a model's radii wide, so that it holds many of them.
const RADII_PER_CELL: f32 = 16.0;

/// A cell is at least so many of a model's switch errors wide: half of a usual focal length in pixels.
const ERRORS_PER_CELL: f32 = 512.0;

/// A line through the world.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ray {
    pub origin: Vec3,
    /// Of unit length.
    pub direction: Vec3,
}

impl Ray {
    /// With a margin for rounding. `is_under_pick` in `visibility.wgsl` has the same.
    pub fn meets(&self, Sphere { center, radius }: Sphere) -> bool {
        let offset = center - self.origin;
        let reach = radius + offset.length() * 1e-5;
        offset.cross(self.direction).length() <= reach && offset.dot(self.direction) >= -reach
    }
}

/// The base-2 logarithm of a cell's width, and the cell's position in such widths.
type Address = (i32, IVec3);

fn address_of(Reach { sphere, switch_error }: Reach) -> Address {
    let width = (sphere.radius * RADII_PER_CELL).max(switch_error * ERRORS_PER_CELL).max(1e-18).min(1e18);
    let exponent = (width.to_bits() >> 23) as i32 - 126;
    (exponent, cell_of(sphere.center, exponent))
}

fn width_of(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

fn cell_of(point: Vec3, exponent: i32) -> IVec3 {
    (point / width_of(exponent)).floor().as_ivec3()
}

#[derive(Debug, Default)]
struct Layer {
    /// The slots in each cell that has any.
    cells: HashMap<IVec3, Vec<u32>>,
    /// The largest of any model that it has held.
    radius: f32,
    switch_error: f32,
}

#[derive(Debug, Default)]
pub(super) struct Grid {
    layers: BTreeMap<i32, Layer>,
    /// By slot: the model's cell, and its index in that.
    entries: Vec<Option<(Address, u32)>>,
}

impl Grid {
    /// Whether [`place`](Self::place) would change nothing.
    pub fn holds(&self, slot: u32, reach: Option<Reach>) -> bool {
        match (self.entries.get(slot as usize).copied().flatten(), reach) {
            (Some((address, _)), Some(reach)) => {
                let layer = &self.layers[&address.0];
                address == address_of(reach)
                    && reach.sphere.radius <= layer.radius
                    && reach.switch_error <= layer.switch_error
            }
            (entry, reach) => entry.is_none() && reach.is_none(),
        }
    }

    /// Puts a model where it now is, or with `None` takes it out.
    pub fn place(&mut self, slot: u32, reach: Option<Reach>) {
        if self.holds(slot, reach) {
            return;
        }
        self.remove(slot);
        let Some(reach) = reach else { return };
        let address = address_of(reach);
        let layer = self.layers.entry(address.0).or_default();
        layer.radius = layer.radius.max(reach.sphere.radius);
        layer.switch_error = layer.switch_error.max(reach.switch_error);
        let slots = layer.cells.entry(address.1).or_default();
        self.entries.resize(self.entries.len().max(slot as usize + 1), None);
        self.entries[slot as usize] = Some((address, slots.len() as u32));
        slots.push(slot);
    }

    fn remove(&mut self, slot: u32) -> Option<()> {
        let (address, index) = self.entries.get_mut(slot as usize)?.take()?;
        let cells = &mut self.layers.get_mut(&address.0)?.cells;
        let slots = cells.get_mut(&address.1)?;
        slots.swap_remove(index as usize);
        if let Some(&moved) = slots.get(index as usize) {
            self.entries[moved as usize] = Some((address, index));
        } else if slots.is_empty() {
            cells.remove(&address.1);
        }
        if cells.is_empty() {
            self.layers.remove(&address.0);
        }
        Some(())
    }

    /// Adds every model whose centre is within `distance_for` its radius and switch error of `eye`, and some others.
    pub fn find_near(&self, eye: Vec3, distance_for: impl Fn(f32, f32) -> f32, found: &mut Vec<u32>) {
        for (&exponent, Layer { cells, radius, switch_error }) in &self.layers {
            let distance = distance_for(*radius, *switch_error);
            if distance < 0.0 {
                continue;
            }
            let [low, high] = [eye - distance, eye + distance].map(|corner| cell_of(corner, exponent));
            if (high.as_dvec3() - low.as_dvec3() + 1.0).element_product() > cells.len() as f64 {
                found.extend(
                    cells.iter().filter(|(cell, _)| cell.clamp(low, high) == **cell).flat_map(|it| it.1),
                );
                continue;
            }
            for (z, y) in (low.z..=high.z).flat_map(|z| (low.y..=high.y).map(move |y| (z, y))) {
                found.extend((low.x..=high.x).filter_map(|x| cells.get(&IVec3::new(x, y, z))).flatten());
            }
        }
    }

    /// Adds every model whose sphere `ray` meets, and some others.
    pub fn find_along(&self, ray: Ray, found: &mut Vec<u32>) {
        for (&exponent, layer) in &self.layers {
            let width = width_of(exponent);
            let around = |cell: &IVec3| Sphere {
                center: (cell.as_vec3() + 0.5) * width,
                radius: width * 0.75_f32.sqrt() + layer.radius,
            };
            found.extend(layer.cells.iter().filter(|(cell, _)| ray.meets(around(cell))).flat_map(|it| it.1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_all_that_is_near_or_under_a_ray_and_little_else() {
        let (mut grid, mut random) = (Grid::default(), fastrand::Rng::with_seed(1));
        let mut point = |size: f32| (Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5) * size;
        let mut models = vec![None; 3000];
        let (mut wanted, mut visited) = (0, 0);
        for round in 0..20 {
            for slot in (round % 3..models.len()).step_by(3) {
                let sizes = (point(4.0) - Vec3::Y * 4.0).map(f32::exp2);
                let sphere = Sphere { center: point(2000.0), radius: sizes.x };
                models[slot] = (sizes.z > 0.3).then_some(Reach { sphere, switch_error: sizes.y });
                grid.place(slot as u32, models[slot]);
            }
            let (eye, distance_for) = (point(2000.0), |radius, error| radius + 1000.0 * error);
            let toward = models.iter().flatten().nth(round).unwrap().sphere.center;
            let (ray, mut found) = (Ray { origin: eye, direction: (toward - eye).normalize() }, Vec::new());
            grid.find_near(eye, distance_for, &mut found);
            grid.find_along(ray, &mut found);
            for (slot, model) in (0..).zip(&models) {
                let is_wanted = model.is_some_and(|Reach { sphere, switch_error }| {
                    sphere.center.distance(eye) <= distance_for(sphere.radius, switch_error)
                        || ray.meets(sphere)
                });
                assert!(if found.contains(&slot) { model.is_some() } else { !is_wanted }, "{round}, {slot}");
                wanted += usize::from(is_wanted);
            }
            visited += found.len();
        }
        assert!(wanted > 50 && visited < 20 * 150, "{wanted} of {visited}");
    }
}
