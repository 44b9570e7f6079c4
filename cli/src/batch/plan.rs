//! From the inputs to a list of models, each with an output of its own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fs, io};

use walkdir::WalkDir;
use wsg_files::{folder_of, real_path};

use crate::error::Fault;
use crate::import::Format;
use crate::{Batch, Error, ErrorKind, ValueError};

/// One of several parts of a batch, which together hold each model once. Parses from `2/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    pub(crate) fn is_first(self) -> bool {
        self.number == 1
    }
}

impl FromStr for Shard {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let parse = |(number, count): (&str, &str)| {
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()? })
        };
        let shard =
            text.split_once('/').and_then(parse).filter(|shard| (1..=shard.count).contains(&shard.number));
        shard.ok_or(ValueError("I/N with I from 1 to N, such as 2/8"))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Task {
    pub input: PathBuf,
    pub output: PathBuf,
    pub size: u64,
    /// Why it cannot even be tried.
    pub refusal: Option<Error>,
}

/// A model, and the input of the batch that is it or holds it.
pub(crate) struct Found<'a> {
    pub input: &'a Path,
    pub model: &'a Path,
    /// The model's path from an input folder, or an input file's name.
    pub relative: &'a Path,
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Everything under `folder` but folders and hidden names, in order. What cannot be looked at comes as an error.
pub(crate) fn walk(folder: &Path) -> impl Iterator<Item = Result<PathBuf, Error>> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries =
        WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
    entries.filter_map(move |entry| match entry {
        Ok(entry) => (!entry.file_type().is_dir()).then(|| Ok(entry.into_path())),
        // A link to a folder above leads to files that are found anyway.
        Err(error) if error.loop_ancestor().is_some() => None,
        Err(error) => {
            let path = error.path().unwrap_or(folder).to_owned();
            let leads_nowhere = |cause: &io::Error| match cause.kind() {
                io::ErrorKind::NotFound => true,
                io::ErrorKind::PermissionDenied => false,
                _ => path.is_symlink() && !path.exists(),
            };
            // A link that is broken, or loops, is an error only if it is named as a model.
            Some(match error.into_io_error().filter(|cause| !leads_nowhere(cause)) {
                Some(cause) => Err(Fault::from(cause).in_file(&path)),
                None => Ok(path),
            })
        }
    })
}

impl Batch {
    pub(crate) fn plan(&self, output_of: impl Fn(Found) -> PathBuf) -> Vec<Task> {
        let task = |input: &Path, model: &Path, relative: &Path| Task {
            input: model.to_owned(),
            output: output_of(Found { input, model, relative }),
            size: fs::metadata(model).map_or(0, |metadata| metadata.len()),
            refusal: None,
        };
        let refused =
            |error: Error| Task { input: error.path().to_owned(), refusal: Some(error), ..Task::default() };
        let mut tasks = Vec::new();
        for input in &self.inputs {
            if !input.is_dir() {
                tasks.push(task(input, input, input.file_name().unwrap_or_default().as_ref()));
                continue;
            }
            let before = tasks.len();
            tasks.extend(walk(input).filter_map(|found| match found {
                Ok(path) => {
                    Format::of(&path).map(|_| task(input, &path, path.strip_prefix(input).unwrap_or(&path)))
                }
                Err(error) => Some(refused(error)),
            }));
            if tasks.len() == before {
                let cause = "the folder holds no .gltf, .glb, .obj, .ply or .stl file";
                tasks.push(refused(Fault::new(ErrorKind::NotFound, cause).in_file(input)));
            }
        }
        tasks.sort_by(|a, b| a.input.cmp(&b.input));
        let tasks = refuse_collisions(tasks);
        match self.shard {
            Some(Shard { number, count }) => tasks.into_iter().skip(number - 1).step_by(count).collect(),
            None => tasks,
        }
    }
}

/// One model that is named twice is baked once. Two models with one output are both refused.
fn refuse_collisions(found: Vec<Task>) -> Vec<Task> {
    let (mut tasks, mut by_output) = (Vec::<Task>::new(), HashMap::new());
    let mut real_folders = HashMap::new();
    for mut task in found {
        let folder =
            real_folders.entry(folder_of(&task.output).to_owned()).or_insert_with_key(|it| real_path(it));
        let output = folder.join(task.output.file_name().unwrap_or_default()).into_os_string();
        let output =
            if cfg!(any(windows, target_os = "macos")) { output.to_ascii_lowercase() } else { output };
        let first = *by_output.entry(output).or_insert(tasks.len());
        if let Some(rival) = tasks.get_mut(first).filter(|_| task.refusal.is_none()) {
            let real = |task: &Task| fs::canonicalize(&task.input).unwrap_or(task.input.clone());
            if real(rival) == real(&task) {
                continue;
            }
            let clash = |own: &Task, other: &Task| {
                let cause = format!(
                    "it and {} would both be written to {}",
                    other.input.display(),
                    own.output.display()
                );
                Some(Fault::new(ErrorKind::Settings, cause).in_file(&own.input))
            };
            (task.refusal, rival.refusal) = (clash(&task, rival), clash(rival, &task));
        }
        tasks.push(task);
    }
    tasks
}
