//! A clip, copied out of its blob.

use wsg_formats::{Blob, Interpolation, Property, Track};

/// A model's animation clip.
#[derive(Debug)]
pub struct Clip {
    name: String,
    duration: f32,
    /// In the order of their nodes.
    tracks: Vec<OwnedTrack>,
}

impl Clip {
    /// The source's name for it; it may be empty.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// In seconds.
    pub fn duration(&self) -> f32 {
        self.duration
    }

    pub(crate) fn tracks_of(&self, node: usize) -> impl Iterator<Item = Track<'_>> {
        let rest = &self.tracks[self.tracks.partition_point(|track| (track.node as usize) < node)..];
        rest.iter().take_while(move |track| track.node as usize == node).map(|it| Track {
            node: it.node,
            property: it.property,
            interpolation: it.interpolation,
            times: &it.times,
            values: &it.values,
        })
    }
}

#[derive(Debug)]
struct OwnedTrack {
    node: u32,
    property: Property,
    interpolation: Interpolation,
    times: Vec<f32>,
    values: Vec<f32>,
}

pub(super) fn read_clip<B>(blob: &Blob<B>, clip: &wsg_formats::Clip) -> Clip {
    let own = |Track { node, property, interpolation, times, values }| OwnedTrack {
        node,
        property,
        interpolation,
        times: times.into(),
        values: values.into(),
    };
    let mut tracks: Vec<_> = blob.tracks_of(clip).map(own).collect();
    tracks.sort_by_key(|track| track.node);
    Clip { name: blob.name(clip.name).into(), duration: clip.duration, tracks }
}
