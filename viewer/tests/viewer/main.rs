//! `wsg-view` as a user runs it.

mod models;
mod pictures;
mod report;
#[cfg(target_os = "linux")]
mod window;

use std::path::Path;
use std::process::{Command, Output};

/// The command, in `folder`, with the words of `arguments`.
fn wsg_view(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wsg-view"));
    // Without this variable, Mesa complains on stderr.
    command.current_dir(folder).args(arguments.split_whitespace()).env("XDG_RUNTIME_DIR", folder);
    command
}

/// Runs `command`, and returns its stdout and stderr once its exit status has proved to be `status`.
#[track_caller]
fn expect(status: i32, command: &mut Command) -> (String, String) {
    let Output { status: actual, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(actual.code(), Some(status), "{command:?}\n{stdout}{stderr}");
    (stdout, stderr)
}
