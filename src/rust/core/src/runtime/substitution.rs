//! Sends a module's divisions, square roots and other built-ins to its own versions of them.
//!
//! GLSL cannot redefine an operator, so this is done in the SPIR-V, where it also reaches users'
//! kernels. The versions are the functions of `kernels/builtins/`. Their names start with `w_`,
//! and their own bodies are left alone.

use std::collections::{HashMap, HashSet};

use crate::{Error, Result};

const HEADER_WORDS: usize = 5;
/// Where the header has the first id that is not in use.
const BOUND: usize = 3;

const NAME: u32 = 5;
const EXT_INST_IMPORT: u32 = 11;
pub const EXT_INST: u32 = 12;
const TYPE_VECTOR: u32 = 23;
const TYPE_FUNCTION: u32 = 33;
pub const FUNCTION: u32 = 54;
pub const FUNCTION_CALL: u32 = 57;
const DECORATE: u32 = 71;
const COMPOSITE_CONSTRUCT: u32 = 80;
const COMPOSITE_EXTRACT: u32 = 81;
const F_DIV: u32 = 136;
const IS_NAN: u32 = 156;
const IS_INF: u32 = 157;
const NO_CONTRACTION: u32 = 42;

/// Instructions of `GLSL.std.450`, and the functions that replace them.
const EXTENDED: [(u32, &str); 5] = [
    (2, "w_round_even"),
    (3, "w_trunc"),
    (8, "w_floor"),
    (9, "w_ceil"),
    (31, "w_sqrt"),
];

/// Each instruction's opcode and operands.
pub(super) fn instructions(module: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = &module[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let (whole, after) = rest.split_at_checked((*rest.first()? >> 16).max(1) as usize)?;
        rest = after;
        Some((whole[0] & 0xFFFF, &whole[1..]))
    })
}

fn emit(module: &mut Vec<u32>, opcode: u32, operands: &[u32]) {
    module.push((operands.len() as u32 + 1) << 16 | opcode);
    module.extend_from_slice(operands);
}

/// A string operand, as far as the `(` at which glslang starts a function's parameters.
fn text(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let name = bytes.take_while(|&byte| byte != 0 && byte != b'(');
    name.map(char::from).collect()
}

/// What a module declares.
#[derive(Default)]
struct Declarations {
    standard_set: u32,
    /// The names of the functions that start with `w_`.
    own: HashMap<u32, String>,
    /// Those functions, by their name and the type of their first parameter.
    versions: HashMap<(String, u32), u32>,
    /// The type and the count of a vector type's components.
    vectors: HashMap<u32, (u32, u32)>,
    /// The type of each value.
    types: HashMap<u32, u32>,
}

impl Declarations {
    fn of(module: &[u32]) -> Self {
        let (mut this, mut first_parameters) = (Self::default(), HashMap::new());
        let mut type_ids = HashSet::new();
        for (opcode, operands) in instructions(module) {
            match (opcode, operands) {
                (EXT_INST_IMPORT, [id, name @ ..]) if text(name) == "GLSL.std.450" => {
                    this.standard_set = *id;
                }
                (NAME, [id, name @ ..]) if text(name).starts_with("w_") => {
                    this.own.insert(*id, text(name));
                }
                (TYPE_VECTOR, &[id, component, count]) => {
                    this.vectors.insert(id, (component, count));
                    type_ids.extend([id, component]);
                }
                (TYPE_FUNCTION, &[id, _, first, ..]) => {
                    first_parameters.insert(id, first);
                    type_ids.insert(first);
                }
                (FUNCTION, &[_, id, _, signature]) => {
                    if let Some((name, first)) =
                        this.own.get(&id).zip(first_parameters.get(&signature))
                    {
                        this.versions.insert((name.clone(), *first), id);
                    }
                }
                _ => {}
            }
        }
        // Past the declarations of types, only an instruction with a value starts with a type.
        let is_declaration = |opcode: u32| matches!(opcode, 2..=11 | 13..=39 | DECORATE);
        for (_, operands) in instructions(module).filter(|found| !is_declaration(found.0)) {
            if let [kind, id, ..] = *operands {
                if type_ids.contains(&kind) {
                    this.types.insert(id, kind);
                }
            }
        }
        this
    }

    /// The name of the function that would replace an instruction, and its arguments.
    fn wanted<'a>(&self, opcode: u32, operands: &'a [u32]) -> Option<(&'static str, &'a [u32])> {
        match (opcode, operands) {
            (F_DIV, [_, _, arguments @ ..]) => Some(("w_divide", arguments)),
            (IS_NAN, [_, _, arguments @ ..]) => Some(("w_isnan", arguments)),
            (IS_INF, [_, _, arguments @ ..]) => Some(("w_isinf", arguments)),
            (EXT_INST, [_, _, set, number, arguments @ ..]) if *set == self.standard_set => {
                let entry = EXTENDED.iter().find(|entry| entry.0 == *number)?;
                Some((entry.1, arguments))
            }
            _ => None,
        }
    }

    /// The type of a vector's components, or a scalar's own.
    fn component(&self, kind: u32) -> u32 {
        self.vectors.get(&kind).map_or(kind, |vector| vector.0)
    }
}

/// `module` with calls in place of the built-ins that it has its own versions of. One that divides
/// and has no such versions at all is a fault of ours.
pub fn substitute(module: &[u32]) -> Result<Vec<u32>> {
    let declared = Declarations::of(module);
    let (mut out, mut replaced) = (module[..HEADER_WORDS].to_vec(), HashSet::new());
    let mut in_own_function = false;
    for (opcode, operands) in instructions(module) {
        if opcode == FUNCTION {
            in_own_function = declared.own.contains_key(&operands[1]);
        }
        let wanted = declared
            .wanted(opcode, operands)
            .filter(|_| !in_own_function);
        let found = wanted.and_then(|(name, arguments)| {
            let scalar = declared.component(*declared.types.get(&arguments[0])?);
            Some((
                *declared.versions.get(&(name.into(), scalar))?,
                scalar,
                arguments,
            ))
        });
        let Some((function, scalar, arguments)) = found else {
            if opcode == F_DIV
                && wanted.is_some()
                && !declared.own.values().any(|name| name == "w_divide")
            {
                return Err(Error::internal("a kernel trusts the driver's division"));
            }
            emit(&mut out, opcode, operands);
            continue;
        };
        let (kind, id) = (operands[0], operands[1]);
        replaced.insert(id);
        let Some(&(component, count)) = declared.vectors.get(&kind) else {
            emit(
                &mut out,
                FUNCTION_CALL,
                &[&[kind, id, function], arguments].concat(),
            );
            continue;
        };
        let mut value = |opcode: u32, kind: u32, rest: &[u32]| {
            let id = out[BOUND];
            out[BOUND] += 1;
            emit(&mut out, opcode, &[&[kind, id], rest].concat());
            id
        };
        let mut vector = vec![kind, id];
        for at in 0..count {
            let mut call = vec![function];
            call.extend(
                arguments
                    .iter()
                    .map(|&x| value(COMPOSITE_EXTRACT, scalar, &[x, at])),
            );
            vector.push(value(FUNCTION_CALL, component, &call));
        }
        emit(&mut out, COMPOSITE_CONSTRUCT, &vector);
    }

    // Only arithmetic may carry the mark of `precise`.
    let mut cleaned = out[..HEADER_WORDS].to_vec();
    for (opcode, operands) in instructions(&out) {
        if !matches!((opcode, operands), (DECORATE, [id, NO_CONTRACTION]) if replaced.contains(id))
        {
            emit(&mut cleaned, opcode, operands);
        }
    }
    Ok(cleaned)
}
