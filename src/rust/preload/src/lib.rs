//! A library for `LD_PRELOAD`, with the Fortran symbols of the heavy BLAS and LAPACK routines.
//!
//! It offers each call to the server that the program has registered, and otherwise passes it to
//! the library that would have had it. Child processes inherit it, so it does nothing as it loads.

#![cfg(target_os = "linux")]

mod next;
mod rest;

use std::ffi::{c_char, c_int, c_void, CStr};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

/// Takes a routine's name and its arguments, and returns whether it has done the work. If it has
/// not, it has changed none of the routine's inputs.
type Server = unsafe extern "C" fn(*const c_char, *const *mut c_void, usize) -> bool;

static SERVER: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static SERVED_THREAD: AtomicUsize = AtomicUsize::new(0);

fn this_thread() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// Offers the calls that this thread makes to `server`, or to nobody.
#[no_mangle]
pub extern "C" fn ggmlvk_blas_register(server: Option<Server>) {
    let address = server.map_or(null_mut(), |server| server as *mut c_void);
    SERVED_THREAD.store(this_thread(), Ordering::Relaxed);
    SERVER.store(address, Ordering::Relaxed);
    rest::end();
}

/// # Safety
/// The arguments must be valid for the routine.
unsafe fn is_served(name: &CStr, arguments: &[*mut c_void], multiplications: f64) -> bool {
    let address = SERVER.load(Ordering::Relaxed);
    let is_offered = !address.is_null() && SERVED_THREAD.load(Ordering::Relaxed) == this_thread();
    if !is_offered || rest::skips(multiplications) {
        return false;
    }
    // SAFETY: only a server's address is ever stored.
    let is_done = unsafe {
        let server = std::mem::transmute::<*mut c_void, Server>(address);
        server(name.as_ptr(), arguments.as_ptr(), arguments.len())
    };
    if is_done {
        rest::end();
    }
    is_done
}

/// Each routine has its arguments, and then the order of its multiplications from its extents.
///
/// Fortran passes the length of each string after the other arguments. Callers in C often leave
/// those out, so they are never read, and the next library is told that each string is one letter.
macro_rules! routines {
    ($(
        $name:ident($($argument:ident)*; $($length:ident)*) |$($extent:ident)*| $count:expr;
    )*) => {$(
        /// # Safety
        /// The arguments must be as the routine's manual has them.
        #[no_mangle]
        pub unsafe extern "C" fn $name($($argument: *mut c_void),*) {
            type Routine = unsafe extern "C" fn($($argument: *mut c_void,)* $($length: usize),*);
            const NAME: &CStr = symbol(concat!(stringify!($name), "\0"));
            static NEXT: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
            $(let $length = 1;)*
            // SAFETY: the caller vouches for the arguments, and the name settles the signature.
            unsafe {
                let multiplications = {
                    $(let $extent = f64::from($extent.cast::<c_int>().read());)*
                    $count
                };
                if !is_served(NAME, &[$($argument),*], multiplications) {
                    let next = std::mem::transmute::<*mut c_void, Routine>(next::find(NAME, &NEXT));
                    next($($argument,)* $($length),*);
                }
            }
        }
    )*};
}

const fn symbol(name: &str) -> &CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a name must end in a zero"),
    }
}

routines! {
    dgemm_(transa transb m n k alpha a lda b ldb beta c ldc; transa_len transb_len)
        |m n k| m * n * k;
    dsyrk_(uplo trans n k alpha a lda beta c ldc; uplo_len trans_len) |n k| n * n * k;
    dtrsm_(side uplo transa diag m n alpha a lda b ldb; side_len uplo_len transa_len diag_len)
        |m n| m * n * m.max(n);
    dpotrf_(uplo n a lda info; uplo_len) |n| n * n * n;
    dpotri_(uplo n a lda info; uplo_len) |n| n * n * n;
    dgetrf_(m n a lda ipiv info;) |m n| m * n * m.min(n);
    dgesv_(n nrhs a lda ipiv b ldb info;) |n nrhs| n * n * (n + nrhs);
    dsyev_(jobz uplo n a lda w work lwork info; jobz_len uplo_len) |n| n * n * n;
    dsyevd_(jobz uplo n a lda w work lwork iwork liwork info; jobz_len uplo_len) |n| n * n * n;
    dsyevr_(
        jobz range uplo n a lda vl vu il iu abstol m w z ldz isuppz work lwork iwork liwork info;
        jobz_len range_len uplo_len
    ) |n| n * n * n;
    dgesdd_(jobz m n a lda s u ldu vt ldvt work lwork iwork info; jobz_len)
        |m n| m * n * m.max(n);
    dgeqrf_(m n a lda tau work lwork info;) |m n| m * n * m.min(n);
    dgeqp3_(m n a lda jpvt tau work lwork info;) |m n| m * n * m.min(n);
    dqrdc2_(x ldx n p tol k qraux jpvt work;) |n p| n * p * n.min(p);
    dqrls_(x n p y ny tol b rsd qty k jpvt qraux work;) |n p ny| n * p * (p + ny);
}
