//! Buffers and their views, with meshopt's compression undone.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::filters;
use super::schema::{Document, Meshopt, Whole};
use crate::error::{Fallible, Fault, Locate, fail};
use crate::import::Files;
use crate::limits::Allowance;

pub(crate) struct Buffers<'a> {
    pub document: &'a Document,
    pub allowance: Allowance,
    /// None for a buffer that no view reads, such as meshopt's fallback.
    buffers: Vec<Option<Cow<'a, [u8]>>>,
    decompressed_views: Vec<OnceLock<Fallible<Vec<u8>>>>,
}

impl<'a> Buffers<'a> {
    pub fn load(document: &'a Document, binary: Option<&'a [u8]>, files: &mut Files) -> Fallible<Self> {
        let mut buffers = vec![None; document.buffers.len()];
        for (view_index, view) in document.buffer_views.iter().enumerate() {
            let index = view.compression().map_or(view.buffer, |meshopt| meshopt.buffer);
            let buffer = index.of(&document.buffers, "buffer").at(|| format!("buffer view {view_index}"))?;
            if buffers[index.0].is_some() {
                continue;
            }
            let context = || format!("buffer {}", index.0);
            let bytes = match (&buffer.uri, binary) {
                (Some(uri), _) => Cow::Owned(files.read_uri(uri).at(context)?),
                (None, Some(binary)) if index.0 == 0 => Cow::Borrowed(binary),
                (None, _) => fail!("{}: it has no uri, and is not the file's binary chunk", context()),
            };
            if bytes.len() < buffer.byte_length.0 {
                let name =
                    buffer.uri.as_deref().filter(|uri| !uri.starts_with("data:")).unwrap_or("its data");
                fail!(
                    "{}: {name} is truncated: {} bytes of {}",
                    context(),
                    bytes.len(),
                    buffer.byte_length.0
                );
            }
            buffers[index.0] = Some(bytes);
        }
        let decompressed_views = document.buffer_views.iter().map(|_| OnceLock::new()).collect();
        Ok(Self {
            document,
            allowance: Allowance::for_input(files.bytes_read()),
            buffers,
            decompressed_views,
        })
    }

    fn slice(&self, buffer: Whole, offset: Whole, length: Whole) -> Fallible<&[u8]> {
        let bytes = self.buffers[buffer.0].as_deref().unwrap_or_default();
        let Some(slice) = bytes.get(offset.0..).and_then(|rest| rest.get(..length.0)) else {
            fail!(
                "it runs past buffer {}: {} bytes from byte {}, of {}",
                buffer.0,
                length.0,
                offset.0,
                bytes.len()
            )
        };
        Ok(slice)
    }

    /// A view's bytes, and its stride, which is 0 where the elements are packed tightly.
    pub fn view(&self, index: Whole) -> Fallible<(&[u8], usize)> {
        let view = index.of(&self.document.buffer_views, "buffer view")?;
        let bytes = match view.compression() {
            None => self.slice(view.buffer, view.byte_offset, view.byte_length),
            Some(meshopt) => {
                let decompressed = self.decompressed_views[index.0].get_or_init(|| self.decompress(meshopt));
                decompressed.as_deref().map_err(Fault::clone)
            }
        };
        Ok((bytes.at(|| format!("buffer view {}", index.0))?, view.byte_stride.0))
    }

    /// meshopt's decoders trust the count and the stride, so both are checked here.
    fn decompress(&self, meshopt: &Meshopt) -> Fallible<Vec<u8>> {
        let encoded = self.slice(meshopt.buffer, meshopt.byte_offset, meshopt.byte_length)?;
        let (count, stride) = (meshopt.count.0, meshopt.byte_stride.0);
        let decoded = match (meshopt.mode.as_str(), stride) {
            ("ATTRIBUTES", _) => decode_vertices(encoded, count, stride)?,
            ("TRIANGLES", _) if count % 3 != 0 => {
                fail!("meshopt: {count} indices do not make whole triangles")
            }
            ("TRIANGLES", 2) => meshopt::decode_index_buffer::<u16>(encoded, count).map(into_bytes),
            ("TRIANGLES", 4) => meshopt::decode_index_buffer::<u32>(encoded, count).map(into_bytes),
            ("INDICES", 2) => meshopt::decode_index_sequence::<u16>(encoded, count).map(into_bytes),
            ("INDICES", 4) => meshopt::decode_index_sequence::<u32>(encoded, count).map(into_bytes),
            (mode, _) => fail!("meshopt has no mode {mode} with a byteStride of {stride}"),
        };
        let Ok(mut bytes) = decoded else { fail!("its meshopt stream is damaged") };
        filters::undo(meshopt.filter.as_deref().unwrap_or("NONE"), stride, &mut bytes)?;
        Ok(bytes)
    }
}

fn into_bytes<T: bytemuck::Pod>(values: Vec<T>) -> Vec<u8> {
    bytemuck::cast_slice(&values).to_vec()
}

/// The safe decoder takes the stride as a type.
fn decode_vertices(encoded: &[u8], count: usize, stride: usize) -> Fallible<meshopt::Result<Vec<u8>>> {
    #[derive(Clone)]
    #[repr(transparent)]
    struct Element<const WORDS: usize>([[u8; 4]; WORDS]);

    impl<const WORDS: usize> Default for Element<WORDS> {
        fn default() -> Self {
            Self([[0; 4]; WORDS])
        }
    }

    fn decode<const WORDS: usize>(encoded: &[u8], count: usize) -> meshopt::Result<Vec<u8>> {
        let elements = meshopt::decode_vertex_buffer::<Element<WORDS>>(encoded, count)?;
        let mut bytes = Vec::with_capacity(count * WORDS * 4);
        for element in &elements {
            bytes.extend_from_slice(element.0.as_flattened());
        }
        Ok(bytes)
    }

    macro_rules! by_words {
        ($($words:literal)*) => {
            match (stride / 4, stride % 4) {
                $(($words, 0) => Ok(decode::<$words>(encoded, count)),)*
                _ => fail!("meshopt needs a byteStride that is a multiple of 4 up to 256, not {stride}"),
            }
        };
    }
    by_words!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
        33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64)
}
