// R's operators and rounding functions. Logical and integer values are held as reals, with NA as
// in a double.

// Hardware need not carry NA's bits through arithmetic, so the missing operand is passed on.
real m_unless_missing(real a, real b, real result) {
    return mix(mix(result, b, isnan(b)), a, isnan(a));
}

real m_arithmetic(real a, real b, real result, bool has_value) {
    return m_unless_missing(a, b, m_watched(result, all(bvec3(m_finite(a), m_finite(b), has_value))));
}

precise real r_add(real a, real b) { return m_arithmetic(a, b, m_opaque(a) + b, true); }
precise real r_subtract(real a, real b) { return m_arithmetic(a, b, m_opaque(a) - b, true); }
precise real r_multiply(real a, real b) { return m_arithmetic(a, b, m_opaque(a) * m_opaque(b), true); }
precise real r_divide(real a, real b) { return m_arithmetic(a, b, a / b, b != M_0); }
real r_square(real x) { return r_multiply(x, x); }
real r_identity(real x) { return x; }
real r_negate(real x) { return m_flip_sign(x, !isnan(x)); }
real r_abs(real x) { return m_flip_sign(x, m_sign_bit(x)); }
real r_sign(real x) { return isnan(x) ? x : m_flip_sign(x == M_0 ? M_0 : M_1, x < M_0); }
real r_floor(real x) { return m_finite(x) ? floor(x) : x; }
real r_ceiling(real x) { return m_finite(x) ? ceil(x) : x; }
real r_trunc(real x) { return m_finite(x) ? trunc(x) : x; }
real r_rint(real x) { return m_finite(x) ? roundEven(x) : x; }

real m_without_minus_zero(real x) { return m_flip_sign(x, x == M_0 && m_sign_bit(x)); }

// A whole number as an R integer, which has no -0 and is NA out of range.
real r_integer(real x) {
    if (isnan(x) || abs(x) >= real(2147483648.0)) return NA_REAL;
    return m_without_minus_zero(x);
}

// The least size that half precision stores as an infinity.
const real M_HALF_OVERFLOW = real(65520);

// An integer result, which is NA too where a half would be infinite.
real r_stored_integer(real x) {
    return m_watched(PREC == 16 && abs(x) >= M_HALF_OVERFLOW ? NA_REAL : x, m_finite(x));
}

real r_as_integer(real x) { return r_integer(r_trunc(x)); }

bool m_opposite(real a, real b) { return a != M_0 && (a < M_0) != (b < M_0); }

// R finds remainders in long double, and its rounding decides those near a boundary: on x86,
// -54.53 %% 0.01 is 0. Where a long double holds a whole product, HOST_DIGITS is 0.
const real M_LONG_QUOTIENT = real(9223372036854775808.0LF);

// The low part of an exact sum or product, once the whole is rounded to a long double.
precise real m_as_long_double(m_pair x) {
#if HOST_DIGITS > 0
    bool falls_short = abs(x.x) == m_two_to(m_exponent(x.x)) && m_opposite(x.y, x.x);
    int place = m_exponent(x.x) - int(falls_short) - HOST_DIGITS + M_DIGITS;
    real anchor = real(1.5) * m_two_to(place);
    bool rounds = place > -M_MAX_EXPONENT && abs(x.y) < real(0.25) * anchor;
    return rounds ? m_opaque(x.y + anchor) - anchor : x.y;
#else
    return x.y;
#endif
}

// a - whole * b, where the two nearly cancel, as R finds it.
precise real m_long_residual(real a, real whole, real b) {
    m_pair product = m_product(whole, b);
    return (a - product.x) - m_as_long_double(product);
}

precise real r_modulo(real a, real b) {
    if (!m_finite(a) || isnan(b) || b == M_0) return m_unless_missing(a, b, m_nan());
    if (abs(b) > M_LONG_QUOTIENT && abs(a) < abs(b)) return m_opposite(a, b) ? a + b : a;
    // Each round takes a real's worth of digits off the quotient.
    [[dont_unroll]] for (int turn = 0; turn < 24 && abs(a) >= abs(b); turn++) {
        real q = a / b;
        bool as_r = turn == 0 && abs(q) <= M_LONG_QUOTIENT && m_finite(floor(q) * b);
        a = as_r ? m_long_residual(a, floor(q), b) : m_residual(a, trunc(q), b);
    }
    if (!m_opposite(a, b)) return m_without_minus_zero(a);
    m_pair sum = m_sum(a, b);
    real low = m_as_long_double(sum);
    // R takes b off again, unless the quotient was too small for a double.
    bool wraps = sum.x == b && low == M_0 && (PREC < 64 || a / b != M_0);
    return wraps ? M_0 : sum.x + low;
}

// Whether R may warn that it has lost the remainder's accuracy. The limit depends on its build.
bool m_doubtful_modulo(real a, real b, real result) {
    return m_finite(a) && b != M_0 && abs(a) >= m_two_to(52) * abs(b);
}

precise real r_quotient(real a, real b) {
    real q = r_divide(a, b);
    if (!m_finite(q) || abs(q) > M_LONG_QUOTIENT) return q;
    if (abs(q) < M_1) return m_flip_sign(m_opposite(a, b) ? M_1 : M_0, m_opposite(a, b));
    real whole = floor(q), rest = m_long_residual(a, whole, b);
    if (!m_finite(rest)) return whole;
    return whole + (abs(rest) >= abs(b) ? floor(rest / b) : m_opposite(rest, b) ? -M_1 : M_0);
}

real m_logical(bool truth) { return truth ? M_1 : M_0; }
real m_compared(real a, real b, bool truth) {
    return mix(m_logical(truth), NA_REAL, any(isnan(m_pair(a, b))));
}

real r_equal(real a, real b) { return m_compared(a, b, a == b); }
real r_unequal(real a, real b) { return m_compared(a, b, a != b); }
real r_less(real a, real b) { return m_compared(a, b, a < b); }
real r_less_equal(real a, real b) { return m_compared(a, b, a <= b); }
real r_greater(real a, real b) { return m_compared(a, b, a > b); }
real r_greater_equal(real a, real b) { return m_compared(a, b, a >= b); }

bool m_true(real x) { return !isnan(x) && x != M_0; }
real r_not(real x) { return r_equal(x, M_0); }
real r_as_logical(real x) { return r_unequal(x, M_0); }
real r_and(real a, real b) { return a == M_0 || b == M_0 ? M_0 : m_compared(a, b, true); }
real r_or(real a, real b) { return m_true(a) || m_true(b) ? M_1 : m_compared(a, b, false); }
real r_xor(real a, real b) { return m_compared(a, b, (a == M_0) != (b == M_0)); }
real r_ifelse(real test, real yes, real no) { return mix(mix(no, yes, test != M_0), NA_REAL, isnan(test)); }

real r_is_na(real x) { return m_logical(isnan(x)); }
real r_is_nan(real x) { return m_logical(isnan(x) && !is_na(x)); }
real r_is_finite(real x) { return m_logical(m_finite(x)); }
real r_is_infinite(real x) { return m_logical(!m_finite(x) && !isnan(x)); }

real r_pmax(real a, real b) { return m_unless_missing(b, a, b > a ? b : a); }
real r_pmin(real a, real b) { return m_unless_missing(b, a, b < a ? b : a); }
real r_pmax_present(real a, real b) { return isnan(a) || b > a ? b : a; }
real r_pmin_present(real a, real b) { return isnan(a) || b < a ? b : a; }

real r_log_base(real x, real base) {
    if (base == real(10)) return r_log10(x);
    if (base == M_2) return r_log2(x);
    return r_divide(r_log(x), r_log(base));
}

// How far q lies into the logistic distribution, in units of its scale.
real r_standardise(real q, real location, real scale) {
    real distance = r_subtract(q, location);
    return scale <= M_0 ? m_undefined_at(distance) : r_divide(distance, scale);
}

precise real r_logistic(real x) { return isnan(x) ? x : M_1 / (M_1 + r_exp(-x)); }

precise real r_log_logistic(real x) {
    return isnan(x) ? x : (x < M_0 ? x : M_0) - r_log1p(r_exp(-abs(x)));
}

// 10^n for n >= 0, by squaring with twice the digits so that it rounds once.
real m_ten_to(int n) {
    m_pair power = m_pair(M_1, M_0);
    for (int bit = findMSB(n); bit >= 0; bit--) {
        real factor = ((n >> bit) & 1) == 1 ? real(10) : M_1;
        power = m_pair_product(m_pair_product(power, power), m_pair(factor, M_0));
    }
    return power.x;
}

// As R since 4.0.0: the nearer of the two candidates as they are stored, and the even one in a tie.
precise real r_round(real x, real digits) {
    if (!m_finite(x) || isnan(digits) || x == M_0) return m_unless_missing(x, digits, x);
    real places = floor(digits + M_HALF);
    if (places < real(-M_MAX_DECIMAL_EXPONENT)) return M_0;
    if (places == M_0) return r_rint(x);
    real magnitude = (real(m_exponent(x)) + M_HALF) * real(0.3010299956639812LF);
    if (places + magnitude > real(M_DECIMAL_DIGITS)) return x;
    int excess = max(int(places) - M_MAX_DECIMAL_EXPONENT, 0);
    real rest = m_ten_to(excess);
    real scale = m_ten_to(abs(int(places)) - excess);
    if (places < M_0) scale = M_1 / scale;
    real a = abs(x);
    real scaled = (scale * a) * rest;
    real down = floor(scaled) / scale / rest;
    real up = ceil(scaled) / scale / rest;
    precise real lean = (a - down) - (up - a);
    return m_with_sign(lean < M_0 || (lean == M_0 && !m_odd(floor(scaled))) ? down : up, x);
}

precise real r_signif(real x, real digits) {
    if (!m_finite(x) || isnan(digits) || x == M_0) return m_unless_missing(x, digits, x);
    if (digits >= real(M_DECIMAL_DIGITS + 7) + M_HALF) return x;
    int kept = digits < M_1 ? 1 : int(floor(digits + M_HALF));
    int places = kept - 1 - int(floor(r_log10(abs(x))));
    int excess = max(places - M_MAX_DECIMAL_EXPONENT, 0);
    real rest = m_ten_to(excess);
    real scale = m_ten_to(abs(places) - excess);
    if (places > 0) return r_rint((x * scale) * rest) / scale / rest;
    real scaled = x / scale;
    real rounded = r_rint(scaled) * scale;
    return m_finite(rounded) ? rounded : r_trunc(scaled) * scale;
}
