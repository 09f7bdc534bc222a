#include <Rinternals.h>

SEXP ggmlvk_code_of(SEXP arguments);
SEXP ggmlvk_disguised(SEXP arguments);
SEXP ggmlvk_copy_routine(SEXP arguments);
SEXP ggmlvk_qualified_routine(SEXP arguments);
SEXP ggmlvk_fit_routine(SEXP arguments);
SEXP ggmlvk_glance_routine(SEXP arguments);
