//! Which golden belongs to which model, when a check is given only a part of the set that the goldens mirror.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use wsg_files::{folder_of, real_path, with_suffix, without_suffix};

use super::record::Record;
use crate::Error;
use crate::batch::walk;

const SUFFIX: &str = "golden";

/// A golden on the disk.
pub(super) struct Entry {
    pub path: PathBuf,
    /// Its model, from the root of the set.
    pub model: PathBuf,
    recorded_model: OnceCell<Option<PathBuf>>,
}

impl Entry {
    /// Where it says that its model is. The goldens of the first release do not say.
    fn recorded_model(&self) -> Option<&PathBuf> {
        let read =
            || Some(real_path(&folder_of(&self.path).join(Record::read(&self.path).ok()?.origin.model?)));
        self.recorded_model.get_or_init(read).as_ref()
    }
}

/// Where one input stands in its set.
struct Position {
    /// The folder that the goldens mirror.
    root: PathBuf,
    /// The way from `root` to the input, or to an input file's folder.
    subfolder: PathBuf,
}

pub(super) struct Layout<'a> {
    folder: &'a Path,
    entries: Vec<Entry>,
    positions: HashMap<&'a Path, Position>,
}

/// For each folder that was tried as a root, the entries whose model it has.
type Matches = HashMap<PathBuf, Vec<usize>>;

impl<'a> Layout<'a> {
    pub fn read(folder: &'a Path, inputs: &'a [PathBuf]) -> Result<Self, Error> {
        let mut layout = Self { folder, entries: Vec::new(), positions: HashMap::new() };
        for path in folder.is_dir().then(|| walk(folder)).into_iter().flatten() {
            let path = path?;
            if let Some(model) = without_suffix(path.strip_prefix(folder).unwrap_or(&path), SUFFIX) {
                layout.entries.push(Entry { path, model, recorded_model: OnceCell::new() });
            }
        }
        let mut matches = Matches::new();
        layout.positions =
            inputs.iter().map(|input| (&**input, layout.locate(input, &mut matches))).collect();
        Ok(layout)
    }

    /// The golden of the model that lies at `relative` under `input`.
    pub fn golden_of(&self, input: &Path, relative: &Path) -> PathBuf {
        with_suffix(&self.folder.join(&self.positions[input].subfolder).join(relative), SUFFIX)
    }

    /// The root is the input's folder or one above it: that under which the most of the input's models have their
    /// goldens, then that which has the most goldens at all, then the nearest.
    fn locate(&self, input: &Path, matches: &mut Matches) -> Position {
        let folder = absolute(if input.is_dir() { input } else { folder_of(input) });
        let file_name = input.file_name().filter(|_| !input.is_dir());
        for root in folder.ancestors() {
            let has_model = |&index: &usize| root.join(&self.entries[index].model).is_file();
            matches
                .entry(root.to_owned())
                .or_insert_with(|| (0..self.entries.len()).filter(has_model).collect());
        }
        let mut roots: Vec<_> = folder.ancestors().map(|root| (root, &matches[root])).collect();
        // A path of several folders is less likely to fit by chance than a bare name.
        let evidence = |&index: &usize| self.entries[index].model.components().count();
        roots.sort_by_cached_key(|(_, matched)| Reverse(matched.iter().map(evidence).sum::<usize>()));

        // A golden that fits under several roots belongs to the one that it names, or else to the likeliest.
        let mut owners: HashMap<usize, &Path> = HashMap::new();
        for &(root, matched) in &roots {
            for &index in matched {
                let (owner, entry) = (owners.entry(index).or_insert(root), &self.entries[index]);
                if *owner != root && entry.recorded_model() == Some(&real_path(&root.join(&entry.model))) {
                    *owner = root;
                }
            }
        }
        let subfolder_under = |root: &Path| folder.strip_prefix(root).unwrap_or(&folder).to_owned();
        let merit = |root: &&Path| {
            let scope = subfolder_under(root).join(file_name.unwrap_or_default());
            let owned = matches[*root].iter().filter(|&index| owners[index] == *root);
            let in_scope = owned.clone().filter(|&&index| self.entries[index].model.starts_with(&scope));
            Reverse((in_scope.count(), owned.count()))
        };
        let root = folder.ancestors().min_by_key(merit).unwrap_or(&folder);
        Position { root: root.to_owned(), subfolder: subfolder_under(root) }
    }

    /// The goldens of the input folders whose models are nowhere to be found.
    pub fn orphans(&self) -> impl Iterator<Item = &Entry> {
        let folders: Vec<_> =
            self.positions.iter().filter(|(input, _)| input.is_dir()).map(|it| it.1).collect();
        let roots = || self.positions.values().map(|position| &position.root);
        self.entries.iter().filter(move |entry| {
            let has_model = |root: &PathBuf| root.join(&entry.model).is_file();
            let is_of_another_set = || match entry.recorded_model() {
                Some(model) => model.exists(),
                None => roots().flat_map(|root| other_roots(root)).any(|root| has_model(&root)),
            };
            folders.iter().any(|folder| entry.model.starts_with(&folder.subfolder))
                && !roots().any(has_model)
                && !is_of_another_set()
        })
    }
}

/// Links are kept where they can be, since a search of the whole set follows them under their own names.
fn absolute(folder: &Path) -> PathBuf {
    let goes_up = folder.components().any(|component| component == Component::ParentDir);
    std::path::absolute(folder).ok().filter(|_| !goes_up).unwrap_or_else(|| real_path(folder))
}

/// The folders beside and above `root`, where the other inputs of a set with several most likely are.
fn other_roots(root: &Path) -> impl Iterator<Item = PathBuf> {
    let beside = folder_of(root).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    beside.chain(root.ancestors().map(Path::to_owned))
}
