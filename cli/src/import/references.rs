//! Every file that a model names, whether or not a bake reads it. No output may replace one of them.
//!
//! This is apart from the importers because it must also answer for a model that they refuse, and for the images
//! that they skip. Where a name can be read in several ways, every way counts.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use super::Format;
use super::files::{Uri, is_network_path};
use super::gltf::container::{Container, MAGIC};
use super::lines::for_each_statement;
use crate::disk::{self, decode_text};
use crate::error::Fallible;

/// More than any PLY header that names a texture.
const MAX_PLY_HEADER_BYTES: u64 = 1 << 20;
/// A map's options have fewer words than this before its file's name.
const MAX_MAP_OPTION_WORDS: usize = 64;

/// The model, and those of its buffers, material libraries and images that exist.
pub(crate) fn files_of(model: &Path) -> Vec<PathBuf> {
    let referred = match Format::of(model) {
        Some(Format::Gltf) => of_gltf(model),
        Some(Format::Obj) => of_obj(model),
        Some(Format::Ply) => of_ply(model),
        Some(Format::Stl) | None => Ok(Vec::new()),
    };
    // A model that cannot be read names nothing, and its bake says why.
    let mut files = referred.unwrap_or_default();
    files.push(model.to_owned());
    files.sort();
    files.dedup();
    files
}

/// The file that `name` means in the file `referrer`, if it exists.
fn beside(referrer: &Path, name: &str) -> Option<PathBuf> {
    let name = name.trim_matches('"').replace('\\', "/");
    Some(disk::folder_of(referrer).join(&name)).filter(|path| !is_network_path(&name) && path.is_file())
}

fn of_gltf(model: &Path) -> Fallible<Vec<PathBuf>> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Lists {
        buffers: Value,
        images: Value,
    }
    let Lists { buffers, images } = Container::split(&read_gltf_json(model)?)?.parse()?;
    let mut files = Vec::new();
    for item in [buffers, images].iter().filter_map(Value::as_array).flatten() {
        if let Some(Uri::File(path)) = item["uri"].as_str().map(Uri::parse) {
            files.extend(beside(model, path));
            files.extend(beside(model, &percent_decode_str(path).decode_utf8_lossy()));
        }
    }
    Ok(files)
}

/// All of a `.gltf`, or the first chunk of a `.glb`.
fn read_gltf_json(model: &Path) -> Fallible<Vec<u8>> {
    let (mut file, mut bytes) = (disk::open(model)?, Vec::new());
    file.by_ref().take(20).read_to_end(&mut bytes)?;
    let mut length = u64::MAX;
    if let [magic, _version, _file_length, chunk_length, _chunk_type] = bytes.as_chunks().0
        && magic == MAGIC
    {
        length = u32::from_le_bytes(*chunk_length).into();
        bytes.clear();
    }
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn of_obj(model: &Path) -> Fallible<Vec<PathBuf>> {
    let mut libraries = Vec::new();
    for_each_statement(&decode_text(&disk::read(model)?), |keyword, rest| {
        if keyword == "mtllib" {
            let names = rest.split_whitespace().chain([rest]);
            libraries.extend(names.filter_map(|name| beside(model, name)));
        }
        Ok(())
    })?;
    libraries.sort();
    libraries.dedup();
    let maps: Vec<_> = libraries.iter().flat_map(|library| of_mtl(library).unwrap_or_default()).collect();
    Ok([libraries, maps].concat())
}

fn of_mtl(library: &Path) -> Fallible<Vec<PathBuf>> {
    let mut maps = Vec::new();
    for_each_statement(&decode_text(&disk::read(library)?), |keyword, rest| {
        if keyword.starts_with("map_") || ["bump", "norm", "disp", "decal", "refl"].contains(&keyword) {
            let endings = std::iter::successors(Some(rest), |rest| {
                Some(rest.split_once(char::is_whitespace)?.1.trim_start())
            });
            maps.extend(endings.take(MAX_MAP_OPTION_WORDS).filter_map(|name| beside(library, name)));
        }
        Ok(())
    })?;
    Ok(maps)
}

fn of_ply(model: &Path) -> Fallible<Vec<PathBuf>> {
    let mut textures = Vec::new();
    for line in BufReader::new(disk::open(model)?.take(MAX_PLY_HEADER_BYTES)).split(b'\n') {
        for statement in decode_text(&line?).split('\r') {
            match statement.split_whitespace().collect::<Vec<_>>()[..] {
                ["comment", "TextureFile", ref name @ ..] => textures.extend(beside(model, &name.join(" "))),
                ["end_header", ..] => return Ok(textures),
                _ => {}
            }
        }
    }
    Ok(textures)
}
