//! The two errors of a level, measured against level 0.

use crate::measure::{self, Surface, Tree};
use crate::mesh::{Mesh, NONE, Source};
use crate::tune::timer;

/// What the chain has come to so far, in working coordinates. Nothing in it ever falls.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reading {
    /// The largest distance found on the surface that is kept.
    kept: f64,
    /// Likewise with the dropped parts.
    all: f64,
    /// The largest length that counts for switching but is no distance.
    other: f32,
}

impl Reading {
    pub fn kept_distance(&self) -> f32 {
        self.kept as f32
    }

    pub fn with_length(self, length: f32) -> Self {
        Self { other: self.other.max(length), ..self }
    }
}

pub(crate) struct Gauge<'a> {
    reference: &'a Source,
    tree: Tree,
}

impl<'a> Gauge<'a> {
    /// `reference` has faces.
    pub fn new(reference: &'a Source) -> Self {
        let _tm = timer("tree");
        Self { reference, tree: Tree::new(&reference.mesh) }
    }

    /// Measures `level`, which has faces. `hosts` is given if it was decimated from the reference itself.
    pub fn measure(&self, level: &Mesh, hosts: Option<&[u32]>, before: Reading) -> Reading {
        let source = &self.reference.mesh;
        let tm = timer("measure a");
        let tree = Tree::new(level);
        let (to_level, to_source) =
            (Surface { mesh: level, tree: &tree }, Surface { mesh: source, tree: &self.tree });
        let host =
            |face: usize| hosts.map_or(Some(NONE), |hosts| Some(hosts[face]).filter(|&host| host != NONE));
        let mut guests: Vec<u32> =
            level.faces.iter().map(|face| hosts.map_or(NONE, |_| face.origin)).collect();
        for (face, &host) in hosts.unwrap_or_default().iter().enumerate() {
            if let Some(guest) = guests.get_mut(host as usize) {
                *guest = face as u32;
            }
        }
        let kept = measure::farthest(source, to_level, host, before.kept);
        drop(tm);
        let _tm = timer("measure b");
        let kept = measure::farthest(level, to_source, |face| Some(guests[face]), kept);
        let all = measure::farthest(
            source,
            to_level,
            |face| host(face).is_none().then_some(NONE),
            kept.max(before.all),
        );
        Reading { kept, all, ..before }
    }

    /// `error` and `switch_error`, in mesh units. `welded` is how far welding moved the level's own vertices.
    pub fn errors(&self, reading: Reading, welded: f32) -> (f32, f32) {
        let length = |found: f64| {
            let working = measure::bound(found) + f64::from(self.reference.weld_distance + welded);
            if working > 0.0 { (working as f32 / self.reference.frame.scale).next_up() } else { 0.0 }
        };
        (length(reading.all), length(reading.kept).max(reading.other / self.reference.frame.scale))
    }
}
