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

static long double variance_around(const double *x, size_t count, long double mean) {
  long double squares = 0;
  for (size_t n = 0; n < count; n++) squares += (x[n] - mean) * (x[n] - mean);
  return squares / (count - 1);
}

double ggmlvk_variance(const double *x, size_t count) {
  return (double)variance_around(x, count, ggmlvk_mean(x, count, 1));
}

double ggmlvk_deviation(const double *x, size_t count, double mean, int rounds_first) {
  long double variance = variance_around(x, count, mean);
  return rounds_first ? sqrt((double)variance) : (double)sqrtl(variance);
}

/* The covariances of four columns with a fifth. Their sums do not wait for each other. */
void ggmlvk_covariances(const double *const x[5], const double means[5], size_t count,
                        double found[4]) {
  long double a = 0, b = 0, c = 0, d = 0;
  for (size_t n = 0; n < count; n++) {
    long double y = (long double)x[4][n] - means[4];
    a += ((long double)x[0][n] - means[0]) * y;
    b += ((long double)x[1][n] - means[1]) * y;
    c += ((long double)x[2][n] - means[2]) * y;
    d += ((long double)x[3][n] - means[3]) * y;
  }
  long double sums[4] = {a, b, c, d};
  for (int n = 0; n < 4; n++) found[n] = (double)(sums[n] / (count - 1));
}

/* The covariance or the correlation over the rows in which both columns are present. Returns 0 if
   it is `found`, 1 for fewer than two such rows, and 2 for a correlation with a constant. */
int ggmlvk_pairwise(const double *x, const double *y, size_t count, int correlates, double *found) {
  long double x_mean = 0, y_mean = 0, x_squares = 0, y_squares = 0, products = 0;
  size_t shared = 0;
  for (size_t n = 0; n < count; n++) {
    if (isunordered(x[n], y[n])) continue;
    x_mean += x[n];
    y_mean += y[n];
    shared++;
  }
  if (shared < 2) return 1;
  x_mean /= shared;
  y_mean /= shared;
  for (size_t n = 0; n < count; n++) {
    if (isunordered(x[n], y[n])) continue;
    long double x_gap = x[n] - x_mean, y_gap = y[n] - y_mean;
    products += x_gap * y_gap;
    if (correlates) {
      x_squares += x_gap * x_gap;
      y_squares += y_gap * y_gap;
    }
  }
  long double value = products / (shared - 1);
  if (correlates) {
    if (x_squares == 0 || y_squares == 0) return 2;
    value /= sqrtl(x_squares / (shared - 1)) * sqrtl(y_squares / (shared - 1));
    value = value > 1 ? 1 : value < -1 ? -1 : value;
  }
  *found = (double)value;
  return 0;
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
