//! Ctrl-C.

use std::io;

use crate::partial;

/// Removes this process's partial files, and calls `end` before another can be made.
fn clean_up_and(end: impl FnOnce()) {
    let in_progress = partial::in_progress();
    in_progress.iter().for_each(|path| _ = std::fs::remove_file(path));
    end();
}

/// From now on, Ctrl-C and `SIGTERM` remove the process's partial files before they end it.
#[cfg(unix)]
pub fn clean_up_on_interrupt() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let watch = move || {
        for signal in &mut signals {
            // Dying by the signal, and not by an exit status, is what stops a shell's loop too.
            clean_up_and(|| _ = signal_hook::low_level::emulate_default_handler(signal));
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// From now on, Ctrl-C removes the process's partial files before it ends it.
#[cfg(windows)]
pub fn clean_up_on_interrupt() -> io::Result<()> {
    const STATUS_CONTROL_C_EXIT: i32 = 0xC000_013A_u32.cast_signed();
    ctrlc::set_handler(|| clean_up_and(|| std::process::exit(STATUS_CONTROL_C_EXIT)))
        .map_err(io::Error::other)
}
