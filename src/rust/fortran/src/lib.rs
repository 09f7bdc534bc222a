//! Serves calls of the BLAS and LAPACK, as the preloaded library offers them.
//!
//! Only the usual case is served. Bad arguments, workspace queries, empty matrices and matrices that
//! have no factorisation are left to the host's library, which has the exact answer to each. So a
//! routine overwrites its inputs only once it has succeeded.

mod arguments;
mod blas;
mod matrix;
mod qr;
mod range;
mod record;
mod session;
mod solve;
mod spectral;

use std::ffi::{c_char, c_void, CStr};

use ggmlvk_core::api::{catching, Context, Family, Options, Result, Watch, Work};

use arguments::Arguments;
pub use record::Record;
use session::Session;

/// What the preloaded library calls with a routine's name, its arguments and their number.
pub type Server = unsafe extern "C" fn(*const c_char, *const *mut c_void, usize) -> bool;

/// Has the preloaded library offer this thread's calls to `server`, or to nobody. Returns whether
/// there is such a library.
#[cfg(target_os = "linux")]
pub fn register(server: Option<Server>) -> bool {
    type Register = extern "C" fn(Option<Server>);
    // SAFETY: the library defines this name with this signature.
    let found: Option<Register> = unsafe {
        std::mem::transmute(libc::dlsym(
            libc::RTLD_DEFAULT,
            c"ggmlvk_blas_register".as_ptr(),
        ))
    };
    found.map(|register| register(server)).is_some()
}

#[cfg(not(target_os = "linux"))]
pub fn register(_server: Option<Server>) -> bool {
    false
}

/// What a served call of a middle size takes beyond a device's own work: it copies between the
/// caller's layout and ours, and wakes threads that have slept since the last one.
const SERVING_SECONDS: f64 = 2e-3;

/// Gives whether it has succeeded.
type Steps = Box<dyn FnOnce(&Session<'_>) -> Result<bool>>;

/// A call that a device could take.
pub struct Offer {
    pub work: Work,
    pub family: Family,
    steps: Steps,
}

impl Offer {
    fn new(
        work: Work,
        family: Family,
        steps: impl FnOnce(&Session<'_>) -> Result<bool> + 'static,
    ) -> Option<Self> {
        Some(Self {
            work: work.delayed(SERVING_SECONDS),
            family,
            steps: Box::new(steps),
        })
    }

    /// The call of the routine with this symbol, unless it is one for the host's library.
    ///
    /// # Safety
    /// The arguments must be as the routine's manual has them, until the offer is gone.
    pub unsafe fn read(symbol: &CStr, arguments: &[*mut c_void]) -> Option<Self> {
        let read = match symbol.to_bytes() {
            b"dgemm_" => blas::dgemm,
            b"dsyrk_" => blas::dsyrk,
            b"dtrsm_" => blas::dtrsm,
            b"dpotrf_" => solve::dpotrf,
            b"dpotri_" => solve::dpotri,
            b"dgetrf_" => solve::dgetrf,
            b"dgesv_" => solve::dgesv,
            b"dsyev_" => spectral::dsyev,
            b"dsyevd_" => spectral::dsyevd,
            b"dsyevr_" => spectral::dsyevr,
            b"dgesdd_" => spectral::dgesdd,
            b"dgeqrf_" => qr::dgeqrf,
            b"dgeqp3_" => qr::dgeqp3,
            b"dqrdc2_" => qr::dqrdc2,
            b"dqrls_" => qr::dqrls,
            _ => return None,
        };
        // SAFETY: the caller vouches for them.
        read(unsafe { Arguments::new(arguments) })
    }

    /// Does the work on the devices of `options`. Without a [`Watch`] of it, the call is still to be
    /// made, and its inputs are as they were.
    pub fn accept(self, context: &Context, options: &Options) -> Result<Option<Watch>> {
        let session = Session::new(context, options);
        let succeeded = catching(|| (self.steps)(&session))?;
        Ok(session.first_call().filter(|_| succeeded))
    }
}
