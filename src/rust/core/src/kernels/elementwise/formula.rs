//! Generates the GLSL of a kernel that computes each cell of its result on its own.

use std::fmt::Write;
use std::sync::Arc;

use crate::error::Remedy;
use crate::kernels::{math, Kernel};
use crate::runtime::{compile, inlined_size};
use crate::vulkan::Caps;
use crate::{Error, Precision, Result};

pub(super) const THREADS: usize = 256;
/// How many 8-byte slots the push constants have room for.
pub(super) const PUSHED_SLOTS: usize = 10;

const FRAME: &str = include_str!("elementwise.glsl");

/// The digits of the `long double` in which R finds remainders, or 0 where its products are exact.
const HOST_DIGITS: u32 = match cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
    true => 64,
    false => 0,
};

/// Formulas of this cost are bound by arithmetic, and copies of them only slow the compiler.
const HEAVY_COST: f64 = 256.0;

/// The limits on a user's kernel. Beyond them, compilers take minutes or run out of stack.
const MAX_CHARACTERS: usize = 200_000;
const MAX_OPERATIONS: usize = 60_000;

/// How a kernel reads an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Scalar,
    /// The cell in the result's own place.
    Aligned(Precision),
    /// A block that is repeated over the result.
    Tile(Precision),
    /// Any cell, through an accessor.
    Whole(Precision),
    /// As `Whole`, for a matrix in several buffers.
    Banded(Precision),
    /// No operand, but the cells that `raise_flag()` sets.
    Flags,
}

/// The body of a GLSL function that returns a cell.
#[derive(Debug)]
pub enum Formula {
    /// A function of the reals `a1`, `a2`, ... that takes about `cost` operations. It may call
    /// `raise_flag(0u)` and `raise_flag(1u)` to tell the caller of something in a cell.
    Elementwise { code: String, cost: f64 },
    /// As `Elementwise`, where `code` calls these `functions`.
    Chain {
        functions: String,
        code: String,
        cost: f64,
    },
    /// A user's function of `i`, `j` and the operands `names`. `quiet` is `code` without its
    /// calls of `debugPrintfEXT`.
    User {
        code: String,
        quiet: String,
        names: Vec<String>,
    },
}

/// What a link of a chain takes: one of the chain's operands, or the value of an earlier link.
#[derive(Clone, Copy)]
pub enum Argument {
    Input(usize),
    Link(usize),
}

impl Formula {
    /// The last of these elementwise formulas. Each value is rounded as if it had been stored.
    pub(crate) fn chain(links: &[(Arc<Self>, Vec<Argument>)]) -> Self {
        let (mut functions, mut code) = (String::new(), String::new());
        for (n, (formula, arguments)) in links.iter().enumerate() {
            let parameters = Vec::from_iter((1..=arguments.len()).map(|k| format!("real a{k}")));
            let (parameters, body) = (parameters.join(", "), formula.code());
            let _ = writeln!(functions, "real link{n}({parameters}) {{\n{body}\n}}");
            let name = |argument: &Argument| match argument {
                Argument::Input(k) => format!("a{}", k + 1),
                Argument::Link(k) => format!("v{k}"),
            };
            let arguments = Vec::from_iter(arguments.iter().map(name)).join(", ");
            let _ = match n + 1 == links.len() {
                true => writeln!(code, "return link{n}({arguments});"),
                false => writeln!(code, "real v{n} = as_stored(link{n}({arguments}));"),
            };
        }
        Self::Chain {
            functions,
            code,
            cost: links.iter().map(|link| link.0.cost()).sum(),
        }
    }

    fn code(&self) -> &str {
        let (Self::Elementwise { code, .. } | Self::Chain { code, .. } | Self::User { code, .. }) =
            self;
        code
    }

    /// About the operations that a cell takes. A user's kernel may take any number.
    pub(crate) fn cost(&self) -> f64 {
        match self {
            Self::Elementwise { cost, .. } | Self::Chain { cost, .. } => *cost,
            Self::User { .. } => f64::INFINITY,
        }
    }

    pub(crate) fn raises_flags(&self) -> bool {
        match self {
            Self::Elementwise { code, .. } => code.contains("raise_flag("),
            Self::Chain { functions, .. } => functions.contains("raise_flag("),
            Self::User { .. } => false,
        }
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::User { .. } => "user",
            _ => "elementwise",
        }
    }

    pub(super) fn cells_per_thread(&self) -> usize {
        match self.cost() < HEAVY_COST {
            true => 4,
            false => 1,
        }
    }

    /// Compiles the formula with no device, for the sake of its errors. Their line numbers count
    /// from the start of a user's code.
    pub(crate) fn check(&self, prec: Precision, accesses: &[Access]) -> Result<()> {
        let caps = Caps {
            fp64: true,
            fp16: true,
            int64: true,
            ..Caps::default()
        };
        let too_long = |found: usize, most: usize, unit: &str| match found <= most {
            true => Ok(()),
            false => Err(Error::Kernel(
                Remedy::ShortenKernel
                    .after(format!("It has {found} {unit}, and the limit is {most}.")),
            )),
        };
        too_long(self.code().len(), MAX_CHARACTERS, "characters")?;
        let module = compile(&self.kernel(prec, accesses, true).source(&caps))?;
        let unit = "operations once its calls are written out";
        too_long(inlined_size(&module), MAX_OPERATIONS, unit)
    }

    pub(super) fn kernel(&self, prec: Precision, accesses: &[Access], prints: bool) -> Kernel<'_> {
        let mut kernel = Kernel::new(self.name(), prec)
            .define("THREADS", format!("{THREADS}u"))
            .define("CELLS", format!("{}u", self.cells_per_thread()))
            .define("CELLS_ARE_LIGHT", u8::from(self.cells_per_thread() > 1))
            .define("PUSHED_SLOTS", PUSHED_SLOTS)
            .define("INPUTS", accesses.len().max(1))
            .define("HOST_DIGITS", HOST_DIGITS)
            .exact();
        let mut operands = Operands::default();
        for (n, access) in accesses.iter().enumerate() {
            if let Access::Aligned(stored)
            | Access::Tile(stored)
            | Access::Whole(stored)
            | Access::Banded(stored) = access
            {
                kernel = kernel.matrix(&format!("operand{n}"), *stored);
            }
            match self {
                Self::User { names, .. } => operands.add(n, &names[n], *access),
                _ => operands.add(n, &format!("a{}", n + 1), *access),
            }
        }
        let (preface, body) = match self {
            Self::Elementwise { code, .. } => (String::new(), code),
            Self::Chain {
                functions, code, ..
            } => (include_str!("chain.glsl").to_owned() + functions, code),
            Self::User { code, quiet, .. } => {
                operands.pass("int i", "int(run.first_row + place_of(k).x)");
                operands.pass("int j", "int(place_of(k).y)");
                let mut preface = String::from(include_str!("../math/names.glsl"));
                if prints {
                    preface += "#extension GL_EXT_debug_printf : require\n";
                }
                (preface, if prints { code } else { quiet })
            }
        };
        let own = operands.source(&preface, body);
        let library = math::library_for(&[FRAME, &own]);
        kernel.code(library).code(FRAME).code(own)
    }
}

/// The pieces of GLSL that the operands add up to.
#[derive(Default)]
struct Operands {
    slots: usize,
    gathers: String,
    accessors: String,
    macros: String,
    types: Vec<&'static str>,
    parameters: Vec<String>,
    arguments: Vec<String>,
}

impl Operands {
    /// Slots are taken in the order in which `Input::slots` fills them.
    fn next_slot(&mut self) -> String {
        self.slots += 1;
        match self.slots - 1 {
            n @ 0..PUSHED_SLOTS => format!("run.slots[{n}]"),
            n => format!("spilled_slot({}u)", n - PUSHED_SLOTS),
        }
    }

    fn pass(&mut self, parameter: &str, argument: &str) {
        let is_int = parameter.starts_with("int ");
        self.types.push(if is_int { "int" } else { "real" });
        self.parameters.push(parameter.into());
        self.arguments.push(argument.into());
    }

    fn add(&mut self, n: usize, name: &str, access: Access) {
        let slot = self.next_slot();
        let (start, load) = (format!("slot_address({slot})"), format!("load_operand{n}"));
        let bytes = format!("operand{n}_bytes");
        let _ = writeln!(self.macros, "#undef {name}");
        let value = match access {
            Access::Scalar => format!("slot_scalar({slot})"),
            Access::Flags => {
                let _ = writeln!(self.accessors, "#define raise_flag(n) set_flag({start}, n)");
                return;
            }
            Access::Aligned(_) => format!("{load}(advance({start}, k, {bytes}))"),
            Access::Tile(_) => {
                let size = self.next_slot();
                format!("{load}(tile_cell({start}, {size}, place_of(k), {bytes}))")
            }
            Access::Whole(_) | Access::Banded(_) => {
                let size = self.next_slot();
                let place = match access {
                    Access::Whole(_) => format!("cell({start}, uint(i), uint(j), {size}.x"),
                    _ => format!(
                        "banded_cell({start}, uint(i), uint(j), {size}.x, {}.x",
                        self.next_slot()
                    ),
                };
                let _ = writeln!(
                    self.accessors,
                    "real {name}_accessor(int i, int j) {{\n\
                     if (uint(i) >= {size}.x || uint(j) >= {size}.y) return m_nan();\n\
                     return {load}({place}, {bytes}));\n}}"
                );
                // A macro, unlike a function, may share its name with one of the prelude's.
                let _ = writeln!(self.macros, "#define {name}(i, j) {name}_accessor(i, j)");
                self.pass(&format!("int {name}_nrow"), &format!("int({size}.x)"));
                return self.pass(&format!("int {name}_ncol"), &format!("int({size}.y)"));
            }
        };
        let _ = writeln!(self.gathers, "inputs.value[{n}] = {value};");
        self.pass(&format!("real {name}"), &format!("inputs.value[{n}]"));
    }

    /// The body comes last, so that nothing of ours follows a user's mistake or macro.
    fn source(&self, preface: &str, body: &str) -> String {
        let Self {
            gathers,
            accessors,
            macros,
            ..
        } = self;
        let (types, arguments) = (self.types.join(", "), self.arguments.join(", "));
        let parameters = self.parameters.join(", ");
        format!(
            "real kernel_body({types});\n\
             Inputs gather_inputs(uint k) {{\nInputs inputs;\n{gathers}return inputs;\n}}\n\
             real evaluate_cell(Inputs inputs, uint k) {{ return kernel_body({arguments}); }}\n\
             {accessors}{preface}{macros}\
             #line 1\nreal kernel_body({parameters}) {{\n#line 1\n{body}\n}}\n"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn user(code: &str) -> Formula {
        Formula::User {
            code: code.into(),
            quiet: code.into(),
            names: vec!["cell".into(), "load".into()],
        }
    }

    #[test]
    fn users_may_reuse_the_names_of_the_prelude() {
        for prec in [Precision::F64, Precision::F32, Precision::F16] {
            let formula = user("return load * exp(cell(i, cell_ncol - 1));");
            let checked = formula.check(prec, &[Access::Whole(prec), Access::Scalar]);
            assert_eq!(checked, Ok(()));
        }
    }

    #[test]
    fn an_error_counts_the_users_lines() {
        let accesses = [Access::Whole(Precision::F64), Access::Scalar];
        let checked = user("real s = 1;\nreturn nonsense;").check(Precision::F64, &accesses);
        assert!(matches!(checked, Err(Error::Kernel(log)) if log.text.contains("0:2: 'nonsense'")));
    }

    #[test]
    fn operands_spill_on_a_device_with_only_the_baseline() {
        let formula = Formula::Elementwise {
            code: "return r_sin(r_add(a1, a8));".into(),
            cost: 4.0,
        };
        let kernel = formula.kernel(Precision::F32, &[Access::Tile(Precision::F32); 8], false);
        let source = kernel.source(&Caps::default());
        assert!(source.contains("spilled_slot(5u)"));
        assert_eq!(compile(&source).map(drop), Ok(()));
    }
}
