//! PLY's header, and the reading of the values that it describes.

use rayon::prelude::*;
use wsg_geometry::MAX_TRIANGLES;

use crate::error::{Fallible, Locate, fail};
use crate::import::lines::{number, quoted};
use crate::limits::{MAX_ELEMENTS, check_count};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    F32,
    F64,
}

impl Scalar {
    fn named(name: &str) -> Fallible<Self> {
        Ok(match name {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => fail!("{} is not a PLY type", quoted(name)),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The value that stands for 1 in a colour.
    pub fn full_scale(self) -> f32 {
        match self {
            Self::F32 | Self::F64 => 1.0,
            Self::U16 => 65535.0,
            _ => 255.0,
        }
    }
}

pub(super) struct Property {
    pub name: String,
    /// For a list, the type of its length.
    pub length: Option<Scalar>,
    pub value: Scalar,
}

pub(super) struct Element {
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

#[derive(Default)]
pub(super) struct Header {
    pub elements: Vec<Element>,
    /// MeshLab's way of naming images.
    pub texture_files: Vec<String>,
    encoding: Option<Encoding>,
}

/// The values after the header.
pub(super) struct Body<'a> {
    encoding: Encoding,
    rest: &'a [u8],
}

impl Header {
    pub fn read(bytes: &[u8]) -> Fallible<(Self, Body<'_>)> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
        // The first line's ending is the header's, so that a binary body may start with either byte.
        let ending =
            match bytes.get(..3).filter(|magic| magic.eq_ignore_ascii_case(b"ply")).map(|_| &bytes[3..]) {
                Some([b'\r', next, ..]) if !matches!(next, b'\n' | b'\r') => b'\r',
                Some(_) => b'\n',
                None => fail!("not PLY: it does not start with `ply`"),
            };
        let (mut header, mut end) = (Self::default(), 0);
        for (index, line) in bytes.split_inclusive(|&byte| byte == ending).enumerate() {
            end += line.len();
            match (String::from_utf8_lossy(line).trim(), header.encoding) {
                ("end_header", Some(encoding)) => {
                    return Ok((header, Body { encoding, rest: &bytes[end..] }));
                }
                ("end_header", None) => fail!("its header has no `format`"),
                (line, _) if index > 0 => header.add(line).at(|| format!("line {}", index + 1))?,
                _ => {}
            }
        }
        fail!("truncated: it ends inside its header")
    }

    /// Weighs every element's count against the body and the limits, before any is read.
    pub fn check_counts(&self, body_size: usize) -> Fallible<()> {
        let mut bytes_left = body_size;
        for Element { name, count, properties } in &self.elements {
            // A list takes at least its length, and a value in text at least a byte.
            let least_size = |property: &Property| match self.encoding {
                Some(Encoding::Text) => 1,
                _ => property.length.unwrap_or(property.value).size(),
            };
            let Some(after) =
                bytes_left.checked_sub(count.saturating_mul(properties.iter().map(least_size).sum()))
            else {
                fail!("truncated: its header says {count} of `{name}`, but {bytes_left} bytes are left")
            };
            bytes_left = after;
            match name.as_str() {
                "vertex" => check_count("vertices", *count, MAX_ELEMENTS)?,
                "face" => check_count("faces", *count, MAX_TRIANGLES)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, line: &str) -> Fallible<()> {
        let mut add_property = |name: &str, length: Option<&str>, value| {
            let Some(element) = self.elements.last_mut() else {
                fail!("a property comes before any element")
            };
            let length = length.map(Scalar::named).transpose()?;
            element.properties.push(Property {
                name: name.to_lowercase(),
                length,
                value: Scalar::named(value)?,
            });
            Ok(())
        };
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["property", "list", length, value, name] => add_property(name, Some(length), value)?,
            ["property", value, name] => add_property(name, None, value)?,
            ["element", name, count] => {
                self.elements.push(Element {
                    name: name.to_lowercase(),
                    count: number(count)?,
                    properties: Vec::new(),
                });
            }
            ["format", "ascii", _] => self.encoding = Some(Encoding::Text),
            ["format", "binary_little_endian", _] => self.encoding = Some(Encoding::LittleEndian),
            ["format", "binary_big_endian", _] => self.encoding = Some(Encoding::BigEndian),
            ["comment", "TextureFile", ref name @ ..] if !name.is_empty() => {
                self.texture_files.push(name.join(" "))
            }
            [] | ["comment" | "obj_info", ..] => {}
            _ => fail!("{} is not a PLY header line", quoted(line)),
        }
        Ok(())
    }
}

impl Body<'_> {
    pub fn bytes_left(&self) -> usize {
        self.rest.len()
    }

    pub fn is_spent(&self) -> bool {
        self.rest.iter().all(|byte| byte.is_ascii_whitespace() || matches!(byte, 0 | 0x1a))
    }

    #[inline]
    pub fn next(&mut self, scalar: Scalar) -> Fallible<f64> {
        if self.encoding == Encoding::Text {
            return self.next_word(scalar);
        }
        let value = match scalar {
            Scalar::I8 => self.take().map(|bytes| i8::from_le_bytes(bytes).into()),
            Scalar::U8 => self.take().map(|bytes| u8::from_le_bytes(bytes).into()),
            Scalar::I16 => self.take().map(|bytes| i16::from_le_bytes(bytes).into()),
            Scalar::U16 => self.take().map(|bytes| u16::from_le_bytes(bytes).into()),
            Scalar::I32 => self.take().map(|bytes| i32::from_le_bytes(bytes).into()),
            Scalar::U32 => self.take().map(|bytes| u32::from_le_bytes(bytes).into()),
            Scalar::F32 => self.take().map(|bytes| f32::from_le_bytes(bytes).into()),
            Scalar::F64 => self.take().map(f64::from_le_bytes),
        };
        value.ok_or_else(truncated)
    }

    /// The indices of a whole element at once, if it is stored as scanners do: little-endian, and all triangles.
    pub fn next_triangles(&mut self, element: &Element) -> Option<Vec<u32>> {
        let [Property { length: Some(Scalar::U8), value: Scalar::I32 | Scalar::U32, .. }] =
            element.properties[..]
        else {
            return None;
        };
        let (records, rest) = self.rest.split_at_checked(element.count.checked_mul(13)?)?;
        let records = records.as_chunks::<13>().0.par_iter().with_min_len(1 << 14);
        let indices = |[_, indices @ ..]: &[u8; 13]| bytemuck::pod_read_unaligned::<[u32; 3]>(indices);
        // Anything odd is left to the general reader, which names the record.
        let is_plain =
            |record: &[u8; 13]| record[0] == 3 && indices(record).iter().all(|&index| index < 1 << 31);
        (self.encoding == Encoding::LittleEndian && records.clone().all(is_plain)).then(|| {
            self.rest = rest;
            records.map(indices).collect::<Vec<_>>().into_flattened()
        })
    }

    /// The next bytes, in little-endian order.
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (&(mut bytes), rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        if self.encoding == Encoding::BigEndian {
            bytes.reverse();
        }
        Some(bytes)
    }

    fn next_word(&mut self, scalar: Scalar) -> Fallible<f64> {
        let text = self.rest.trim_ascii_start();
        let (word, rest) = text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()));
        self.rest = rest;
        match (String::from_utf8_lossy(word), scalar) {
            (word, _) if word.is_empty() => Err(truncated()),
            // Going by way of f64 would round twice.
            (word, Scalar::F32) => number::<f32>(&word).map(f64::from),
            (word, _) => number(&word),
        }
    }
}

#[cold]
fn truncated() -> crate::error::Fault {
    crate::error::Fault::invalid("truncated: the file ends here")
}
