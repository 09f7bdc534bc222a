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

/* The sums or the means of at most 256 rows or columns. `layout` has their number, their length, and
   the distances between two lines and between two cells of one. Rows take turns, a few cells at a
   time, so that each reads what the one before has brought into the cache. */
void ggmlvk_line_sums(const double *x, const size_t layout[4], int skips, int are_means,
                      double *sums) {
  size_t count = layout[0], length = layout[1], across = layout[2], along = layout[3];
  size_t turn = along == 1 ? length : 8, terms[256] = {0};
  long double running[256] = {0};
  for (size_t start = 0; start < length; start += turn) {
    size_t end = length - start < turn ? length : start + turn;
    for (size_t line = 0; line < count; line++) {
      long double sum = running[line];
      size_t skipped = 0;
      const double *cells = x + line * across;
      /* Which of NA and NaN wins depends on the instruction, so these are two loops, as R's are. */
      if (skips) {
        for (size_t n = start; n < end; n++) {
          if (isnan(cells[n * along])) skipped++;
          else sum += cells[n * along];
        }
      } else {
        for (size_t n = start; n < end; n++) sum += cells[n * along];
      }
      running[line] = sum;
      terms[line] += end - start - skipped;
    }
  }
  for (size_t line = 0; line < count; line++) {
    sums[line] = (double)(are_means ? running[line] / terms[line] : running[line]);
  }
}

/* The sum of the reciprocals of the whole numbers from 1 to `last`. */
double ggmlvk_harmonic(double last) {
  long double sum = 0;
  for (double n = 1; n <= last; n++) sum += 1 / n;
  return (double)sum;
}
