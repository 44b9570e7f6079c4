//! The models that have far levels, in sparse grids, so that a view finds those near it without visiting the rest.
//!
//! Each grid's cells are twice as wide as those of the one before. A model goes by its centre into the grid whose
//! cells are about half as wide as the distance from which it opens.

use std::collections::{BTreeMap, HashMap};

use glam::{IVec3, Vec3};

use crate::Sphere;
use crate::scene::assets::tree::far::Reach;

/// A cell is at least so many of a model's radii wide, so that it holds many of them.
const RADII_PER_CELL: f32 = 16.0;

/// A cell is at least so many of a model's switch errors wide: a quarter of a usual focal length in pixels.
const ERRORS_PER_CELL: f32 = 256.0;

/// How far a model may move before its entry has to follow, in widths of its cell.
const SLACK: f32 = 1.0 / 16.0;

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

/// 2 to the power of `exponent`.
fn width_of(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

fn cell_of(point: Vec3, exponent: i32) -> IVec3 {
    (point / width_of(exponent)).floor().as_ivec3()
}

/// A model in its cell.
#[derive(Clone, Copy, Debug)]
struct Entry {
    slot: u32,
    /// It holds the model, with slack.
    reach: Reach,
    /// Until this frame, the model needs no visit for being near.
    visit_at: u64,
}

/// Where a model's entry is. It has the entry's reach too, so that most moves need not look further.
#[derive(Clone, Copy, Debug)]
struct Address {
    reach: Reach,
    /// The base-2 logarithm of its cell's width.
    exponent: i32,
    index: u32,
}

#[derive(Debug, Default)]
struct Resolution {
    /// Those that have an entry.
    cells: HashMap<IVec3, Vec<Entry>>,
    /// The largest of any entry that it has had.
    radius: f32,
    switch_error: f32,
}

#[derive(Debug, Default)]
pub(super) struct Grid {
    resolutions: BTreeMap<i32, Resolution>,
    /// By slot.
    addresses: Vec<Option<Address>>,
}

impl Grid {
    /// Whether [`update`](Self::update) would change nothing.
    pub fn holds(&self, slot: u32, reach: Option<Reach>) -> bool {
        match (self.addresses.get(slot as usize).copied().flatten(), reach) {
            (Some(Address { reach: held, .. }), Some(Reach { sphere, switch_error })) => {
                sphere.center.distance(held.sphere.center) + sphere.radius <= held.sphere.radius
                    && (held.switch_error / 2.0..=held.switch_error).contains(&switch_error)
            }
            (address, reach) => address.is_none() && reach.is_none(),
        }
    }

    /// Puts a model where it now is, or with `None` takes it out.
    pub fn update(&mut self, slot: u32, reach: Option<Reach>) {
        if self.holds(slot, reach) {
            return;
        }
        self.remove(slot);
        let Some(Reach { sphere, switch_error }) = reach else { return };
        let least_width = (sphere.radius * RADII_PER_CELL).max(switch_error * ERRORS_PER_CELL);
        let exponent = ((least_width.to_bits() >> 23 & 255) as i32 - 126).clamp(-60, 60);
        let sphere = Sphere { radius: sphere.radius + width_of(exponent) * SLACK, ..sphere };
        // A turn changes the scale by rounding.
        let reach = Reach { sphere, switch_error: switch_error * 1.001 };

        let resolution = self.resolutions.entry(exponent).or_default();
        resolution.radius = resolution.radius.max(sphere.radius);
        resolution.switch_error = resolution.switch_error.max(reach.switch_error);
        let entries = resolution.cells.entry(cell_of(sphere.center, exponent)).or_default();
        self.addresses.resize(self.addresses.len().max(slot as usize + 1), None);
        self.addresses[slot as usize] = Some(Address { reach, exponent, index: entries.len() as u32 });
        entries.push(Entry { slot, reach, visit_at: 0 });
    }

    fn remove(&mut self, slot: u32) -> Option<()> {
        let Address { reach, exponent, index } = self.addresses.get_mut(slot as usize)?.take()?;
        let (cells, cell) =
            (&mut self.resolutions.get_mut(&exponent)?.cells, cell_of(reach.sphere.center, exponent));
        let entries = cells.get_mut(&cell)?;
        entries.swap_remove(index as usize);
        if let Some(moved) = entries.get(index as usize) {
            self.addresses[moved.slot as usize].as_mut()?.index = index;
        } else if entries.is_empty() {
            cells.remove(&cell);
        }
        if cells.is_empty() {
            self.resolutions.remove(&exponent);
        }
        Some(())
    }

    /// Visits every model whose centre is within `distance_for` its radius and switch error of `eye`, and a few more,
    /// unless its last visit gave a later frame than this `frame` for the next.
    pub fn visit_near(
        &mut self,
        (eye, frame): (Vec3, u64),
        distance_for: impl Fn(f32, f32) -> f32,
        mut visit: impl FnMut(u32) -> u64,
    ) {
        let mut visit_cell = |entries: &mut Vec<Entry>| {
            for Entry { slot, reach: Reach { sphere, switch_error }, visit_at } in entries {
                if *visit_at <= frame
                    && sphere.center.distance(eye) <= distance_for(sphere.radius, *switch_error)
                {
                    *visit_at = visit(*slot);
                }
            }
        };
        for (&exponent, Resolution { cells, radius, switch_error }) in &mut self.resolutions {
            let distance = distance_for(*radius, *switch_error);
            if distance < 0.0 {
                continue;
            }
            let [low, high] = [eye - distance, eye + distance].map(|corner| cell_of(corner, exponent));
            if (high.as_dvec3() - low.as_dvec3() + 1.0).element_product() > cells.len() as f64 {
                cells
                    .iter_mut()
                    .filter(|(cell, _)| IVec3::clamp(**cell, low, high) == **cell)
                    .for_each(|it| visit_cell(it.1));
                continue;
            }
            for (z, y) in (low.z..=high.z).flat_map(|z| (low.y..=high.y).map(move |y| (z, y))) {
                (low.x..=high.x)
                    .for_each(|x| cells.get_mut(&IVec3::new(x, y, z)).into_iter().for_each(&mut visit_cell));
            }
        }
    }

    /// Every model whose sphere `ray` meets, and a few more.
    pub fn along(&self, ray: Ray) -> impl Iterator<Item = u32> {
        let entries = self.resolutions.iter().flat_map(move |(&exponent, resolution)| {
            let (width, radius) =
                (width_of(exponent), width_of(exponent) * 0.75_f32.sqrt() + resolution.radius);
            let is_met =
                move |cell: &IVec3| ray.meets(Sphere { center: (cell.as_vec3() + 0.5) * width, radius });
            resolution.cells.iter().filter(move |(cell, _)| is_met(cell)).flat_map(|it| it.1)
        });
        entries.filter(move |entry| ray.meets(entry.reach.sphere)).map(|entry| entry.slot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_all_that_is_near_or_under_a_ray_and_little_else() {
        let (mut grid, mut random) = (Grid::default(), fastrand::Rng::with_seed(1));
        let mut point = |size: f32| (Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5) * size;
        let (mut models, mut wanted, mut visited) = (vec![None::<Reach>; 3000], 0, 0);
        for round in 0..30 {
            for (slot, model) in (0..).zip(&mut models) {
                let sizes = (point(4.0) - Vec3::Y * 4.0).map(f32::exp2);
                if slot % 7 == round % 7 || round == 0 {
                    let sphere = Sphere { center: point(1000.0), radius: sizes.x };
                    *model = (sizes.z > 0.3).then_some(Reach { sphere, switch_error: sizes.y });
                }
                model.iter_mut().for_each(|it| it.sphere.center += point(2.0));
                grid.update(slot, *model);
            }
            let (eye, distance_for) = (point(1000.0), |radius, error| radius + 1000.0 * error);
            let toward = models.iter().flatten().nth(round as usize).unwrap().sphere.center;
            let ray = Ray { origin: eye, direction: (toward - eye).normalize() };
            let mut found: Vec<_> = grid.along(ray).collect();
            grid.visit_near((eye, round.into()), distance_for, |slot| {
                found.push(slot);
                u64::from(round) + 1
            });
            grid.visit_near((eye, round.into()), distance_for, |_| unreachable!("it has just been visited"));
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
        assert!(wanted > 500 && visited < 2 * wanted, "{wanted} of {visited}");
    }
}
