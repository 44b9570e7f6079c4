//! The showpiece: a crystal in a golden knot and a toothed ring, on an enamel vase and a stone plinth.

use glam::{DAffine3, DVec3};
use serde_json::{Value, json};
use wsg_geometry::{Geometry, shapes};

use crate::Gltf;
use crate::paint::{self, png};
use crate::surface::{add_face, add_part, around, cos, placed, sin, surface, tube};

const SIDES: u32 = 8;
const CRYSTAL_HEIGHT: f64 = 1.62;
const RING_RADIUS: f64 = 0.72;

pub fn build() -> Gltf {
    let mut gltf = Gltf::default();
    let [stone, runes, enamel, gold, copper, crystal_glow, ember] =
        materials(&mut gltf).map(|material| Some(gltf.push("materials", material)));
    gltf.json["extensionsUsed"] = json!(["KHR_materials_emissive_strength"]);
    let (plinth, band) = plinth();
    let mut ring = Geometry::default();
    add_part(&mut ring, &gear(RING_RADIUS, 28), placed(0.045, 0.17, CRYSTAL_HEIGHT));
    let parts = [
        (&plinth, stone),
        (&band, runes),
        (&vase(72, 30), enamel),
        (&goldwork(), gold),
        (&ring, copper),
        (&crystal(), crystal_glow),
    ];
    let body = gltf.mesh("reliquary", &parts);

    let mut orb = shapes::icosphere(0.045, 2);
    (orb.uv0, orb.tangents) = (None, None);
    let orb = gltf.mesh("ember", &[(&orb, ember)]);
    let place = |index: u32| {
        let translation =
            around((f64::from(2 * index) + 1.0) / f64::from(SIDES), 0.64, 0.405).as_vec3().to_array();
        gltf.push(
            "nodes",
            json!({ "name": format!("ember {index}"), "mesh": orb, "translation": translation }),
        )
    };
    let embers: Vec<_> = (0..SIDES / 2).map(place).collect();
    gltf.root(json!({ "name": "reliquary", "mesh": body, "children": embers }));
    gltf
}

fn materials(gltf: &mut Gltf) -> [Value; 7] {
    let plain = |name: &str, [r, g, b]: [f64; 3], metallic: f64, roughness: f64| {
        let pbr = json!({ "baseColorFactor": [r, g, b, 1.0], "metallicFactor": metallic, "roughnessFactor": roughness });
        json!({ "name": name, "pbrMetallicRoughness": pbr })
    };
    let glowing = |mut material: Value, color: [f64; 3], strength: f64| {
        material["emissiveFactor"] = json!(color);
        material["extensions"]["KHR_materials_emissive_strength"]["emissiveStrength"] = strength.into();
        material
    };
    let mut stone = plain("stone", [1.0; 3], 0.0, 0.85);
    stone["pbrMetallicRoughness"]["baseColorTexture"] = gltf.texture("stone", &png(128, paint::stone));
    stone["normalTexture"] = gltf.texture("stone normals", &png(128, paint::stone_normals));
    let mut runes = glowing(plain("runes", [0.02, 0.025, 0.035], 0.0, 0.4), [0.05, 0.6, 1.0], 6.0);
    runes["emissiveTexture"] = gltf.texture("runes", &png(256, paint::runes));
    let mut enamel = plain("enamel", [1.0; 3], 1.0, 1.0);
    enamel["pbrMetallicRoughness"]["baseColorTexture"] = gltf.texture("enamel", &png(128, paint::enamel));
    enamel["pbrMetallicRoughness"]["metallicRoughnessTexture"] =
        gltf.texture("enamel finish", &png(128, paint::enamel_finish));
    [
        stone,
        runes,
        enamel,
        plain("gold", [1.0, 0.72, 0.27], 1.0, 0.24),
        plain("copper", [0.86, 0.42, 0.26], 1.0, 0.36),
        glowing(plain("crystal", [0.3, 0.7, 1.0], 0.0, 0.12), [0.03, 0.45, 1.0], 3.5),
        glowing(plain("ember", [0.4, 0.1, 0.02], 0.0, 0.3), [1.0, 0.32, 0.04], 9.0),
    ]
}

/// The stepped stone, and the band of runes that is set into it.
fn plinth() -> (Geometry, Geometry) {
    const PROFILE: [[f64; 2]; 12] = [
        [0.0, 0.0],
        [0.95, 0.0],
        [0.95, 0.09],
        [0.92, 0.12],
        [0.74, 0.12],
        [0.74, 0.28],
        [0.79, 0.3],
        [0.79, 0.345],
        [0.765, 0.37],
        [0.5, 0.37],
        [0.47, 0.44],
        [0.0, 0.44],
    ];
    const BAND: usize = 4;
    let (mut stone, mut band, mut climbed) = (Geometry::default(), Geometry::default(), 0.0);
    for (step, &[low, high]) in PROFILE.array_windows().enumerate() {
        let length = libm::hypot(high[0] - low[0], high[1] - low[1]);
        for side in 0..SIDES {
            let corner = |[radius, y]: [f64; 2], across: f64| {
                around((f64::from(side) + across) / f64::from(SIDES), radius, y)
            };
            let places = [(low, -0.5, 0.0), (low, 0.5, 0.0), (high, 0.5, 1.0), (high, -0.5, 1.0)];
            let places: Vec<_> =
                places.into_iter().filter(|&(ring, across, _)| ring[0] > 0.0 || across < 0.0).collect();
            let uv = |&(ring, across, up): &([f64; 2], f64, f64)| match step {
                BAND => [across + 0.5, (f64::from(side % 4) + 1.0 - up) / 4.0],
                _ => [0.37 * f64::from(side) + 1.5 * across * ring[0], -2.0 * (climbed + up * length)],
            };
            let corners: Vec<_> = places.iter().map(|&(ring, across, _)| corner(ring, across)).collect();
            add_face(
                if step == BAND { &mut band } else { &mut stone },
                &corners,
                &places.iter().map(uv).collect::<Vec<_>>(),
            );
        }
        climbed += length;
    }
    (stone, band)
}

fn vase_radius(v: f64) -> f64 {
    let bump = |centre: f64, width: f64| libm::exp(-(v - centre) * (v - centre) / (width * width));
    0.1 + 0.2 * bump(0.0, 0.1) + 0.23 * bump(0.43, 0.2) + 0.14 * bump(1.02, 0.13)
}

pub fn vase(columns: u32, rows: u32) -> Geometry {
    let flutes = |u: f64, v: f64| 1.0 + 0.045 * cos(12.0 * u) * sin(v / 2.0);
    let mut vase =
        surface([columns, rows], |u, v| around(u + 0.1 * v, vase_radius(v) * flutes(u, v), 0.44 + 0.66 * v));
    vase.uv0.iter_mut().flatten().for_each(|uv| *uv = [uv[0] * 12.0, uv[1] * 5.0]);
    vase
}

/// The knot, the vase's two rims, and the bowl inside its mouth.
fn goldwork() -> Geometry {
    let path = |t: f64| around(3.0 * t, 0.39 + 0.14 * cos(5.0 * t), 0.0) + DVec3::Y * 0.44 * sin(5.0 * t);
    let curve = |t: f64| path(t).lerp(path(t).normalize() * 0.52, 0.75);
    let mut gold = Geometry::default();
    add_part(
        &mut gold,
        &tube([10, 330], curve, |point| point, |_, _| 0.03),
        placed(0.0, 0.0, CRYSTAL_HEIGHT),
    );
    for (v, thickness) in [(0.0, 0.03), (1.0, 0.025)] {
        let rim = tube([8, 48], |t| around(t, vase_radius(v), 0.0), |_| DVec3::Y, |_, _| thickness);
        add_part(&mut gold, &rim, placed(0.0, 0.0, 0.45 + 0.65 * v));
    }
    let bowl =
        surface([24, 3], |u, v| around(u, vase_radius(1.0) * (1.0 - 0.98 * v), 1.1 - 0.04 * v * (2.0 - v)));
    add_part(&mut gold, &bowl, DAffine3::IDENTITY);
    gold
}

/// A flat toothed ring about the y axis, all hard edges.
pub fn gear(radius: f64, teeth: u32) -> Geometry {
    let (inner, root, half) = (0.76 * radius, 0.9 * radius, 0.03 * radius);
    let outline = |index: u32| {
        let (within, reach) = [(0.0, root), (0.16, radius), (0.42, radius), (0.58, root)][index as usize % 4];
        ((f64::from(index / 4) + within) / f64::from(teeth), reach)
    };
    let mut gear = Geometry::default();
    for index in 0..4 * teeth {
        let ends = [outline(index), outline(index + 1)];
        let section = ends.map(|(turn, reach)| {
            [(reach, -half), (reach, half), (inner, half), (inner, -half)]
                .map(|(radius, y)| around(turn, radius, y))
        });
        for edge in 0..4 {
            let next = (edge + 1) % 4;
            add_face(
                &mut gear,
                &[section[0][edge], section[1][edge], section[1][next], section[0][next]],
                &[],
            );
        }
    }
    gear
}

fn crystal() -> Geometry {
    let point = |side: u32, radius: f64, y: f64| around(f64::from(side) / 6.0, radius, CRYSTAL_HEIGHT + y);
    let mut crystal = Geometry::default();
    for side in 0..6 {
        let [low, high] = [(0.13, -0.14), (0.16, 0.13)]
            .map(|(radius, y)| [point(side, radius, y), point(side + 1, radius, y)]);
        add_face(&mut crystal, &[point(0, 0.0, -0.34), low[1], low[0]], &[]);
        add_face(&mut crystal, &[low[0], low[1], high[1], high[0]], &[]);
        add_face(&mut crystal, &[high[0], high[1], point(0, 0.0, 0.33)], &[]);
    }
    crystal
}
