//! Writing textures, into the blob or into files of their own.

use super::{BlobBuilder, push};
use crate::container::SECTION_ALIGNMENT;
use crate::{FormatError, Name, Tag, Texture, TextureDigest, TextureFormat};

impl BlobBuilder {
    /// Appends a texture of `[width, height]` texels. `mips` are laid out as [`Mip`](crate::Mip) says, largest first.
    pub fn add_texture(
        &mut self,
        name: &str,
        format: TextureFormat,
        [width, height]: [u32; 2],
        mips: Vec<Vec<u8>>,
    ) -> Result<u32, FormatError> {
        let offset = self.texels.size.next_multiple_of(SECTION_ALIGNMENT as usize) as u64;
        let mut texture =
            Texture { name: Name::default(), format, width, height, mip_count: mips.len() as u32, offset };
        if !texture.mips().map(|mip| mip.range.len()).eq(mips.iter().map(Vec::len)) {
            let record = self.tables.textures.len();
            return Err(FormatError::InvalidField { tag: Tag::TEXTURES, record, field: "mip length" });
        }
        texture.name = self.add_name(name);
        self.tables.texture_digests.push(TextureDigest::of(&texture, mips.iter().map(Vec::as_slice)));
        self.texels.push(Vec::new(), SECTION_ALIGNMENT as usize);
        for mip in mips {
            self.texels.push(mip, 1);
        }
        Ok(push(&mut self.tables.textures, texture))
    }

    /// Takes the textures out, each into a blob of its own, once all have been added. Write those beside this one, under
    /// their [file names](TextureDigest::file_name), and compress them if it is.
    pub fn share_textures(&mut self) -> Result<Vec<(TextureDigest, BlobBuilder)>, FormatError> {
        let mut pieces = std::mem::take(&mut self.texels.pieces).into_iter().map(|(_, bytes)| bytes);
        self.tables.textures_are_shared = !self.tables.textures.is_empty();
        let own_blob = |(it, &digest): (&Texture, &TextureDigest)| {
            // The first piece is its padding.
            let (mut file, mips) =
                (Self::new(), pieces.by_ref().skip(1).take(it.mip_count as usize).collect());
            file.add_texture("", it.format, [it.width, it.height], mips).and(Ok((digest, file)))
        };
        self.tables.textures.iter().zip(&self.tables.texture_digests).map(own_blob).collect()
    }
}
