//! `wsg-view`: shows blobs in a window, or renders screenshots and reports of them without one.

mod args;
mod compare;
mod environment;
mod files;
mod report;
mod screenshot;
mod stage;
mod window;

use std::process::ExitCode;

use clap::Parser;

use crate::args::Args;

/// How a run that met no error ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Done,
    Differs,
}

fn main() -> ExitCode {
    let args = Args::parse();
    args.check().unwrap_or_else(|error| error.exit());
    match run(&args) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Differs) => ExitCode::from(3),
        Err(error) => {
            eprintln!("error: {}", printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> anyhow::Result<Outcome> {
    wsg_files::clean_up_on_interrupt()?;
    if let Some(path) = &args.report {
        report::write(args, path)?;
    }
    match &args.screenshot {
        Some(path) => return screenshot::take(args, path),
        None if args.report.is_none() => window::show(args)?,
        None => {}
    }
    Ok(Outcome::Done)
}

/// `text` with its control characters spelled out, so that a name cannot steer a terminal.
fn printable(text: &str) -> String {
    let steers =
        |it: char| it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|it| if steers(it) { it.escape_default().to_string() } else { it.into() }).collect()
}
