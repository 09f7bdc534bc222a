// x holds the products of centred columns. `left` and `right` have a row to each column: its norm
// or its unit, and whether its results are NA.
if (correlates != 0 && symmetric != 0 && i == j) return 1;
if (left(i, 1) != 0 || right(j, 1) != 0) return NA_REAL;
if (correlates == 0) return x(i, j) / freedom * left(i, 0) * right(j, 0);
real r = x(i, j) / (left(i, 0) * right(j, 0));
