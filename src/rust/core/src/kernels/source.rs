//! Assembles a kernel's GLSL from the prelude, its definitions and its body.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::sync::Arc;

use crate::runtime::Stream;
use crate::vulkan::{Caps, DeviceKind, Pipeline, Vendor};
use crate::{Precision, Result};

const PRELUDE: &str = include_str!("prelude.glsl");

/// One variant of a kernel. Its name and definitions must tell it from every other.
///
/// A driver takes up to half a second over each variant, so sizes go in push constants.
pub struct Kernel<'a> {
    name: &'a str,
    defines: String,
    body: Vec<Cow<'a, str>>,
    full_subgroups: bool,
}

impl<'a> Kernel<'a> {
    pub fn new(name: &'a str, prec: Precision) -> Self {
        let kernel = Self {
            name,
            defines: String::new(),
            body: Vec::new(),
            full_subgroups: false,
        };
        kernel.define("PREC", prec.bytes() * 8)
    }

    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        let _ = writeln!(self.defines, "#define {name} {value}");
        self
    }

    pub fn flag(self, name: &str, on: bool) -> Self {
        self.define(name, u8::from(on))
    }

    /// Defines `load_NAME`, `store_NAME` and `NAME_bytes` for a matrix stored in `prec`, which
    /// may be f64 only if the kernel's own precision is.
    pub fn matrix(mut self, name: &str, prec: Precision) -> Self {
        let (bytes, bits) = (prec.bytes(), prec.bytes() * 8);
        let _ = writeln!(
            self.defines,
            "#define load_{name} load_{bits}\n#define store_{name} store_{bits}\n\
             #define {name}_bytes {bytes}u"
        );
        self
    }

    /// Appends GLSL.
    pub fn code(mut self, code: impl Into<Cow<'a, str>>) -> Self {
        self.body.push(code.into());
        self
    }

    /// Makes division, square roots, rounding, `isnan` and `isinf` exact on every driver.
    pub fn exact(self) -> Self {
        self.code(super::builtins::SOURCE)
    }

    /// Asks for subgroups of exactly `Caps::subgroup_size` lanes, as cooperative matrices need.
    pub fn full_subgroups(self) -> Self {
        Self {
            full_subgroups: true,
            ..self
        }
    }

    /// The whole source for a device with `caps`.
    pub fn source(&self, caps: &Caps) -> String {
        let mut text = String::from("#version 460\n#extension GL_EXT_spirv_intrinsics : require\n");
        let switches = [
            ("FP64", caps.fp64),
            ("FP16", caps.fp16),
            ("INT64", caps.int64),
            ("IEEE", caps.ieee),
            (
                "SLOW_COMPILER",
                caps.kind == DeviceKind::Software && caps.vendor != Vendor::Mesa,
            ),
        ];
        for (name, on) in switches {
            let _ = writeln!(text, "#define HAS_{name} {}", u8::from(on));
        }
        // The SPIR-V capabilities and modes SignedZeroInfNanPreserve and DenormPreserve.
        let modes = [
            (4466, 4461, caps.preserves_nan),
            (4464, 4459, caps.preserves_denormals),
        ];
        for (capability, mode, offered) in modes {
            for (bits, _) in [16, 32, 64]
                .into_iter()
                .zip(offered)
                .filter(|width| width.1)
            {
                let _ = writeln!(
                    text,
                    "spirv_execution_mode(capabilities = [{capability}], {mode}, {bits});"
                );
            }
        }
        text + &self.defines + PRELUDE + &self.body.join("\n")
    }

    fn key(&self) -> String {
        format!("{}\n{}", self.name, self.defines)
    }

    pub fn pipeline(&self, stream: &Stream) -> Result<Arc<Pipeline>> {
        stream.pipeline(&self.key(), self.full_subgroups, || {
            self.source(stream.caps())
        })
    }

    /// Whether its pipeline can be had with no long wait. If not, that is made in the background.
    pub fn is_at_hand(&self, stream: &Stream) -> Result<bool> {
        assert!(!self.full_subgroups);
        let source = || self.source(stream.caps());
        stream.device().has_pipeline_soon(&self.key(), source)
    }
}

/// Workgroup counts that give `group_index()` every value below `groups`, and a few above.
pub fn spread(groups: usize) -> [usize; 3] {
    let rows = groups.div_ceil(1 << 15);
    [groups.div_ceil(rows.max(1)), rows, 1]
}
