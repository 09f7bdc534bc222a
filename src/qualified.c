/* The mask of `::`: see R/accelerate-qualified.R. Every `pkg::f` of a script comes here. */

#include <stdint.h>

#include <Rinternals.h>
#include <Rversion.h>

/* A string as the symbol that `::` takes it for. Anything else is left for R's error. */
static SEXP as_symbol(SEXP x) {
  int is_word = TYPEOF(x) == STRSXP && XLENGTH(x) > 0 && LENGTH(STRING_ELT(x, 0)) > 0;
  return is_word ? Rf_installTrChar(STRING_ELT(x, 0)) : x;
}

/* The value of base R's primitive `name` for two arguments, in `frame`. */
static SEXP by_primitive(SEXP name, SEXP first, SEXP second, SEXP frame) {
  SEXP value = Rf_eval(PROTECT(Rf_lang3(Rf_eval(name, R_BaseEnv), first, second)), frame);
  UNPROTECT(1);
  return value;
}

/* The quick ways use what is not in R's API, so they are for the versions that are known. */
#if R_VERSION < R_Version(4, 6, 0)

#define as_written Rf_substitute

enum { PLACES = 127 };

/* R's `package::name`. That takes longer than all the rest of the mask, so the last names that were
   found to be a namespace's own variables are kept, each followed by that namespace. */
static SEXP exported(SEXP package, SEXP name) {
  static SEXP kept = NULL;
  R_xlen_t place = 2 * (R_xlen_t)(((uintptr_t)name ^ (uintptr_t)package >> 3) % PLACES);
  SEXP home = TYPEOF(package) == SYMSXP ? Rf_findVarInFrame(R_NamespaceRegistry, package) : package;
  SEXP value;
  if (kept == NULL) {
    R_PreserveObject(kept = Rf_allocVector(VECSXP, 2 * PLACES));
  }
  if (TYPEOF(home) != ENVSXP || TYPEOF(name) != SYMSXP) {
    return by_primitive(R_DoubleColonSymbol, package, name, R_BaseEnv);
  }
  if (VECTOR_ELT(kept, place) == name && VECTOR_ELT(kept, place + 1) == home) {
    return Rf_eval(name, home);
  }
  PROTECT(home);
  value = PROTECT(by_primitive(R_DoubleColonSymbol, package, name, R_BaseEnv));
  if (R_existsVarInFrame(home, name) && !R_BindingIsActive(name, home) &&
      Rf_eval(name, home) == value) {
    SET_VECTOR_ELT(kept, place, name);
    SET_VECTOR_ELT(kept, place + 1, home);
  }
  UNPROTECT(2);
  return value;
}

#else

static SEXP as_written(SEXP argument, SEXP frame) {
  return by_primitive(Rf_install("substitute"), argument, frame, R_BaseEnv);
}

static SEXP exported(SEXP package, SEXP name) {
  return by_primitive(R_DoubleColonSymbol, package, name, R_BaseEnv);
}

#endif

/* What the mask that runs in `frame` gives: R's value, or the copy that `known` has for that. */
SEXP ggmlvk_qualified(SEXP frame, SEXP known) {
  static SEXP package_argument = NULL;
  SEXP package, name, f, pairs;
  if (package_argument == NULL) {
    package_argument = Rf_install("pkg");
  }
  package = as_symbol(as_written(package_argument, frame));
  name = as_symbol(as_written(R_NameSymbol, frame));
  f = exported(package, name);
  if (TYPEOF(f) != CLOSXP || name == R_DoubleColonSymbol || !R_existsVarInFrame(known, name)) {
    return f;
  }
  PROTECT(f);
  pairs = Rf_eval(name, known);
  for (R_xlen_t n = 0; n < XLENGTH(pairs); n += 2) {
    if (VECTOR_ELT(pairs, n) == f) {
      UNPROTECT(1);
      return VECTOR_ELT(pairs, n + 1);
    }
  }
  f = Rf_eval(PROTECT(Rf_lang3(R_DoubleColonSymbol, f, Rf_ScalarString(PRINTNAME(name)))), known);
  UNPROTECT(2);
  return f;
}
