//! OBJ's material libraries, as near as metallic-roughness comes to them.

use std::collections::{HashMap, HashSet};

use wsg_formats::{AlphaMode, Sampler, TextureSlot, Wrap};

use super::Files;
use super::images::ImageSet;
use super::lines::{for_each_statement, numbers, quoted};
use crate::disk::decode_text;
use crate::error::{Fallible, Locate, fail};
use crate::{ErrorKind, Material, Model, texture};

/// A material's statements, by lower-case keyword.
type Statements = Vec<(String, String)>;

/// The rows of the matrix from CIE XYZ to linear sRGB, from IEC 61966-2-1.
const RGB_FROM_XYZ: [[f32; 3]; 3] =
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]];

/// A matt dielectric. glTF's default would be metal.
pub(super) fn plain_material(name: &str) -> Material {
    let record = wsg_formats::Material { metallic: 0.0, ..Default::default() };
    Material { name: name.to_owned(), record, clearcoat: None }
}

/// Fills in the model's materials, which so far have only their names.
pub(super) fn read_materials(
    lines: &[String],
    files: &mut Files,
    images: &mut ImageSet,
    model: &mut Model,
) -> Fallible<()> {
    let mut definitions: HashMap<String, (String, Statements)> = HashMap::new();
    let (mut all_found, mut seen) = (true, HashSet::new());
    for line in lines {
        // The line holds one name with spaces in it, or several names.
        let line = line.trim_matches('"');
        let is_list =
            !files.exists(line) && line.split_whitespace().all(|name| name.to_lowercase().ends_with(".mtl"));
        let libraries = if is_list { line.split_whitespace().collect() } else { vec![line] };
        for library in libraries.into_iter().filter(|&library| seen.insert(library)) {
            match files.read(library) {
                Ok(bytes) => parse(library, &bytes, &mut definitions).at(|| library)?,
                Err(fault) if matches!(fault.kind, ErrorKind::NotFound | ErrorKind::Unsupported) => {
                    model.warnings.add(format!("materials are left out: {fault}"));
                    all_found = false;
                }
                Err(fault) => return Err(fault),
            }
        }
    }
    for index in 0..model.materials.len() {
        let name = model.materials[index].name.clone();
        match definitions.get(&name) {
            Some((library, statements)) => {
                let mut reader = Reader { name: &name, library, statements, files, images, model };
                model.materials[index].record =
                    reader.material().at(|| format!("{library}: material \"{name}\""))?;
            }
            None if all_found => {
                model.warnings.add_at("a material that no library defines is plain white", &name)
            }
            None => {}
        }
    }
    Ok(())
}

fn parse(
    library: &str,
    bytes: &[u8],
    definitions: &mut HashMap<String, (String, Statements)>,
) -> Fallible<()> {
    let mut materials: Vec<(String, Statements)> = Vec::new();
    for_each_statement(&decode_text(bytes), |keyword, rest| {
        match (keyword, materials.last_mut()) {
            ("newmtl", _) => materials.push((rest.to_owned(), Vec::new())),
            (_, Some((_, statements))) => statements.push((keyword.to_owned(), rest.to_owned())),
            (_, None) => fail!("{} comes before any `newmtl`", quoted(keyword)),
        }
        Ok(())
    })?;
    // Libraries are searched in their order. Within one, a later definition replaces an earlier.
    for (name, statements) in materials.into_iter().rev() {
        definitions.entry(name).or_insert((library.to_owned(), statements));
    }
    Ok(())
}

struct Reader<'a, 'f> {
    name: &'a str,
    library: &'a str,
    statements: &'a Statements,
    files: &'a mut Files<'f>,
    images: &'a mut ImageSet,
    model: &'a mut Model,
}

impl<'a> Reader<'a, '_> {
    fn get(&self, keyword: &str) -> Option<&'a str> {
        self.statements.iter().rfind(|statement| statement.0 == keyword).map(|statement| &*statement.1)
    }

    /// A statement's three numbers, in any of MTL's forms. One number stands for all three.
    fn color(&mut self, keyword: &str) -> Fallible<Option<[f32; 3]>> {
        let Some(text) = self.get(keyword) else { return Ok(None) };
        let triple = |text| match numbers::<f32, 3>(text, 1)? {
            (values, _) if !values.iter().all(|value| value.is_finite()) => fail!("it is NaN or infinite"),
            ([grey, ..], 1) => Ok([grey; 3]),
            (values, _) => Ok(values),
        };
        let (form, rest) = split_word(text).unwrap_or_default();
        let values = match form.to_ascii_lowercase().as_str() {
            "xyz" => triple(rest).map(|[x, y, z]| RGB_FROM_XYZ.map(|[a, b, c]| a * x + b * y + c * z)),
            "spectral" => {
                self.model.warnings.add_at("spectral colours are left out", self.name);
                return Ok(None);
            }
            "-halo" => {
                self.model.warnings.add_at("a halo's opacity does not change with the angle", self.name);
                triple(rest)
            }
            _ => triple(text),
        };
        Ok(Some(values.at(|| keyword)?.map(|value| if value > 0.0 { value.min(f32::MAX) } else { 0.0 })))
    }

    fn share(&mut self, keyword: &str, full_scale: f32) -> Fallible<Option<f32>> {
        Ok(self.color(keyword)?.map(|[value, ..]| (value / full_scale).min(1.0)))
    }

    fn material(&mut self) -> Fallible<wsg_formats::Material> {
        let name = self.name;
        let mut material = plain_material(name).record;
        (material.base_color_texture, _) = self.map("map_kd")?;
        (material.emissive_texture, _) = self.map("map_ke")?;
        let normal_key =
            ["norm", "map_bump", "bump"].into_iter().find(|key| self.get(key).is_some()).unwrap_or("norm");
        (material.normal_texture, material.normal_scale) = self.map(normal_key)?;
        // Exporters put normal maps under `bump`, where height maps belong.
        if material
            .normal_texture
            .texture
            .get()
            .is_some_and(|image| texture::is_grey(self.images.get(image as u32)))
        {
            self.model.warnings.add_at("height maps are left out", name);
            material.normal_texture = TextureSlot::default();
        }

        // With a map, exporters leave any colour in the factor, black included.
        let has_map = |slot: TextureSlot| slot.texture.get().is_some();
        let [r, g, b] =
            self.color("kd")?.filter(|_| !has_map(material.base_color_texture)).unwrap_or([1.0; 3]);
        let alpha = self.share("d", 1.0)?.or(self.share("tr", 1.0)?.map(|clear| 1.0 - clear)).unwrap_or(1.0);
        material.base_color = [r.min(1.0), g.min(1.0), b.min(1.0), alpha];
        let glow = self.color("ke")?.filter(|&glow| glow != [0.0; 3]);
        let glow = glow.unwrap_or([if has_map(material.emissive_texture) { 1.0 } else { 0.0 }; 3]);
        material.emissive_strength = glow.into_iter().fold(1.0, f32::max);
        material.emissive = glow.map(|channel| channel / material.emissive_strength);
        let from_exponent = self.share("ns", 1000.0)?.map(|exponent| 1.0 - exponent.sqrt());
        material.roughness = self.share("pr", 1.0)?.or(from_exponent).unwrap_or(1.0);
        material.metallic = self.share("pm", 1.0)?.unwrap_or(0.0);

        let has_own_alpha = self.get("map_d").is_some() && self.get("map_d") == self.get("map_kd");
        material.alpha_mode = match (alpha < 1.0, has_own_alpha) {
            (true, _) => AlphaMode::Blend,
            (false, true) => AlphaMode::Mask,
            (false, false) => AlphaMode::Opaque,
        };
        for (keyword, _) in self.statements {
            // `map_aat` is a switch for anti-aliasing, and names no image.
            let is_map = (keyword.starts_with("map_") && keyword != "map_aat")
                || ["disp", "decal", "refl"].contains(&&**keyword);
            let is_read = ["map_kd", "map_ke", "map_bump"].contains(&&**keyword)
                || (keyword == "map_d" && has_own_alpha);
            if is_map && !is_read {
                self.model.warnings.add_at(format!("{} textures are left out", quoted(keyword)), name);
            }
        }
        Ok(material)
    }

    /// A map's slot, and its bump multiplier.
    fn map(&mut self, keyword: &str) -> Fallible<(TextureSlot, f32)> {
        let (mut slot, mut multiplier, mut sampler) = (TextureSlot::default(), 1.0, Sampler::default());
        let Some(mut rest) = self.get(keyword) else { return Ok((slot, multiplier)) };
        while let Some((option, after)) = split_word(rest).filter(|(word, _)| word.starts_with('-')) {
            let Some((first, after)) = split_word(after) else { break };
            let as_number = |word: &str| word.parse::<f32>().ok().filter(|value| value.abs() < 1e18);
            let mut values = Vec::from_iter(as_number(first));
            rest = after;
            while let Some((value, after)) =
                split_word(rest).and_then(|(word, after)| Some((as_number(word)?, after)))
            {
                values.push(value);
                rest = after;
            }
            let pair = |default| [0, 1].map(|at| values.get(at).copied().unwrap_or(default));
            match option {
                "-s" => slot.scale = pair(1.0),
                "-o" => slot.offset = pair(0.0),
                "-bm" => multiplier = pair(1.0)[0],
                "-clamp" if first == "on" => (sampler.wrap_u, sampler.wrap_v) = (Wrap::Clamp, Wrap::Clamp),
                _ => {}
            }
        }
        // OBJ's v points up.
        slot.offset[1] = 1.0 - slot.offset[1] - slot.scale[1];

        let file = rest.trim_matches('"').replace('\\', "/");
        let folder = &self.library[..self.library.rfind(['/', '\\']).map_or(0, |at| at + 1)];
        let path = if file.starts_with('/') { file.clone() } else { format!("{folder}{file}") };
        let name = file.rsplit('/').next().unwrap_or_default();
        let read = || {
            if name.is_empty() {
                fail!(NotFound, "`{keyword}` names no file")
            } else {
                self.files.read(&path)
            }
        };
        Ok(match self.images.load(&path, name, &mut self.model.warnings, read)? {
            Some(image) => (
                TextureSlot { texture: image.into(), sampler: self.model.add_sampler(sampler), ..slot },
                multiplier,
            ),
            None => (TextureSlot::default(), 1.0),
        })
    }
}

/// The first word and the rest, if there is a rest: the last word is always part of the file's name.
fn split_word(text: &str) -> Option<(&str, &str)> {
    text.split_once(char::is_whitespace).map(|(word, rest)| (word, rest.trim_start()))
}
