#include <Rinternals.h>
#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#include "copies.h"

/* These are defined in the Rust library. */
SEXP ggmlvk_offer(SEXP call, SEXP primitive, SEXP arguments, SEXP frame);
SEXP ggmlvk_describe(SEXP arguments);
SEXP ggmlvk_on_threads(SEXP arguments);
void R_init_ggmlvk_extendr(DllInfo *dll);
void register_extendr_panic_hook(void);

/* And these in unasked.c. */
SEXP ggmlvk_make_all_plain(SEXP arguments);
SEXP ggmlvk_make_itself_plain(SEXP arguments);

/* And these in interrupt.c. */
SEXP ggmlvk_check_interrupt(SEXP arguments);
void ggmlvk_prepare_interrupts(void);

/* A library has one table for each interface, and extendr fills the one for .Call(). */
static const R_ExternalMethodDef external_routines[] = {
  {"C_check_interrupt", (DL_FUNC)&ggmlvk_check_interrupt, 0},
  {"C_offer", (DL_FUNC)&ggmlvk_offer, 2},
  {"C_describe", (DL_FUNC)&ggmlvk_describe, 1},
  {"C_on_threads", (DL_FUNC)&ggmlvk_on_threads, 1},
  {"C_code_of", (DL_FUNC)&ggmlvk_code_of, 1},
  {"C_disguised", (DL_FUNC)&ggmlvk_disguised, 3},
  {"C_copy_routine", (DL_FUNC)&ggmlvk_copy_routine, 0},
  {"C_qualified_routine", (DL_FUNC)&ggmlvk_qualified_routine, 0},
  {"C_glance_routine", (DL_FUNC)&ggmlvk_glance_routine, 0},
  {"C_fit_routine", (DL_FUNC)&ggmlvk_fit_routine, 2},
  {"C_make_plain", (DL_FUNC)&ggmlvk_make_all_plain, 1},
  {"C_make_itself_plain", (DL_FUNC)&ggmlvk_make_itself_plain, 1},
  {NULL, NULL, 0}
};

void attribute_visible R_init_ggmlvk(DllInfo *dll) {
  /* Rust's own hook writes to stderr, and a package may print only through R. */
  register_extendr_panic_hook();
  R_init_ggmlvk_extendr(dll);
  ggmlvk_prepare_interrupts();
  R_registerRoutines(dll, NULL, NULL, NULL, external_routines);
  R_useDynamicSymbols(dll, FALSE);
}
