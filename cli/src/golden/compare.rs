//! Says how two bakes differ, in words that point at the cause.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;
use std::str::FromStr;

use super::fields::{Fields, Item, material_defaults, node_defaults};
use super::record::{ClustersRecord, LevelRecord, MeshRecord, Origin, Record, TextureRecord};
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
    let before_far = comparison.lines.len();
    comparison.pair_up("far group", &old.far_meshes, &new.far_meshes, |mesh| &mesh.name, Comparison::mesh);
    // Far textures follow the far levels, so they would only repeat what has been said. Their sizes drift with the mesh.
    if comparison.lines.len() == before_far && comparison.tolerance.is_none() {
        comparison.pair_up(
            "far texture",
            &old.far_textures,
            &new.far_textures,
            |it| &it.name,
            Comparison::texture,
        );
        let groups_differ = comparison.lines.len() == before_far && old.blob.far != new.blob.far;
        comparison
            .lines
            .extend(groups_differ.then(|| "the members or materials of the far levels differ".to_owned()));
    }
    if old.blob.materials != new.blob.materials {
        let lists = [("material", &old.details.materials, &new.details.materials)];
        comparison.items(&lists, &material_defaults(), "the materials differ");
    }
    if old.blob.nodes != new.blob.nodes {
        let (old, new) = (&old.details, &new.details);
        let lists = [("node", &old.nodes, &new.nodes), ("scene", &old.scenes, &new.scenes)];
        comparison.items(&lists, &node_defaults(), "the nodes or scenes differ");
    }
    let (old, new) = (&old.blob, &new.blob);
    let size = comparison.figure("size in bytes", old.bytes, new.bytes, 0.0);
    let Comparison { tolerance, mut lines } = comparison;
    lines.extend((old.motion != new.motion).then(|| "the skins, morph weights or clips differ".to_owned()));
    lines.extend(size);
    if lines.is_empty() && tolerance.is_none() && old.hash != new.hash {
        lines.push("the bytes differ outside the levels, textures, materials and nodes".into());
    }
    lines
}

/// A kind of item, and its old and its new list.
type ItemLists<'a> = (&'a str, &'a Option<Vec<Item>>, &'a Option<Vec<Item>>);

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
        compare: impl Fn(&mut Self, &str, &T, &T),
    ) {
        let mut unpaired: HashMap<&String, Vec<usize>> = HashMap::new();
        old.iter()
            .enumerate()
            .rev()
            .for_each(|(index, item)| unpaired.entry(name(item)).or_default().push(index));
        for (index, item) in new.iter().enumerate() {
            let subject = label(kind, index, name(item));
            match unpaired.get_mut(name(item)).and_then(Vec::pop) {
                Some(partner) => compare(self, &subject, &old[partner], item),
                None => self.lines.push(format!("{subject} is new")),
            }
        }
        let mut gone: Vec<usize> = unpaired.into_values().flatten().collect();
        gone.sort_unstable();
        self.lines.extend(
            gone.into_iter().map(|index| format!("{} is gone", label(kind, index, name(&old[index])))),
        );
    }

    /// Says which fields differ. Where a golden lacks the lists, or only their order differs, it says `summary`.
    fn items(&mut self, lists: &[ItemLists], defaults: &Fields, summary: &str) {
        let compare = |comparison: &mut Self, subject: &str, old: &Item, new: &Item| {
            for key in old.fields.keys().chain(new.fields.keys()).collect::<BTreeSet<_>>() {
                let [old, new] = [old, new].map(|item| item.fields.get(key).or(defaults.get(key)));
                if let Some((old, new)) = old.zip(new).filter(|(old, new)| old != new) {
                    comparison.lines.push(format!("{subject}: {key} {old} -> {new}"));
                }
            }
        };
        let before = self.lines.len();
        for (kind, old, new) in lists {
            if let (Some(old), Some(new)) = (old, new) {
                self.pair_up(kind, old, new, |item| &item.name, compare);
            }
        }
        if self.lines.len() == before {
            self.lines.push(summary.to_owned());
        }
    }

    fn mesh(&mut self, subject: &str, old: &MeshRecord, new: &MeshRecord) {
        let negligible = f64::from(old.size) * NEGLIGIBLE_ERROR;
        self.lines.extend(self.figure(&format!("{subject}: size"), old.size, new.size, 0.0));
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
            self.lines.extend(change.map(|change| format!("{subject}, level {number}: {change}")));
        }
        let change = match (&old.clusters, &new.clusters) {
            (Some(old), Some(new)) => self.clusters(old, new, negligible),
            (Some(old), None) => Some(format!("gone; they were in {} groups", old.groups)),
            (None, new) => new.as_ref().map(|new| format!("new, in {} groups", new.groups)),
        };
        self.lines.extend(change.map(|change| format!("{subject}, clusters: {change}")));
    }

    fn clusters(&self, old: &ClustersRecord, new: &ClustersRecord, negligible: f64) -> Option<String> {
        let figures = [
            self.figure("groups", old.groups, new.groups, 0.0),
            self.figure("triangles", old.triangles, new.triangles, 0.0),
            self.figure("error", old.error, new.error, negligible),
            self.figure("switch_error", old.switch_error, new.switch_error, negligible),
        ];
        let changes: Vec<_> = figures.into_iter().flatten().collect();
        let data_differs = self.tolerance.is_none() && old.hash != new.hash;
        match changes.is_empty() {
            true => data_differs.then(|| "the same counts and error, but other groups or pages".to_owned()),
            false => Some(changes.join(", ")),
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

    fn texture(&mut self, subject: &str, old: &TextureRecord, new: &TextureRecord) {
        if old.kind != new.kind {
            self.lines.push(format!("{subject}: {} -> {}", old.kind, new.kind));
        } else if old.hash != new.hash && self.tolerance.is_none() {
            self.lines.push(format!("{subject}: its texels differ"));
        }
    }
}
