//! Clean-up: what collapses cannot do, since they keep the topology.

mod cards;
mod holes;
mod parts;
mod tunnels;

pub(crate) use cards::Cards;
pub(crate) use parts::{Part, Parts};
