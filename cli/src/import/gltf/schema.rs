//! The parts of glTF's JSON that the baker reads. Unknown keys are skipped, and references are unchecked.

use std::collections::BTreeMap;

use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};

use crate::error::{Fallible, fail};

pub(crate) const EXTENSIONS_FOR_MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];

/// The primitive modes that make triangles.
pub const TRIANGLES: usize = 4;
pub const STRIP: usize = 5;
pub const FAN: usize = 6;

/// A count, an offset or an index. JSON may spell 3 as `3.0`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Whole(pub usize);

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = serde_json::Number::deserialize(deserializer)?;
        // The bound keeps the sum of a few of these, or the product with a stride, far from overflow.
        let whole = number.as_f64().filter(|value| value.fract() == 0.0 && (0.0..=1e14).contains(value));
        whole
            .map(|value| Self(value as usize))
            .ok_or_else(|| D::Error::custom(format_args!("{number} is not a count or an index")))
    }
}

impl Whole {
    /// The item that this is the index of.
    pub fn of<'a, T>(self, items: &'a [T], kind: &str) -> Fallible<&'a T> {
        let Some(item) = items.get(self.0) else {
            fail!("{kind} {} does not exist; the file has {}", self.0, items.len())
        };
        Ok(item)
    }
}

pub type Attributes = BTreeMap<String, Whole>;

/// Declares objects whose keys are all optional.
macro_rules! objects {
    ($($name:ident { $($(#[$meta:meta])* $field:ident: $kind:ty,)* })*) => {$(
        #[derive(Debug, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$meta])* pub $field: $kind,)* }
    )*};
}

objects! {
    Document {
        extensions_used: Vec<String>,
        extensions_required: Vec<String>,
        buffers: Vec<Buffer>,
        buffer_views: Vec<View>,
        accessors: Vec<Accessor>,
        meshes: Vec<Mesh>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        samplers: Vec<Sampler>,
        images: Vec<Image>,
        nodes: Vec<Node>,
        scenes: Vec<Scene>,
        scene: Whole,
        cameras: Vec<IgnoredAny>,
        skins: Vec<Skin>,
        animations: Vec<Animation>,
        extensions: DocumentExtensions,
    }
    DocumentExtensions {
        #[serde(rename = "KHR_lights_punctual")]
        lights: Lights,
    }
    Lights {
        lights: Vec<Light>,
    }
    Light {
        name: Option<String>,
        #[serde(rename = "type")]
        kind: String,
        color: Option<[f32; 3]>,
        intensity: Option<f32>,
        range: Option<f32>,
        spot: Spot,
    }
    Spot {
        inner_cone_angle: f32,
        outer_cone_angle: Option<f32>,
    }
    LightUse {
        light: Option<Whole>,
    }
    Buffer {
        uri: Option<String>,
        byte_length: Whole,
    }
    ViewExtensions {
        #[serde(rename = "EXT_meshopt_compression")]
        meshopt_ext: Option<Meshopt>,
        #[serde(rename = "KHR_meshopt_compression")]
        meshopt_khr: Option<Meshopt>,
    }
    Mesh {
        name: Option<String>,
        primitives: Vec<Primitive>,
        weights: Vec<f32>,
        extras: serde_json::Value,
    }
    Primitive {
        attributes: Attributes,
        indices: Option<Whole>,
        material: Option<Whole>,
        mode: Option<Whole>,
        targets: Vec<Attributes>,
        extensions: PrimitiveExtensions,
    }
    PrimitiveExtensions {
        #[serde(rename = "KHR_draco_mesh_compression")]
        draco: Option<Draco>,
    }
    Material {
        extras: serde_json::Value,
        name: Option<String>,
        pbr_metallic_roughness: Option<MetallicRoughness>,
        normal_texture: Option<TextureUse>,
        occlusion_texture: Option<TextureUse>,
        emissive_texture: Option<TextureUse>,
        emissive_factor: [f32; 3],
        alpha_mode: Option<String>,
        alpha_cutoff: Option<f32>,
        double_sided: bool,
        extensions: MaterialExtensions,
    }
    MetallicRoughness {
        base_color_factor: Option<[f32; 4]>,
        base_color_texture: Option<TextureUse>,
        metallic_factor: Option<f32>,
        roughness_factor: Option<f32>,
        metallic_roughness_texture: Option<TextureUse>,
    }
    MaterialExtensions {
        #[serde(rename = "KHR_materials_clearcoat")]
        clearcoat: Clearcoat,
        #[serde(rename = "KHR_materials_emissive_strength")]
        emissive_strength: Option<EmissiveStrength>,
        #[serde(rename = "KHR_materials_unlit")]
        unlit: Option<IgnoredAny>,
        #[serde(rename = "KHR_materials_pbrSpecularGlossiness")]
        specular_glossiness: Option<SpecularGlossiness>,
        #[serde(rename = "MSFT_lod")]
        lod: Lod,
    }
    Clearcoat {
        clearcoat_factor: f32,
        clearcoat_texture: Option<TextureUse>,
        clearcoat_roughness_factor: f32,
        clearcoat_roughness_texture: Option<TextureUse>,
        clearcoat_normal_texture: Option<TextureUse>,
    }
    EmissiveStrength {
        emissive_strength: Option<f32>,
    }
    SpecularGlossiness {
        diffuse_factor: Option<[f32; 4]>,
        diffuse_texture: Option<TextureUse>,
        glossiness_factor: Option<f32>,
    }
    TextureUseExtensions {
        #[serde(rename = "KHR_texture_transform")]
        transform: TextureTransform,
    }
    TextureTransform {
        offset: [f32; 2],
        rotation: f32,
        scale: Option<[f32; 2]>,
        tex_coord: Option<Whole>,
    }
    Texture {
        source: Option<Whole>,
        sampler: Option<Whole>,
        extensions: TextureExtensions,
    }
    TextureExtensions {
        #[serde(rename = "EXT_texture_webp")]
        webp: TextureSource,
        #[serde(rename = "KHR_texture_basisu")]
        basisu: TextureSource,
    }
    TextureSource {
        source: Option<Whole>,
    }
    Sampler {
        mag_filter: Whole,
        min_filter: Whole,
        wrap_s: Whole,
        wrap_t: Whole,
    }
    Image {
        name: Option<String>,
        uri: Option<String>,
        buffer_view: Option<Whole>,
    }
    Node {
        extras: serde_json::Value,
        name: Option<String>,
        children: Vec<Whole>,
        mesh: Option<Whole>,
        skin: Option<Whole>,
        weights: Vec<f32>,
        matrix: Option<[f32; 16]>,
        translation: Option<[f32; 3]>,
        rotation: Option<[f32; 4]>,
        scale: Option<[f32; 3]>,
        extensions: NodeExtensions,
    }
    NodeExtensions {
        #[serde(rename = "EXT_mesh_gpu_instancing")]
        instancing: Instancing,
        #[serde(rename = "KHR_lights_punctual")]
        light: LightUse,
        #[serde(rename = "MSFT_lod")]
        lod: Lod,
    }
    Skin {
        name: Option<String>,
        joints: Vec<Whole>,
        inverse_bind_matrices: Option<Whole>,
    }
    Animation {
        name: Option<String>,
        channels: Vec<Channel>,
        samplers: Vec<Keys>,
    }
    Target {
        node: Option<Whole>,
        path: String,
    }
    Instancing {
        attributes: Attributes,
    }
    Lod {
        ids: Vec<Whole>,
    }
    Scene {
        extras: serde_json::Value,
        name: Option<String>,
        nodes: Vec<Whole>,
    }
}

/// Declares objects whose keys are required unless they say otherwise.
macro_rules! strict_objects {
    ($($name:ident { $($(#[$meta:meta])* $field:ident: $kind:ty,)* })*) => {$(
        #[derive(Debug, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name { $($(#[$meta])* pub $field: $kind,)* }
    )*};
}

strict_objects! {
    View {
        buffer: Whole,
        #[serde(default)]
        byte_offset: Whole,
        byte_length: Whole,
        #[serde(default)]
        byte_stride: Whole,
        #[serde(default)]
        extensions: ViewExtensions,
    }
    Meshopt {
        buffer: Whole,
        #[serde(default)]
        byte_offset: Whole,
        byte_length: Whole,
        byte_stride: Whole,
        count: Whole,
        mode: String,
        filter: Option<String>,
    }
    Accessor {
        buffer_view: Option<Whole>,
        #[serde(default)]
        byte_offset: Whole,
        component_type: Whole,
        #[serde(default)]
        normalized: bool,
        count: Whole,
        #[serde(rename = "type")]
        shape: String,
        sparse: Option<Sparse>,
    }
    Sparse {
        count: Whole,
        indices: SparsePart,
        values: SparsePart,
    }
    SparsePart {
        buffer_view: Whole,
        #[serde(default)]
        byte_offset: Whole,
        #[serde(default)]
        component_type: Whole,
    }
    Channel {
        sampler: Whole,
        target: Target,
    }
    Keys {
        input: Whole,
        output: Whole,
        interpolation: Option<String>,
    }
    Draco {
        buffer_view: Whole,
        attributes: Attributes,
    }
    TextureUse {
        index: Whole,
        #[serde(default)]
        tex_coord: Whole,
        scale: Option<f32>,
        strength: Option<f32>,
        #[serde(default)]
        extensions: TextureUseExtensions,
    }
}

impl View {
    pub fn compression(&self) -> Option<&Meshopt> {
        self.extensions.meshopt_khr.as_ref().or(self.extensions.meshopt_ext.as_ref())
    }
}

impl Mesh {
    /// The most morph targets that any of its primitives has.
    pub fn target_count(&self) -> usize {
        self.primitives.iter().map(|primitive| primitive.targets.len()).max().unwrap_or(0)
    }
}

impl Primitive {
    pub fn mode(&self) -> usize {
        self.mode.map_or(TRIANGLES, |mode| mode.0)
    }
}
