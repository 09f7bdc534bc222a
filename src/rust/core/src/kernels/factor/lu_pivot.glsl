// A pivot, made ready for many quotients.
struct Divisor {
    real value, inverse, scale;
};

Divisor divisor(real pivot) {
    real scale = balance(pivot);
    return Divisor(pivot * scale, reciprocal(pivot * scale), scale);
}

// As in LAPACK, a column with no pivot is left as it is.
real multiplier_for(real x, Divisor by) {
    return by.value == 0 ? x : quotient(x * by.scale, by.value, by.inverse);
}
