//! Far levels and impostors.

use wsg_formats::*;

use crate::support::*;

#[test]
fn far_levels_leave_the_models_tables_alone_and_keep_to_their_rules() {
    let blob = Blob::open(builder().to_bytes().unwrap()).unwrap();
    let far = blob.far().unwrap();
    assert_eq!([blob.meshes().len(), blob.materials().len(), blob.textures().len()], [2, 1, 1]);
    assert_eq!((blob.far_members(), blob.far_substitutes()), (&[MEMBER][..], &[SUBSTITUTE][..]));
    let levels = far.levels_of(&far.meshes()[0]);
    assert_eq!([far.impostor_of(&levels[0]), far.impostor_of(&levels[1])], [None, Some(&IMPOSTOR)]);

    let refusal = |far, member, substitute| {
        let mut builder = builder();
        builder.set_far(far, &[member], &[substitute]);
        builder.to_bytes().unwrap_err().to_string()
    };
    let plain = || far_blob(|_| {});
    let deep = far_blob(|far| {
        (0..2).for_each(|parent| _ = far.add_node(Node { parent: parent.into(), ..Node::default() }))
    });
    for (message, cause) in [
        (refusal(plain(), FarMember { node: 1, ..MEMBER }, SUBSTITUTE), "it has no mesh"),
        (refusal(plain(), FarMember { group: 1, ..MEMBER }, SUBSTITUTE), "outside section FARB"),
        (refusal(plain(), MEMBER, FarSubstitute { far_level: 1, ..SUBSTITUTE }), "outside section FARB"),
        (refusal(plain(), MEMBER, FarSubstitute { model_level: 0, ..SUBSTITUTE }), "model level"),
        (refusal(deep, MEMBER, SUBSTITUTE), "its parent has a parent"),
        (refusal(far_blob(|far| far.set_far(plain(), &[], &[])), MEMBER, SUBSTITUTE), "of their own"),
    ] {
        assert!(message.contains(cause), "{message}");
    }
    let nested = rewritten(|sections| sections.last_mut().unwrap().bytes = builder().to_bytes().unwrap());
    let error = Blob::open(nested).unwrap_err();
    assert_eq!(error, FormatError::InFarLevels(Box::new(FormatError::NestedFarLevels)));
}

#[test]
fn an_impostors_frames_surround_any_view_and_each_is_alone_in_its_own() {
    let dot = |a: [f32; 3], b: [f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    for frame in (0..81).map(|index| [index % 9, index / 9]) {
        let [right, up, toward] = IMPOSTOR.frame_axes(frame);
        assert!(
            [dot(right, up), dot(up, toward), dot(toward, right), dot(up, up) - 1.0]
                .iter()
                .all(|it| it.abs() < 1e-5)
        );
        let blended = |view: [f32; 3]| {
            let frames = IMPOSTOR.frames_toward(view);
            assert!(
                (frames.iter().map(|it| it.1).sum::<f32>() - 1.0).abs() < 1e-5
                    && frames.iter().all(|it| it.1 >= 0.0)
            );
            frames
                .iter()
                .map(|&(frame, weight)| weight * dot(IMPOSTOR.frame_axes(frame)[2], view))
                .sum::<f32>()
        };
        assert!(blended(toward) > 0.9999);
        assert!(blended([0, 1, 2].map(|axis| 0.98 * toward[axis] + 0.14 * (right[axis] + up[axis]))) > 0.93);
    }
}
