// The column of row i's largest value, counted from 1. It is NA if the row has a missing value, and
// 0 if a value on the way lies within `tolerance` of the largest so far.
real largest = 0;
for (int k = 0; k < x_ncol; k++) {
    real value = x(i, k);
    if (isnan(value)) return NA_REAL;
    if (!isinf(value)) largest = max(largest, abs(value));
}
real best = x(i, 0);
int place = 0;
for (int k = 1; k < x_ncol; k++) {
    real value = x(i, k);
    if (tolerance > 0 && (value == best || abs(value - best) <= tolerance * largest)) return 0;
    if (value > best || (last > 0 && value == best)) {
        best = value;
        place = k;
    }
}
return real(place + 1);
