//! Compiles GLSL to SPIR-V, once per source and process.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use glslang::error::GlslangError;
use glslang::{
    Compiler, CompilerOptions, ShaderInput, ShaderSource, ShaderStage, SpirvVersion, Target,
    VulkanVersion,
};

use super::substitution::substitute;
use crate::threads::lock;
use crate::{Error, Result};

static COMPILED: LazyLock<Mutex<HashMap<String, Arc<[u32]>>>> = LazyLock::new(Mutex::default);

/// The compute shader's words, or the compiler's log as an [`Error::Kernel`]. Needs no device.
pub fn compile(source: &str) -> Result<Arc<[u32]>> {
    let mut compiled = lock(&COMPILED);
    if let Some(words) = compiled.get(source) {
        return Ok(words.clone());
    }
    let compiler = Compiler::acquire().ok_or_else(|| Error::internal("glslang did not start"))?;
    let (version, spirv_version) = match source.contains("#extension GL_NV_cooperative_matrix2") {
        true => (VulkanVersion::Vulkan1_3, SpirvVersion::SPIRV1_6),
        false => (VulkanVersion::Vulkan1_2, SpirvVersion::SPIRV1_5),
    };
    let target = Target::Vulkan {
        version,
        spirv_version,
    };
    let options = CompilerOptions {
        target,
        ..CompilerOptions::default()
    };
    let text = ShaderSource::from(source);
    let words =
        ShaderInput::new::<(&str, Option<&str>)>(&text, ShaderStage::Compute, &options, None, None)
            .and_then(|input| compiler.create_shader(input))
            .and_then(|shader| shader.compile())
            .map_err(|error| match error {
                GlslangError::PreprocessError(found)
                | GlslangError::ParseError(found)
                | GlslangError::LinkError(found) => Error::Kernel(found.log.trim().into()),
                other => Error::Kernel(other.to_string()),
            })?;
    Ok(compiled
        .entry(source.into())
        .or_insert(substitute(&words)?.into())
        .clone())
}

/// The first compilation builds glslang's tables, which takes far longer than any later one.
pub(super) fn warm_up() {
    let _ = compile("#version 460\nvoid main() {}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_its_line() {
        let Err(Error::Kernel(log)) = compile("#version 460\nvoid main() {\nnonsense;\n}") else {
            panic!("the source compiled");
        };
        assert!(log.contains(":3:") && log.contains("nonsense"), "{log}");
    }
}
