//! Reads and writes `.Random.seed`.

use ggmlvk_core::api::threaded::{Law, Twister};
use ggmlvk_core::api::Run;

use crate::args::{require, Declined, Planned};
use crate::rapi::{self, Rboolean, SEXP};
use crate::sexp::symbol;
use crate::vectors::Numbers;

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
        let length = rapi::Rf_xlength(seed);
        let fresh = rapi::Rf_protect(rapi::Rf_allocVector(rapi::SEXPTYPE::INTSXP, length));
        let cells = std::slice::from_raw_parts_mut(rapi::INTEGER(fresh), length as usize);
        cells[0] = rapi::INTEGER_ELT(seed, 0);
        twister.to_seed(&mut cells[1..]);
        rapi::Rf_defineVar(symbol(c".Random.seed"), fresh, rapi::R_GlobalEnv);
        rapi::Rf_unprotect(1);
        rapi::GetRNGstate();
    }
}
