//! Files that ask for too much, or reach for what is not theirs.

use serde_json::json;
use wsg_testdata::{Gltf, png, textured_square};

use crate::support::*;

#[test]
#[cfg(target_os = "linux")]
fn huge_claims_are_refused_within_200_mb() {
    let scratch = Scratch::new();
    let claim = |name: &str, change: &dyn Fn(&mut Gltf)| {
        let mut gltf = Gltf::of(&triangle());
        gltf.json["meshes"][0]["primitives"][0] = json!({ "attributes": { "POSITION": 0 } });
        change(&mut gltf);
        scratch.write(name, gltf.glb())
    };
    let zeros = |count: u64| json!({ "componentType": 5126, "count": count, "type": "VEC3" });
    let mut wide = png(1, |_, _| glam::DVec4::ONE);
    // 16000x16000, and the header's checksum.
    wide[16..33].copy_from_slice(b"\0\0\x3e\x80\0\0\x3e\x80\x08\x06\0\0\0\x41\x7e\xdf\xde");
    let mut files = vec![
        claim("zeros.glb", &|gltf| gltf.json["accessors"][0] = zeros(600_000_000)),
        claim("padded.glb", &|gltf| {
            gltf.view(&vec![0; 8 << 20]);
            gltf.json["accessors"][0] = zeros(600_000_000);
        }),
        claim("padded-indices.glb", &|gltf| {
            gltf.view(&vec![0; 8 << 20]);
            gltf.json["accessors"][1] =
                json!({ "componentType": 5125, "count": 600_000_000, "type": "SCALAR" });
            gltf.json["meshes"][0]["primitives"][0]["indices"] = 1.into();
        }),
        // Each primitive is within the limit, and so are the first hundreds together.
        claim("padded-repeats.glb", &|gltf| {
            let points = gltf.accessor(&vec![[0.0_f32; 3]; 300_000], 5126);
            gltf.json["meshes"][0]["primitives"] =
                vec![json!({ "attributes": { "POSITION": points } }); 1000].into();
        }),
        claim("padded-clips.glb", &|gltf| {
            let keys = gltf.accessor(&vec![[0.0_f32]; 1 << 18], 5126);
            let values = gltf.accessor(&vec![[0.0_f32; 3]; 1 << 18], 5126);
            let channel = json!({ "sampler": 0, "target": { "node": 0, "path": "scale" } });
            let clip = json!({ "samplers": [{ "input": keys, "output": values }], "channels": [channel] });
            gltf.json["animations"] = vec![clip; 2000].into();
        }),
        claim("shared-level.glb", &|gltf| {
            let points = gltf.accessor(&vec![[0.0_f32; 3]; 90_000], 5126);
            let level =
                gltf.push("meshes", json!({ "primitives": [{ "attributes": { "POSITION": points } }] }));
            for _ in 0..2000 {
                let mesh = gltf.push("meshes", gltf.json["meshes"][0].clone());
                let coarser = gltf.push("nodes", json!({ "mesh": level }));
                gltf.root(json!({ "mesh": mesh, "extensions": { "MSFT_lod": { "ids": [coarser] } } }));
            }
        }),
        claim("repeats.glb", &|gltf| {
            gltf.json["accessors"][0] = zeros(300_000);
            gltf.json["meshes"][0]["primitives"] =
                vec![json!({ "attributes": { "POSITION": 0 } }); 1000].into();
        }),
        claim("instances.glb", &|gltf| {
            let many = gltf.push("accessors", zeros(4_000_000));
            gltf.json["nodes"][0]["extensions"] =
                json!({ "EXT_mesh_gpu_instancing": { "attributes": { "SCALE": many } } });
        }),
        claim("meshopt.glb", &|gltf| {
            let stream = json!({ "buffer": 0, "byteLength": 36, "byteStride": 12, "count": 4_000_000_000_u64, "mode": "ATTRIBUTES" });
            gltf.json["bufferViews"][0]["extensions"] = json!({ "EXT_meshopt_compression": stream });
        }),
        scratch.write("image.glb", textured_square(&wide).glb()),
    ];
    files.extend(
        ["count_huge.gltf", "sparse_noview_huge.gltf", "glb_len4g.glb", "ply_huge.ply", "stl_bin_huge.stl"]
            .map(|name| testdata("cases").join(name)),
    );
    for file in files {
        let run = scratch
            .shell(&format!(r#"ulimit -d 200000 && "$0" '{}' -o out.wsg --jobs 2"#, file.display()))
            .exits(1);
        assert!(["limit", "truncated", "claims"].iter().any(|word| run.err.contains(word)), "{run:#?}");
    }
}

#[test]
fn a_chain_of_100_000_nodes_bakes_and_exports() {
    let chain = |length: usize| {
        let mut gltf = Gltf::of(&triangle());
        gltf.json["nodes"] = (0..length)
            .map(|at| if at == 0 { json!({ "mesh": 0 }) } else { json!({ "children": [at - 1] }) })
            .collect();
        gltf.json["scenes"][0]["nodes"] = json!([length - 1]);
        gltf.glb()
    };
    let scratch = Scratch::new();
    scratch.write("deep.glb", chain(100_000));
    scratch.run("deep.glb").exits(0);
    assert_eq!(scratch.blob("deep.wsg").nodes().len(), 100_000);
    scratch.run("export deep.wsg -o back.glb").exits(0);
    assert_refused("deeper.glb", chain(140_000), "nested in each other; the limit is 131072");
}

#[test]
fn deeply_nested_json_does_not_overflow_the_stack() {
    let (scratch, nest) = (Scratch::new(), "[".repeat(100_000) + &"]".repeat(100_000));
    scratch
        .write("a.gltf", format!(r#"{{"asset": {{"version": "2.0", "extras": {nest}}}, "extras": {nest}}}"#));
    scratch.run("a.gltf").exits(1).complains("a.gltf: ");
}

#[test]
fn a_uri_may_leave_its_folder_only_under_the_asset_root() {
    let (scratch, gltf) = (Scratch::new(), Gltf::of(&triangle()));
    let buffer = scratch.write("game/shared/a.bin", &gltf.binary);
    for uri in ["../shared/a.bin", "..%2Fshared%2Fa.bin", buffer.to_str().unwrap()] {
        scratch.write("game/props/a.gltf", gltf.with_uri(uri).to_string());
        scratch.run("game/props/a.gltf").exits(0);
        scratch.run_in("game/props", "a.gltf").exits(1).complains("--asset-root");
        scratch.run_in("game/shared", "../props/a.gltf").exits(1).complains("--asset-root");
        scratch.run_in("game/props", "a.gltf --asset-root ..").exits(0);
        scratch.run("game/props/a.gltf --asset-root game/props").exits(1).complains("--asset-root");
    }
    scratch.write("game/shared/a.mtl", "newmtl a");
    scratch.write("game/props/b.obj", "mtllib ../shared/a.mtl\nv 0 0 0\nf 1 1 1");
    scratch.run("game/props/b.obj --asset-root game/props").exits(1).complains("--asset-root");
}

#[test]
#[cfg(unix)]
fn links_cannot_escape_and_only_regular_files_are_read() {
    let (scratch, gltf) = (Scratch::new(), Gltf::of(&triangle()));
    scratch.write("in/a.gltf", gltf.with_uri("a.bin").to_string());
    std::os::unix::fs::symlink(scratch.write("outside.bin", &gltf.binary), scratch.path("in/a.bin")).unwrap();
    scratch.run("in/a.gltf --asset-root in").exits(1).complains("--asset-root");
    scratch.shell("rm in/a.bin && mkfifo in/a.bin pipe.glb").exits(0);
    scratch.run("in/a.gltf").exits(1).complains("a.bin: not a regular file");
    scratch.run("pipe.glb").exits(1).complains("not a regular file");
}

#[test]
fn nothing_is_fetched() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let uri = format!("http://{}/a.bin", listener.local_addr().unwrap());
    assert_refused("a.gltf", Gltf::of(&triangle()).with_uri(&uri).to_string(), "only local files are read");
    assert!(listener.accept().is_err());
}

/// Its faces are needles 10^8 times as long as the rest of the mesh, so only the work limit ends the carving.
#[test]
fn a_stray_vertex_far_away_is_measured() {
    let blob = bake_file(&testdata("fuzzed/stray-vertex.glb"), &levels(2));
    let (mesh, level) = (&blob.meshes()[0], &blob.levels_of(&blob.meshes()[0])[1]);
    assert!(level.error < 1e-3 * mesh.bounds.radius, "{}", level.error);
}
