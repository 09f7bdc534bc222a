#include <Rinternals.h>
#include <Rversion.h>
#include <R_ext/Rdynload.h>
#include <R_ext/Utils.h>
#include <R_ext/Visibility.h>

/* These are defined in the Rust library. */
SEXP ggmlvk_may_gain(SEXP arguments);
void R_init_ggmlvk_extendr(DllInfo *dll);
void register_extendr_panic_hook(void);

/* And these in unasked.c. */
SEXP ggmlvk_make_all_plain(SEXP arguments);
SEXP ggmlvk_make_itself_plain(SEXP arguments);

/* R jumps out of this on an interrupt or a time limit, so it cannot be written in Rust. */
static SEXP check_interrupt(SEXP arguments) {
  (void)arguments;
  R_CheckUserInterrupt();
  return R_NilValue;
}

/* A function with another environment. Unlike `environment<-`, it keeps the byte code. It is in C
   since R's interface for it depends on the version. */
static SEXP rehoused(SEXP arguments) {
  SEXP f = CADR(arguments), env = CADDR(arguments);
#if R_VERSION >= R_Version(4, 5, 0)
  return R_mkClosure(R_ClosureFormals(f), R_ClosureBody(f), env);
#else
  SEXP copy = Rf_allocSExp(CLOSXP);
  SET_FORMALS(copy, FORMALS(f));
  SET_BODY(copy, BODY(f));
  SET_CLOENV(copy, env);
  return copy;
#endif
}

/* A library has one table for each interface, and extendr fills the one for .Call(). */
static const R_ExternalMethodDef external_routines[] = {
  {"C_check_interrupt", (DL_FUNC)&check_interrupt, 0},
  {"C_make_plain", (DL_FUNC)&ggmlvk_make_all_plain, 1},
  {"C_make_itself_plain", (DL_FUNC)&ggmlvk_make_itself_plain, 1},
  {"C_may_gain", (DL_FUNC)&ggmlvk_may_gain, -1},
  {"C_rehoused", (DL_FUNC)&rehoused, 2},
  {NULL, NULL, 0}
};

void attribute_visible R_init_ggmlvk(DllInfo *dll) {
  /* Rust's own hook writes to stderr, and a package may print only through R. */
  register_extendr_panic_hook();
  R_init_ggmlvk_extendr(dll);
  R_registerRoutines(dll, NULL, NULL, NULL, external_routines);
  R_useDynamicSymbols(dll, FALSE);
}
