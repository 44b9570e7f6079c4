//! Many models at once: in parallel, within a memory budget, and past the ones that fail.

mod depfile;
mod memory;
mod outcome;
mod plan;
mod prune;
mod stamp;
mod update;

use std::fmt;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use wsg_files::real_path;

pub use depfile::{write_depfile, write_make_depfile};
pub(crate) use outcome::write_report;
pub use outcome::{Outcome, Status};
pub use plan::Shard;
pub(crate) use plan::{Task, walk};

use crate::bake::{Baked, Progress, Request};
use crate::error::{Fault, Locate};
use crate::import::read_model;
use crate::output_format::OutputFormat;
use crate::settings::{ConfigCache, FileSettings};
use crate::texture::{OpenCache, TextureEncoder, TextureStore};
use crate::{ByteSize, Error, ErrorKind, Model, Options, TextureCache, disk};
use memory::{MemoryBudget, Reservation};

/// A batch keeps recent textures for its later models in a sixteenth of its memory budget.
const MEMORY_PER_SHARED_TEXTURE_BYTE: u64 = 16;

/// Models and folders of models, and how to bake them.
///
/// ```
/// use wsg_bake::{Batch, Status};
/// # let folder = tempfile::tempdir()?;
/// # let (model, baked) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/models/rock.glb"), folder.path());
/// let mut batch = Batch::new([model]);
/// batch.options.settings.ratios = Some("0.25,0.1".parse()?);
/// assert_eq!(batch.bake(Some(baked))?[0].result, Ok(Status::Baked));
/// assert_eq!(batch.bake(Some(baked))?[0].result, Ok(Status::UpToDate));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Batch {
    /// Files, and folders to search. The search skips names that start with a dot.
    pub inputs: Vec<PathBuf>,
    /// How to bake.
    pub options: Options,
    /// The number of threads. By default, one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// Models wait while those in hand are estimated to need this much. A larger one bakes alone. Default: 4 GiB.
    pub memory: ByteSize,
    /// Takes only this part of the models.
    pub shard: Option<Shard>,
    /// Bakes even what is up to date, and takes nothing from the texture cache.
    pub force: bool,
    /// Where encoded textures are kept between runs. By default they are shared only within the batch.
    pub texture_cache: Option<TextureCache>,
    /// Called from any thread, with a further share of the whole work that is done. The shares add up to 1.
    pub progress: Option<Arc<dyn Fn(f64) + Send + Sync>>,
    /// Called from any thread, as each model is finished.
    pub on_finished: Option<OnFinished>,
}

fn is_output_file(output: &Path) -> bool {
    plan::has_extension(output, "wsg") || plan::has_extension(output, "glb")
}

/// Takes a model's outcome, and the number of models in the batch.
type OnFinished = Arc<dyn Fn(&Outcome, usize) + Send + Sync>;

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("inputs", &self.inputs)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

/// One model's turn, with what the whole batch shares.
pub(crate) struct Turn<'a> {
    pub task: &'a Task,
    pub options: &'a Options,
    pub settings: FileSettings,
    pub pool: &'a rayon::ThreadPool,
    pub progress: Progress<'a>,
    memory: &'a MemoryBudget,
    textures: TextureEncoder<'a>,
}

impl Turn<'_> {
    /// Imports the model, and waits for the memory to bake it.
    pub fn import(&self) -> Result<(Model, Reservation<'_>), Error> {
        let path = &self.task.input;
        let mut reservation = self.memory.reserve(memory::to_import(self.task.size));
        let Request { options, settings, format, .. } = self.request();
        let read = || read_model(path, &disk::read(path)?, options, settings, format);
        let model = self.pool.install(read).in_file(path)?;
        reservation.resize(memory::to_bake(&model));
        Ok((model, reservation))
    }

    /// Bakes the imported model to a blob, which loses whatever the importer left out.
    pub fn bake(&self, model: Model) -> Result<Baked, Error> {
        self.textures.claim(&model, &self.settings.for_file());
        self.pool.install(|| Baked::new(model, &self.request()))
    }

    pub fn request(&self) -> Request<'_> {
        Request {
            path: &self.task.input,
            options: self.options,
            settings: &self.settings,
            format: OutputFormat::of(&self.task.output),
            progress: self.progress,
            textures: &self.textures,
        }
    }
}

impl Batch {
    /// A batch with the default options.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            inputs: inputs.into_iter().map(Into::into).collect(),
            options: Options::default(),
            jobs: None,
            memory: ByteSize(4 << 30),
            shard: None,
            force: false,
            texture_cache: None,
            progress: None,
            on_finished: None,
        }
    }

    /// Bakes each model whose output is not up to date, and returns the outcomes in the order of the paths.
    ///
    /// `output` is a file if it ends in `.wsg` or `.glb`, else a folder in which the inputs' folders are
    /// mirrored. With none, each blob goes beside its model. One model's failure is part of its outcome.
    pub fn bake(&self, output: Option<&Path>) -> Result<Vec<Outcome>, Error> {
        let tasks = self.plan_outputs(output);
        let updater = update::Updater::new(self.force, &tasks);
        self.run(&tasks, &[], |turn| updater.update(turn))
    }

    fn plan_outputs(&self, output: Option<&Path>) -> Vec<Task> {
        self.plan(|found| match output {
            None => found.model.with_extension("wsg"),
            Some(file) if is_output_file(file) => file.to_owned(),
            Some(folder) => folder.join(found.relative).with_extension("wsg"),
        })
    }

    fn texture_store(&self, tasks: &[Task], read_only_folders: &[&Path]) -> TextureStore {
        let open = |cache: &TextureCache| {
            let (folder, mut open) = (real_path(&cache.folder), OpenCache::new(cache.clone()));
            open.may_read = !self.force;
            open.may_write =
                !read_only_folders.iter().any(|read_only| folder.starts_with(real_path(read_only)));
            open
        };
        let memory_limit = if tasks.len() > 1 { self.memory.0 / MEMORY_PER_SHARED_TEXTURE_BYTE } else { 0 };
        TextureStore::new(self.texture_cache.as_ref().map(open), memory_limit)
    }

    /// Each worker holds one model at a time and waits for memory outside the pool, so the pool never stalls.
    ///
    /// A texture cache that lies in one of `read_only_folders` is not written to.
    pub(crate) fn run(
        &self,
        tasks: &[Task],
        read_only_folders: &[&Path],
        work: impl Fn(&Turn) -> Result<Outcome, Error> + Sync,
    ) -> Result<Vec<Outcome>, Error> {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, NonZeroUsize::get)).build();
        let pool = pool.map_err(|error| Fault::new(ErrorKind::Io, error).in_file("--jobs".as_ref()))?;
        let (configs, memory) = (ConfigCache::default(), MemoryBudget::new(self.memory.0));
        let textures = self.texture_store(tasks, read_only_folders);
        let report =
            |share: f64| _ = self.progress.as_ref().map(|progress| progress(share / tasks.len() as f64));

        let attempt = |task: &Task, progress: Progress| {
            task.refusal.clone().map_or(Ok(()), Err)?;
            let settings = FileSettings::resolve(&task.input, &self.options, &configs)?;
            let turn = Turn {
                task,
                options: &self.options,
                settings,
                pool: &pool,
                progress,
                memory: &memory,
                textures: textures.encoder(),
            };
            let crashed = Fault::new(ErrorKind::Internal, "the baker crashed on this file; please report it");
            let mut outcome = catch_unwind(AssertUnwindSafe(|| work(&turn)))
                .unwrap_or(Err(crashed.in_file(&task.input)))
                .unwrap_or_else(|error| Outcome {
                    dependencies: turn.settings.config_path.iter().cloned().collect(),
                    ..Outcome::new(task, Err(error))
                });
            outcome.encoded_textures = turn.textures.encoded_count();
            outcome.over_budget = outcome
                .summary
                .iter()
                .flat_map(|summary| summary.over_budget(&turn.settings, outcome.shared_texture_bytes))
                .collect();
            Ok(outcome)
        };
        let run_one = |task: &Task| {
            const WHOLE: f64 = (1 << 30) as f64;
            let done = AtomicUsize::new(0);
            let progress = |share: f64| {
                done.fetch_add((share * WHOLE) as usize, Ordering::Relaxed);
                report(share);
            };
            let outcome = attempt(task, &progress).unwrap_or_else(|error| Outcome::new(task, Err(error)));
            report((1.0 - done.into_inner() as f64 / WHOLE).max(0.0));
            self.on_finished.iter().for_each(|on_finished| on_finished(&outcome, tasks.len()));
            outcome
        };

        // The largest first, so that the end is not one long model on an idle machine.
        let mut queue: Vec<usize> = (0..tasks.len()).collect();
        queue.sort_by_key(|&index| std::cmp::Reverse(tasks[index].size));
        let next = AtomicUsize::new(0);
        let take =
            || queue.get(next.fetch_add(1, Ordering::Relaxed)).map(|&index| (index, run_one(&tasks[index])));
        let mut outcomes: Vec<_> = std::thread::scope(|scope| {
            let worker = || scope.spawn(|| std::iter::from_fn(take).collect::<Vec<_>>());
            let workers: Vec<_> =
                std::iter::repeat_with(worker).take(pool.current_num_threads().min(tasks.len())).collect();
            workers
                .into_iter()
                .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        textures.close();
        outcomes.sort_by_key(|outcome| outcome.0);
        Ok(outcomes.into_iter().map(|outcome| outcome.1).collect())
    }
}
