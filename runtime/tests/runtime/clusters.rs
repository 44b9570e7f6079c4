//! Huge meshes: the cut of clusters that is drawn, and its culling.

mod streaming;

use std::sync::LazyLock;

use wsg_runtime::formats::{Blob, BlobBuilder, PackedMesh};
use wsg_runtime::geometry::{
    ClusterOptions, Level, LevelOptions, Quantization, Targets, build_clusters, generate_levels,
    pack_clustered,
};
use wsg_runtime::prelude::*;
use wsg_runtime::{Culling, Image, wgpu};

use crate::support::*;

/// A closed, bumpy ball of about unit radius, whose faces look inward.
fn cave(splits: u32) -> Geometry {
    let mut cave = shapes::icosphere(1.0, splits);
    for position in &mut cave.positions {
        let [x, y, z] = *position;
        let bumps =
            (5.0 * x).sin() * (4.0 * y + 1.0).sin() * (6.0 * z).cos() + 0.1 * (23.0 * (x + y * z)).sin();
        *position = (Vec3::from(*position) * (1.0 + 0.15 * bumps)).into();
    }
    cave.indices.as_chunks_mut::<3>().0.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    cave.normals = None;
    cave.with_derived_normals(wsg_runtime::geometry::Shading::Crease(3.0))
}

/// With one coarse level of 200 triangles.
fn clustered(mut primitives: Vec<Geometry>, quantization: Option<Quantization>) -> PackedMesh {
    let hierarchy = build_clusters(&mut primitives, &ClusterOptions::default()).unwrap();
    let mut levels =
        generate_levels(&primitives, &LevelOptions::new(Targets::Triangles(vec![200]))).unwrap().levels;
    levels.insert(0, Level::new(primitives));
    pack_clustered(&levels, &hierarchy, quantization).unwrap()
}

const CAVE_TRIANGLES: u64 = 81_920;
static CAVE: LazyLock<Blob<Vec<u8>>> = LazyLock::new(|| blob_of([clustered(vec![cave(6)], None)]));

/// Nothing that is drawn has this colour.
const VOID: Vec3 = Vec3::new(1.0, 0.0, 1.0);

fn holes(image: &Image) -> usize {
    pixels(image).filter(|(.., [red, green, _])| red.saturating_sub(*green) > 40).count()
}

impl Rig {
    /// Spawns a model's first mesh around the camera.
    fn enter(&mut self, model: ModelId) -> (MeshId, Entity) {
        let mesh = self.scene.model_meshes(model).unwrap()[0];
        self.scene.background = VOID;
        self.scene.camera =
            Camera::default().with_projection(Projection::Perspective { fov_y: 1.2, near: 0.01 });
        self.look([0.5, 0.1, 0.0], [0.5, 0.0, -1.0]);
        (mesh, self.scene.spawn(mesh, Affine3A::IDENTITY).unwrap())
    }

    fn enter_cave(&mut self) -> (MeshId, Entity) {
        let model = self.scene.load_blob(&CAVE).unwrap();
        self.enter(model)
    }

    /// The picture, and the triangles of the camera and of the shadows, once occlusion has settled.
    fn settled(&mut self) -> (Image, [u64; 2]) {
        let [.., image] = [(); 3].map(|()| self.render());
        let stats = self.renderer.stats();
        (image, [stats.drawn().triangles, stats.shadows.triangles])
    }

    /// One frame, which waits for no page.
    fn glimpse(&mut self) -> Image {
        let texture = self.texture(wgpu::TextureFormat::Rgba8UnormSrgb, self.size, |_| {});
        self.renderer.render(&mut self.scene, &texture.create_view(&Default::default())).unwrap();
        self.gpu.read_image(&texture).unwrap()
    }

    fn look_anywhere(&mut self, random: &mut fastrand::Rng) {
        let eye = random_point(random) * 0.45;
        self.look(eye, eye + random_point(random));
    }

    fn level_zero(&mut self) -> Image {
        self.renderer.set_lod_enabled(false);
        let image = self.render();
        self.renderer.set_lod_enabled(true);
        image
    }
}

#[test]
fn from_inside_a_tenth_of_the_triangles_give_the_same_picture_on_default_limits() {
    let mut rig = Rig::limited(|it| it.required_limits = wgpu::Limits::default()).with_shadows();
    rig.configure(|config| config.msaa = true);
    let (_, entity) = rig.enter_cave();
    let whole = rig.level_zero();
    let stats = rig.renderer.stats().clone();
    assert_eq!(stats.drawn().triangles, CAVE_TRIANGLES);

    let (image, [seen, casting]) = rig.settled();
    assert!(10 * (seen + casting) < CAVE_TRIANGLES + stats.shadows.triangles, "{seen} and {casting}");
    assert!(differing(&image, &whole, 12) < 128 * 128 / 50, "{}", differing(&image, &whole, 12));
    assert_eq!((rig.renderer.stats().drawn().instances, rig.level_of(entity)), (1, 0));
}

#[test]
fn no_cut_has_a_crack_from_inside_whatever_the_transform() {
    let (mut rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(1));
    rig.configure(|config| config.msaa = true);
    let (_, entity) = rig.enter_cave();
    for round in 0..40 {
        let scale = Vec3::new(if round % 2 == 0 { 1.0 } else { -1.0 }, 1.0 + 3.0 * random.f32(), 1.0);
        let transform =
            Affine3A::from_scale_rotation_translation(scale, random_rotation(&mut random), Vec3::ZERO);
        rig.scene.set_transform(entity, transform).unwrap();
        rig.scene.set_lod_policy(LodPolicy::PixelError(0.05 * (7.0 * random.f32()).exp2())).unwrap();
        rig.look_anywhere(&mut random);
        // The first is drawn from whatever pages the pool happens to have.
        assert_eq!([holes(&rig.glimpse()), holes(&rig.render())], [0; 2], "in round {round}");
    }
    assert!(rig.scene.cluster_pool().pages > 10);
}

#[test]
fn each_kind_of_culling_saves_clusters_and_changes_no_pixel() {
    let mut rig = Rig::new().with_shadows();
    rig.scene.sun.shadow_distance = 8.0;
    rig.scene.set_lod_policy(LodPolicy::PixelError(0.2)).unwrap();
    rig.enter_cave();
    rig.add(&quad(0.3), Material::default(), at(0.45, 0.1, -0.25));
    let roof = Affine3A::from_rotation_translation(Quat::from_rotation_x(-1.57), Vec3::new(-20.0, 2.0, 0.0));
    rig.add(&quad(41.0), Material::default(), roof);
    let kinds = [(false, false), (true, false), (true, true)];
    let [none, frustum, all] = kinds.map(|(frustum, occlusion)| {
        let mut culling = Culling::NONE;
        (culling.frustum, culling.occlusion) = (frustum, occlusion);
        rig.configure(|config| config.culling = culling);
        rig.settled()
    });
    assert_eq!([differing(&none.0, &frustum.0, 0), differing(&none.0, &all.0, 0)], [0; 2]);
    for pass in 0..2 {
        let counts = [&none, &frustum, &all].map(|it| it.1[pass]);
        assert!(counts.is_sorted_by(|more, fewer| 10 * fewer < 9 * more), "{counts:?} in pass {pass}");
    }
}

#[test]
fn clusters_of_level_zero_look_as_level_zero_does_in_every_layout_with_masks_and_mirroring() {
    let mut builder = BlobBuilder::new();
    let cutout = wsg_runtime::formats::Material {
        alpha_mode: AlphaMode::Mask,
        alpha_cutoff: 0.5,
        ..Default::default()
    };
    let whole = cave(4);
    let of_position = |value: fn([f32; 3]) -> [f32; 4]| whole.positions.iter().map(move |&it| value(it));
    let slices = whole.indices.chunks(whole.indices.len() / 5).enumerate().map(|(layout, indices)| {
        let mut slice = Geometry::new(whole.positions.clone(), indices.into());
        slice.normals.clone_from(&whole.normals);
        let colors =
            of_position(|[x, y, z]| [x.abs().min(1.0), 1.0, z.abs().min(1.0), (9.0 * y).sin().abs()]);
        let uvs = of_position(|[x, y, z]| [x + z, y, 0.0, 0.0]).map(|it| [it[0], it[1]]);
        slice.colors = [2, 4].contains(&layout).then(|| colors.collect());
        slice.uv0 = [1, 3, 4].contains(&layout).then(|| uvs.clone().collect());
        slice.uv1 = (layout == 4).then(|| uvs.map(|[u, v]| [v, 2.0 * u]).collect());
        slice.tangents = (layout >= 3).then(|| {
            of_position(|[x, _, z]| Vec3::new(z, 0.1, -x).normalize().extend(-1.0).into()).collect()
        });
        slice
    });
    let slices: Vec<_> = slices.collect();
    for quantization in [None, Some(Quantization::default())] {
        builder.add_mesh("", clustered(slices.clone(), quantization));
    }
    builder.add_material(cutout);
    let blob = finish(&builder);
    let layouts: std::collections::BTreeSet<_> = blob.primitives().iter().map(|it| it.layout).collect();
    assert_eq!(layouts.len(), 10);

    let mut rig = Rig::new().with_shadows();
    rig.configure(|config| config.msaa = true);
    let model = rig.scene.load_blob(&blob).unwrap();
    let mut material = rig.scene.material(rig.scene.model_materials(model).unwrap()[0]).unwrap().clone();
    let texels = [[255, 90, 200, 255], [90, 255, 220, 255], [128, 30, 255, 255], [30, 128, 255, 255]];
    let texture = rig.scene.create_texture([2, 2], texels.as_flattened(), false).unwrap();
    (material.base_color_texture, material.normal_texture) = (Some(texture.into()), Some(texture.into()));
    material.occlusion_texture = Some(texture.into());
    material.occlusion_texture.iter_mut().for_each(|it| it.uv_set = 1);
    let material = rig.scene.create_material(material).unwrap();
    for (mesh, side) in rig.scene.model_meshes(model).unwrap().to_vec().into_iter().zip([-1.0, 1.0]) {
        rig.scene.set_mesh_material(mesh, material).unwrap();
        for (y, scale) in [(-1.0, Vec3::ONE), (1.0, Vec3::new(1.0, 1.0, -1.0))] {
            rig.scene.spawn(mesh, at(side, y, 0.0) * Affine3A::from_scale(scale)).unwrap();
        }
    }
    rig.size = [512, 128];
    rig.scene.set_lod_policy(LodPolicy::PixelError(1e-4)).unwrap();
    rig.look_flat(2.0);
    let (whole, image) = (rig.level_zero(), rig.render());
    assert!(
        covered(&whole) > 10_000
            && rig
                .renderer
                .debug_dump(&rig.scene)
                .unwrap()
                .draws
                .iter()
                .all(|it| it.args.instance_count == 0)
    );
    assert!(differing(&whole, &image, 2) < 20, "{}", differing(&whole, &image, 2));
}

#[test]
fn a_mesh_that_fits_in_the_view_or_is_forced_is_drawn_whole_and_reads_no_page() {
    let mut rig = Rig::new();
    let (_, entity) = rig.enter_cave();
    rig.scene.set_lod_policy(LodPolicy::PixelError(0.01)).unwrap();
    rig.scene.set_forced_level(entity, Some(0)).unwrap();
    assert_eq!(rig.settled().1[0], CAVE_TRIANGLES);
    rig.scene.set_forced_level(entity, None).unwrap();
    rig.look([0.0, 0.0, 4.0], [0.0; 3]);
    assert_eq!((rig.settled().1[0], rig.scene.cluster_pool().pages), (CAVE_TRIANGLES, 0));
}

#[test]
fn clusters_are_picked_and_tinted() {
    let mut rig = Rig::new();
    let (_, entity) = rig.enter_cave();
    let plain = rig.render();
    rig.renderer.view_mut().request_pick([30, 90]);
    rig.configure(|config| config.debug.cluster_tint = true);
    let tinted = rig.render();
    assert_eq!(rig.renderer.view_mut().take_pick().unwrap().entity, Some(entity));
    let hues = |image: &Image| {
        let hue = |(.., [red, green, blue]): (u32, u32, [u8; 3])| {
            (red / 40 > green / 40, green / 40 > blue / 40, blue / 40 > red / 40 + 1)
        };
        pixels(image).map(hue).collect::<std::collections::BTreeSet<_>>().len()
    };
    assert!(hues(&tinted) >= 5 && hues(&plain) <= 3, "{} and {}", hues(&tinted), hues(&plain));
}

#[test]
fn a_frame_without_room_for_its_cuts_draws_coarser_whole_ones() {
    // Room for 682 clusters.
    let mut rig = Rig::limited(|it| it.required_limits.max_storage_buffer_binding_size = 1 << 20);
    rig.configure(|config| config.culling = Culling::NONE);
    rig.scene.set_lod_policy(LodPolicy::PixelError(0.02)).unwrap();
    let (mesh, _) = rig.enter_cave();
    let alone = rig.settled().1[0];
    for count in [3, 400] {
        for _ in 0..count {
            rig.scene.spawn(mesh, Affine3A::from_scale(Vec3::splat(1.5))).unwrap();
        }
        let (image, [triangles, _]) = rig.settled();
        let instances = rig.renderer.stats().drawn().instances;
        assert_eq!((holes(&image), instances), (0, rig.scene.entity_count() as u64));
        assert!(triangles < alone * instances / 2, "{triangles} for {instances}, and {alone} for one");
    }
}
