//! How much each textured level differs from level 0 in pictures, beside the peer's level of the same size.

use wsg_geometry::{Geometry, LevelOptions, Targets, generate_levels};

use crate::picture::{Prop, difference, views};
use crate::{Fallible, RATIOS, geometric_mean, peer};

/// Normal and UV weights. The peer gets whichever suits each row best.
const PEER_WEIGHTS: [(f32, f32); 6] =
    [(0.1, 1.0), (0.5, 1.0), (1.0, 1.0), (0.1, 10.0), (0.5, 10.0), (1.0, 10.0)];

pub fn table(models: &[(String, Vec<Prop>)]) -> Fallible {
    println!("| model | triangles | peer's | difference | peer's | ratio |\n|---|---|---|---|---|---|");
    let mut ratios = Vec::new();
    for (name, props) in models {
        let source: Vec<_> = props.iter().map(|prop| prop.primitives.clone()).collect();
        let reference = views(props, &source);
        let score = |meshes: &[Vec<Geometry>]| {
            let triangles: usize = meshes.iter().flatten().map(Geometry::triangle_count).sum();
            (triangles, difference(&reference, &views(props, meshes)))
        };
        let options = LevelOptions::new(Targets::Ratios(RATIOS.to_vec()));
        let chains: Vec<_> =
            source.iter().map(|mesh| generate_levels(mesh, &options)).collect::<Result<_, _>>()?;
        let mut ours = source.clone();
        for step in 0..RATIOS.len() {
            for (mesh, level) in ours.iter_mut().zip(chains.iter().map(|chain| chain.levels.get(step))) {
                level.inspect(|level| mesh.clone_from(&level.primitives));
            }
            let theirs = |(normal, uv): (f32, f32)| {
                let primitive = |(source, ours): (&Geometry, &Geometry)| {
                    peer::simplify_textured(source, ours.triangle_count(), normal, uv)
                };
                let mesh =
                    |(source, ours): (&Vec<_>, &Vec<_>)| source.iter().zip(ours).map(primitive).collect();
                score(&source.iter().zip(&ours).map(mesh).collect::<Vec<_>>())
            };
            let best = PEER_WEIGHTS.map(theirs).into_iter().min_by(|a, b| a.1.total_cmp(&b.1));
            let ((count, our), (their_count, their)) = (score(&ours), best.unwrap_or_default());
            println!("| {name} | {count} | {their_count} | {our:.5} | {their:.5} | {:.3} |", our / their);
            ratios.push(our / their);
        }
    }
    println!("| geometric mean | | | | | {:.3} |\n", geometric_mean(ratios.into_iter()));
    Ok(())
}
