//! Compiles GLSL to SPIR-V, unless this process or an earlier one has.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock, Mutex};

use glslang::error::GlslangError;
use glslang::{
    Compiler, CompilerOptions, ShaderInput, ShaderSource, ShaderStage, SpirvVersion, Target,
    VulkanVersion,
};

use super::address_space;
use super::shader_cache::ShaderCache;
use super::substitution::{instructions, substitute, EXT_INST, FUNCTION, FUNCTION_CALL};
use crate::threads::{self, lock};
use crate::{Error, Result};

/// glslang recurses once for each term of a sum, and a term may take two characters.
const STACK_PER_CHARACTER: usize = 1024;

static COMPILED: LazyLock<Mutex<HashMap<String, Arc<[u32]>>>> = LazyLock::new(Mutex::default);
static ON_DISK: Mutex<Option<ShaderCache>> = Mutex::new(None);

/// Has all later compilations use this `cache`.
pub fn use_shader_cache(cache: ShaderCache) {
    *lock(&ON_DISK) = Some(cache);
}

/// The compute shader's words, or the compiler's log as an [`Error::Kernel`]. Needs no device.
pub fn compile(source: &str) -> Result<Arc<[u32]>> {
    // The driver's compiler comes next, even for words that are known.
    address_space::require(address_space::COMPILING, "Compiling a kernel")?;
    if let Some(words) = lock(&COMPILED).get(source) {
        return Ok(words.clone());
    }
    let cache = lock(&ON_DISK).clone();
    let words = match cache.as_ref().and_then(|cache| cache.read(source)) {
        Some(words) => words,
        None => run_glslang(source).inspect(|words| {
            // A folder that cannot be written only costs time.
            cache.map(|cache| cache.write(source, words));
        })?,
    };
    let words: Arc<[u32]> = substitute(&words)?.into();
    lock(&COMPILED).insert(source.into(), words.clone());
    Ok(words)
}

/// One source at a time, on a stack that is deep enough for it.
fn run_glslang(source: &str) -> Result<Vec<u32>> {
    static TURN: Mutex<()> = Mutex::new(());
    let (_turn, text) = (lock(&TURN), source.to_owned());
    threads::run_deep(STACK_PER_CHARACTER * text.len(), move || to_spirv(&text))
}

/// MinGW's C++ library sets the locale to "C" and back for each number that glslang reads or
/// writes. That must not reach R's thread, so this thread gets a locale of its own.
#[cfg(windows)]
fn detach_locale() {
    use std::ffi::{c_char, c_int};
    const PER_THREAD: c_int = 1;
    const LC_ALL: c_int = 0;
    extern "C" {
        fn _configthreadlocale(kind: c_int) -> c_int;
        fn setlocale(category: c_int, name: *const c_char) -> *mut c_char;
    }
    // SAFETY: the name ends in a zero, and only this thread's locale changes.
    unsafe {
        if _configthreadlocale(PER_THREAD) != -1 {
            setlocale(LC_ALL, c"C".as_ptr());
        }
    }
}

fn to_spirv(source: &str) -> Result<Vec<u32>> {
    #[cfg(windows)]
    detach_locale();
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
    ShaderInput::new::<(&str, Option<&str>)>(&text, ShaderStage::Compute, &options, None, None)
        .and_then(|input| compiler.create_shader(input))
        .and_then(|shader| shader.compile())
        .map_err(|error| match error {
            GlslangError::PreprocessError(found)
            | GlslangError::ParseError(found)
            | GlslangError::LinkError(found) => Error::Kernel(found.log.trim().into()),
            other => Error::Kernel(other.to_string().into()),
        })
}

/// The operations that a driver has to compile, which inlines every call.
pub fn inlined_size(module: &[u32]) -> usize {
    // SPIR-V numbers its conversions, arithmetic, logic and bit operations together.
    const ARITHMETIC: RangeInclusive<u32> = 109..=205;
    type Functions = HashMap<u32, (usize, Vec<u32>)>;
    fn size(id: u32, functions: &Functions, known: &mut HashMap<u32, usize>) -> usize {
        if let Some(&size) = known.get(&id) {
            return size;
        }
        // GLSL has no recursion.
        let total = functions.get(&id).map_or(0, |(own, callees)| {
            let sizes = callees.iter().map(|&callee| size(callee, functions, known));
            sizes.fold(*own, usize::saturating_add)
        });
        known.insert(id, total);
        total
    }
    let (mut functions, mut current) = (Functions::new(), None);
    for (opcode, operands) in instructions(module) {
        if opcode == FUNCTION {
            current = Some(operands[1]);
        }
        if let Some((own, callees)) = current.map(|id| functions.entry(id).or_default()) {
            *own += usize::from(opcode == EXT_INST || ARITHMETIC.contains(&opcode));
            callees.extend(operands.get(2).filter(|_| opcode == FUNCTION_CALL));
        }
    }
    let mut known = HashMap::new();
    functions
        .keys()
        .map(|&id| size(id, &functions, &mut known))
        .max()
        .unwrap_or(0)
}

/// The first compilation builds glslang's tables, which takes far longer than any later one. If the
/// cache has this shader it is likely to have the kernels too, and the caller keeps the core.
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
        assert!(
            log.text.contains(":3:") && log.text.contains("nonsense"),
            "{log}"
        );
    }
}
