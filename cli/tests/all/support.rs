//! A scratch folder in which to run the program, and ways to look at what it made.

use std::collections::BTreeMap;
use std::fs;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use wsg_bake::{ConfigSource, Error, Levels, Options};
use wsg_formats::{Blob, Vertex};
use wsg_geometry::Geometry;
use wsg_testdata::Gltf;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_wsg-bake");

/// Every model in `testdata/models`.
pub const MODELS: [&str; 8] =
    ["showpiece.glb", "terrain.glb", "rock.glb", "fern.glb", "arm.glb", "vase.obj", "gear.stl", "pebble.ply"];

pub type Owned = Blob<Vec<u8>>;

pub fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata").join(name)
}

pub struct Scratch {
    folder: tempfile::TempDir,
    /// Stands in for the user's cache folder.
    pub user_cache: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.out.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no {text:?} in {self:#?}");
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

impl Scratch {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), user_cache: tempfile::tempdir().unwrap() }
    }

    /// With copies of these files of `testdata/models`, under `folder`.
    pub fn with_models(folder: &str, names: &[&str]) -> Self {
        let scratch = Self::new();
        for name in names {
            scratch.write(&format!("{folder}/{name}"), fs::read(testdata("models").join(name)).unwrap());
        }
        scratch
    }

    pub fn with_copy_of(folder: &Path) -> Self {
        let scratch = Self::new();
        tree(folder).iter().for_each(|(name, bytes)| _ = scratch.write(name, bytes));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    #[track_caller]
    pub fn blob(&self, name: &str) -> Owned {
        verified(self.read(name))
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let cache = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" };
        command.current_dir(self.folder.path()).env(cache, self.user_cache.path());
        command
    }

    /// The arguments are split at spaces.
    pub fn run(&self, arguments: &str) -> Run {
        self.command(PROGRAM).args(arguments.split_whitespace()).output().unwrap().into()
    }

    pub fn run_in(&self, folder: &str, arguments: &str) -> Run {
        self.command(PROGRAM)
            .current_dir(self.path(folder))
            .args(arguments.split_whitespace())
            .output()
            .unwrap()
            .into()
    }

    /// Runs a shell line, in which `"$0"` is the program.
    #[cfg(unix)]
    pub fn shell(&self, line: &str) -> Run {
        self.command("sh").args(["-c", line, PROGRAM]).output().unwrap().into()
    }

    pub fn tree(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        tree(&self.path(folder))
    }
}

/// Every file under `root`, hidden ones too.
pub fn with_slashes(path: &str) -> String {
    path.replace(MAIN_SEPARATOR_STR, "/")
}

/// `text` with the separator that the program prints in the paths that it finds.
pub fn native(text: &str) -> String {
    text.replace('/', MAIN_SEPARATOR_STR)
}

pub fn tree(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = walkdir::WalkDir::new(root).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    files
        .map(|file| {
            (with_slashes(&file.strip_prefix(root).unwrap().to_string_lossy()), fs::read(&file).unwrap())
        })
        .collect()
}

#[track_caller]
pub fn verified(bytes: Vec<u8>) -> Owned {
    let blob = Blob::open(bytes).unwrap();
    blob.verify().unwrap();
    blob
}

pub fn levels(count: usize) -> Options {
    let mut options = Options::default();
    (options.config, options.settings.levels) = (ConfigSource::None, Some(Levels::Count(count)));
    options
}

/// The blob and the warnings.
pub fn try_bake(
    name: &str,
    bytes: impl Into<Vec<u8>>,
    options: &Options,
) -> Result<(Owned, Vec<String>), Error> {
    let baked = wsg_bake::bake_bytes(name, bytes.into(), options)?;
    Ok((verified(baked.to_bytes()?), baked.warnings))
}

#[track_caller]
pub fn bake(gltf: &Gltf, options: &Options) -> Owned {
    try_bake("model.glb", gltf.glb(), options).unwrap().0
}

#[track_caller]
pub fn bake_file(path: &Path, options: &Options) -> Owned {
    verified(wsg_bake::bake(path, options).unwrap().to_bytes().unwrap())
}

#[track_caller]
pub fn warnings_of(gltf: &Gltf) -> Vec<String> {
    try_bake("model.glb", gltf.glb(), &levels(1)).unwrap().1
}

#[track_caller]
pub fn assert_refused(name: &str, bytes: impl Into<Vec<u8>>, cause: &str) {
    let message = try_bake(name, bytes, &levels(1)).unwrap_err().to_string();
    assert!(message.starts_with(name) && message.contains(cause), "no {cause:?} in {message:?}");
}

pub fn triangle_counts(blob: &Owned, mesh: usize) -> Vec<u64> {
    blob.levels_of(&blob.meshes()[mesh]).iter().map(|level| blob.triangle_count(level)).collect()
}

/// A level's triangles, or the coarsest level's.
pub fn triangles(blob: &Owned, mesh: usize, level: usize) -> Vec<[Vertex; 3]> {
    let levels = blob.levels_of(&blob.meshes()[mesh]);
    let of_primitive = |primitive| {
        let vertices: Vec<_> = blob.vertices_of(primitive).collect();
        let corners: Vec<_> = blob.indices_of(primitive).map(|index| vertices[index as usize]).collect();
        corners.as_chunks().0.to_vec()
    };
    blob.primitives_of(&levels[level.min(levels.len() - 1)]).iter().flat_map(of_primitive).collect()
}

pub fn corners(blob: &Owned, mesh: usize, level: usize) -> Vec<Vertex> {
    triangles(blob, mesh, level).into_flattened()
}

/// Triangles in a form that ignores their order and their first corner, but not their winding or any bit.
pub fn canonical<T: Ord + Clone>(triangles: impl IntoIterator<Item = [T; 3]>) -> Vec<[T; 3]> {
    let least_rotation = |triangle: [T; 3]| {
        (0..3).map(|start| [0, 1, 2].map(|at| triangle[(start + at) % 3].clone())).min().unwrap()
    };
    let mut triangles: Vec<_> = triangles.into_iter().map(least_rotation).collect();
    triangles.sort();
    triangles
}

pub fn shape(blob: &Owned, mesh: usize, level: usize) -> Vec<[[u32; 3]; 3]> {
    canonical(
        triangles(blob, mesh, level)
            .into_iter()
            .map(|triangle| triangle.map(|corner| corner.position.map(f32::to_bits))),
    )
}

/// The positions, normals and first UVs of every corner, as [`canonical`] triangles.
pub fn corner_bits(primitives: &[Geometry]) -> Vec<[Vec<u32>; 3]> {
    let corner = |geometry: &Geometry, vertex: usize| {
        let normal = geometry.normals.iter().flat_map(|normals| normals[vertex]);
        let uv = geometry.uv0.iter().flat_map(|uvs| uvs[vertex]);
        geometry.positions[vertex].into_iter().chain(normal).chain(uv).map(f32::to_bits).collect()
    };
    canonical(primitives.iter().flat_map(|geometry| {
        geometry
            .triangles()
            .iter()
            .map(move |triangle| triangle.map(|vertex| corner(geometry, vertex as usize)))
    }))
}

pub fn triangle() -> Geometry {
    Geometry::unindexed(vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])
}

pub fn json_of(glb: &[u8]) -> Value {
    let length = u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    serde_json::from_slice(&glb[20..20 + length]).unwrap()
}

/// A `.glb` as the `gltf` crate reads it, which validates the document and decodes its images.
#[track_caller]
pub fn open_glb(glb: &[u8]) -> (gltf::Document, Vec<gltf::buffer::Data>) {
    let (document, buffers, _) = gltf::import_slice(glb).unwrap();
    (document, buffers)
}
