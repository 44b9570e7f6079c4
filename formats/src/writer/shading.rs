//! Writing the optional sections that change shading: lights and clearcoats.

use super::BlobBuilder;
use crate::{Clearcoat, Light};

impl BlobBuilder {
    /// Gives a node its light. Nodes must come in rising order.
    pub fn add_light(&mut self, light: Light) {
        self.tables.lights.push(light);
    }

    /// Gives a material its clearcoat. Materials must come in rising order.
    pub fn add_clearcoat(&mut self, clearcoat: Clearcoat) {
        self.tables.clearcoats.push(clearcoat);
    }
}
