//! Encoded textures on the disk, by content.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use etcetera::BaseStrategy;
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::key::Key;
use crate::{ByteSize, disk};

const EXTENSION: &str = "texels";
const CHECKSUM_BYTES: usize = size_of::<u128>();
/// A long batch trims the cache each time that it has added this fraction of the bound.
const TRIMS_PER_FILL: u64 = 8;

/// A folder in which encoded textures are kept between runs. Any number of projects and processes can share one.
///
/// It changes no output. An entry that is damaged, or that cannot be written, only costs an encoding.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureCache {
    /// Made when it is first needed.
    pub folder: PathBuf,
    /// Past this, the entries that were used longest ago are deleted. Default: 2 GiB.
    pub size: ByteSize,
}

impl TextureCache {
    /// A cache in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), size: ByteSize(2 << 30) }
    }

    /// The one that the program uses: `wsg/textures` in the user's cache folder. None if the user has no home.
    pub fn of_user() -> Option<Self> {
        Some(Self::new(etcetera::choose_base_strategy().ok()?.cache_dir().join("wsg").join("textures")))
    }
}

/// Tells this build from every other. A version number would not: with it, `check` would miss a change to the
/// encoder, or to a library under it, that left the number alone.
static BUILD: LazyLock<Option<String>> = LazyLock::new(|| {
    let program = disk::digest_file(&std::env::current_exe().ok()?).ok()?;
    Some(format!("{program} {}", crate::algorithm_version()))
});

/// One batch's use of a cache. An entry is a checksum, then the mips, largest first.
pub(crate) struct OpenCache {
    cache: TextureCache,
    pub may_read: bool,
    pub may_write: bool,
    untrimmed_bytes: AtomicU64,
}

impl OpenCache {
    pub fn new(cache: TextureCache) -> Self {
        Self { cache, may_read: true, may_write: true, untrimmed_bytes: AtomicU64::new(0) }
    }

    /// An entry's path, and the seed of its checksum, by which it is valid under that name alone.
    fn locate(&self, key: Key) -> Option<(PathBuf, u64)> {
        let name = xxh3_128(format!("{} {key:?}", BUILD.as_ref()?).as_bytes());
        Some((self.cache.folder.join(format!("{name:032x}.{EXTENSION}")), name as u64))
    }

    /// The entry for `key`, if it is whole and has mips of these lengths.
    pub(super) fn read(&self, key: Key, mip_lengths: &[usize]) -> Option<Vec<Vec<u8>>> {
        let (path, seed) = self.may_read.then(|| self.locate(key))??;
        let length = CHECKSUM_BYTES + mip_lengths.iter().sum::<usize>();
        fs::metadata(&path).ok().filter(|file| file.len() == length as u64)?;
        let bytes = disk::read(&path).ok()?;
        let (stored_checksum, mut rest) = bytes.split_first_chunk()?;
        let mips = mip_lengths.iter().map(|&length| Some(rest.split_off(..length)?.to_vec()));
        let mips =
            mips.collect::<Option<Vec<_>>>().filter(|mips| checksum(mips, seed) == *stored_checksum)?;
        if self.may_write {
            _ = File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(mips)
    }

    pub(super) fn write(&self, key: Key, mips: &[Vec<u8>]) {
        let length = (CHECKSUM_BYTES + mips.iter().map(Vec::len).sum::<usize>()) as u64;
        let is_wanted = self.may_write && length <= self.cache.size.0;
        let Some((path, seed)) = is_wanted.then(|| self.locate(key)).flatten() else { return };
        _ = disk::replace(&path, |file| {
            file.write_all(&checksum(mips, seed))?;
            mips.iter().try_for_each(|mip| file.write_all(mip))
        });
        if self.untrimmed_bytes.fetch_add(length, Ordering::Relaxed) + length
            > self.cache.size.0 / TRIMS_PER_FILL
        {
            self.trim();
        }
    }

    /// Deletes the entries that were used longest ago, until the rest fit. Other files are left alone.
    pub fn trim(&self) {
        if !self.may_write {
            return;
        }
        self.untrimmed_bytes.store(0, Ordering::Relaxed);
        wsg_files::remove_abandoned(&self.cache.folder);
        let describe = |file: fs::DirEntry| {
            let name = file.file_name();
            let (stem, extension) = name.to_str()?.split_once('.')?;
            let is_entry =
                extension == EXTENSION && stem.len() == 32 && u128::from_str_radix(stem, 16).is_ok();
            let metadata = file.metadata().ok().filter(|_| is_entry)?;
            Some((metadata.modified().ok()?, metadata.len(), file.path()))
        };
        let files = fs::read_dir(&self.cache.folder).into_iter().flatten().flatten();
        let mut entries: Vec<_> = files.filter_map(describe).collect();
        entries.sort_unstable();
        let mut total = 0;
        for (_, length, path) in entries.into_iter().rev() {
            total += length;
            if total > self.cache.size.0 {
                _ = fs::remove_file(path);
            }
        }
    }
}

fn checksum(mips: &[Vec<u8>], seed: u64) -> [u8; CHECKSUM_BYTES] {
    let of_mips: Vec<_> = mips.iter().map(|mip| xxh3_128(mip).to_le_bytes()).collect();
    xxh3_128_with_seed(of_mips.as_flattened(), seed).to_le_bytes()
}
