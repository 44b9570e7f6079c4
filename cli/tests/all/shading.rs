//! Lights and clearcoats, from glTF to a blob and back.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};

use glam::dvec4;
use serde_json::{Value, json};
use wsg_formats::{Attribute, Light, LightKind, Name, TextureFormat};
use wsg_testdata::{Gltf, png};

use crate::support::*;

/// A triangle, and a node with each of `lights`. The nodes come before their parent.
fn lit(lights: Value) -> Gltf {
    let mut geometry = triangle();
    geometry.normals = Some(vec![[0.0, 0.0, 1.0]; 3]);
    geometry.uv0 = Some(vec![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]);
    let mut gltf = Gltf::of(&geometry);
    let carrier = |index: usize| {
        let extensions = json!({ "KHR_lights_punctual": { "light": index } });
        json!({ "name": format!("lamp {index}"), "translation": [index, 2, 0], "extensions": extensions })
    };
    let count = lights.as_array().unwrap().len();
    let children: Vec<_> = (0..count).map(|index| gltf.push("nodes", carrier(index))).collect();
    gltf.root(json!({ "name": "ceiling", "children": children }));
    gltf.json["extensions"] = json!({ "KHR_lights_punctual": { "lights": lights } });
    gltf.json["extensionsUsed"] = json!(["KHR_lights_punctual"]);
    gltf
}

/// Every kind of light, on a material whose only textures are those of its clearcoat.
pub fn lit_and_coated() -> Gltf {
    let mut gltf = lit(json!([
        { "type": "directional", "name": "sun", "intensity": 3 },
        { "type": "point", "color": [1, 0.5, 0], "range": 8 },
        { "type": "spot", "spot": { "innerConeAngle": 0.25, "outerConeAngle": std::f64::consts::FRAC_PI_2 } },
    ]));
    let wear = gltf.texture("wear", &png(8, |u, v| dvec4(u, v, 0.0, 1.0)));
    let mut peel = gltf.texture("peel", &png(8, |u, _| dvec4(u, 0.5, 1.0, 1.0)));
    peel["scale"] = 0.5.into();
    peel["extensions"] = json!({ "KHR_texture_transform": { "offset": [0.25, 0], "scale": [4, 4] } });
    let coat = json!({
        "clearcoatFactor": 0.75,
        "clearcoatRoughnessFactor": 0.25,
        "clearcoatTexture": wear,
        "clearcoatRoughnessTexture": wear,
        "clearcoatNormalTexture": peel,
    });
    gltf.json["materials"] =
        json!([{ "name": "bare" }, { "name": "paint", "extensions": { "KHR_materials_clearcoat": coat } }]);
    gltf.json["meshes"][0]["primitives"][0]["material"] = 1.into();
    gltf.json["extensionsUsed"] =
        json!(["KHR_lights_punctual", "KHR_materials_clearcoat", "KHR_texture_transform"]);
    gltf
}

/// Each light without its references, after the names of its node and of itself.
fn lights(blob: &Owned) -> Vec<(&str, &str, Light)> {
    let described = |light: &Light| {
        let node = blob.name(blob.nodes()[light.node as usize].name);
        (node, blob.name(light.name), Light { node: 0, name: Name::default(), ..*light })
    };
    blob.lights().iter().map(described).collect()
}

#[test]
fn lights_stay_on_their_nodes_without_a_warning() {
    let (gltf, point) = (lit_and_coated(), Light::default());
    let spot = Light { kind: LightKind::Spot, inner_cone_angle: 0.25, outer_cone_angle: FRAC_PI_2, ..point };
    assert_eq!(
        lights(&bake(&gltf, &levels(1))),
        [
            ("lamp 0", "sun", Light { kind: LightKind::Directional, intensity: 3.0, ..point }),
            ("lamp 1", "", Light { color: [1.0, 0.5, 0.0], range: 8.0, ..point }),
            ("lamp 2", "", spot),
        ]
    );
    assert_eq!(warnings_of(&gltf), [""; 0]);
}

#[test]
fn light_values_are_brought_into_range() {
    let gltf = lit(json!([
        { "type": "point", "color": [4, 2, -1], "intensity": 10, "range": 0 },
        { "type": "spot", "intensity": -1, "spot": { "innerConeAngle": 3, "outerConeAngle": 2 } },
        { "type": "spot", "color": [3e38, 0, 0], "intensity": 3e38, "range": -1 },
    ]));
    let (blob, point) = (bake(&gltf, &levels(1)), Light::default());
    let [bright, wide, huge] = [0, 1, 2].map(|index| lights(&blob)[index].2);
    assert_eq!(bright, Light { color: [1.0, 0.5, 0.0], intensity: 40.0, ..point });
    assert_eq!(
        (wide.intensity, wide.inner_cone_angle, wide.outer_cone_angle),
        (0.0, FRAC_PI_2.next_down(), FRAC_PI_2)
    );
    assert_eq!(
        (huge.color, huge.intensity, huge.range, huge.outer_cone_angle),
        ([1.0, 0.0, 0.0], f32::MAX, Light::UNLIMITED_RANGE, FRAC_PI_4)
    );
}

#[test]
fn an_unknown_light_is_a_warning_and_a_missing_one_an_error() {
    let mut gltf = lit(json!([{ "type": "area", "name": "panel" }, { "type": "point" }]));
    assert_eq!(lights(&bake(&gltf, &levels(1))), [("lamp 1", "", Light::default())]);
    assert_eq!(
        warnings_of(&gltf),
        [r#"lights that are not directional, point or spot are left out (light "panel")"#]
    );
    gltf.json["nodes"][1]["extensions"]["KHR_lights_punctual"]["light"] = 2.into();
    assert_refused("a.glb", gltf.glb(), r#"node "lamp 0": light 2 does not exist"#);
}

#[test]
fn authored_levels_shine_with_the_lights_of_level_0_alone() {
    let mut gltf = lit(json!([{ "type": "point" }, { "type": "point", "intensity": 2 }]));
    for level in 0..2 {
        gltf.json["nodes"][1 + level]["name"] = format!("lamp_LOD{level}").into();
        gltf.json["nodes"][1 + level]["mesh"] = gltf.mesh("", &[(&triangle(), None)]).into();
    }
    assert_eq!(lights(&bake(&gltf, &levels(2))), [("lamp", "", Light::default())]);
    assert_eq!(
        warnings_of(&gltf),
        [r#"the lights of authored levels past level 0 are left out (node "lamp_LOD1")"#]
    );
}

#[test]
fn a_clearcoat_brings_its_textures_and_tangents() {
    let blob = bake(&lit_and_coated(), &levels(1));
    let [coat] = blob.clearcoats() else { panic!("{:?}", blob.clearcoats()) };
    assert_eq!((coat.material, coat.factor, coat.roughness, coat.normal_scale), (1, 0.75, 0.25, 0.5));
    assert_eq!((coat.normal_texture.offset, coat.normal_texture.scale), ([0.25, 0.0], [4.0; 2]));
    let textures = coat.slots().map(|slot| blob.textures()[slot.texture.get().unwrap()]);
    assert_eq!(
        textures.map(|texture| (blob.name(texture.name), texture.format)),
        [("wear", TextureFormat::Bc7), ("wear", TextureFormat::Bc7), ("peel", TextureFormat::Bc5)]
    );
    assert!(blob.textures().len() == 2 && blob.primitives()[0].attributes.contains(Attribute::Tangent));
}

#[test]
fn a_clearcoat_of_factor_0_leaves_no_trace() {
    let mut gltf = lit_and_coated();
    gltf.json["materials"][1]["extensions"]["KHR_materials_clearcoat"]["clearcoatFactor"] = 0.into();
    let switched_off = bake(&gltf, &levels(1));
    gltf.json["materials"][1]["extensions"] = json!({});
    assert!(switched_off.bytes() == bake(&gltf, &levels(1)).bytes());
}

#[test]
fn both_are_inspected_and_exported() {
    let scratch = Scratch::new();
    scratch.write("a.glb", lit_and_coated().glb());
    scratch.run("a.glb --strict").exits(0);
    scratch.run("inspect a.wsg").exits(0).prints("lights: 3\nmaterials with a clearcoat: 1\n");
    let json = scratch.run("inspect a.wsg --json").exits(0).out.replace([' ', '\n'], "");
    assert!(json.contains(r#""lights":3"#) && json.contains(r#""clearcoats":1"#), "{json}");
    scratch.run("export a.wsg --level 0 -o back.glb").exits(0);
    let (blob, back) = (scratch.blob("a.wsg"), bake_file(&scratch.path("back.glb"), &levels(1)));
    assert_eq!((lights(&back), back.clearcoats()), (lights(&blob), blob.clearcoats()));
}

#[test]
fn goldens_and_diffs_name_the_field_that_changed() {
    let (scratch, mut gltf) = (Scratch::new(), lit_and_coated());
    scratch.write("a.glb", gltf.glb());
    scratch.run("a.glb -o old.wsg").exits(0);
    scratch.run("check a.glb --golden goldens --update").exits(0);
    scratch.run("check a.glb --golden goldens").exits(0);
    gltf.json["extensions"]["KHR_lights_punctual"]["lights"][0]["intensity"] = 5.into();
    gltf.json["nodes"][2]["extensions"] = json!({});
    gltf.json["materials"][1]["extensions"]["KHR_materials_clearcoat"]["clearcoatFactor"] = 1.into();
    scratch.write("a.glb", gltf.glb());
    scratch.run("a.glb -o new.wsg").exits(0);
    for command in ["check a.glb --golden goldens", "diff old.wsg new.wsg"] {
        (scratch.run(command).exits(3))
            .prints(r#"node "lamp 0": light_intensity 3 -> 5"#)
            .prints(r#"node "lamp 1": light point -> none"#)
            .prints(r#"material "paint": clearcoat 0.75 -> 1"#);
    }
}
