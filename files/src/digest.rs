//! Knowing a file by its contents.

use std::io::{self, Read, Write};

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// A 128-bit hash, in hexadecimal.
pub type Digest = String;

/// The digest of `bytes`.
pub fn digest(bytes: &[u8]) -> Digest {
    format!("{:032x}", xxh3_128(bytes))
}

/// The digest of all that `reader` gives.
pub fn digest_stream(reader: impl Read) -> io::Result<Digest> {
    let mut sink = Digesting::new(io::sink());
    io::copy(&mut io::BufReader::with_capacity(1 << 16, reader), &mut sink)?;
    Ok(sink.finish())
}

/// A writer that keeps a digest of what passes through it.
pub struct Digesting<W> {
    inner: W,
    hasher: Xxh3,
}

impl<W> Digesting<W> {
    /// Passes everything on to `inner`.
    pub fn new(inner: W) -> Self {
        Self { inner, hasher: Xxh3::new() }
    }

    /// The digest of all that was written.
    pub fn finish(self) -> Digest {
        format!("{:032x}", self.hasher.digest128())
    }
}

impl<W: Write> Write for Digesting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
