//! Pages and hierarchies of clusters.

use wsg_formats::*;

use crate::support::*;

#[test]
fn a_page_is_read_with_its_runs_of_level_zero_and_checked_alone() {
    let bytes = builder().to_bytes().unwrap();
    let blob = Blob::open(&bytes[..]).unwrap();
    assert_eq!((blob.cluster_groups(0), blob.parents_of(&blob.cluster_groups(1)[1])), (&[][..], &[0][..]));
    assert_eq!(blob.read_page(1, 0).unwrap(), [replacement(1)]);
    let vertices = triangle([0; 3]).levels[0].primitives[0].vertices.clone();
    let run = PagePart { primitive: 0, clusters: vec![RUN], vertices, indices: vec![2, 0, 1] };
    assert_eq!(blob.read_page(1, 1).unwrap(), [run]);

    for (tag, at, group) in [(b"CPAG", 30, 0), (b"VERT", 100, 1), (b"INDX", 8, 1)] {
        let damaged =
            rewritten(|sections| sections.iter_mut().find(|it| &it.tag == tag).unwrap().bytes[at] ^= 2);
        let blob = Blob::open(damaged).unwrap();
        assert_eq!(
            blob.read_page(1, group),
            Err(FormatError::Page { mesh: 1, group, fault: PageFault::Checksum })
        );
        assert!(blob.read_page(1, 1 - group).is_ok());
    }
}

#[test]
fn pages_and_hierarchies_keep_to_their_rules() {
    let runs = |clusters| PagePart { clusters, ..PagePart::default() };
    for (parts, fault) in [
        (vec![], PageFault::Count),
        (vec![runs(vec![RUN; 65])], PageFault::Count),
        (vec![runs(vec![Cluster { triangle_count: 2, ..RUN }])], PageFault::Run),
        (vec![replacement(1), replacement(1)], PageFault::Primitive),
        (vec![PagePart { indices: vec![0, 1, 3], ..replacement(1) }], PageFault::Index),
        (vec![PagePart { vertices: vec![0; 96], ..replacement(1) }], PageFault::Count),
    ] {
        assert_eq!(page(&parts), Err(fault));
    }
    let refusal = |change: &dyn Fn(&mut Vec<PackedClusterGroup>)| {
        let mut builder = BlobBuilder::new();
        builder.add_mesh("", clustered(change));
        builder.to_bytes().and_then(Blob::open).and_then(|blob| blob.verify()).unwrap_err().to_string()
    };
    for (message, cause) in [
        (refusal(&|groups| groups[0].parents = vec![1]), "come earlier"),
        (refusal(&|groups| groups[1].switch_error = 1.0), "falls toward the root"),
        (refusal(&|groups| groups[0].radius = f32::NAN), "invalid sphere"),
        (refusal(&|groups| groups[1].parents.clear()), "a group that it does not replace"),
        (refusal(&|groups| groups[0].page = groups[1].page.clone()), "each triangle of level 0 once"),
    ] {
        assert!(message.contains(cause), "{message}");
    }
}
