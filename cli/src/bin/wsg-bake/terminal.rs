//! Everything that reaches the terminal. Names from files stay text: they cannot move the cursor or start a line.

use std::fmt::Display;
use std::io::{self, Write};

/// Results are gathered and written at the end; diagnostics go to stderr at once.
#[derive(Default)]
pub struct Terminal {
    results: Vec<u8>,
}

pub fn plain(text: impl Display) -> String {
    let reorders_text = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut plain = String::new();
    for c in text.to_string().chars() {
        if c.is_control() || reorders_text(c) { plain.extend(c.escape_default()) } else { plain.push(c) }
    }
    plain
}

impl Terminal {
    pub fn line(&mut self, text: impl Display) {
        _ = writeln!(self.results, "{}", plain(text));
    }

    pub fn json(&mut self, value: &impl serde::Serialize) {
        _ = serde_json::to_writer_pretty(&mut self.results, value);
        self.results.push(b'\n');
    }

    pub fn raw(&mut self) -> &mut Vec<u8> {
        &mut self.results
    }

    pub fn diagnose(&self, severity: &str, text: impl Display) {
        _ = io::stderr().write_all(format!("{severity}: {}\n", plain(text)).as_bytes());
    }

    /// Whether the results were delivered. A reader that has left, such as `head`, has all that it wanted.
    pub fn flush(self) -> bool {
        let written = io::stdout().write_all(&self.results).and_then(|()| io::stdout().flush());
        let failure = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
        failure
            .map(|error| self.diagnose("error", format_args!("cannot write the results: {error}")))
            .is_none()
    }
}
