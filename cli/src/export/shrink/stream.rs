//! A buffer view that holds accessors of one kind, and its form under `EXT_meshopt_compression`.

use gltf::json::accessor::Type;
use serde_json::{Value, json};

use super::elements::Elements;
use crate::ErrorKind;
use crate::error::{Fallible, Fault, fail};
use crate::export::references::Usage;
use crate::model::ElementFormat;

const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;
/// The only version of the vertex codec that the extension allows. It has no levels of effort.
const VERTEX_CODEC_VERSION: i32 = 0;

/// What the accessors of a stream have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Layout {
    usage: Usage,
    component: u32,
    /// The bytes from one element to the next.
    stride: usize,
    /// The floats go through meshopt's exponential filter, which is exact on every CPU.
    is_filtered: bool,
}

impl Layout {
    pub fn of(elements: &Elements, usage: Usage, compresses: bool) -> Self {
        let size = elements.format.size();
        let is_vertex = matches!(usage, Usage::Attribute(_) | Usage::Offsets(_));
        Self {
            usage: match usage {
                Usage::Triangles if !compresses || !elements.count().is_multiple_of(3) => Usage::Indices,
                usage => usage,
            },
            component: elements.format.component.as_gl_enum(),
            stride: if is_vertex { size.next_multiple_of(4) } else { size },
            is_filtered: compresses && elements.exponent.is_some(),
        }
    }
}

pub(super) struct Stream {
    layout: Layout,
    format: ElementFormat,
    pub bytes: Vec<u8>,
}

impl Stream {
    pub fn new(layout: Layout, format: ElementFormat) -> Self {
        Self { layout, format, bytes: Vec::new() }
    }

    /// Returns the offset of the first element.
    pub fn append(&mut self, elements: &Elements) -> usize {
        let offset = self.bytes.len();
        match elements.exponent.filter(|_| self.layout.is_filtered) {
            Some(exponent) => {
                let mantissa = |value: f32| libm::scalbnf(value, -i32::from(exponent)) as i32 & 0xff_ffff;
                let words = elements.floats().into_iter().map(|it| i32::from(exponent) << 24 | mantissa(it));
                self.bytes.extend(words.flat_map(i32::to_le_bytes));
            }
            None if self.layout.stride == elements.format.size() => {
                self.bytes.extend_from_slice(&elements.bytes)
            }
            None => {
                self.bytes.resize(offset + elements.count() * self.layout.stride, 0);
                for (padded, element) in
                    self.bytes[offset..].chunks_mut(self.layout.stride).zip(elements.iter())
                {
                    padded[..element.len()].copy_from_slice(element);
                }
            }
        }
        if matches!(self.layout.usage, Usage::Data(_)) {
            self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        }
        offset
    }

    /// Its buffer view, but for where that lies.
    pub fn view(&self) -> Value {
        match self.layout.usage {
            Usage::Attribute(_) | Usage::Offsets(_) => {
                json!({ "byteStride": self.layout.stride, "target": ARRAY_BUFFER })
            }
            Usage::Triangles | Usage::Indices => json!({ "target": ELEMENT_ARRAY_BUFFER }),
            Usage::Data(_) => json!({}),
        }
    }

    /// The encoded bytes, and the extension's object, but for where those lie.
    pub fn compress(&self) -> Fallible<(Vec<u8>, Value)> {
        let Layout { ref usage, mut stride, is_filtered, .. } = self.layout;
        let (mode, encoded) = match usage {
            Usage::Triangles | Usage::Indices => {
                let format = ElementFormat { shape: Type::Scalar, ..self.format };
                let indices = Elements::new(format, self.bytes.clone()).indices()?;
                let vertex_count = indices.iter().max().map_or(0, |&last| last as usize + 1);
                match usage {
                    Usage::Triangles => ("TRIANGLES", meshopt::encode_index_buffer(&indices, vertex_count)),
                    _ => ("INDICES", meshopt::encode_index_sequence(&indices, vertex_count)),
                }
            }
            _ => {
                stride = if stride.is_multiple_of(4) { stride } else { 4 };
                ("ATTRIBUTES", encode_vertices(&self.bytes, stride)?)
            }
        };
        let mut extension = json!({ "mode": mode, "byteStride": stride, "count": self.bytes.len() / stride });
        if is_filtered {
            extension["filter"] = "EXPONENTIAL".into();
        }
        Ok((encoded.map_err(|error| Fault::new(ErrorKind::Internal, error))?, extension))
    }
}

/// The safe encoder takes the stride as a type. These are the sizes of glTF's elements, once padded.
fn encode_vertices(bytes: &[u8], stride: usize) -> Fallible<meshopt::Result<Vec<u8>>> {
    fn encode<const STRIDE: usize>(bytes: &[u8]) -> meshopt::Result<Vec<u8>> {
        meshopt::encode_vertex_buffer_level(bytes.as_chunks::<STRIDE>().0, 0, Some(VERTEX_CODEC_VERSION))
    }
    Ok(match stride {
        4 => encode::<4>(bytes),
        8 => encode::<8>(bytes),
        12 => encode::<12>(bytes),
        16 => encode::<16>(bytes),
        24 => encode::<24>(bytes),
        32 => encode::<32>(bytes),
        36 => encode::<36>(bytes),
        64 => encode::<64>(bytes),
        _ => fail!(Internal, "no accessor has elements of {stride} bytes"),
    })
}
