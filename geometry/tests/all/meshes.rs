//! Generated meshes.

use glam::{Quat, Vec3};
use wsg_geometry::{Geometry, Level, LevelOptions, Shading, Targets, generate_levels, shapes};

/// A repeatable stream of numbers from 0 to 1.
pub fn random(mut state: u64) -> impl FnMut() -> f32 {
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f32 / (1 << 24) as f32
    }
}

pub fn bare(mesh: Geometry) -> Geometry {
    Geometry::new(mesh.positions, mesh.indices)
}

pub fn moved(mut mesh: Geometry, mut map: impl FnMut(Vec3) -> Vec3) -> Geometry {
    mesh.positions.iter_mut().for_each(|position| *position = map(Vec3::from(*position)).to_array());
    mesh
}

/// The positions and triangles of all.
pub fn joined(meshes: impl IntoIterator<Item = Geometry>) -> Geometry {
    let mut all = Geometry::default();
    for mesh in meshes {
        let first = all.positions.len() as u32;
        all.indices.extend(mesh.indices.iter().map(|index| index + first));
        all.positions.extend(mesh.positions);
    }
    all
}

pub fn unwelded(mesh: &Geometry) -> Geometry {
    mesh.gather(&mesh.indices, (0..mesh.indices.len() as u32).collect())
}

/// A unit square in XZ.
pub fn grid(segments: u32) -> Geometry {
    bare(shapes::plane(1.0, segments))
}

pub fn terrain(segments: u32, shift: f32) -> Geometry {
    moved(grid(segments), |p| {
        Vec3::new(p.x + shift, 0.08 * ((p.x + shift) * 9.0).sin() * (p.z * 7.0).cos(), p.z)
    })
}

pub fn lumpy_ball(subdivisions: u32) -> Geometry {
    moved(bare(shapes::icosphere(1.0, subdivisions)), |p| {
        p * (1.0 + 0.15 * (p.x * 5.0).sin() * (p.y * 4.0 + p.z * 3.0).cos())
    })
}

pub fn faceted_torus() -> Geometry {
    bare(shapes::torus(1.0, 0.35, 64, 24)).with_derived_normals(Shading::Flat)
}

/// The triangles of `mesh` whose centroids pass a test.
pub fn portion(mesh: &Geometry, keep: impl Fn(Vec3) -> bool) -> Geometry {
    let centroid = |triangle: &[u32; 3]| {
        triangle.iter().map(|&i| Vec3::from(mesh.positions[i as usize])).sum::<Vec3>() / 3.0
    };
    let mut part = mesh.clone();
    part.indices =
        mesh.triangles().iter().filter(|triangle| keep(centroid(triangle))).flatten().copied().collect();
    part
}

/// A unit cube whose faces are grids, with hard normals.
pub fn fine_box(segments: u32) -> Geometry {
    let top = moved(grid(segments), |p| p + Vec3::Y * 0.5);
    let turns: [fn(Vec3) -> Vec3; 6] = [
        |p| p,
        |p| Vec3::new(p.y, p.z, p.x),
        |p| Vec3::new(p.z, p.x, p.y),
        |p| Vec3::new(-p.x, -p.y, p.z),
        |p| Vec3::new(-p.y, p.z, -p.x),
        |p| Vec3::new(p.z, -p.x, -p.y),
    ];
    joined(turns.map(|turn| moved(top.clone(), turn))).with_derived_normals(Shading::Crease(0.5))
}

pub fn leaf_cards(count: usize) -> Geometry {
    let mut random = random(7);
    joined((0..count).map(|_| {
        let turn = Quat::from_euler(glam::EulerRot::XYZ, random() * 6.0, random() * 6.0, random() * 6.0);
        let (center, size) = (Vec3::new(random(), random(), random()) * 2.0, 0.05 + 0.05 * random());
        moved(grid(1), |p| turn * p * size + center)
    }))
}

/// A cone's side, whose tip has `count` neighbours.
pub fn fan(count: u32, height: f32) -> Geometry {
    let rim = (0..count)
        .map(|i| f64::from(i) / f64::from(count) * std::f64::consts::TAU)
        .map(|a| [a.sin() as f32, 0.0, a.cos() as f32]);
    Geometry::new(
        rim.chain([[0.0, height, 0.0]]).collect(),
        (0..count).flat_map(|i| [count, i, (i + 1) % count]).collect(),
    )
}

/// One level for each share of the source's triangles.
pub fn levels(source: &[Geometry], ratios: &[f32]) -> Vec<Level> {
    let chain = generate_levels(source, &LevelOptions::new(Targets::Ratios(ratios.to_vec()))).unwrap();
    assert_eq!(chain.shortfall, None);
    let count: usize = source.iter().map(Geometry::triangle_count).sum();
    assert_eq!(chain.levels.len(), ratios.len());
    for (level, ratio) in chain.levels.iter().zip(ratios) {
        assert!(
            (level.triangle_count() as f32 - count as f32 * ratio).abs() <= 2.5,
            "{} at {ratio}",
            level.triangle_count()
        );
        level
            .primitives
            .iter()
            .filter(|p| !p.indices.is_empty())
            .for_each(|primitive| primitive.validate().unwrap());
    }
    chain.levels
}

/// A closed plate of unit cubes with `holes` by `holes` square tunnels.
pub fn grille(holes: i32) -> Geometry {
    let solid = |[x, y, z]: [i32; 3]| {
        y == 0 && (0..=2 * holes).contains(&x) && (0..=2 * holes).contains(&z) && (x % 2 == 0 || z % 2 == 0)
    };
    let cubes =
        (0..=2 * holes).flat_map(|x| (0..=2 * holes).map(move |z| [x, 0, z])).filter(|&cube| solid(cube));
    let sides = |cube: [i32; 3]| {
        let (center, outward) =
            (Vec3::from(cube.map(|v| v as f32)), Vec3::AXES.into_iter().flat_map(|a| [a, -a]));
        outward.filter(move |&out| !solid((center + out).to_array().map(|v| v as i32))).map(move |out| {
            let u = Vec3::new(out.y, out.z, out.x).abs();
            let v = out.cross(u);
            moved(grid(2), |p| center + out * 0.5 + u * p.z + v * p.x)
        })
    };
    joined(cubes.flat_map(sides))
}

/// A surface of revolution about the y axis, through these radii and heights. Its normals point away from the axis.
pub fn lathe(profile: &[[f32; 2]], segments: u32) -> Geometry {
    let outward =
        |step: u32| Quat::from_rotation_y(-std::f32::consts::TAU * step as f32 / segments as f32) * Vec3::X;
    let ring = |&[radius, y]: &[f32; 2]| {
        (0..segments).map(move |step| (outward(step) * radius).with_y(y).to_array())
    };
    let quad = |a: u32| {
        let b = a / segments * segments + (a + 1) % segments;
        [a, a + segments, b, b, a + segments, b + segments]
    };
    let indices = (0..segments * (profile.len() as u32 - 1)).flat_map(quad).collect();
    let mut mesh = Geometry::new(profile.iter().flat_map(ring).collect(), indices);
    mesh.normals =
        Some(profile.iter().flat_map(|_| (0..segments).map(|step| outward(step).to_array())).collect());
    mesh
}
