//! Textures by their content, and those that lie in files of their own.

use std::sync::Arc;

use super::Blob;
use crate::compression::zeros;
use crate::{Bulk, FormatError, Tag, TextureDigest};

impl<B> Blob<B> {
    /// The digest of the texture with this index, unless the blob was written without.
    pub fn texture_digest(&self, texture: usize) -> Option<TextureDigest> {
        self.tables().texture_digests.get(texture).copied()
    }

    /// Whether its textures lie in files beside it, which other blobs may use too.
    pub fn has_shared_textures(&self) -> bool {
        self.tables().textures_are_shared
    }

    /// The name of the file that holds the texture with this index, if that is shared. It is made of the texture's digest,
    /// so it is never a path.
    pub fn texture_file(&self, texture: usize) -> Option<String> {
        Some(
            self.texture_digest(texture)
                .filter(|_| self.has_shared_textures())?
                .file_name(self.is_compressed()),
        )
    }

    /// Opens the [file](Self::texture_file) of a shared texture, and checks every texel. It is a blob with that texture alone.
    pub fn open_texture_file<T: AsRef<[u8]>>(&self, texture: usize, file: T) -> Result<Blob<T>, FormatError> {
        let (file, wanted) = (Blob::open(file)?, &self.textures()[texture]);
        let is_alike = |it: &crate::Texture| {
            (it.format, it.width, it.height, it.mip_count)
                == (wanted.format, wanted.width, wanted.height, wanted.mip_count)
        };
        let own = file.textures().first().filter(|it| is_alike(it)).ok_or(FormatError::WrongTexture)?;
        match Some(TextureDigest::of(own, [&*file.read(Bulk::Texels, own.texel_range())?]))
            == self.texture_digest(texture)
        {
            true => Ok(file),
            false => Err(FormatError::WrongTexture),
        }
    }
}

impl<B: AsRef<[u8]>> Blob<B> {
    /// Takes in its shared textures, if it has any, so that [`texel_bytes`](Self::texel_bytes) has them as any blob does.
    /// `read` gives the bytes of the file of a name.
    pub fn supply_textures<T: AsRef<[u8]>, E: From<FormatError>>(
        &mut self,
        mut read: impl FnMut(&str) -> Result<T, E>,
    ) -> Result<(), E> {
        let mut files = Vec::new();
        for (index, name) in (0..).map_while(|index| Some((index, self.texture_file(index)?))) {
            let file = self.open_texture_file(index, read(&name)?);
            files.push(file.map_err(|cause| FormatError::InTextureFile { name, cause: Box::new(cause) })?);
        }
        if files.is_empty() {
            return Ok(());
        }
        // Only now has each size been borne out by a file.
        let mut texels = zeros(Tag::TEXELS, self.bulk_size(Bulk::Texels))?;
        for (texture, file) in self.textures().iter().zip(files) {
            texels[texture.texel_range()]
                .copy_from_slice(&file.texel_bytes()[file.textures()[0].texel_range()]);
        }
        let contents = Arc::get_mut(&mut self.contents)
            .expect("only a far blob shares its contents, and it shares no textures");
        contents.decoded[Bulk::Texels as usize] = Some(texels);
        Ok(())
    }

    pub(super) fn verify_textures(&self) -> Result<(), FormatError> {
        let is_supplied = !self.has_shared_textures() || !self.texel_bytes().is_empty();
        for (record, (texture, &digest)) in
            self.textures().iter().zip(&self.tables().texture_digests).enumerate()
        {
            if is_supplied
                && TextureDigest::of(texture, [&self.texel_bytes()[texture.texel_range()]]) != digest
            {
                return Err(FormatError::InvalidField { tag: Tag::TEXTURE_DIGESTS, record, field: "digest" });
            }
        }
        Ok(())
    }
}
