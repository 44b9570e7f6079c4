//! What holds of a working mesh between stages. Each assertion's message states one rule.

use super::{CellStart, Corner, Mesh, NONE, Vertex};

impl Mesh {
    /// Panics unless every invariant holds.
    pub fn check(&self) {
        let alive = || (0..self.faces.len()).filter(|&face| self.faces[face].is_alive());
        assert_eq!(alive().count(), self.face_count, "`face_count` counts the faces that are alive");
        let corners: Vec<Corner> =
            alive().flat_map(|face| (0..3).map(move |side| Corner::new(face, side))).collect();
        corners.iter().for_each(|&corner| self.check_half_edge(corner));
        self.check_fans(&corners);
        self.check_wedges(&corners);
        self.check_cells();
        for face in self.faces.iter().filter(|face| !face.is_alive()) {
            let mut successors = std::iter::successors(Some(face), |face| {
                self.faces.get(face.successor() as usize).filter(|_| !face.is_alive())
            });
            assert!(
                successors.nth(self.faces.len()).is_none(),
                "a dead face's successors end at a living face, or at none"
            );
        }
    }

    /// Panics unless this mesh, which was made from `source`, has each of its pinned vertices, unmoved.
    pub fn check_pins(&self, source: &Self) {
        let pins = |mesh: &Self| {
            let pinned =
                mesh.vertices.iter().filter(|vertex| vertex.is_alive() && vertex.flags & Vertex::PINNED != 0);
            let mut pins: Vec<_> = pinned.map(|vertex| (vertex.source_vertex, vertex.position)).collect();
            pins.sort_by_key(|pin| pin.0);
            pins
        };
        assert_eq!(pins(self), pins(source), "a pinned vertex survives, where it was");
    }

    fn check_half_edge(&self, corner: Corner) {
        let (face, ends) =
            (&self.faces[corner.face()], [corner, corner.next()].map(|end| self.vertex_at(end)));
        assert_ne!(ends[0], ends[1], "a face has three distinct vertices");
        let Some(twin) = self.twin(corner).get() else { return };
        let other = &self.faces[twin.face()];
        assert!(other.is_alive() && self.twin(twin) == corner, "twins are alive, and each other's");
        assert_eq!(ends, [twin.next(), twin].map(|end| self.vertex_at(end)), "twins run opposite ways");
        assert_eq!(
            face.is_seam(corner.side()),
            other.is_seam(twin.side()),
            "both halves of a seam are marked"
        );
        assert_eq!(face.part, other.part, "neighbours belong to one part");
        assert!(
            face.primitive() == other.primitive() || face.is_seam(corner.side()),
            "primitives meet at seams"
        );
    }

    fn check_fans(&self, corners: &[Corner]) {
        let mut counts = vec![0; self.vertices.len()];
        corners.iter().for_each(|&corner| counts[self.vertex_at(corner) as usize] += 1);
        for (index, (vertex, count)) in self.vertices.iter().zip(counts).enumerate() {
            let fan: Vec<Corner> = self.fan(index).take(count + 1).collect();
            let is_own = |corner: &Corner| {
                self.faces[corner.face()].is_alive() && self.vertex_at(*corner) as usize == index
            };
            assert!(
                fan.len() == count && fan.iter().all(is_own),
                "a vertex has one fan, which starts at its `corner`; where fans meet, each has its own junction vertex"
            );
            assert!(vertex.position.is_finite(), "positions are finite");
        }
    }

    fn check_wedges(&self, corners: &[Corner]) {
        assert_eq!(self.values.len(), self.wedge_count() * self.stride, "each wedge has `stride` blocks");
        if self.wedges.is_empty() {
            return;
        }
        assert_eq!(self.wedges.len(), self.faces.len(), "all faces have wedges, or none has");
        let mut owners = vec![(NONE, 0); self.wedge_count()];
        for &corner in corners {
            let owner = (self.vertex_at(corner), self.faces[corner.face()].primitive());
            let before = std::mem::replace(&mut owners[self.wedge_at(corner) as usize], owner);
            assert!(before.0 == NONE || before == owner, "a wedge belongs to one vertex and one primitive");
        }
    }

    fn check_cells(&self) {
        let end = CellStart {
            vertex: self.vertices.len() as u32,
            face: self.faces.len() as u32,
            wedge: self.wedge_count() as u32,
        };
        assert_eq!(
            [self.cell_starts.first(), self.cell_starts.last()],
            [Some(&CellStart::default()), Some(&end)],
            "the cells span the arrays"
        );
        let rise = |cell: &[CellStart]| {
            cell[0].vertex <= cell[1].vertex && cell[0].face <= cell[1].face && cell[0].wedge <= cell[1].wedge
        };
        assert!(self.cell_starts.windows(2).all(rise), "the cells lie in order");
    }
}
