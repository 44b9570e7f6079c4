//! Packs far levels into their blob.

use glam::{DAffine3, Vec3};
use wsg_formats::{Blob, BlobBuilder, Bounds, Clearcoat, Impostor, Node, PackedMesh};
use wsg_geometry::{Geometry, Level, Precision, pack_mesh};
use wsg_look::{FarGroup, FarImpostor, FarProxy, Maps};

use crate::bake::order;
use crate::error::Fallible;
use crate::model::widen;
use crate::output_format::OutputFormat;
use crate::{Material, Settings, Textures, texture};

/// The first of `groups` is the parent of the others.
pub(super) fn pack(
    groups: Vec<FarGroup>,
    settings: &Settings,
    format: OutputFormat,
) -> Fallible<Blob<Vec<u8>>> {
    // A `.glb` takes the texels as PNG images.
    let textures = if format == OutputFormat::Glb { Some(Textures::Rgba) } else { settings.textures };
    let mut packer = Packer { blob: BlobBuilder::new(), settings: Settings { textures, ..settings.clone() } };
    let origin = groups[0].center;
    for (index, group) in groups.into_iter().enumerate() {
        let (name, parent, offset) = match index {
            0 => ("whole".to_owned(), None, origin),
            _ => (format!("group {index}"), Some(0), group.center - origin),
        };
        let mesh = if group.levels.is_empty() { None } else { Some(packer.add_mesh(&name, group)?) };
        let parent_from_node = DAffine3::from_translation(offset).as_affine3a().to_cols_array_2d();
        let name = packer.blob.add_name(&name);
        packer.blob.add_node(Node { name, parent: parent.into(), mesh: mesh.into(), parent_from_node });
    }
    packer.blob.add_scene("", &[0]);
    Ok(Blob::open(packer.blob.to_bytes()?)?)
}

struct Packer {
    blob: BlobBuilder,
    settings: Settings,
}

impl Packer {
    fn add_mesh(
        &mut self,
        name: &str,
        FarGroup { levels, half_sides, mut radius, .. }: FarGroup,
    ) -> Fallible<u32> {
        let mut mesh = PackedMesh::default();
        let (mut reach, bias) = (half_sides.as_vec3(), self.settings.lod_bias());
        let level = |geometry: Geometry, error: f32, switch_error: f32| {
            let mut level = Level::new(vec![geometry]);
            (level.error, level.switch_error) = (error, (switch_error * bias).min(f32::MAX));
            level
        };
        let mut append = |packed: PackedMesh, material: u32| {
            for mut level in packed.levels {
                level.primitives[0].material = material.into();
                if let Some(last) = mesh.levels.last() {
                    (level.error, level.switch_error) =
                        (level.error.max(last.error), level.switch_error.max(last.switch_error));
                }
                mesh.levels.push(level);
            }
        };
        if let Some(maps) = levels.proxy_maps {
            let ordered = |FarProxy { mut geometry, error, switch_error, .. }| {
                order::for_cache(&mut geometry, true, order::Goal::Speed);
                level(order::for_fetch(geometry), error, switch_error)
            };
            let proxies: Vec<Level> = levels.proxies.into_iter().map(ordered).collect();
            let points = proxies.iter().flat_map(|level| &level.primitives[0].positions);
            // A thousandth more covers the rounding to 16 bits.
            radius = points.map(|&point| 1.001 * widen(point).length()).fold(radius, f64::max);
            let packed = pack_mesh(&proxies, Precision::Quantized)?;
            reach = reach.max(Vec3::from(packed.bounds.max)).max(-Vec3::from(packed.bounds.min));
            append(packed, self.add_material(&format!("{name}, proxies"), maps)?);
        }
        if let Some(FarImpostor { record, maps, switch_error, .. }) = levels.impostor {
            let material = self.add_material(&format!("{name}, impostor"), maps)?;
            self.blob.add_impostor(Impostor { material, ..record });
            append(
                pack_mesh(&[level(square(&record), switch_error, switch_error)], Precision::Exact)?,
                material,
            );
        }
        let radius = radius.min(reach.as_dvec3().length()) as f32;
        mesh.bounds =
            Bounds { center: [0.0; 3], radius: radius.next_up(), min: (-reach).into(), max: reach.into() };
        Ok(self.blob.add_mesh(name, mesh))
    }

    fn add_material(&mut self, name: &str, maps: Maps) -> Fallible<u32> {
        let mut material = Material { name: String::new(), record: maps.material, clearcoat: maps.clearcoat };
        let mut indices = Vec::new();
        for (content, mips) in maps.textures {
            let encoded =
                texture::encode_cast(content, maps.size, mips, material.record.alpha_mode, &self.settings);
            let name = format!("{name}, {content}");
            indices.push(self.blob.add_texture(&name, encoded.format, encoded.size, encoded.mips)?);
        }
        for slot in material.slots_mut() {
            slot.texture = slot.texture.get().map(|texture| indices[texture]).into();
        }
        let name = self.blob.add_name(name);
        let index = self.blob.add_material(wsg_formats::Material { name, ..material.record });
        if let Some(clearcoat) = material.clearcoat {
            self.blob.add_clearcoat(Clearcoat { material: index, ..clearcoat });
        }
        Ok(index)
    }
}

/// What a renderer turns to the viewer.
fn square(impostor: &Impostor) -> Geometry {
    let signs = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    let corner =
        |[x, y]: [f32; 2]| Vec3::from(impostor.center) + Vec3::from(impostor.radii) * Vec3::new(x, y, 0.0);
    let mut square = Geometry::new(signs.map(|it| corner(it).to_array()).to_vec(), vec![0, 1, 2, 0, 2, 3]);
    square.normals = Some(vec![Vec3::Z.into(); signs.len()]);
    square.uv0 = Some(signs.map(|[x, y]| [(1.0 + x) / 2.0, (1.0 - y) / 2.0]).to_vec());
    square
}
