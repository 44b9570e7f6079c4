//! `wsg.toml`: defaults, and overrides by file and by mesh.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;

use super::{ConfigSource, FileSettings, Settings};
use crate::disk::{self, decode_text};
use crate::error::{Fallible, Fault, Locate, fail};
use crate::{Error, ErrorKind};

const FILE_NAME: &str = "wsg.toml";

#[derive(Debug)]
struct Config {
    path: PathBuf,
    /// Canonical. File patterns start here.
    folder: PathBuf,
    defaults: Settings,
    overrides: Vec<Override>,
}

#[derive(Debug)]
struct Override {
    files: Option<GlobMatcher>,
    mesh: Option<GlobMatcher>,
    settings: Settings,
}

/// The search for one folder's configuration.
#[derive(Clone, Default)]
struct Search {
    /// The canonical folder of the models.
    folder: PathBuf,
    config: Option<Arc<Config>>,
    absent_configs: Vec<PathBuf>,
}

/// Looks for a configuration once for each folder of models.
#[derive(Default)]
pub(crate) struct ConfigCache(Mutex<HashMap<PathBuf, Result<Search, Error>>>);

impl ConfigCache {
    pub(super) fn settings_for(&self, model: &Path, source: &ConfigSource) -> Result<FileSettings, Error> {
        let folder = disk::folder_of(model);
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = cache.entry(folder.to_owned()).or_insert_with(|| find(folder, source)).clone();
        drop(cache);
        let Search { folder, config, absent_configs } = found?;
        let Some(config) = config else {
            return Ok(FileSettings { absent_configs, ..FileSettings::default() });
        };

        let whole = folder.join(model.file_name().unwrap_or_default());
        let relative = whole.strip_prefix(&config.folder).unwrap_or(&whole);
        let applies = |rule: &&Override| rule.files.as_ref().is_none_or(|files| files.is_match(relative));
        let mut layers = vec![(None, config.defaults.clone())];
        layers.extend(
            config.overrides.iter().filter(applies).map(|rule| (rule.mesh.clone(), rule.settings.clone())),
        );
        Ok(FileSettings { layers, config_path: Some(config.path.clone()), absent_configs })
    }
}

fn find(folder: &Path, source: &ConfigSource) -> Result<Search, Error> {
    // A folder that does not exist is reported when its model is read.
    let Ok(folder) = dunce::canonicalize(folder) else { return Ok(Search::default()) };
    let mut absent_configs = Vec::new();
    let path = match source {
        ConfigSource::None => None,
        ConfigSource::File(path) => Some(path.clone()),
        ConfigSource::Nearest => {
            let mut candidates = folder.ancestors().map(|above| above.join(FILE_NAME)).peekable();
            absent_configs.extend(std::iter::from_fn(|| candidates.next_if(|path| !path.is_file())));
            candidates.next()
        }
    };
    let config = path.map(|path| load(&path).map(Arc::new).in_file(&path)).transpose()?;
    Ok(Search { folder, config, absent_configs })
}

fn load(path: &Path) -> Fallible<Config> {
    let bytes = disk::read(path)?;
    let text = decode_text(&bytes);
    let mut table: toml::Table = text.parse().map_err(|error| syntax_fault(&text, &error))?;
    let overrides = match table.remove("override") {
        None => Vec::new(),
        Some(toml::Value::Array(overrides)) => overrides,
        Some(_) => fail!(Settings, "write each override as `[[override]]`, with two brackets"),
    };
    let numbered = |(index, value)| read_override(value).at(|| format!("override {}", index + 1));
    Ok(Config {
        path: path.to_owned(),
        folder: dunce::canonicalize(disk::folder_of(path))?,
        defaults: read_settings(table)?,
        overrides: overrides.into_iter().enumerate().map(numbered).collect::<Fallible<_>>()?,
    })
}

fn syntax_fault(text: &str, error: &toml::de::Error) -> Fault {
    let (number, line) = disk::line_at(text, error.span().map_or(0, |span| span.start));
    let has_decimal_comma =
        line.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == b',');
    let hint = match line.contains('%') {
        true => "; put a percentage in quotes, such as \"0.5%\"",
        false if has_decimal_comma => "; write a number such as 0.5, and a list such as [0.5, 0.25]",
        false => "",
    };
    Fault::new(
        ErrorKind::Settings,
        format_args!("line {number}: `{}`: {}{hint}", line.trim(), error.message()),
    )
}

fn read_settings(table: toml::Table) -> Fallible<Settings> {
    let settings: Settings = serde_path_to_error::deserialize(table).map_err(|error| {
        Fault::new(ErrorKind::Settings, format_args!("{}: {}", error.path(), error.inner().message()))
    })?;
    settings.validate()?;
    Ok(settings)
}

fn read_override(value: toml::Value) -> Fallible<Override> {
    let toml::Value::Table(mut table) = value else { fail!(Settings, "write it as `[[override]]`") };
    let mut pattern =
        |key: &str| table.remove(key).map(|value| read_pattern(key, value).at(|| key)).transpose();
    let (files, mesh) = (pattern("files")?, pattern("mesh")?);
    if files.is_none() && mesh.is_none() {
        fail!(Settings, "say what it applies to, with `files = \"props/**\"` or `mesh = \"hull*\"`");
    }
    let settings = read_settings(table)?;
    let whole_file_keys = [
        ("triangles", settings.triangles.is_some()),
        ("looks", settings.looks.is_some()),
        ("textures", settings.textures.is_some()),
        ("texture-quality", settings.texture_quality.is_some()),
        ("max-texture-size", settings.max_texture_size.is_some()),
        ("shared-textures", settings.shared_textures.is_some()),
        ("compress", settings.compress.is_some()),
        ("texture-loss", settings.texture_loss.is_some()),
        ("levels-by-name", settings.levels_by_name.is_some()),
        ("lod-style", settings.lod_style.is_some()),
        ("budget.model-triangles", settings.budget.model_triangles.is_some()),
        ("budget.bytes", settings.budget.bytes.is_some()),
    ];
    if let Some((key, _)) = whole_file_keys.iter().find(|(_, is_set)| *is_set && mesh.is_some()) {
        fail!(Settings, "`{key}` is one of the keys that apply to whole files, not to a `mesh`");
    }
    if mesh.is_some() && settings.far.is_some_and(|far| far != super::Far::Off) {
        fail!(Settings, "for a `mesh`, `far` can only be `off`; its other values apply to whole files");
    }
    Ok(Override { files, mesh, settings })
}

fn read_pattern(key: &str, value: toml::Value) -> Fallible<GlobMatcher> {
    let refuse = |cause: &dyn std::fmt::Display| Fault::new(ErrorKind::Settings, cause);
    let text = String::deserialize(value).map_err(|error| refuse(&error.message()))?;
    let is_path = key == "files";
    let text = match is_path {
        // As in .gitignore, a bare name matches in any folder.
        true if !text.contains(['/', '\\']) => format!("**/{text}"),
        true => text.replace('\\', "/").trim_start_matches("./").trim_start_matches('/').to_owned(),
        false => text,
    };
    let text = if is_path && text.ends_with('/') { text + "**" } else { text };
    let glob = GlobBuilder::new(&text).literal_separator(is_path).backslash_escape(true).build();
    Ok(glob.map_err(|error| refuse(&error))?.compile_matcher())
}
