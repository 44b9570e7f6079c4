//! Signs of life on stderr while a batch runs.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use wsg_bake::{Batch, ErrorKind, Outcome, Status};

use crate::report::status_name;
use crate::terminal::plain;

/// Runs the batch with a progress bar on a terminal, and otherwise with a line for each model.
pub fn show<T>(batch: Batch, run: impl FnOnce(&Batch) -> T) -> T {
    if io::stderr().is_terminal() { with_bar(batch, run) } else { with_lines(batch, run) }
}

fn with_lines<T>(mut batch: Batch, run: impl FnOnce(&Batch) -> T) -> T {
    let (finished, is_one_model) = (Mutex::new(0), is_one_model(&batch));
    batch.on_finished = Some(Arc::new(move |outcome: &Outcome, total| {
        let mut finished = finished.lock().unwrap_or_else(PoisonError::into_inner);
        *finished += 1;
        let took_no_work = match &outcome.result {
            Ok(status) => *status == Status::UpToDate,
            Err(error) => error.kind() == ErrorKind::Settings,
        };
        if !is_one_model && !took_no_work {
            let (model, status) = (plain(outcome.input.display()), status_name(outcome));
            _ = io::stderr().write_all(format!("[{finished}/{total}] {model}: {status}\n").as_bytes());
        }
    }));
    run(&batch)
}

pub fn is_one_model(batch: &Batch) -> bool {
    matches!(&batch.inputs[..], [input] if !input.is_dir())
}

fn with_bar<T>(mut batch: Batch, run: impl FnOnce(&Batch) -> T) -> T {
    const STEPS: u64 = 1 << 40;
    let style = ProgressStyle::with_template("{spinner} baking [{bar:40}] {percent:>3}% {elapsed}");
    let bar = ProgressBar::new(STEPS).with_style(style.expect("the template is valid").progress_chars("=> "));
    bar.enable_steady_tick(Duration::from_millis(100));
    let shown = bar.clone();
    batch.progress = Some(Arc::new(move |share| shown.inc((share * STEPS as f64) as u64)));
    let result = run(&batch);
    bar.finish_and_clear();
    result
}
