//! Sampling tracks.

use wsg_formats::*;

use crate::support::*;

#[test]
fn tracks_step_blend_and_curve() {
    let at = |track: Track, time: f32| {
        let mut value = vec![0.0; track.width()];
        track.sample(time, &mut value);
        value
    };
    assert_eq!([0.0, 1.5, 9.0].map(|time| at(TRACK, time)[1]), [0.0, 2.0, 8.0]);
    assert_eq!(
        [2.9, 3.0].map(|time| at(Track { interpolation: Interpolation::Step, ..TRACK }, time)[0]),
        [0.0, 4.0]
    );
    // The cube of the time since the first key.
    let cubic = Track {
        property: Property::Weights,
        interpolation: Interpolation::Cubic,
        values: &[5.0, 0.0, 0.0, 12.0, 8.0, 5.0],
        ..TRACK
    };
    assert_eq!([1.5, 2.0].map(|time| at(cubic, time)[0]), [0.125, 1.0]);
    // A quarter of the way to a third of a turn, whose quaternion is given with the far sign.
    let turn = at(
        Track {
            property: Property::Rotation,
            values: &[0.0, 0.0, 0.0, 1.0, 0.0, -0.866_025_4, 0.0, -0.5],
            ..TRACK
        },
        1.5,
    );
    assert!((turn[1] - 15_f32.to_radians().sin()).abs() < 1e-6 && turn[3] > 0.0);
}
