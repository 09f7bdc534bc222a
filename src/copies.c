/* Makes copies of R's functions: see R/accelerate-disguise.R. This is in C because R's interface
   for closures depends on its version, and because R jumps out of the code that is evaluated here.
   Each entry point is for .External(), which passes the routine itself first. */

#include <Rversion.h>
#include <R_ext/Rdynload.h>

#include "copies.h"

#if R_VERSION < R_Version(4, 5, 0)
#define R_ClosureFormals FORMALS
#define R_ClosureBody BODY
#define R_ClosureEnv CLOENV

static SEXP R_mkClosure(SEXP formals, SEXP body, SEXP env) {
  SEXP f = Rf_allocSExp(CLOSXP);
  SET_FORMALS(f, formals);
  SET_BODY(f, body);
  SET_CLOENV(f, env);
  return f;
}
#endif

/* The body of a function as R runs it, which may be byte code. */
SEXP ggmlvk_code_of(SEXP arguments) {
  return R_ClosureBody(CADR(arguments));
}

/* A function that looks like `f` and runs `shell`, which is byte code that nothing else holds. The
   shell's first constant is the source that R shows and compares. Its call of expression() becomes
   `code` in braces. */
SEXP ggmlvk_disguised(SEXP arguments) {
  SEXP f = CADR(arguments), shell = CADDR(arguments), code = CADDDR(arguments);
  SEXP constants = CDR(shell), placeholder = Rf_install("expression"), copy;
  int found = 0;
  for (R_xlen_t n = 1; n < Rf_xlength(constants); n++) {
    SEXP constant = VECTOR_ELT(constants, n);
    if (TYPEOF(constant) == LANGSXP && CAR(constant) == placeholder) {
      SET_VECTOR_ELT(constants, n, Rf_lang2(R_BraceSymbol, code));
      found++;
    }
  }
  if (found != 1) {
    return f;
  }
  SET_VECTOR_ELT(constants, 0, R_ClosureExpr(f));
  copy = PROTECT(R_mkClosure(R_ClosureFormals(f), shell, R_ClosureEnv(f)));
  SHALLOW_DUPLICATE_ATTRIB(copy, f);
  UNPROTECT(1);
  return copy;
}

/* The elements of the list that follow() keeps: a symbol, its home, the function that it last meant
   there, that one's copy, two calls, and the number of lookups until the second is made. That gives
   the number for the next time. */
enum { SYMBOL, HOME, ORIGINAL, COPY, RENEW, SETTLE, LOOKUPS };

int ggmlvk_is_replaced(SEXP known) {
  return Rf_eval(VECTOR_ELT(known, SYMBOL), VECTOR_ELT(known, HOME)) != VECTOR_ELT(known, ORIGINAL);
}

static SEXP current_copy(SEXP known) {
  int *lookups = INTEGER(VECTOR_ELT(known, LOOKUPS));
  if (ggmlvk_is_replaced(known)) {
    return Rf_eval(VECTOR_ELT(known, RENEW), R_BaseEnv);
  }
  if (--*lookups == 0) {
    *lookups = Rf_asInteger(Rf_eval(VECTOR_ELT(known, SETTLE), R_BaseEnv));
  }
  return VECTOR_ELT(known, COPY);
}

static SEXP for_dot_call(DL_FUNC routine) {
  return R_MakeExternalPtrFn(routine, Rf_install("native symbol"), R_NilValue);
}

/* That routine for .Call(), which is quicker than .External() in byte code. */
SEXP ggmlvk_copy_routine(SEXP arguments) {
  (void)arguments;
  return for_dot_call((DL_FUNC)&current_copy);
}

/* This is defined in the Rust library. */
SEXP ggmlvk_glance(SEXP caller, SEXP operand);

SEXP ggmlvk_glance_routine(SEXP arguments) {
  (void)arguments;
  return for_dot_call((DL_FUNC)&ggmlvk_glance);
}

/* This is defined in qualified.c. */
SEXP ggmlvk_qualified(SEXP frame, SEXP known);

/* `witness` is any function that was made in the frame of the mask of `::`. */
static SEXP qualified(SEXP witness, SEXP known) {
  return ggmlvk_qualified(R_ClosureEnv(witness), known);
}

SEXP ggmlvk_qualified_routine(SEXP arguments) {
  (void)arguments;
  return for_dot_call((DL_FUNC)&qualified);
}

/* The code that fit() evaluates, and the environment that it sees. */
static SEXP fit_parts = NULL;

/* A closure in its place would add a frame, which R's errors would name. */
static SEXP fit(SEXP x, SEXP y, SEXP tol, SEXP check) {
  const char *names[] = {"x", "y", "tol", "check"};
  SEXP values[] = {x, y, tol, check};
  SEXP frame = PROTECT(R_NewEnv(CADR(fit_parts), FALSE, 0)), value;
  for (int n = 0; n < 4; n++) {
    Rf_defineVar(Rf_install(names[n]), values[n], frame);
  }
  value = PROTECT(Rf_eval(CAR(fit_parts), frame));
  for (int n = 0; n < 4; n++) {
    Rf_defineVar(Rf_install(names[n]), R_NilValue, frame);
  }
  UNPROTECT(2);
  return value;
}

/* A routine for .Call() with the arguments of R's least-squares routine, which evaluates some code
   below an environment. */
SEXP ggmlvk_fit_routine(SEXP arguments) {
  if (fit_parts == NULL) {
    R_PreserveObject(fit_parts = Rf_allocList(2));
  }
  SETCAR(fit_parts, CADR(arguments));
  SETCADR(fit_parts, CADDR(arguments));
  return for_dot_call((DL_FUNC)&fit);
}
