//! Models of balls, whose far levels follow from their equations and owe nothing to the baker.

use std::ops::Range;
use std::sync::LazyLock;

use wsg_runtime::formats::{
    self, Blob, BlobBuilder, FarMember, FarSubstitute, Impostor, Node, TextureFormat,
};
use wsg_runtime::geometry::{Level, Precision, pack_mesh};
use wsg_runtime::prelude::*;

use crate::support::*;

const FRAMES: u32 = 9;
const FRAME_SIDE: u32 = 32;

#[derive(Clone, Copy)]
pub struct Ball {
    pub name: &'static str,
    pub center: Vec3,
    pub radius: f32,
    pub color: Vec3,
    /// Of the white light that it gives off.
    pub glow: f32,
    /// Whether it is polished metal, and not matte.
    pub is_shiny: bool,
}

pub const fn ball(name: &'static str, [x, y, z]: [f32; 3], radius: f32, color: Vec3) -> Ball {
    Ball { name, center: Vec3::new(x, y, z), radius, color, glow: 0.0, is_shiny: false }
}

pub struct Group {
    pub parent: Option<u32>,
    /// Those that it stands in for. A later group takes them from an earlier one.
    pub balls: Range<usize>,
    /// Of its proxies, which have 80 and then 20 triangles a ball.
    pub proxy_errors: &'static [f32],
    pub impostor_error: Option<f32>,
}

pub const TRIO: [Ball; 3] = [
    ball("red", [-0.5, 0.1, 0.1], 0.5, Vec3::new(0.8, 0.1, 0.1)),
    ball("green", [0.6, 0.1, 0.0], 0.4, Vec3::new(0.1, 0.8, 0.1)),
    ball("blue", [0.2, 0.7, -0.2], 0.3, Vec3::new(0.1, 0.1, 0.8)),
];

/// In a rig's first view, its three far levels come in from about 7.6, 17 and 32 units.
pub const TRIO_GROUP: Group =
    Group { parent: None, balls: 0..3, proxy_errors: &[0.04, 0.1], impostor_error: Some(0.2) };

pub fn trio() -> &'static Blob<Vec<u8>> {
    static BLOB: LazyLock<Blob<Vec<u8>>> = LazyLock::new(|| model(&TRIO, &[TRIO_GROUP]));
    &BLOB
}

fn matte(color: Vec3) -> formats::Material {
    formats::Material {
        base_color: color.extend(1.0).into(),
        metallic: 0.0,
        roughness: 0.8,
        ..Default::default()
    }
}

fn finish_of(ball: &Ball, color: Vec3) -> formats::Material {
    if ball.is_shiny {
        formats::Material { metallic: 1.0, roughness: 0.1, ..matte(color) }
    } else {
        matte(color)
    }
}

/// A node of 1280 triangles for each ball. Level 2 of the whole shows the first group's first proxy, if it has one.
pub fn model(balls: &[Ball], groups: &[Group]) -> Blob<Vec<u8>> {
    let far = (!groups.is_empty()).then(|| far_blob(balls, groups));
    finish(&with_far(balls, groups, far))
}

pub fn with_far(balls: &[Ball], groups: &[Group], far: Option<Blob<Vec<u8>>>) -> BlobBuilder {
    let (mut builder, mut members) = (BlobBuilder::new(), Vec::new());
    for (index, ball) in balls.iter().enumerate() {
        let mut mesh = packed(vec![shapes::icosphere(1.0, 3)], Precision::Exact);
        let material = formats::Material {
            emissive: [1.0; 3],
            emissive_strength: ball.glow,
            ..finish_of(ball, ball.color)
        };
        mesh.levels[0].primitives[0].material = builder.add_material(material).into();
        let mesh = builder.add_mesh(ball.name, mesh);
        let transform =
            Affine3A::from_translation(ball.center) * Affine3A::from_scale(Vec3::splat(ball.radius));
        let node = add_node(&mut builder, ball.name, Some(mesh), transform);
        let group = groups.iter().rposition(|group| group.balls.contains(&index));
        members.extend(group.map(|group| FarMember { node, group: group as u32 }));
    }
    let has_proxy = groups.first().is_some_and(|group| !group.proxy_errors.is_empty());
    let substitutes = [FarSubstitute { model_level: 2, group: 0, far_level: 0 }];
    far.into_iter().for_each(|far| builder.set_far(far, &members, &substitutes[..usize::from(has_proxy)]));
    builder
}

fn far_blob(balls: &[Ball], groups: &[Group]) -> Blob<Vec<u8>> {
    let (mut builder, mut origins) = (BlobBuilder::new(), Vec::new());
    let proxy_material = builder.add_material(matte(Vec3::ONE));
    for group in groups {
        let origin = balls[group.balls.start].center;
        let balls: Vec<_> =
            balls[group.balls.clone()].iter().map(|it| Ball { center: it.center - origin, ..*it }).collect();
        let (mut levels, mut materials) = (Vec::new(), Vec::new());
        for (&error, splits) in group.proxy_errors.iter().zip([1, 0]) {
            levels.push((merged(&balls, splits), error));
            materials.push(proxy_material);
        }
        if let Some(error) = group.impostor_error {
            let impostor = add_impostor(&mut builder, &balls);
            let mut square = quad(2.0);
            let fit = |corner: &mut [f32; 3]| {
                *corner =
                    (Vec3::from(*corner) * Vec3::from(impostor.radii) + Vec3::from(impostor.center)).into()
            };
            square.positions.iter_mut().for_each(fit);
            levels.push((square, error));
            materials.push(impostor.material);
        }
        let mesh = (!levels.is_empty()).then(|| {
            // The members come last, only to be held by the bounds.
            let all = levels.iter().map(|it| it.0.clone()).chain([merged(&balls, 2)]);
            let precision = if group.parent.is_some() { Precision::Quantized } else { Precision::Exact };
            let mut mesh =
                pack_mesh(&all.map(|it| Level::new(vec![it])).collect::<Vec<_>>(), precision).unwrap();
            mesh.levels.pop();
            for ((level, (_, error)), material) in mesh.levels.iter_mut().zip(&levels).zip(materials) {
                (level.error, level.switch_error, level.primitives[0].material) =
                    (*error, *error, material.into());
            }
            builder.add_mesh("far", mesh)
        });
        let offset = origin - group.parent.map_or(Vec3::ZERO, |parent| origins[parent as usize]);
        let parent_from_node = Affine3A::from_translation(offset).to_cols_array_2d();
        builder.add_node(Node {
            parent: group.parent.into(),
            mesh: mesh.into(),
            parent_from_node,
            ..Default::default()
        });
        origins.push(origin);
    }
    finish(&builder)
}

fn merged(balls: &[Ball], splits: u32) -> Geometry {
    let (unit, mut all) = (shapes::icosphere(1.0, splits), Geometry::default());
    for ball in balls {
        all.indices.extend(unit.indices.iter().map(|index| index + all.positions.len() as u32));
        all.positions
            .extend(unit.positions.iter().map(|&it| (ball.center + Vec3::from(it) * ball.radius).to_array()));
        all.normals.get_or_insert_default().extend(&unit.positions);
        all.colors
            .get_or_insert_default()
            .extend(unit.positions.iter().map(|_| ball.color.extend(1.0).to_array()));
    }
    all
}

/// The colour and coverage, the normal and height, and the glow where a line meets the balls, or passes nearest.
fn trace(balls: &[Ball], origin: Vec3, toward: Vec3, texel: f32) -> [Vec4; 3] {
    let meet = |ball: &Ball| {
        let closest = (ball.center - origin).dot(toward) / toward.length_squared();
        let miss = (origin + toward * closest).distance(ball.center);
        let height = closest + (ball.radius.powi(2) - miss.powi(2)).max(0.0).sqrt() / toward.length();
        ((miss - ball.radius) / texel, height, *ball)
    };
    let (miss, height, ball) = (balls.iter().map(meet))
        .min_by(|a, b| a.0.max(0.0).total_cmp(&b.0.max(0.0)).then(b.1.total_cmp(&a.1)))
        .unwrap();
    let normal = (origin + toward * height - ball.center).normalize();
    let coverage = (0.5 - balls.iter().map(|it| meet(it).0).fold(miss, f32::min)).clamp(0.0, 1.0);
    [ball.color.extend(coverage), normal.extend(height) * 0.5 + 0.5, Vec4::splat(f32::from(ball.glow > 0.0))]
}

fn add_impostor(builder: &mut BlobBuilder, balls: &[Ball]) -> Impostor {
    let corners = balls.iter().map(|it| (it.center - it.radius, it.center + it.radius));
    let (min, max) = corners.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap();
    let (center, half) = (min.midpoint(max), (max - min) / 2.0);
    let reach = merged(balls, 1)
        .positions
        .iter()
        .map(|&it| ((Vec3::from(it) - center) / half).length())
        .fold(0.0, f32::max);
    let radii = half * reach * 1.1;
    let mut impostor = Impostor { material: 0, frames: FRAMES, center: center.into(), radii: radii.into() };

    let mut side = FRAMES * FRAME_SIDE;
    let texel = |index: u32| {
        let at = [index % side, index / side];
        let [right, up, toward] =
            impostor.frame_axes(at.map(|it| it / FRAME_SIDE)).map(|it| Vec3::from(it) * radii);
        let [x, y] = at.map(|it| ((it % FRAME_SIDE) as f32 + 0.5) / FRAME_SIDE as f32 * 2.0 - 1.0);
        trace(balls, center + right * x - up * y, toward, (right.length() + up.length()) / FRAME_SIDE as f32)
    };
    let (mut texels, mut mips): (Vec<_>, [Vec<Vec<u8>>; 3]) =
        ((0..side * side).map(texel).collect(), Default::default());
    while side >= FRAMES * 4 {
        for (map, mips) in mips.iter_mut().enumerate() {
            mips.push(
                texels
                    .iter()
                    .flat_map(|it| it[map].to_array().map(|it| (it * 255.0).round() as u8))
                    .collect(),
            );
        }
        side /= 2;
        let mean = |index: u32| {
            let four = [0, 1, 2 * side, 2 * side + 1]
                .map(|it| texels[(index / side * 4 * side + index % side * 2 + it) as usize]);
            let weight = |it: &[Vec4; 3]| it[0].w + 1e-3;
            let mut mean = [0, 1, 2].map(|map| {
                four.iter().map(|it| it[map] * weight(it)).sum::<Vec4>()
                    / four.iter().map(weight).sum::<f32>()
            });
            mean[0].w = four.iter().map(|it| it[0].w).sum::<f32>() / 4.0;
            mean
        };
        texels = (0..side * side).map(mean).collect();
    }
    let [color, normal, glow] = mips
        .map(|mips| builder.add_texture("", TextureFormat::Rgba8, [FRAMES * FRAME_SIDE; 2], mips).unwrap());
    let emissive_strength = balls.iter().map(|ball| ball.glow).fold(0.0, f32::max);
    let mut material = formats::Material {
        alpha_mode: AlphaMode::Mask,
        emissive: [1.0; 3],
        emissive_strength,
        ..finish_of(&balls[0], Vec3::ONE)
    };
    (material.base_color_texture.texture, material.normal_texture.texture) = (color.into(), normal.into());
    material.emissive_texture.texture = glow.into();
    impostor.material = builder.add_material(material);
    builder.add_impostor(impostor);
    impostor
}
