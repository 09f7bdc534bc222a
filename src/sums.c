/* Sums as R rounds them, in long double, which Rust lacks. Any thread may call these. */

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

static long double sum_around(const double *x, size_t count, long double centre) {
  long double sum = 0;
  for (size_t n = 0; n < count; n++) sum += x[n] - centre;
  return sum;
}

double ggmlvk_total(const double *x, size_t count) {
  long double sum = sum_around(x, count, 0);
  return sum > DBL_MAX ? INFINITY : sum < -DBL_MAX ? -INFINITY : (double)sum;
}

/* Adds to the sum whose bytes are in `running`, and returns that. */
double ggmlvk_add(unsigned char running[16], const double *x, size_t count) {
  long double sum;
  memcpy(&sum, running, sizeof sum);
  for (size_t n = 0; n < count; n++) sum += x[n];
  memcpy(running, &sum, sizeof sum);
  return (double)sum;
}

double ggmlvk_mean(const double *x, size_t count, int refines) {
  long double mean = sum_around(x, count, 0) / count;
  if (refines && isfinite((double)mean)) mean += sum_around(x, count, mean) / count;
  return (double)mean;
}

double ggmlvk_variance(const double *x, size_t count) {
  long double mean = ggmlvk_mean(x, count, 1), squares = 0;
  for (size_t n = 0; n < count; n++) squares += (x[n] - mean) * (x[n] - mean);
  return (double)(squares / (count - 1));
}

/* The sum of the reciprocals of the whole numbers from 1 to `last`. */
double ggmlvk_harmonic(double last) {
  long double sum = 0;
  for (double n = 1; n <= last; n++) sum += 1 / n;
  return (double)sum;
}
