//! What a model costs from inside, where only clusters save anything, and whether the pictures look right.

use std::path::PathBuf;

use wsg_runtime::formats::Blob;
use wsg_runtime::prelude::*;

use super::meter::Meter;
use crate::Fallible;

const SIZE: [u32; 2] = [1920, 1080];
const FOV_Y: f32 = std::f32::consts::FRAC_PI_3;
/// The side of the square in the middle of the picture that is judged.
const JUDGED_SIDE: usize = 400;
const STATIONS: usize = 5;
/// Occlusion is learnt from the frames before.
const FRAMES: usize = 3;

/// The middles of slices across the first mesh's longest side, and that side's direction. In a tunnel they are inside.
fn stations(blob: &Blob<Vec<u8>>) -> Fallible<(Vec<Vec3>, Vec3)> {
    let mesh = blob.meshes().first().ok_or("the model has no mesh")?;
    let (min, size) =
        (Vec3::from(mesh.bounds.min), Vec3::from(mesh.bounds.max) - Vec3::from(mesh.bounds.min));
    let along = if size.x > size.z { Vec3::X } else { Vec3::Z };
    let primitives = blob.primitives_of(&blob.levels_of(mesh)[0]);
    let points = primitives.iter().flat_map(|it| blob.vertices_of(it)).map(|it| Vec3::from(it.position));
    let mut sums = [(Vec3::ZERO.as_dvec3(), 0.0); STATIONS];
    for point in points {
        let slice = ((point - min).dot(along) / size.dot(along) * STATIONS as f32) as usize;
        let (sum, count) = &mut sums[slice.min(STATIONS - 1)];
        (*sum, *count) = (*sum + point.as_dvec3(), *count + 1.0);
    }
    Ok((sums.iter().filter(|it| it.1 > 0.0).map(|(sum, count)| (sum / count).as_vec3()).collect(), along))
}

pub fn table(paths: &[PathBuf]) -> Fallible {
    let gpu = Gpu::headless()?;
    println!(
        "| model | looking | triangles | in shadows | both, without clusters | share | wrong | limit |\n|---|---|---|---|---|---|---|---|"
    );
    for path in paths {
        let blob = super::baked(path, Default::default())?;
        let ((eyes, along), mut meter) = (stations(&blob)?, Meter::new(&gpu)?);
        let (mut scene, mut renderer) = (Scene::new(&gpu), Renderer::new(&gpu, RendererConfig::default())?);
        let (model, judged) = (scene.load_blob(&blob)?, meter.load(&blob)?);
        scene.spawn_model(model, Affine3A::IDENTITY)?;
        let level_zero = blob.triangle_count(&blob.levels_of(&blob.meshes()[0])[0]);
        let directions = [
            ("ahead", along),
            ("back", -along),
            ("aside", along.cross(Vec3::Y)),
            ("down", along * 0.3 - Vec3::Y),
        ];
        for (name, direction) in directions {
            let cameras = |fov_y| {
                let lens = Camera::default().with_projection(Projection::Perspective { fov_y, near: 0.05 });
                eyes.iter().map(move |&eye| lens.looking_at(eye, eye + direction))
            };
            let mut sums = [0.0; 3];
            for camera in cameras(FOV_Y) {
                scene.camera = camera;
                for _ in 0..FRAMES {
                    renderer.render_to_image(&mut scene, SIZE[0], SIZE[1])?;
                }
                let (seen, casting) = (renderer.stats().drawn(), renderer.stats().shadows);
                // Around the eye, a mesh without clusters is at level 0 in every pass.
                let counts =
                    [seen.triangles, casting.triangles, (seen.instances + casting.instances) * level_zero];
                sums = std::array::from_fn(|index| sums[index] + counts[index] as f64);
            }
            let [seen, casting, whole] = sums.map(|sum| sum / eyes.len() as f64);
            let judged_fov = 2.0 * ((FOV_Y / 2.0).tan() * JUDGED_SIDE as f32 / SIZE[1] as f32).atan();
            let truth = meter.truth_from(judged, cameras(judged_fov), JUDGED_SIDE)?;
            println!(
                "| {} | {name} | {seen:.0} | {casting:.0} | {whole:.0} | {:.3} | {:.2} | {:.2} |",
                path.file_stem().unwrap_or_default().display(),
                (seen + casting) / whole,
                meter.cost(&truth, judged, Some(1.0))?.wrong,
                truth.limit
            );
        }
    }
    println!();
    Ok(())
}
