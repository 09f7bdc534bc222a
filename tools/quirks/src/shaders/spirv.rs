//! Just enough of SPIR-V to replace an instruction with several.

use std::collections::HashMap;

pub mod op {
    pub const EXT_INST: u32 = 12;
    pub const TYPE_VOID: u32 = 19;
    pub const TYPE_INT: u32 = 21;
    pub const TYPE_FLOAT: u32 = 22;
    pub const TYPE_VECTOR: u32 = 23;
    pub const TYPE_POINTER: u32 = 32;
    pub const TYPE_FORWARD_POINTER: u32 = 39;
    pub const CONSTANT: u32 = 43;
    pub const CONSTANT_COMPOSITE: u32 = 44;
    pub const FUNCTION: u32 = 54;
    pub const STORE: u32 = 62;
    pub const ACCESS_CHAIN: u32 = 65;
    pub const DECORATE: u32 = 71;
    pub const I_ADD: u32 = 128;
    pub const F_ADD: u32 = 129;
    pub const F_SUB: u32 = 131;
    pub const F_MUL: u32 = 133;
    pub const F_DIV: u32 = 136;
}

const HEADER_WORDS: usize = 5;
/// Where the header holds the first id that is not in use.
const BOUND: usize = 3;
const NO_CONTRACTION: u32 = 42;
const PHYSICAL_STORAGE_BUFFER: u32 = 5349;

/// A scalar or vector type.
#[derive(Clone, Copy)]
pub struct Numeric {
    pub id: u32,
    /// The type of one lane.
    scalar: u32,
    pub float: bool,
    pub bits: u32,
    pub lanes: usize,
}

/// A module that is being copied, one instruction at a time.
#[derive(Default)]
pub struct Editor {
    bound: u32,
    numeric: HashMap<u32, Numeric>,
    /// What each pointer into a buffer, and each type of such a pointer, points to.
    pointees: HashMap<u32, u32>,
    /// The module's parts, in their order: up to the decorations, up to the constants, the rest.
    parts: [Vec<u32>; 3],
}

const DECORATIONS: usize = 0;
const DECLARATIONS: usize = 1;
const FUNCTIONS: usize = 2;

/// Copies a module. `replace` gets each opcode with its operands, and says whether it has emitted
/// something in their place. Returns the copy and the number of replacements.
pub fn rewrite(
    words: &[u32],
    replace: impl Fn(&mut Editor, u32, &[u32]) -> bool,
) -> (Vec<u32>, u64) {
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut editor = Editor {
        bound: header[BOUND],
        ..Editor::default()
    };
    let (mut part, mut count) = (DECORATIONS, 0);
    while let Some(first) = rest.first() {
        let (opcode, operands) = (first & 0xFFFF, &rest[1..(first >> 16) as usize]);
        rest = &rest[1 + operands.len()..];
        part = match opcode {
            op::TYPE_VOID..=op::TYPE_FORWARD_POINTER => DECLARATIONS,
            op::FUNCTION => FUNCTIONS,
            _ => part,
        };
        editor.note(opcode, operands);
        match part == FUNCTIONS && replace(&mut editor, opcode, operands) {
            true => count += 1,
            false => editor.append(part, opcode, operands),
        }
    }
    let mut copy = [header, &editor.parts.concat()].concat();
    copy[BOUND] = editor.bound;
    (copy, count)
}

impl Editor {
    fn note(&mut self, opcode: u32, operands: &[u32]) {
        match (opcode, operands) {
            (op::TYPE_INT | op::TYPE_FLOAT, &[id, bits, ..]) => {
                let scalar = Numeric {
                    id,
                    scalar: id,
                    float: opcode == op::TYPE_FLOAT,
                    bits,
                    lanes: 1,
                };
                self.numeric.insert(id, scalar);
            }
            (op::TYPE_VECTOR, &[id, scalar, lanes]) => {
                if let Some(lane) = self.numeric(scalar) {
                    let lanes = lanes as usize;
                    self.numeric.insert(id, Numeric { id, lanes, ..lane });
                }
            }
            (op::TYPE_POINTER, &[id, PHYSICAL_STORAGE_BUFFER, pointee]) => {
                self.pointees.insert(id, pointee);
            }
            (op::ACCESS_CHAIN, &[kind, id, ..]) => {
                if let Some(&pointee) = self.pointees.get(&kind) {
                    self.pointees.insert(id, pointee);
                }
            }
            _ => {}
        }
    }

    fn append(&mut self, part: usize, opcode: u32, operands: &[u32]) {
        self.parts[part].push(((operands.len() as u32 + 1) << 16) | opcode);
        self.parts[part].extend(operands);
    }

    pub fn emit(&mut self, opcode: u32, operands: &[u32]) {
        self.append(FUNCTIONS, opcode, operands);
    }

    pub fn numeric(&self, id: u32) -> Option<Numeric> {
        self.numeric.get(&id).copied()
    }

    /// The type behind a pointer, if it points to numbers in a buffer.
    pub fn pointee(&self, pointer: u32) -> Option<Numeric> {
        self.numeric(*self.pointees.get(&pointer)?)
    }

    pub fn new_id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    /// An id for a value that the driver must compute just as it is written.
    pub fn new_precise_id(&mut self) -> u32 {
        let id = self.new_id();
        self.append(DECORATIONS, op::DECORATE, &[id, NO_CONTRACTION]);
        id
    }

    /// A constant with these bits in every lane.
    pub fn constant(&mut self, kind: Numeric, bits: u64) -> u32 {
        let lane = self.new_id();
        let operands = [kind.scalar, lane, bits as u32, (bits >> 32) as u32];
        let length = if kind.bits == 64 { 4 } else { 3 };
        self.append(DECLARATIONS, op::CONSTANT, &operands[..length]);
        if kind.lanes == 1 {
            return lane;
        }
        let id = self.new_id();
        let operands = [vec![kind.id, id], vec![lane; kind.lanes]].concat();
        self.append(DECLARATIONS, op::CONSTANT_COMPOSITE, &operands);
        id
    }
}
