/* Looks for an interrupt or a time limit. R jumps out of that, so it cannot be written in Rust. */

#include <setjmp.h>

#include <Rinternals.h>
#include <R_ext/Utils.h>

/* This one is for .External(). */
SEXP ggmlvk_check_interrupt(SEXP arguments) {
  (void)arguments;
  R_CheckUserInterrupt();
  return R_NilValue;
}

/* Where R was about to jump. */
static SEXP held_jump = NULL;

void ggmlvk_prepare_interrupts(void) {
  R_PreserveObject(held_jump = R_MakeUnwindCont());
}

static SEXP look(void *unused) {
  (void)unused;
  return ggmlvk_check_interrupt(R_NilValue);
}

static void hold(void *place, Rboolean jumps) {
  if (jumps) longjmp(*(jmp_buf *)place, 1);
}

/* Runs R's handlers, but holds their jump back, so that the caller can stop its threads first. It
   must then call the next function before any R code runs. */
int ggmlvk_is_interrupted(void) {
  jmp_buf place;
  if (setjmp(place)) return 1;
  R_UnwindProtect(look, NULL, hold, &place, held_jump);
  return 0;
}

void ggmlvk_resume_interrupt(void) {
  R_ContinueUnwind(held_jump);
}
