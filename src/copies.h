#include <Rinternals.h>

SEXP ggmlvk_code_of(SEXP arguments);
SEXP ggmlvk_disguised(SEXP arguments);
SEXP ggmlvk_is_bound_to(SEXP arguments);
SEXP ggmlvk_fit_routine(SEXP arguments);
