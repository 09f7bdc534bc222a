//! Reads and writes `.Random.seed`.

use std::ffi::c_int;

use ggmlvk_core::api::threaded::{Law, Twister};
use ggmlvk_core::api::Run;

use crate::args::{require, Declined, Planned};
use crate::rapi::{self, Rboolean, SEXP};
use crate::sexp::symbol;
use crate::vectors::Numbers;

/// Up to so many words, R's own generator steps past them sooner than it reads a whole seed.
const STEPPED_WORDS: usize = 64;

#[allow(improper_ctypes)]
extern "C" {
    fn ggmlvk_may_reuse(seed: SEXP) -> c_int;
}

/// The vector in `.Random.seed`, which R first makes if there is none, as for any draw.
fn current() -> Planned<Numbers> {
    let name = symbol(c".Random.seed");
    // SAFETY: this is R's thread, and the variable exists before its binding is asked about.
    unsafe {
        if rapi::R_existsVarInFrame(rapi::R_GlobalEnv, name) == Rboolean::FALSE {
            rapi::GetRNGstate();
            rapi::PutRNGstate();
        }
        let questions = [rapi::R_BindingIsLocked, rapi::R_BindingIsActive];
        let is_usual = questions.map(|is| is(name, rapi::R_GlobalEnv)) == [Rboolean::FALSE; 2];
        require(is_usual, Declined::NotOurs)?;
        Numbers::new(rapi::Rf_eval(name, rapi::R_GlobalEnv))
    }
}

/// The seed and its generator, if R would draw from them as the `law` does.
#[inline]
pub fn read(law: Law) -> Planned<(SEXP, Twister)> {
    let seed = current()?;
    let Run::Integer(&[kinds, ref state @ ..]) = seed.cells() else {
        return Err(Declined::NotOurs);
    };
    // The digits are those of the three kinds in RNGkind().
    let (generator, normals, sampling) = (kinds % 100, kinds / 100 % 100, kinds / 10_000);
    let is_known = match law {
        _ if generator != 3 || !(0..=5).contains(&normals) || !(0..=1).contains(&sampling) => false,
        Law::Index(_) => sampling == 1,
        _ => normals == 4 || !law.needs_normals(),
    };
    let twister = is_known.then(|| Twister::from_seed(state)).flatten();
    Ok((
        seed.value,
        twister.ok_or(Declined::Lacking("this generator"))?,
    ))
}

/// Leaves the state that the `twister` has reached from the protected `seed`. R's own copy of the
/// state follows, since compiled code that has called back into R goes on from that.
pub fn write(seed: SEXP, twister: &Twister) {
    // SAFETY: this is R's thread, and each vector is of integers and is protected.
    unsafe {
        let first = rapi::INTEGER_ELT(seed, 1) as usize;
        let seed = if ggmlvk_may_reuse(seed) != 0 {
            seed
        } else {
            let fresh = rapi::Rf_allocVector(rapi::SEXPTYPE::INTSXP, rapi::Rf_xlength(seed));
            *rapi::INTEGER(fresh) = rapi::INTEGER_ELT(seed, 0);
            fresh
        };
        rapi::Rf_defineVar(
            symbol(c".Random.seed"),
            rapi::Rf_protect(seed),
            rapi::R_GlobalEnv,
        );
        rapi::Rf_unprotect(1);
        let length = rapi::Rf_xlength(seed) as usize;
        twister.to_seed(&mut std::slice::from_raw_parts_mut(rapi::INTEGER(seed), length)[1..]);
        // R's copy nearly always stood at the old seed. Its last word shows whether it did.
        let words = twister.position().wrapping_sub(first);
        let stepped = (0..words * usize::from(words <= STEPPED_WORDS)).map(|_| rapi::unif_rand());
        if stepped.fold(None, |_, last| Some(last)) != Some(twister.last_uniform()) {
            rapi::GetRNGstate();
        }
    }
}
