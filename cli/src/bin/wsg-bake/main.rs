//! The `wsg-bake` program.

mod args;
mod progress;
mod report;
mod table;
mod terminal;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use serde_json::json;
use wsg_bake::{Error, Goldens, Outcome};

use args::{CheckArgs, Cli, Command};
use table::Detail;
use terminal::Terminal;

/// In rising order of which wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Done,
    Difference,
    Failure,
}

fn main() -> ExitCode {
    let mut terminal = Terminal::default();
    if let Err(error) = wsg_files::clean_up_on_interrupt() {
        terminal.diagnose("warning", format_args!("Ctrl-C may leave a partial file: {error}"));
    }
    let verdict = run(Cli::parse(), &mut terminal).unwrap_or_else(|error| {
        terminal.diagnose("error", error);
        Verdict::Failure
    });
    ExitCode::from(match if terminal.flush() { verdict } else { Verdict::Failure } {
        Verdict::Done => 0,
        Verdict::Failure => 1,
        Verdict::Difference => 3,
    })
}

fn run(mut cli: Cli, terminal: &mut Terminal) -> Result<Verdict, Error> {
    match cli.command.take() {
        None => return bake(cli, terminal),
        Some(Command::Check(args)) => return check(*args, terminal),
        Some(Command::Verify { blobs }) => return Ok(verify(&blobs, terminal)),
        Some(Command::Diff { old, new, picture, json }) => {
            picture.map(|picture| wsg_bake::diff_picture(&old, &new, &picture)).transpose()?;
            return diff(&old, &new, json, terminal);
        }
        Some(Command::Inspect { blob, full, json }) => {
            let summary = wsg_bake::inspect(&blob)?;
            if json {
                terminal.json(&summary)
            } else {
                table::print_sizes(terminal, &summary);
                table::print(terminal, &blob, &summary, Detail::from_flag(full), "")
            }
        }
        Some(Command::Export { blob, level, proxy, output }) => {
            match proxy {
                Some(proxy) => wsg_bake::export_proxy(&blob, proxy, &output)?,
                None => wsg_bake::export(&blob, level, &output)?,
            }
            terminal.line(format_args!("{}: written", output.display()));
        }
        Some(Command::Completions { shell }) => {
            clap_complete::generate(shell, &mut Cli::command(), "wsg-bake", terminal.raw())
        }
    }
    Ok(Verdict::Done)
}

fn bake(cli: Cli, terminal: &mut Terminal) -> Result<Verdict, Error> {
    let (json, detail) = (cli.batch.json, Detail::from_flag(cli.full));
    let mut batch = cli.batch.into_batch();
    (batch.force, batch.options.settings.lod_style) = (cli.force, cli.lod_style);
    let is_one_model = progress::is_one_model(&batch);
    let outcomes = progress::show(batch.clone(), |batch| batch.bake(cli.output.as_deref()))?;
    report::diagnose(terminal, &outcomes, detail);
    if json {
        report::json(terminal, &outcomes)
    } else {
        report::baked(terminal, &outcomes, is_one_model.then_some(detail))
    }
    // Make sets this for what it runs. Other readers of depfiles would take its functions for file names.
    let is_under_make = std::env::var_os("MAKELEVEL").is_some();
    let write_depfile = if is_under_make { wsg_bake::write_make_depfile } else { wsg_bake::write_depfile };
    cli.depfile.map(|path| write_depfile(&path, &outcomes)).transpose()?;
    if cli.prune && outcomes.iter().any(|outcome| outcome.result.is_err()) {
        terminal.diagnose("note", "nothing was pruned, since a model failed");
    } else if cli.prune {
        for path in batch.prune(cli.output.as_deref())? {
            terminal.diagnose("note", format_args!("{}: removed, since no model uses it", path.display()));
        }
    }
    Ok(verdict(&outcomes))
}

fn check(args: CheckArgs, terminal: &mut Terminal) -> Result<Verdict, Error> {
    let json = args.batch.json;
    let mut goldens = Goldens::new(args.golden);
    (goldens.update, goldens.tolerance) = (args.update, args.tolerance);
    let outcomes = progress::show(args.batch.into_batch(), |batch| batch.check(&goldens))?;
    report::diagnose(terminal, &outcomes, Detail::Brief);
    if json {
        report::json(terminal, &outcomes)
    } else {
        report::checked(terminal, &outcomes)
    }
    args.junit.map(|path| wsg_bake::write_junit(&path, &outcomes)).transpose()?;
    Ok(verdict(&outcomes))
}

fn verdict(outcomes: &[Outcome]) -> Verdict {
    let of_one = |outcome: &Outcome| match outcome.result {
        Err(_) => Verdict::Failure,
        Ok(_) if outcome.passed() => Verdict::Done,
        Ok(_) => Verdict::Difference,
    };
    outcomes.iter().map(of_one).max().unwrap_or(Verdict::Done)
}

fn verify(blobs: &[PathBuf], terminal: &mut Terminal) -> Verdict {
    let mut verdict = Verdict::Done;
    for blob in blobs {
        match wsg_bake::verify(blob) {
            Ok(()) => terminal.line(format_args!("{}: ok", blob.display())),
            Err(error) => {
                terminal.diagnose("error", error);
                verdict = Verdict::Failure;
            }
        }
    }
    verdict
}

fn diff(old: &Path, new: &Path, json: bool, terminal: &mut Terminal) -> Result<Verdict, Error> {
    let differences = wsg_bake::diff(old, new)?;
    if json {
        terminal.json(&json!({ "identical": differences.is_empty(), "differences": differences }));
    } else if differences.is_empty() {
        terminal.line("the blobs are identical");
    } else {
        differences.iter().for_each(|difference| terminal.line(difference));
    }
    Ok(if differences.is_empty() { Verdict::Done } else { Verdict::Difference })
}
