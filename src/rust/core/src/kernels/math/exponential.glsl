// Exponentials, logarithms, powers and the hyperbolic functions.

// exp(r) - 1 - r for |r| <= log(2) / 2, by Taylor's series.
precise real m_exp_tail(real r) {
    real p = real(1.0LF / 6227020800.0LF);
    p = fma(p, r, real(1.0LF / 479001600.0LF));
    p = fma(p, r, real(1.0LF / 39916800.0LF));
    p = fma(p, r, real(1.0LF / 3628800.0LF));
    p = fma(p, r, real(1.0LF / 362880.0LF));
    p = fma(p, r, real(1.0LF / 40320.0LF));
    p = fma(p, r, real(1.0LF / 5040.0LF));
    p = fma(p, r, real(1.0LF / 720.0LF));
    p = fma(p, r, real(1.0LF / 120.0LF));
    p = fma(p, r, real(1.0LF / 24.0LF));
    p = fma(p, r, real(1.0LF / 6.0LF));
    p = fma(p, r, real(1.0LF / 2.0LF));
    return (r * r) * p;
}

// exp(x) is 2^k * (1 + head + tail).
struct MExp {
    int k;
    real head;
    real tail;
};

MExp m_exp_parts(real high, real low) {
    precise real anchored = fma(high, M_LOG2_E.x, M_ANCHOR);
    precise real k = anchored - M_ANCHOR;
    precise m_pair r = m_sum(high - k * M_LN2.x, low - k * M_LN2.y);
    precise real tail = m_exp_tail(r.x) + fma(r.x, r.y, r.y);
    return MExp(m_anchored_integer(anchored), r.x, tail);
}

// exp(high + low) * 2^shift. With no branch, the compiler can interleave a thread's cells.
precise real m_exp_scaled(real high, real low, int shift) {
    MExp e = m_exp_parts(high, low);
    real sum = M_1 + e.head;
    real within = m_scale(sum + (((M_1 - sum) + e.head) + e.tail), e.k + shift);
    real beyond = mix(m_infinity(), M_0, m_sign_bit(high));
    return m_watched(mix(within, beyond, abs(high) > M_EXP_LIMIT), m_finite(high));
}

real r_exp(real x) { return mix(m_exp_scaled(x, M_0, 0), x, isnan(x)); }

precise real r_expm1(real x) {
    if (isnan(x) || x == M_0) return x;
    if (abs(x) > real(40)) return x < M_0 ? -M_1 : r_exp(x);
    MExp e = m_exp_parts(x, M_0);
    real scale = m_two_to(e.k);
    m_pair sum = m_sum(scale - M_1, scale * e.head);
    return sum.x + (sum.y + scale * e.tail);
}

// (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 for z = s^2 <= 0.03.
precise real m_atanh_tail(real z) {
    real p = real(2.0LF / 25.0LF);
    p = fma(p, z, real(2.0LF / 23.0LF));
    p = fma(p, z, real(2.0LF / 21.0LF));
    p = fma(p, z, real(2.0LF / 19.0LF));
    p = fma(p, z, real(2.0LF / 17.0LF));
    p = fma(p, z, real(2.0LF / 15.0LF));
    p = fma(p, z, real(2.0LF / 13.0LF));
    p = fma(p, z, real(2.0LF / 11.0LF));
    p = fma(p, z, real(2.0LF / 9.0LF));
    p = fma(p, z, real(2.0LF / 7.0LF));
    p = fma(p, z, real(2.0LF / 5.0LF));
    return p;
}

// The k that puts x / 2^k between sqrt(1 / 2) and sqrt(2).
int m_log_exponent(real x) {
    int k = m_exponent(x);
    return m_scale(x, -k) > real(1.4142135623730951LF) ? k + 1 : k;
}

bool m_log_is_special(real x) { return !m_finite(x) || x <= M_0; }

real m_log_special(real x) {
    if (isnan(x)) return x;
    if (x == M_0) return -m_infinity();
    return x < M_0 ? m_nan() : x;
}

// log(x) + extra, for a small extra.
precise real m_log_plus(real x, real extra) {
    int k = m_log_exponent(x);
    real f = m_scale(x, -k) - M_1;
    real s = f / (M_2 + f);
    real z = s * s;
    // log(1 + f) is 2 atanh(s), and 2 s is f - s f.
    real shortfall = s * (f - z * fma(z, m_atanh_tail(z), M_TWO_THIRDS.x));
    return real(k) * M_LN2.x + (f - (shortfall - fma(real(k), M_LN2.y, extra)));
}

// log(x) with about ten more bits than a real holds.
precise m_pair m_log_pair(real x) {
    int k = m_log_exponent(x);
    real f = m_scale(x, -k) - M_1;
    m_pair divisor = m_sum(M_2, f);
    real q = f / divisor.x;
    m_pair s = m_sum(q, (m_residual(f, q, divisor.x) - q * divisor.y) / divisor.x);
    m_pair z = m_pair_product(s, s);
    m_pair series = m_pair_sum(M_TWO_THIRDS, m_pair(z.x * m_atanh_tail(z.x), M_0));
    series = m_pair_sum(m_pair(M_2, M_0), m_pair_product(z, series));
    return m_pair_sum(m_sum(real(k) * M_LN2.x, real(k) * M_LN2.y), m_pair_product(s, series));
}

real r_log(real x) { return m_log_is_special(x) ? m_log_special(x) : m_log_plus(x, M_0); }

// The extra bits make whole answers exact.
real m_log_times(real x, m_pair factor) {
    return m_log_is_special(x) ? m_log_special(x) : m_pair_product(m_log_pair(x), factor).x;
}

real r_log2(real x) { return m_log_times(x, M_LOG2_E); }
real r_log10(real x) { return m_log_times(x, M_LOG10_E); }

precise real r_log1p(real x) {
    if (isnan(x) || abs(x) < m_two_to(-M_DIGITS)) return x;
    m_pair sum = m_sum(M_1, x);
    return m_log_is_special(sum.x) ? m_log_special(sum.x) : m_log_plus(sum.x, sum.y / sum.x);
}

real r_sqrt(real x) {
    if (x < M_0) return m_nan();
    return m_finite(x) && x != M_0 ? sqrt(x) : x;
}

// R's `^`, which differs from C's pow() at -0 and at negative numbers to infinite powers.
precise real r_pow(real x, real y) {
    if (x == M_1 || y == M_0) return M_1;
    if (isnan(x)) return x;
    if (isnan(y)) return y;
    if (y == M_2) return m_watched(x * x, m_finite(x));
    if (x < M_0 && (!m_finite(y) || floor(y) != y)) return m_nan();
    real size = abs(x);
    real result;
    if (size == M_1) {
        result = M_1;
    } else if (size == M_0 || !m_finite(size) || abs(y) > m_two_to(M_DIGITS + 12)) {
        if ((size > M_1) != (y > M_0)) return M_0;
        result = m_watched(m_infinity(), size != M_0 && m_finite(size) && m_finite(y));
    } else {
        m_pair power = m_pair_product(m_log_pair(size), m_pair(y, M_0));
        result = m_exp_scaled(power.x, power.y, 0);
    }
    return m_flip_sign(result, x < M_0 && m_odd(y));
}

precise real r_sinh(real x) {
    if (isnan(x)) return x;
    if (abs(x) > real(20)) return m_with_sign(m_exp_scaled(abs(x), M_0, -1), x);
    real e = r_expm1(abs(x));
    return m_with_sign(abs(x) < m_two_to(-30) ? x : M_HALF * (e + e / (e + M_1)), x);
}

precise real r_cosh(real x) {
    if (isnan(x)) return x;
    real e = m_exp_scaled(abs(x), M_0, -1);
    return abs(x) > real(20) ? e : e + real(0.25) / e;
}

precise real r_tanh(real x) {
    if (isnan(x)) return x;
    if (abs(x) > real(20)) return m_with_sign(M_1, x);
    real e = r_expm1(M_2 * abs(x));
    return m_with_sign(e / (e + M_2), x);
}

precise real r_asinh(real x) {
    if (!m_finite(x)) return x;
    real a = abs(x);
    if (a > m_two_to(28)) return m_with_sign(r_log(a) + real(0.6931471805599453LF), x);
    return m_with_sign(r_log1p(a + a * a / (M_1 + sqrt(fma(a, a, M_1)))), x);
}

precise real r_acosh(real x) {
    if (isnan(x)) return x;
    if (x < M_1) return m_nan();
    if (x > m_two_to(28)) return r_log(x) + real(0.6931471805599453LF);
    real t = x - M_1;
    return r_log1p(t + r_sqrt(t * (t + M_2)));
}

precise real r_atanh(real x) {
    real a = abs(x);
    if (isnan(x) || a < m_two_to(-30)) return x;
    if (a >= M_1) return a == M_1 ? m_with_sign(m_infinity(), x) : m_nan();
    return m_with_sign(M_HALF * r_log1p(M_2 * a / (M_1 - a)), x);
}
