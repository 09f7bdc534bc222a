/* Finds the unasked results in an R value. It is in C since R's interface for attributes depends on
   the version. */

#include <Rinternals.h>
#include <Rversion.h>
#include <R_ext/Utils.h>

/* This is defined in the Rust library. */
void ggmlvk_make_plain(SEXP x);

static void make_all_plain(SEXP x);

#if R_VERSION >= R_Version(4, 6, 0)
static SEXP visit_attribute(SEXP name, SEXP value, void *data) {
  (void)name;
  (void)data;
  make_all_plain(value);
  return NULL;
}
#endif

static void make_all_plain(SEXP x) {
  if (Rf_isObject(x) || ALTREP(x)) ggmlvk_make_plain(x);
  switch (TYPEOF(x)) {
  case VECSXP:
  case EXPRSXP:
    R_CheckStack();
    for (R_xlen_t n = 0, count = XLENGTH(x); n < count; n++) make_all_plain(VECTOR_ELT(x, n));
    break;
  case LISTSXP:
  case LANGSXP:
    R_CheckStack();
    for (SEXP rest = x; Rf_isPairList(rest) && rest != R_NilValue; rest = CDR(rest)) {
      make_all_plain(CAR(rest));
    }
    break;
  /* These have no attributes, or ones that may lead back to them. */
  case NILSXP:
  case SYMSXP:
  case CHARSXP:
  case ENVSXP:
  case EXTPTRSXP:
    return;
  default:
    break;
  }
#if R_VERSION >= R_Version(4, 6, 0)
  R_mapAttrib(x, visit_attribute, NULL);
#else
  for (SEXP rest = ATTRIB(x); rest != R_NilValue; rest = CDR(rest)) make_all_plain(CAR(rest));
#endif
}

/* These two are for .External(), and return their argument. */
SEXP ggmlvk_make_all_plain(SEXP arguments) {
  make_all_plain(CADR(arguments));
  return CADR(arguments);
}

SEXP ggmlvk_make_itself_plain(SEXP arguments) {
  ggmlvk_make_plain(CADR(arguments));
  return CADR(arguments);
}
