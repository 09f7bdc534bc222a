/* Reaches .Random.seed. This is in C since some of R's interface for it is macros. */

#include <string.h>

#include <Rinternals.h>
#include <R_ext/Random.h>

/* Its value. If there is none, R first makes one, as for any draw. */
SEXP ggmlvk_seed(void) {
  if (!R_existsVarInFrame(R_GlobalEnv, R_SeedsSymbol)) {
    GetRNGstate();
    PutRNGstate();
  }
  /* R's own code has an error for one that cannot be changed. */
  int is_usual = !R_BindingIsLocked(R_SeedsSymbol, R_GlobalEnv) &&
    !R_BindingIsActive(R_SeedsSymbol, R_GlobalEnv);
  return is_usual ? Rf_eval(R_SeedsSymbol, R_GlobalEnv) : R_NilValue;
}

/* Makes it these numbers. R's own copy follows, since compiled code that has called back into R
   goes on from that, and stores it as it ends. */
void ggmlvk_set_seed(const int *numbers, int count) {
  SEXP seed = ggmlvk_seed();
  if (TYPEOF(seed) != INTSXP || XLENGTH(seed) != count || MAYBE_SHARED(seed) || ALTREP(seed)) {
    seed = PROTECT(Rf_allocVector(INTSXP, count));
    Rf_defineVar(R_SeedsSymbol, seed, R_GlobalEnv);
    UNPROTECT(1);
  }
  memcpy(INTEGER(seed), numbers, count * sizeof(int));
  GetRNGstate();
}
