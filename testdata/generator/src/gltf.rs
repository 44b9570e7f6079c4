//! A small glTF writer, apart from the baker's own so that each checks the other.

use serde_json::{Value, json};
use wsg_geometry::Geometry;

/// A document with one scene and one buffer. Both fields are open, for tests that bend the rules.
pub struct Gltf {
    /// Everything but the buffer's length and URI.
    pub json: Value,
    /// The buffer.
    pub binary: Vec<u8>,
}

impl Default for Gltf {
    fn default() -> Self {
        Self {
            json: json!({ "asset": { "version": "2.0" }, "scene": 0, "scenes": [{}] }),
            binary: Vec::new(),
        }
    }
}

fn append(array: &mut Value, value: Value) -> usize {
    let mut items = array.as_array_mut().map(std::mem::take).unwrap_or_default();
    items.push(value);
    let index = items.len() - 1;
    *array = items.into();
    index
}

impl Gltf {
    /// One unnamed mesh under one node.
    pub fn of(geometry: &Geometry) -> Self {
        let mut gltf = Self::default();
        let mesh = gltf.mesh("", &[(geometry, None)]);
        gltf.root(json!({ "mesh": mesh }));
        gltf
    }

    /// Appends to a top-level array, and returns the index.
    pub fn push(&mut self, key: &str, value: Value) -> usize {
        append(&mut self.json[key], value)
    }

    /// Adds a node to the scene.
    pub fn root(&mut self, node: Value) -> usize {
        let index = self.push("nodes", node);
        append(&mut self.json["scenes"][0]["nodes"], index.into());
        index
    }

    /// Adds a buffer view.
    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len() });
        self.binary.extend_from_slice(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    /// Adds an accessor of the given `componentType`.
    pub fn accessor<T: bytemuck::Pod, const N: usize>(
        &mut self,
        values: &[[T; N]],
        component_type: u32,
    ) -> usize {
        let view = self.view(bytemuck::cast_slice(values));
        let shape = match N {
            1 => "SCALAR".to_owned(),
            16 => "MAT4".to_owned(),
            _ => format!("VEC{N}"),
        };
        self.push("accessors", json!({ "bufferView": view, "componentType": component_type, "count": values.len(), "type": shape }))
    }

    /// Adds an accessor of floats, with its bounds.
    pub fn floats<const N: usize>(&mut self, values: &[[f32; N]]) -> usize {
        let index = self.accessor(values, 5126);
        for (key, pick) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
            let bound = |lane: usize| values.iter().map(|value| value[lane] + 0.0).reduce(pick);
            self.json["accessors"][index][key] = json!((0..N).map(bound).collect::<Vec<_>>());
        }
        index
    }

    /// Adds a mesh of primitives, each with its material.
    pub fn mesh(&mut self, name: &str, primitives: &[(&Geometry, Option<usize>)]) -> usize {
        let primitives: Vec<_> =
            primitives.iter().map(|&(geometry, material)| self.primitive(geometry, material)).collect();
        self.push("meshes", json!({ "name": name, "primitives": primitives }))
    }

    fn primitive(&mut self, geometry: &Geometry, material: Option<usize>) -> Value {
        let attributes = [
            ("POSITION", Some(self.floats(&geometry.positions))),
            ("NORMAL", geometry.normals.as_ref().map(|values| self.floats(values))),
            ("TANGENT", geometry.tangents.as_ref().map(|values| self.floats(values))),
            ("TEXCOORD_0", geometry.uv0.as_ref().map(|values| self.floats(values))),
            ("TEXCOORD_1", geometry.uv1.as_ref().map(|values| self.floats(values))),
            ("COLOR_0", geometry.colors.as_ref().map(|values| self.floats(values))),
        ];
        let attributes: Value =
            attributes.into_iter().filter_map(|(name, index)| Some((name, index?))).collect();
        let indices = match geometry.positions.len() < 65535 {
            true => {
                self.accessor(&geometry.indices.iter().map(|&index| [index as u16]).collect::<Vec<_>>(), 5123)
            }
            false => self.accessor(geometry.indices.as_chunks::<1>().0, 5125),
        };
        let mut primitive = json!({ "attributes": attributes, "indices": indices });
        if let Some(material) = material {
            primitive["material"] = material.into();
        }
        primitive
    }

    /// Adds a PNG image and its texture, and returns what a material's slot holds.
    pub fn texture(&mut self, name: &str, png: &[u8]) -> Value {
        let view = self.view(png);
        let image = self.push("images", json!({ "name": name, "bufferView": view, "mimeType": "image/png" }));
        json!({ "index": self.push("textures", json!({ "source": image })) })
    }

    /// The JSON of a `.gltf` whose buffer is at `uri`.
    pub fn with_uri(&self, uri: &str) -> Value {
        let mut json = self.json.clone();
        json["buffers"] = json!([{ "byteLength": self.binary.len(), "uri": uri }]);
        json
    }

    /// The bytes of a `.glb`. Any buffers that the JSON lists follow the binary chunk's.
    pub fn glb(&self) -> Vec<u8> {
        let mut json = self.json.clone();
        let others = self.json["buffers"].as_array().into_iter().flatten().cloned();
        json["buffers"] = [json!({ "byteLength": self.binary.len() })].into_iter().chain(others).collect();
        let mut text = json.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |value: usize| (value as u32).to_le_bytes();
        let header =
            [*b"glTF", word(2), word(28 + text.len() + self.binary.len()), word(text.len()), *b"JSON"];
        [header.as_flattened(), &text, &word(self.binary.len()), b"BIN\0", &self.binary].concat()
    }
}
