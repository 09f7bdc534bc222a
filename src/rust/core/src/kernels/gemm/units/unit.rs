//! The product of packed planes, on whichever matrix unit a device has.
//!
//! A plane is `[slice][line][byte]`: each line's terms lie side by side, a slice at a time, and
//! lines are padded with zeros to whole tiles and slices.

use crate::kernels::{cores, Kernel};
use crate::runtime::{Buffer, Launch, Push, Stream, Work};
use crate::vulkan::{Caps, CoopShape, CoopTypes, DeviceKind};
use crate::{Precision, Result};

/// What a plane holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Terms {
    Halves,
    /// The high halves of a slice's terms, then their low halves.
    Pairs,
    Bytes,
}

impl Terms {
    pub fn of(prec: Precision) -> Self {
        [Self::Halves, Self::Pairs, Self::Bytes][prec as usize]
    }

    pub fn bytes(self) -> usize {
        [2, 4, 1][self as usize]
    }

    fn types(self) -> CoopTypes {
        match self {
            Self::Bytes => CoopTypes::I8,
            _ => CoopTypes::F16,
        }
    }
}

#[derive(Clone, Copy, Debug, Hash)]
enum Design {
    /// `KHR_cooperative_matrix`, with a grid of subgroups over the tile.
    Subgroups(CoopShape),
    /// `NV_cooperative_matrix2`, where the driver lays the tile out.
    Workgroup,
    /// Ordinary threads, with integer dot products if the device has them.
    Threads,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Unit {
    pub terms: Terms,
    design: Design,
    /// A workgroup's rows and columns of the result.
    pub tile: [usize; 2],
    pub slice_bytes: usize,
}

/// Consecutive lines of packed planes.
#[derive(Clone, Copy)]
pub struct Planes<'a> {
    pub buffer: &'a Buffer,
    /// The lines in each slice of the buffer, and the first and the count of those meant.
    pub stride: usize,
    pub first: usize,
    pub lines: usize,
}

/// A result this thin would leave most of a larger tile to padding.
const THIN: usize = 16;
/// The subgroups along each side of a tile.
const GRID: usize = 2;

impl Unit {
    /// The units that could multiply `terms` for a result whose shorter side is `side`, the
    /// likely fastest first.
    pub fn all(caps: &Caps, terms: Terms, side: usize) -> Vec<Self> {
        let thin = terms == Terms::Bytes && side <= THIN;
        let matrices = [Self::workgroup(caps, terms), Self::subgroups(caps, terms)];
        let mut units: Vec<_> = matrices.into_iter().flatten().filter(|_| !thin).collect();
        if units.is_empty() && terms == Terms::Bytes {
            let edge = match caps.kind {
                DeviceKind::Discrete if caps.integer_dot_product => 128,
                DeviceKind::Software => 32,
                _ => 64,
            };
            units.push(Self {
                terms,
                design: Design::Threads,
                tile: [if thin { THIN } else { edge }; 2],
                slice_bytes: 32,
            });
        }
        units
    }

    fn subgroups(caps: &Caps, terms: Terms) -> Option<Self> {
        // The software driver takes seconds to compile each product of a subgroup's matrices.
        let (each, slices): (usize, &[usize]) = match caps.kind {
            DeviceKind::Software => (2, &[32]),
            _ => (4, &[128, 64]),
        };
        let usable = |shape: &&CoopShape| {
            let sides = [shape.m, shape.n, shape.k];
            shape.types == terms.types()
                && sides
                    .iter()
                    .all(|side| side.is_power_of_two() && *side >= 8)
                && shape.m.max(shape.n) <= 16
                && shape.k as usize * terms.bytes() <= slices[slices.len() - 1]
        };
        let shapes = caps.coop_shapes.iter().filter(usable);
        let shape = *shapes.max_by_key(|shape| (shape.m * shape.n, shape.k))?;
        let unit = |&slice_bytes: &usize| Self {
            terms,
            design: Design::Subgroups(shape),
            tile: [shape.n, shape.m].map(|side| GRID * each * side as usize),
            slice_bytes,
        };
        let fits = |unit: &Self| {
            let ([rows, cols], threads) = (unit.tile, unit.threads(caps));
            (rows + cols) * (unit.slice_bytes + 16) <= caps.shared_bytes
                && threads <= caps.max_threads.min(rows.min(cols) * unit.slice_bytes / 16)
        };
        let found = slices.iter().map(unit).find(fits);
        found.filter(|_| caps.subgroup_size_control)
    }

    /// Pairs are left out: their short sums would take a second matrix of the tile's size.
    fn workgroup(caps: &Caps, terms: Terms) -> Option<Self> {
        let unit = Self {
            terms,
            design: Design::Workgroup,
            tile: [128; 2],
            slice_bytes: 128,
        };
        let extents = [unit.tile[1], unit.tile[0], unit.slice_terms()];
        let divides = |shape: &CoopShape| {
            let steps = [shape.m, shape.n, shape.k];
            shape.types == terms.types() && (0..3).all(|i| extents[i] % steps[i] as usize == 0)
        };
        (terms != Terms::Pairs && caps.workgroup_shapes.iter().any(divides)).then_some(unit)
    }

    /// The slices that hold `depth` terms, with the padding that the kernel needs.
    pub fn slices(&self, depth: usize) -> usize {
        let slices = depth.max(1).div_ceil(self.slice_terms());
        match self.design {
            Design::Workgroup => slices.next_multiple_of(2),
            _ => slices,
        }
    }

    fn slice_terms(&self) -> usize {
        self.slice_bytes / self.terms.bytes()
    }

    fn threads(&self, caps: &Caps) -> usize {
        match self.design {
            Design::Subgroups(_) => GRID * GRID * caps.subgroup_size as usize,
            Design::Workgroup => Caps::MATRIX_WORKGROUP,
            Design::Threads => 256,
        }
    }

    /// For the report.
    pub fn name(&self, caps: &Caps) -> &'static str {
        match self.design {
            Design::Subgroups(_) => "cooperative matrices",
            Design::Workgroup => "workgroup cooperative matrices",
            Design::Threads if caps.integer_dot_product => "integer dot products",
            Design::Threads => "integer products",
        }
    }

    fn kernel(&self, caps: &Caps, add: bool) -> Kernel<'static> {
        let kernel = Kernel::new(self.name(caps), Precision::F32)
            .define("EDGE_a", format_args!("{}u", self.tile[0]))
            .define("EDGE_b", format_args!("{}u", self.tile[1]))
            .define("SLICE", format_args!("{}u", self.slice_bytes))
            .define("THREADS", format_args!("{}u", self.threads(caps)))
            .flag("BYTES", self.terms == Terms::Bytes)
            .flag("ADD", add)
            .flag("PAIRS", self.terms == Terms::Pairs)
            .flag("MATRICES", !matches!(self.design, Design::Threads))
            .code(include_str!("unit.glsl"));
        match self.design {
            Design::Subgroups(shape) => kernel
                .define("M", shape.m)
                .define("N", shape.n)
                .define("K", shape.k)
                .define("GRID", GRID)
                .code(include_str!("unit_subgroups.glsl"))
                .full_subgroups(),
            Design::Workgroup => kernel
                .code(include_str!("unit_workgroup.glsl"))
                .full_subgroups(),
            Design::Threads => kernel
                .flag("DOT", caps.integer_dot_product)
                .code(include_str!("unit_threads.glsl")),
        }
    }

    /// Multiplies `count` pairs of planes into as many column-major planes of 32-bit `sums`,
    /// which have no gaps. With `add`, which only matrices allow, it adds to them.
    pub fn multiply(
        &self,
        stream: &Stream,
        name: &str,
        [a, b]: [Planes<'_>; 2],
        [count, slices]: [usize; 2],
        (sums, add): (&Buffer, bool),
    ) -> Result<()> {
        let pipeline = self.kernel(stream.caps(), add).pipeline(stream)?;
        let start = |planes: Planes<'_>| {
            (planes.buffer.address() + (planes.first * self.slice_bytes) as u64).to_le_bytes()
        };
        let (down, across) = (a.lines / self.tile[0], b.lines / self.tile[1]);
        let push = Push::default().bytes(start(a)).bytes(start(b));
        let push = push.bytes(sums.address().to_le_bytes());
        let push = push.uint(a.stride).uint(b.stride).uint(down).uint(across);
        let push = push.uint(slices);

        let engine = match self.design {
            Design::Threads if self.tile[0] == THIN => "thin int8",
            _ => ["halves", "pairs", "int8"][self.terms as usize],
        };
        let flops = (2 * self.tile[0] * self.tile[1] * slices * self.slice_terms()) as f64;
        let (mut first, tiles) = (0, count * down * across);
        while first < tiles {
            let allowed = (stream.flops_per_launch(engine) / flops) as usize;
            let groups = allowed
                .max(cores(stream.caps()))
                .min(60_000)
                .min(tiles - first);
            stream.launch(&Launch {
                name,
                pipeline: &pipeline,
                push: push.clone().uint(first),
                groups: [groups, 1, 1],
                reads: &[a.buffer, b.buffer],
                writes: &[sums],
                work: Some(Work {
                    engine,
                    flops: groups as f64 * flops,
                }),
            })?;
            first += groups;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::compile;

    /// Cards that no software driver imitates.
    fn card(sides: [u32; 2], subgroup_size: u32, shared_bytes: usize) -> Caps {
        let shape = |types, k| CoopShape {
            types,
            m: sides[0],
            n: sides[1],
            k,
        };
        let shapes = vec![shape(CoopTypes::F16, 16), shape(CoopTypes::I8, 32)];
        Caps {
            fp16: true,
            int64: true,
            workgroup_shapes: shapes.clone(),
            coop_shapes: shapes,
            subgroup_size_control: true,
            subgroup_size,
            shared_bytes,
            max_threads: 1024,
            ..Caps::default()
        }
    }

    #[test]
    fn every_unit_compiles_for_the_shapes_of_real_cards() {
        let cards = [
            card([16, 16], 32, 48 << 10),
            card([16, 16], 64, 32 << 10),
            card([8, 8], 32, 64 << 10),
        ];
        for caps in cards {
            for (terms, count) in [(Terms::Halves, 2), (Terms::Pairs, 1), (Terms::Bytes, 2)] {
                let units = Unit::all(&caps, terms, 1024);
                assert_eq!(units.len(), count);
                for unit in units {
                    compile(&unit.kernel(&caps, true).source(&caps)).unwrap();
                }
            }
        }
    }
}
