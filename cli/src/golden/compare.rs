//! Says how two bakes differ, in words that point at the cause.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;

use super::record::{LevelRecord, MeshRecord, Origin, Record, TextureRecord};
use crate::ValueError;
use crate::error::label;

/// Errors below this share of a mesh's size are rounding, and a percentage of them means nothing.
const NEGLIGIBLE_ERROR: f64 = 1e-6;

/// The drift that a golden test accepts, as a percentage of each old figure. Parses from `2` or `2%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance(f64);

impl FromStr for Tolerance {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let percent = text
            .strip_suffix('%')
            .unwrap_or(text)
            .parse()
            .ok()
            .filter(|percent| (0.0..=100.0).contains(percent));
        percent.map(Self).ok_or(ValueError("a percentage from 0 to 100, such as 2 or 0.5"))
    }
}

/// The differences, led by their cause.
pub(super) fn explained(old: &Record, new: &Record, tolerance: Option<Tolerance>) -> Vec<String> {
    let differences = differences(old, new, tolerance);
    if differences.is_empty() {
        differences
    } else {
        [causes(&old.origin, &new.origin), differences].concat()
    }
}

fn causes(old: &Origin, new: &Origin) -> Vec<String> {
    let mut causes = Vec::from_iter((old.source != new.source).then(|| "the source changed".to_owned()));
    causes.extend(
        (old.settings != new.settings)
            .then(|| format!("the settings changed: {} -> {}", old.settings, new.settings)),
    );
    causes.extend(
        (old.baker != new.baker)
            .then(|| format!("the baker changed: algorithm {} -> {}", old.baker, new.baker)),
    );
    if causes.is_empty() {
        causes.push("the baker changed without a new version, or the golden was edited".into());
    }
    causes
}

pub(super) fn differences(old: &Record, new: &Record, tolerance: Option<Tolerance>) -> Vec<String> {
    // Tolerating no drift at all is the exact comparison.
    let mut comparison =
        Comparison { tolerance: tolerance.filter(|tolerance| tolerance.0 > 0.0), lines: Vec::new() };
    comparison.pair_up("mesh", &old.meshes, &new.meshes, |mesh| &mesh.name, Comparison::mesh);
    comparison.pair_up("texture", &old.textures, &new.textures, |texture| &texture.name, Comparison::texture);
    let (old, new) = (&old.blob, &new.blob);
    let size = comparison.figure("size in bytes", old.bytes, new.bytes, 0.0);
    let Comparison { tolerance, mut lines } = comparison;
    lines.extend((old.materials != new.materials).then(|| "the materials differ".to_owned()));
    lines.extend((old.nodes != new.nodes).then(|| "the nodes or scenes differ".to_owned()));
    lines.extend((old.motion != new.motion).then(|| "the skins, morph weights or clips differ".to_owned()));
    lines.extend(size);
    if lines.is_empty() && tolerance.is_none() && old.hash != new.hash {
        lines.push("the bytes differ outside the levels, textures, materials and nodes".into());
    }
    lines
}

struct Comparison {
    tolerance: Option<Tolerance>,
    lines: Vec<String>,
}

trait Figure: Copy + Display {
    fn value(self) -> f64;
}

impl Figure for u64 {
    fn value(self) -> f64 {
        self as f64
    }
}

impl Figure for f32 {
    fn value(self) -> f64 {
        self.into()
    }
}

impl Comparison {
    /// `triangles 900 -> 1000 (+11.1%)`, if that is a difference.
    fn figure<T: Figure>(&self, what: &str, old: T, new: T, negligible: f64) -> Option<String> {
        let change = new.value() - old.value();
        let allowed =
            self.tolerance.map_or(0.0, |Tolerance(percent)| (old.value() * percent / 100.0).max(negligible));
        let percentage = if old.value() > 0.0 {
            format!(" ({:+.1}%)", 100.0 * change / old.value())
        } else {
            String::new()
        };
        (change.is_nan() || change.abs() > allowed).then(|| format!("{what} {old} -> {new}{percentage}"))
    }

    /// Pairs items by name, and those of one name in their order.
    fn pair_up<T>(
        &mut self,
        kind: &str,
        old: &[T],
        new: &[T],
        name: fn(&T) -> &String,
        compare: fn(&mut Self, &str, &T, &T),
    ) {
        let mut unpaired: HashMap<&String, Vec<usize>> = HashMap::new();
        old.iter()
            .enumerate()
            .rev()
            .for_each(|(index, item)| unpaired.entry(name(item)).or_default().push(index));
        for (index, item) in new.iter().enumerate() {
            let place = label(kind, index, name(item));
            match unpaired.get_mut(name(item)).and_then(Vec::pop) {
                Some(partner) => compare(self, &place, &old[partner], item),
                None => self.lines.push(format!("{place} is new")),
            }
        }
        let mut gone: Vec<usize> = unpaired.into_values().flatten().collect();
        gone.sort_unstable();
        self.lines.extend(
            gone.into_iter().map(|index| format!("{} is gone", label(kind, index, name(&old[index])))),
        );
    }

    fn mesh(&mut self, place: &str, old: &MeshRecord, new: &MeshRecord) {
        let negligible = f64::from(old.size) * NEGLIGIBLE_ERROR;
        self.lines.extend(self.figure(&format!("{place}: size"), old.size, new.size, 0.0));
        for number in 0..old.levels.len().max(new.levels.len()) {
            let change = match (old.levels.get(number), new.levels.get(number)) {
                (Some(old), Some(new)) => self.level(old, new, negligible),
                (Some(old), None) => {
                    Some(format!("gone; it had {} triangles, error {}", old.triangles, old.error))
                }
                (None, new) => {
                    new.map(|new| format!("new, with {} triangles, error {}", new.triangles, new.error))
                }
            };
            self.lines.extend(change.map(|change| format!("{place}, level {number}: {change}")));
        }
    }

    fn level(&self, old: &LevelRecord, new: &LevelRecord, negligible: f64) -> Option<String> {
        let triangles = self.figure("triangles", old.triangles, new.triangles, 0.0);
        let error = self.figure("error", old.error, new.error, negligible);
        let vertices = self.figure("vertices", old.vertices, new.vertices, 0.0);
        let switch_error = self.figure("switch_error", old.switch_error, new.switch_error, negligible);
        if [&triangles, &error, &vertices, &switch_error].iter().all(|figure| figure.is_none()) {
            let data_differs = self.tolerance.is_none() && old.hash != new.hash;
            return data_differs
                .then(|| "the same counts and error, but other vertex or index data".to_owned());
        }
        // These two are always shown, since they are what one judges a level by.
        let triangles = triangles.unwrap_or(format!("triangles {} -> {}", old.triangles, new.triangles));
        let error = error.unwrap_or(format!("error {} -> {}", old.error, new.error));
        Some(
            [triangles, error].into_iter().chain(vertices).chain(switch_error).collect::<Vec<_>>().join(", "),
        )
    }

    fn texture(&mut self, place: &str, old: &TextureRecord, new: &TextureRecord) {
        if old.kind != new.kind {
            self.lines.push(format!("{place}: {} -> {}", old.kind, new.kind));
        } else if old.hash != new.hash && self.tolerance.is_none() {
            self.lines.push(format!("{place}: its texels differ"));
        }
    }
}
