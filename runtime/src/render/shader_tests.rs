//! Every shader passes naga, and its structs and constants match Rust's. No GPU is needed.

use std::collections::BTreeSet;
use std::mem::offset_of;

use naga::back::{PipelineConstants, hlsl, msl, pipeline_constants};
use naga::{TypeInner, valid};
use wsg_formats::PrimitiveDeformation;

use super::frame_record::{self as frame, FrameRecord};
use super::{DrawArgs, bloom, clusters, cull, cull_buffers, environment, output, pipelines, pyramid, sky};
use crate::scene::entities::upload;
use crate::scene::records::*;

const SHADERS: [&str; 9] = [
    bloom::SHADER,
    clusters::SHADER,
    cull::SHADER,
    environment::SHADER,
    output::SHADER,
    pipelines::SHADER,
    pyramid::SHADER,
    sky::SHADER,
    upload::SHADER,
];

/// Structs that Rust never fills as such: stage inputs and outputs, locals, and headers of arrays.
const WITHOUT_TWIN: [&str; 23] = [
    "Candidate",
    "Card",
    "CardCaster",
    "CardFragment",
    "CardSurface",
    "Changes",
    "Coat",
    "Counters",
    "Covered",
    "Cut",
    "CutRequest",
    "Cutout",
    "Cuts",
    "DrawTotal",
    "Fade",
    "Fragment",
    "Gate",
    "Member",
    "Ray",
    "Stored",
    "Surface",
    "Tap",
    "Vertex",
];

fn parse(source: &str) -> naga::Module {
    naga::front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)))
}

#[test]
fn every_shader_is_valid_and_translates_to_hlsl_and_msl() {
    for source in SHADERS {
        let module = parse(source);
        let mut validator =
            valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::default());
        let info =
            validator.validate(&module).unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
        // With every switch off and then on, no branch is left out.
        for (entry, value) in module.entry_points.iter().flat_map(|entry| [(entry, 0.0), (entry, 1.0)]) {
            let constants: PipelineConstants =
                module.overrides.iter().map(|it| (it.1.name.clone().unwrap(), value)).collect();
            let chosen = Some((entry.stage, entry.name.as_str()));
            let (module, info) =
                pipeline_constants::process_overrides(&module, &info, chosen, &constants).unwrap();
            let chosen = Some((entry.stage, entry.name.clone()));
            assert!(to_hlsl(&module, &info, chosen.clone()).contains(&entry.name));
            assert!(to_msl(&module, &info, chosen).contains(&entry.name));
        }
    }
}

type EntryPoint = Option<(naga::ShaderStage, String)>;

/// For shader model 5.1, the oldest that wgpu takes on DirectX 12.
fn to_hlsl(module: &naga::Module, info: &valid::ModuleInfo, entry_point: EntryPoint) -> String {
    let (mut text, options) = (String::new(), hlsl::Options::default());
    let written = hlsl::Writer::new(&mut text, &options, &hlsl::PipelineOptions { entry_point })
        .write(module, info, None);
    written.unwrap().entry_point_names.into_iter().for_each(|name| _ = name.unwrap());
    text
}

/// For Metal 2.0, of macOS 10.13.
fn to_msl(module: &naga::Module, info: &valid::ModuleInfo, entry_point: EntryPoint) -> String {
    let options = msl::Options { lang_version: (2, 0), ..Default::default() };
    let (text, written) = msl::write_string(
        module,
        info,
        &options,
        &msl::PipelineOptions { entry_point, ..Default::default() },
    )
    .unwrap();
    written.entry_point_names.into_iter().for_each(|name| _ = name.unwrap());
    text
}

#[test]
fn no_shader_file_is_left_out() {
    for folder in ["render", "render/clusters", "scene", "scene/entities"] {
        let files = std::fs::read_dir(format!("{}/src/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        for path in
            files.map(|file| file.unwrap().path()).filter(|it| it.extension() == Some("wgsl".as_ref()))
        {
            let text = std::fs::read_to_string(&path).unwrap();
            assert!(SHADERS.iter().any(|source| source.contains(&text)), "{path:?}");
        }
    }
}

/// A struct's name, its size, and the name and offset of each field.
type Layout = (String, usize, Vec<(String, usize)>);

macro_rules! layouts {
    ($($name:ident { $($field:ident)* })*) => {
        BTreeSet::<Layout>::from([$((
            stringify!($name).into(),
            size_of::<$name>(),
            vec![$((stringify!($field).into(), offset_of!($name, $field))),*],
        )),*])
    };
}

#[test]
fn struct_sizes_and_offsets_match_rusts() {
    use bloom::Step;
    use cull::ListRange;
    use output::Grading;
    let rust = layouts! {
        Instance { world_from_mesh mesh flags pose slot }
        Link { model_from_mesh slot model group part index }
        MeshRecord {
            center radius box_center first_level box_half level_count flags error_scale
            most_enlargement smallest_light_px
        }
        LevelRecord {
            step shadow_step kind triangles first_primitive stands_for first_cluster_group cluster_group_count
            streamed_levels switch_error pixel_error
        }
        ClusterGroupRecord { center radius switch_error shadow_error is_root }
        ClusterRecord { center cone half finer_group vertices indices primitive_and_count number }
        PrimitiveRecord {
            position_offset position_scale uv_offset uv_scale base_vertex vertex_count flags target_count
            first_influence_word first_morph_word material cluster_draw
        }
        Entry { index_count first_index base_vertex level_index level primitive_index }
        DrawGroupRecord { first_entry entry_count first_draw draw_count mirrored }
        MaterialRecord { factors textures uv_rows }
        MaterialFactors {
            base_color emissive alpha_cutoff metallic roughness normal_scale occlusion_strength clearcoat
            clearcoat_roughness clearcoat_normal_scale unlit
        }
        FrameRecord {
            clip_from_world viewer ray_from_clip cull_from_world planes shadow_from_world cascade_start cascade_end
            cascade_texel level_tints pyramids eye flags forward focal_px to_sun cascade_count sunlight environment
            last_eye fade_step pick_origin fade_shift pick_direction forced_group_level link_count
            light_count forced_level instance_count primitive_shift bucket_count group_count draw_count
            blended_count shadow_resolution shadow_start height_px cut_limit verdict_capacity candidate_capacity
            cluster_draw_count cluster_threads stamp
        }
        LightRecord { position range radiance cone_scale direction cone_offset }
        DrawArgs { index_count instance_count first_index base_vertex first_instance }
        ListRange { first count }
        Step { threshold coarser_share }
        Grading { origin exposure bloom_intensity }
    };
    let mut wgsl = BTreeSet::new();
    for module in SHADERS.map(parse) {
        for (_, it) in module.types.iter() {
            let (Some(name), TypeInner::Struct { members, span }) = (&it.name, &it.inner) else { continue };
            let fields: Vec<_> =
                members.iter().map(|it| (it.name.clone().unwrap(), it.offset as usize)).collect();
            let offset = |field: &str| fields.iter().find(|it| it.0 == field).unwrap().1 as u64;
            match name.as_str() {
                "Counters" => assert_eq!(
                    ["cut_count", "buckets"].map(offset),
                    [size_of::<cull_buffers::Tallies>() as u64, cull_buffers::BUCKETS_OFFSET]
                ),
                "Cuts" => assert_eq!(["each", "totals"].map(offset), clusters::CUTS_OFFSETS),
                "Candidate" => assert_eq!(u64::from(*span), clusters::CANDIDATE_BYTES),
                _ => {}
            }
            if !WITHOUT_TWIN.contains(&name.as_str()) {
                wgsl.insert((name.clone(), *span as usize, fields));
            }
        }
    }
    assert_eq!(wgsl.symmetric_difference(&rust).collect::<Vec<_>>(), Vec::<&Layout>::new());
}

#[test]
fn shared_constants_match_rusts() {
    let constants = [
        ("HIDDEN", Instance::HIDDEN),
        ("MIRRORED", Instance::MIRRORED),
        ("FORCED", Instance::FORCED),
        ("TINTED", Instance::TINTED),
        ("LINKED", Instance::LINKED),
        ("MOVED", Instance::MOVED),
        ("GROUP", Instance::GROUP),
        ("AWAKE", Instance::AWAKE),
        ("GROUPED", Instance::GROUPED),
        ("PROXY", LevelRecord::PROXY),
        ("IMPOSTOR", LevelRecord::IMPOSTOR),
        ("PICK_LIST", frame::PICK_LIST),
        ("RANK_BITS", frame::RANK_BITS),
        ("LEVEL_MASK", cull_buffers::LEVEL_MASK),
        ("TEXTURE_SLOTS", TEXTURE_SLOTS as u32),
        ("ENLARGE_LIGHTS", FrameRecord::ENLARGE_LIGHTS),
        ("FORCED_LEVEL_SHIFT", Instance::FORCED_LEVEL_SHIFT),
        ("GENERATION_SHIFT", Instance::GENERATION_SHIFT),
        ("POSE_HEADER", crate::scene::animation::poses::POSE_HEADER as u32),
        ("SKINNED", PrimitiveDeformation::SKINNED),
        ("MORPH_NORMALS", PrimitiveDeformation::MORPH_NORMALS),
        ("MORPH_TANGENTS", PrimitiveDeformation::MORPH_TANGENTS),
        ("LATE_LIST", frame::LATE_LIST),
        ("MAIN_LIST", frame::MAIN_LIST),
        ("FIRST_SHADOW_LIST", frame::FIRST_SHADOW_LIST),
        ("BLENDED_LIST", frame::BLENDED_LIST),
        ("CULL_OCCLUDED", FrameRecord::CULL_OCCLUDED),
        ("CULL_SHADED", FrameRecord::CULL_SHADED),
        ("SUN_PYRAMID", pyramid::Seen::FromSun as u32),
        ("TESTS_OCCLUSION", FrameRecord::TESTS_OCCLUSION),
        ("TINT_CLUSTERS", FrameRecord::TINT_CLUSTERS),
        ("BY_SCREEN_RADIUS", MeshRecord::BY_SCREEN_RADIUS),
        ("HAS_CLUSTERS", MeshRecord::HAS_CLUSTERS),
        ("CLUSTERS_READY", MeshRecord::CLUSTERS_READY),
        ("DOUBLE_SIDED", PrimitiveRecord::DOUBLE_SIDED),
        ("MAX_CUTS", cull_buffers::MAX_CUTS),
        ("PAGE_VERTEX_BITS", clusters::PAGE_VERTEX_BITS),
        ("SPARE_CANDIDATES", clusters::SPARE_CANDIDATES),
        ("CANDIDATE_WORDS", clusters::CANDIDATE_BYTES as u32 / 4),
        ("COUNT_BITS", ClusterRecord::COUNT_BITS),
        ("CLUSTER_WORDS", size_of::<ClusterRecord>() as u32 / 4),
        ("WINDOWS", frame::BLENDED_LIST + 1),
    ];
    for (name, value) in constants {
        assert!(SHADERS.concat().contains(&format!("const {name} = {value}u;")), "{name}");
    }
}
