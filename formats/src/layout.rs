//! The named vertex layouts, and how to read a vertex back out of each.

use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};

/// A vertex attribute. Its discriminant is the shader location that the runtime gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// Position, in mesh units.
    Position = 0,
    /// Unit normal.
    Normal = 1,
    /// First set of texture coordinates.
    Uv0 = 2,
    /// Unit tangent, and the bitangent's sign.
    Tangent = 3,
    /// Second set of texture coordinates.
    Uv1 = 4,
    /// Linear RGBA.
    Color = 5,
}

/// The attributes that hold data. The other fields of a layout hold [`Vertex::default`]'s values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct AttributeSet(u32);

impl AttributeSet {
    /// Whether `attribute` is in the set.
    pub fn contains(self, attribute: Attribute) -> bool {
        self.0 >> attribute as u32 & 1 == 1
    }

    /// Whether every attribute of this set is in `other`.
    pub fn is_subset(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

impl FromIterator<Attribute> for AttributeSet {
    fn from_iter<I: IntoIterator<Item = Attribute>>(attributes: I) -> Self {
        Self(attributes.into_iter().fold(0, |bits, attribute| bits | 1 << attribute as u32))
    }
}

/// How a field is stored. Each is the wgpu vertex format of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "wgpu's names")]
pub enum Encoding {
    Float32x2,
    Float32x3,
    Float32x4,
    Unorm16x2,
    Unorm16x4,
    /// A unit vector, folded onto an octahedron.
    Snorm16x2,
}

impl Encoding {
    /// Size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Unorm16x2 | Self::Snorm16x2 => 4,
            Self::Float32x2 | Self::Unorm16x4 => 8,
            Self::Float32x3 => 12,
            Self::Float32x4 => 16,
        }
    }
}

/// Where one attribute lies in a vertex, and in which encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// What it holds.
    pub attribute: Attribute,
    /// How it is stored.
    pub encoding: Encoding,
    /// Bytes from the start of the vertex.
    pub offset: usize,
}

/// The interleaved layout of a primitive's vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
#[non_exhaustive]
pub enum VertexLayout {
    /// Position and normal: 24 bytes.
    Plain = 0,
    /// Position, normal and one UV set: 32 bytes.
    Textured = 1,
    /// Position, normal and colour: 40 bytes.
    Colored = 2,
    /// Position, normal, one UV set and tangent: 48 bytes.
    NormalMapped = 3,
    /// Every attribute: 72 bytes.
    Full = 4,
    /// [`Plain`](Self::Plain) in 12 bytes.
    PlainQuantized = 5,
    /// [`Textured`](Self::Textured) in 16 bytes.
    TexturedQuantized = 6,
    /// [`Colored`](Self::Colored) in 20 bytes.
    ColoredQuantized = 7,
    /// [`NormalMapped`](Self::NormalMapped) in 20 bytes.
    NormalMappedQuantized = 8,
    /// [`Full`](Self::Full) in 32 bytes.
    FullQuantized = 9,
}

impl VertexLayout {
    /// Every layout: the exact ones from small to large, then the quantized ones.
    pub const ALL: &[Self] = &[
        Self::Plain,
        Self::Textured,
        Self::Colored,
        Self::NormalMapped,
        Self::Full,
        Self::PlainQuantized,
        Self::TexturedQuantized,
        Self::ColoredQuantized,
        Self::NormalMappedQuantized,
        Self::FullQuantized,
    ];

    /// The smallest layout that holds `attributes`.
    pub fn smallest_for(attributes: AttributeSet, quantized: bool) -> Self {
        let fits =
            |layout: &&Self| layout.is_quantized() == quantized && attributes.is_subset(layout.attributes());
        Self::ALL.iter().find(fits).copied().unwrap_or(if quantized {
            Self::FullQuantized
        } else {
            Self::Full
        })
    }

    /// Whether the fields are 16-bit integers that a [`Dequantization`] maps back.
    pub fn is_quantized(self) -> bool {
        self as u32 >= Self::PlainQuantized as u32
    }

    /// The attributes that have a field.
    pub fn attributes(self) -> AttributeSet {
        self.fields().map(|field| field.attribute).collect()
    }

    /// The fields, in order and without gaps.
    pub fn fields(self) -> impl Iterator<Item = Field> {
        use Attribute::*;
        let attributes: &[Attribute] = match self {
            Self::Plain | Self::PlainQuantized => &[Position, Normal],
            Self::Textured | Self::TexturedQuantized => &[Position, Normal, Uv0],
            Self::Colored | Self::ColoredQuantized => &[Position, Normal, Color],
            Self::NormalMapped | Self::NormalMappedQuantized => &[Position, Normal, Uv0, Tangent],
            Self::Full | Self::FullQuantized => &[Position, Normal, Uv0, Tangent, Uv1, Color],
        };
        attributes.iter().scan(0, move |next, &attribute| {
            let encoding = match (attribute, self.is_quantized()) {
                (Position | Normal, false) => Encoding::Float32x3,
                (Uv0 | Uv1, false) => Encoding::Float32x2,
                (Tangent | Color, false) => Encoding::Float32x4,
                (Position | Color, true) => Encoding::Unorm16x4,
                (Normal | Tangent, true) => Encoding::Snorm16x2,
                (Uv0 | Uv1, true) => Encoding::Unorm16x2,
            };
            let offset = std::mem::replace(next, *next + encoding.size());
            Some(Field { attribute, encoding, offset })
        })
    }

    /// Bytes from one vertex to the next.
    pub fn stride(self) -> usize {
        self.fields().map(|field| field.encoding.size()).sum()
    }

    /// As [`decode`](Self::decode), for the positions alone, which is faster.
    pub fn decode_positions(
        self,
        bytes: &[u8],
        ranges: Dequantization,
    ) -> impl ExactSizeIterator<Item = [f32; 3]> {
        bytes.chunks_exact(self.stride()).map(move |bytes| match self.is_quantized() {
            false => bytemuck::pod_read_unaligned(&bytes[..Encoding::Float32x3.size()]),
            true => ranges.position(read_lanes(Encoding::Unorm16x4, bytes)),
        })
    }

    /// Reads each whole vertex in `bytes`.
    pub fn decode(self, bytes: &[u8], ranges: Dequantization) -> impl ExactSizeIterator<Item = Vertex> {
        bytes.chunks_exact(self.stride()).map(move |bytes| {
            let mut vertex = Vertex::default();
            // A quantized tangent's sign rides in the position's fourth lane.
            let mut sign_lane = 1.0;
            for field in self.fields() {
                let [x, y, z, w] =
                    read_lanes(field.encoding, &bytes[field.offset..][..field.encoding.size()]);
                let uv = |set: usize| {
                    [0, 1].map(|i| ranges.uv_offset[set][i] + ranges.uv_scale[set][i] * [x, y][i])
                };
                match (field.attribute, self.is_quantized()) {
                    (Attribute::Position, false) => vertex.position = [x, y, z],
                    (Attribute::Position, true) => {
                        vertex.position = ranges.position([x, y, z, w]);
                        sign_lane = w;
                    }
                    (Attribute::Normal, _) => vertex.normal = [x, y, z],
                    (Attribute::Tangent, false) => vertex.tangent = [x, y, z, w],
                    (Attribute::Tangent, true) => vertex.tangent = [x, y, z, sign_lane * 2.0 - 1.0],
                    (Attribute::Uv0, false) => vertex.uv0 = [x, y],
                    (Attribute::Uv0, true) => vertex.uv0 = uv(0),
                    (Attribute::Uv1, false) => vertex.uv1 = [x, y],
                    (Attribute::Uv1, true) => vertex.uv1 = uv(1),
                    (Attribute::Color, _) => vertex.color = [x, y, z, w],
                }
            }
            vertex
        })
    }
}

fn read_lanes(encoding: Encoding, bytes: &[u8]) -> [f32; 4] {
    let mut lanes = [0.0; 4];
    match encoding {
        Encoding::Float32x2 | Encoding::Float32x3 | Encoding::Float32x4 => {
            bytemuck::bytes_of_mut(&mut lanes)[..bytes.len()].copy_from_slice(bytes);
        }
        Encoding::Unorm16x2 | Encoding::Unorm16x4 => {
            for (lane, &word) in lanes.iter_mut().zip(bytes.as_chunks().0) {
                *lane = f32::from(u16::from_le_bytes(word)) / 65535.0;
            }
        }
        Encoding::Snorm16x2 => {
            let [x, y] =
                bytemuck::pod_read_unaligned::<[i16; 2]>(bytes).map(|v| (f32::from(v) / 32767.0).max(-1.0));
            let z = 1.0 - x.abs() - y.abs();
            let [x, y] = [x, y].map(|v| v - (-z).max(0.0).copysign(v));
            let length = (x * x + y * y + z * z).sqrt();
            lanes = [x / length, y / length, z / length, 0.0];
        }
    }
    lanes
}

/// Maps a quantized primitive's unit-range fields back: `offset + scale * field`.
/// It is the identity, the default, for the exact layouts.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Dequantization {
    /// The position that 0 stands for.
    pub position_offset: [f32; 3],
    /// The extent that 1 stands for.
    pub position_scale: [f32; 3],
    /// The coordinates that 0 stands for, per UV set.
    pub uv_offset: [[f32; 2]; 2],
    /// The extent that 1 stands for, per UV set.
    pub uv_scale: [[f32; 2]; 2],
}

impl Dequantization {
    fn position(&self, lanes: [f32; 4]) -> [f32; 3] {
        [0, 1, 2].map(|i| self.position_offset[i] + self.position_scale[i] * lanes[i])
    }
}

impl Default for Dequantization {
    fn default() -> Self {
        Self {
            position_offset: [0.0; 3],
            position_scale: [1.0; 3],
            uv_offset: [[0.0; 2]; 2],
            uv_scale: [[1.0; 2]; 2],
        }
    }
}

/// A decoded vertex. The default holds the values of absent attributes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "one field an `Attribute`")]
pub struct Vertex {
    pub position: [f32; 3],
    pub normal: [f32; 3],
    pub uv0: [f32; 2],
    pub tangent: [f32; 4],
    pub uv1: [f32; 2],
    pub color: [f32; 4],
}

impl Default for Vertex {
    fn default() -> Self {
        Self {
            position: [0.0; 3],
            normal: [0.0, 0.0, 1.0],
            uv0: [0.0; 2],
            tangent: [1.0, 0.0, 0.0, 1.0],
            uv1: [0.0; 2],
            color: [1.0; 4],
        }
    }
}
