/* This is in C because R's interface for these questions depends on its version. */

#include <Rinternals.h>
#include <Rversion.h>

#if R_VERSION < R_Version(4, 5, 0)
#define ANY_ATTRIB(x) (ATTRIB(x) != R_NilValue)
#endif

/* Whether the vector in `.Random.seed` may be changed in place, since nothing else can see it. */
int ggmlvk_may_reuse(SEXP seed) {
  return !MAYBE_SHARED(seed) && !ALTREP(seed) && !ANY_ATTRIB(seed);
}
