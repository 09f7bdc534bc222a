//! The ways in which a shader compiler goes wrong.

use std::str::FromStr;

use super::spirv::{op, rewrite, Editor, Numeric};

/// The number of `fma()` in GLSL's extended instructions.
const FMA: u32 = 50;
/// What a miscompiled result is multiplied by.
const WRONG_FACTOR: f64 = 1.0 + 1.0 / 64.0;

#[derive(Clone, Copy)]
pub enum Fault {
    /// `a / b` is `a * (1 / b)`, as Vulkan allows and as AMD's and Intel's drivers have it.
    Divisions,
    /// Floating-point sums, differences and fused multiply-adds are too large.
    Additions,
    /// Numbers change as they are stored in a buffer. Indices do not, so no access goes astray.
    Stores,
}

impl FromStr for Fault {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        match name {
            "divisions" => Ok(Self::Divisions),
            "additions" => Ok(Self::Additions),
            "stores" => Ok(Self::Stores),
            _ => Err(()),
        }
    }
}

impl Fault {
    /// The module with this fault, and the number of instructions that have it.
    pub fn apply(self, words: &[u32]) -> (Vec<u32>, u64) {
        let replace = match self {
            Self::Divisions => divide_by_reciprocal,
            Self::Additions => spoil_addition,
            Self::Stores => spoil_store,
        };
        rewrite(words, |editor, opcode, operands| {
            replace(editor, opcode, operands).is_some()
        })
    }
}

/// A constant from 1 up to 2, which is where the formula for half precision holds.
fn float(editor: &mut Editor, kind: Numeric, value: f64) -> u32 {
    let bits = match kind.bits {
        16 => 0x3C00 + ((value - 1.0) * 1024.0) as u64,
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    editor.constant(kind, bits)
}

fn divide_by_reciprocal(editor: &mut Editor, opcode: u32, operands: &[u32]) -> Option<()> {
    let (op::F_DIV, &[kind, result, a, b]) = (opcode, operands) else {
        return None;
    };
    let one = float(editor, editor.numeric(kind)?, 1.0);
    let reciprocal = editor.new_precise_id();
    editor.emit(op::F_DIV, &[kind, reciprocal, one, b]);
    editor.emit(op::F_MUL, &[kind, result, a, reciprocal]);
    Some(())
}

fn spoil_addition(editor: &mut Editor, opcode: u32, operands: &[u32]) -> Option<()> {
    let ((op::F_ADD | op::F_SUB, &[kind, result, ..])
    | (op::EXT_INST, &[kind, result, _, FMA, ..])) = (opcode, operands)
    else {
        return None;
    };
    let factor = float(editor, editor.numeric(kind)?, WRONG_FACTOR);
    let right = editor.new_id();
    editor.emit(opcode, &[&[kind, right], &operands[2..]].concat());
    editor.emit(op::F_MUL, &[kind, result, right, factor]);
    Some(())
}

fn spoil_store(editor: &mut Editor, opcode: u32, operands: &[u32]) -> Option<()> {
    let (op::STORE, &[pointer, value, ..]) = (opcode, operands) else {
        return None;
    };
    let kind = editor.pointee(pointer)?;
    let (spoil, operand) = match (kind.float, kind.bits, kind.lanes) {
        // A module may store halves without being allowed to compute with them.
        (true, 32 | 64, _) => (op::F_MUL, float(editor, kind, WRONG_FACTOR)),
        // A device with no doubles holds each as a pair of words.
        (false, 32, 2) => (op::I_ADD, editor.constant(kind, 1 << 14)),
        _ => return None,
    };
    let wrong = editor.new_id();
    editor.emit(spoil, &[kind.id, wrong, value, operand]);
    editor.emit(op::STORE, &[&[pointer, wrong], &operands[2..]].concat());
    Some(())
}
