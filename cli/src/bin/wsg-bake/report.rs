//! The outcomes of a batch, for people and as JSON.

use std::borrow::Cow;

use serde::Serialize;
use wsg_bake::{Outcome, Status, Summary};

use crate::table::{self, Detail};
use crate::terminal::Terminal;

pub fn status_name(outcome: &Outcome) -> &'static str {
    match outcome.result {
        Ok(Status::Baked) => "baked",
        Ok(Status::UpToDate) => "up_to_date",
        Ok(Status::Matched) => "matched",
        Ok(Status::Differs) => "differs",
        Ok(Status::Updated) => "updated",
        Ok(Status::Removed) => "removed",
        Ok(_) => "done",
        Err(_) => "failed",
    }
}

/// Warnings, then errors, so that the errors are the last thing on the screen.
pub fn diagnose(terminal: &Terminal, outcomes: &[Outcome], detail: Detail) {
    for outcome in outcomes {
        let about = |text: &String| format!("{}: {text}", outcome.input.display());
        outcome.warnings.iter().for_each(|warning| terminal.diagnose("warning", about(warning)));
        if outcome.result == Ok(Status::Baked) || outcomes.len() == 1 {
            let notes = &outcome.missed_targets;
            let notes = if detail == Detail::Full { notes.clone() } else { summed_up(notes) };
            outcome.notes.iter().chain(&notes).for_each(|note| terminal.diagnose("note", about(note)));
        }
    }
    // A bad wsg.toml fails every model under it with the same error.
    let mut errors: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.result.as_ref().err()).collect();
    errors.dedup();
    errors.into_iter().for_each(|error| terminal.diagnose("error", error));
}

/// The first note of each cause, with the number of the others. The cause follows a note's last colon.
fn summed_up(notes: &[String]) -> Vec<String> {
    let cause =
        |note: &str| note.rsplit(": ").next().unwrap_or(note).replace(|c: char| c.is_ascii_digit(), "");
    let mut groups: Vec<(String, &String, usize)> = Vec::new();
    for note in notes {
        let cause = cause(note);
        match groups.iter_mut().find(|group| group.0 == cause) {
            Some((_, _, others)) => *others += 1,
            None => groups.push((cause, note, 0)),
        }
    }
    let line = |(_, first, others): (String, &String, usize)| match others {
        0 => first.clone(),
        _ => format!("{first} (and {others} more like it)"),
    };
    groups.into_iter().map(line).collect()
}

pub fn json(terminal: &mut Terminal, outcomes: &[Outcome]) {
    #[derive(Serialize)]
    struct Report<'a> {
        passed: bool,
        files: Vec<File<'a>>,
    }
    #[derive(Serialize)]
    struct File<'a> {
        input: Cow<'a, str>,
        output: Cow<'a, str>,
        status: &'static str,
        error: Option<String>,
        warnings: &'a [String],
        missed_targets: &'a [String],
        notes: &'a [String],
        differences: &'a [String],
        over_budget: &'a [String],
        shared_texture_bytes: u64,
        #[serde(flatten)]
        summary: Option<&'a Summary>,
    }
    let files = outcomes.iter().map(|outcome| File {
        input: outcome.input.to_string_lossy(),
        output: outcome.output.to_string_lossy(),
        status: status_name(outcome),
        error: outcome.result.as_ref().err().map(ToString::to_string),
        warnings: &outcome.warnings,
        missed_targets: &outcome.missed_targets,
        notes: &outcome.notes,
        differences: &outcome.differences,
        over_budget: &outcome.over_budget,
        shared_texture_bytes: outcome.shared_texture_bytes,
        summary: outcome.summary.as_ref(),
    });
    terminal.json(&Report { passed: outcomes.iter().all(Outcome::passed), files: files.collect() });
}

/// One model gets its `tables`. A batch has none, and gets a line for each model.
pub fn baked(terminal: &mut Terminal, outcomes: &[Outcome], tables: Option<Detail>) {
    for outcome in outcomes {
        let (Some(summary), was_baked) = (&outcome.summary, outcome.result == Ok(Status::Baked)) else {
            continue;
        };
        let shared = match outcome.shared_texture_bytes {
            0 => String::new(),
            size => format!(" and {} of shared textures", table::bytes(size)),
        };
        if let Some(detail) = tables {
            let remark = shared + if was_baked { "" } else { ", up to date" };
            table::print(terminal, &outcome.output, summary, detail, &remark);
        } else if was_baked {
            let levels = summary.model.levels.len();
            let triangles = summary.model.levels.first().map_or(0, |level| level.triangles);
            let size = table::bytes(summary.bytes);
            terminal.line(format_args!(
                "{}: {size}{shared}, triangles {triangles}, levels {levels}",
                outcome.output.display()
            ));
        }
        outcome
            .over_budget
            .iter()
            .for_each(|excess| terminal.line(format_args!("{}: {excess}", outcome.input.display())));
    }
    if tables.is_none() {
        tally(terminal, outcomes, &["baked", "up_to_date"]);
    }
}

pub fn checked(terminal: &mut Terminal, outcomes: &[Outcome]) {
    for outcome in outcomes.iter().filter(|outcome| outcome.result.is_ok()) {
        let is_match = outcome.result == Ok(Status::Matched);
        if !is_match || !outcome.passed() {
            terminal.line(format_args!(
                "{}: {}",
                outcome.input.display(),
                if is_match { "over budget" } else { status_name(outcome) }
            ));
            outcome
                .differences
                .iter()
                .chain(&outcome.over_budget)
                .for_each(|line| terminal.line(format_args!("  {line}")));
        }
    }
    tally(terminal, outcomes, &["matched"]);
    if outcomes.iter().any(|outcome| outcome.result == Ok(Status::Differs)) {
        terminal.line("If the changes are intended, run the same command with --update.");
    }
}

/// Lists the files that failed, then counts each status: those that are `always` shown, and any other that occurs.
fn tally(terminal: &mut Terminal, outcomes: &[Outcome], always: &[&str]) {
    for outcome in outcomes.iter().filter(|outcome| outcome.result.is_err()) {
        terminal.line(format_args!("{}: failed", outcome.input.display()));
    }
    let mut counts = Vec::new();
    for name in ["baked", "up_to_date", "matched", "differs", "updated", "removed", "failed"] {
        let count = outcomes.iter().filter(|outcome| status_name(outcome) == name).count();
        let words = if name == "differs" { "different".to_owned() } else { name.replace('_', " ") };
        counts.extend((count > 0 || always.contains(&name)).then(|| format!("{count} {words}")));
    }
    let over_budget = outcomes.iter().filter(|outcome| !outcome.over_budget.is_empty()).count();
    counts.extend((over_budget > 0).then(|| format!("{over_budget} over budget")));
    terminal.line(counts.join(", "));
}
