//! The files that a model refers to: which may be read, and which were.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;

use crate::error::{Fallible, Fault, Locate, fail};
use crate::model::Dependency;
use crate::{ErrorKind, disk};

pub(crate) struct Files<'a> {
    folder: &'a Path,
    asset_root: Option<&'a Path>,
    /// The canonical folder of the model, and the canonical asset root.
    allowed: OnceCell<Fallible<[PathBuf; 2]>>,
    dependencies: Vec<Dependency>,
    bytes_read: u64,
}

impl<'a> Files<'a> {
    pub fn new(model: &'a Path, asset_root: Option<&'a Path>) -> Self {
        let folder = disk::folder_of(model);
        Self { folder, asset_root, allowed: OnceCell::new(), dependencies: Vec::new(), bytes_read: 0 }
    }

    pub fn add_source(&mut self, bytes: &[u8]) -> Fallible<()> {
        self.record("", bytes)
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    pub fn into_dependencies(mut self) -> Vec<Dependency> {
        let needed = self.dependencies.iter().filter(|dependency| !dependency.is_alternative);
        let (needed, mut seen): (HashSet<_>, _) =
            (needed.map(|it| it.name.clone()).collect(), HashSet::new());
        self.dependencies.retain(|Dependency { name, is_alternative, .. }| {
            !(*is_alternative && needed.contains(name)) && seen.insert(name.clone())
        });
        self.dependencies
    }

    fn record(&mut self, name: &str, bytes: &[u8]) -> Fallible<()> {
        if bytes.starts_with(b"version https://git-lfs") {
            fail!("a Git LFS pointer, not the file itself; run `git lfs pull`");
        }
        self.bytes_read += bytes.len() as u64;
        self.dependencies.push(Dependency::new(name, Some(disk::digest(bytes))));
        Ok(())
    }

    fn allowed_folders(&self) -> Fallible<[PathBuf; 2]> {
        let folder = dunce::canonicalize(self.folder)?;
        let root = match self.asset_root {
            Some(root) => dunce::canonicalize(root)
                .map_err(|error| Fault::new(ErrorKind::Settings, error))
                .at(|| format!("--asset-root {}", root.display()))?,
            None => dunce::canonicalize(".")
                .ok()
                .filter(|working| folder.starts_with(working))
                .unwrap_or(folder.clone()),
        };
        Ok([folder, root])
    }

    /// The real path of `name`, through any links, if the model may read it.
    pub fn resolve(&self, name: &str) -> Fallible<PathBuf> {
        let allowed = self.allowed.get_or_init(|| self.allowed_folders()).as_ref().map_err(Fault::clone)?;
        if is_network_path(name) {
            fail!(Unsupported, "a network path; only local files are read");
        }
        let path = dunce::canonicalize(allowed[0].join(name))?;
        if !allowed.iter().any(|folder| path.starts_with(folder)) {
            let root = allowed[1].display();
            fail!(
                Forbidden,
                "it lies outside {root}; to allow that, name a folder that holds it with --asset-root"
            );
        }
        Ok(path)
    }

    /// Reads the file at a path from the model's folder. Failures name it.
    pub fn read(&mut self, name: &str) -> Fallible<Vec<u8>> {
        let name = name.replace('\\', "/");
        let result = self.resolve(&name).and_then(|path| disk::read(&path));
        if result.as_ref().is_err_and(|fault| fault.kind == ErrorKind::NotFound) {
            self.dependencies.push(Dependency::new(&name, None));
        }
        result.and_then(|bytes| self.record(&name, &bytes).map(|()| bytes)).at(|| &name)
    }

    /// Whether the model could read `name`. If not, the bake depends on that staying so.
    pub fn exists(&mut self, name: &str) -> bool {
        let name = name.replace('\\', "/");
        let exists = self.resolve(&name).is_ok();
        if !exists {
            self.dependencies.push(Dependency { is_alternative: true, ..Dependency::new(&name, None) });
        }
        exists
    }

    /// Reads a `data:` URI, or the file that a URI names.
    pub fn read_uri(&mut self, uri: &str) -> Fallible<Vec<u8>> {
        let path = match Uri::parse(uri) {
            Uri::Data(rest) => return decode_data_uri(rest),
            Uri::Network => fail!(Unsupported, "{uri}: only local files are read, never the network"),
            Uri::File(path) => path,
        };
        let decoded = percent_decode_str(path).decode_utf8_lossy();
        // Many exporters write a file's name as it is, percent signs and all.
        let is_literal = decoded != path && !self.exists(&decoded) && self.exists(path);
        self.read(if is_literal { path } else { &decoded })
    }
}

/// On Windows, merely looking at such a path opens a connection.
pub(super) fn is_network_path(name: &str) -> bool {
    name.starts_with("//")
}

pub(super) enum Uri<'a> {
    /// What follows `data:`.
    Data(&'a str),
    /// A path, still percent-encoded.
    File(&'a str),
    Network,
}

impl<'a> Uri<'a> {
    pub fn parse(uri: &'a str) -> Self {
        // One letter before the colon is a Windows drive.
        let scheme = uri
            .split_once(':')
            .filter(|(scheme, _)| scheme.len() > 1 && scheme.bytes().all(|c| c.is_ascii_alphanumeric()));
        match scheme {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("data") => Self::Data(rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => {
                Self::File(rest.strip_prefix("//").filter(|path| path.starts_with('/')).unwrap_or(rest))
            }
            Some((_, rest)) if rest.starts_with("//") => Self::Network,
            _ => Self::File(uri),
        }
    }
}

fn decode_data_uri(rest: &str) -> Fallible<Vec<u8>> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let Some((media_type, data)) = rest.split_once(',') else { fail!("its data URI has no comma") };
    let data = std::borrow::Cow::from(percent_decode_str(data));
    match media_type.ends_with(";base64") {
        true => BASE64.decode(data).map_err(Fault::invalid).at(|| "its data URI is not base64"),
        false => Ok(data.into_owned()),
    }
}
