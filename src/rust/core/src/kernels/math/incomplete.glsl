// The incomplete gamma and beta functions, and the distributions that are made of them. These need
// double precision. A distribution gives NaN for a value of which it cannot promise the accuracy.

// The g of Lanczos's formula for the gamma function.
const real M_LANCZOS = real(10);
// No fraction of the parameters in kernels/distribution.rs takes this many terms.
const int M_MOST_TERMS = 200;

// gamma(a) / ((a + g)^(a - 1/2) exp(-a)), as a numerator and a denominator. Their quotient
// interpolates it at 1, 2, ..., 11.
precise m_pair m_gamma_rest(real a) {
    real p = real(0.000113800747608906LF);
    p = fma(p, a, real(0.011389558156524678LF));
    p = fma(p, a, real(0.5129572649886286LF));
    p = fma(p, a, real(13.690261243533138LF));
    p = fma(p, a, real(239.7792602224157LF));
    p = fma(p, a, real(2879.749403901117LF));
    p = fma(p, a, real(24017.913667400702LF));
    p = fma(p, a, real(137359.60792549414LF));
    p = fma(p, a, real(515527.80682000436LF));
    p = fma(p, a, real(1146571.9963235187LF));
    p = fma(p, a, real(1147527.3173219014LF));
    real rising = a;
    for (int k = 1; k < 10; k++) rising *= a + real(k);
    return m_pair(p, rising);
}

precise m_pair m_pair_times(m_pair a, real b) { return m_pair_product(a, m_pair(b, M_0)); }

// a log(above / below). An exponent of -700 loses three digits of its power if it is rounded.
precise m_pair m_log_power(m_pair above, m_pair below, real a) {
    m_pair ratio = m_pair_quotient(above, below);
    return m_pair_times(m_pair_sum(m_log_pair(ratio.x), m_pair(ratio.y / ratio.x, M_0)), a);
}

// I_x(a, b) B(a, b) / (x^a y^b) for y = 1 - x, by the continued fraction of DiDonato and Morris
// (1992). Its terms do not cancel, given the `gap` a y - b x. With r = 1 / a and bx = b x, either
// parameter may be infinite, which gives the two tails of the gamma distribution.
//
// The terms are cleared of their denominators, since a division takes as long as all the rest.
precise real m_beta_fraction(real r, real x, real y, real bx, real gap) {
    real p = M_1 + r;
    real older_p = M_1;
    // The last two convergents, as numerators and denominators, and their cross product.
    m_pair older = m_pair(M_0, M_1);
    m_pair last = m_pair(p, gap + M_1);
    real cross = p;
    for (int term = 1; term <= M_MOST_TERMS; term++) {
        real m = real(term);
        real q = fma(M_2 * m + M_1, r, M_1);
        real rise = fma(m - M_1, r, M_1);
        real fall = m * (bx - m * x);
        real above = (q * older_p) * (rise * fma(rise, x, r * bx)) * fall;
        real beside = q * fma(fall, r, m * p) + (p * fma(m, r, M_1)) * fma(m, M_1 + y, gap + M_1);
        m_pair next = beside * last + above * older;
        real scale = m_two_to(M_MAX_EXPONENT - m_exponent_field(next.y));
        older = scale * last;
        last = scale * next;
        cross *= above * scale * scale;
        if (abs(cross) <= m_two_to(-M_DIGITS - 2) * abs(last.x * older.y)) return last.x / last.y;
        older_p = p;
        p = q;
    }
    return m_nan();
}

// The tail on one side of a point is factor * exp(power).
struct MTail {
    m_pair power;
    real factor;
    bool is_lower;
};

// base + weight * tail, or its logarithm.
precise real m_from_tail(MTail tail, real base, real weight, bool in_logs) {
    real factor = weight * tail.factor;
    if (isnan(factor)) return factor;
    int shift = m_exponent(factor);
    real part = m_exp_scaled(tail.power.x, tail.power.y, shift) * m_scale(factor, -shift);
    if (!in_logs) return base + part;
    bool is_far = base == M_0 && part < m_two_to(-100);
    m_pair sum = m_sum(base, is_far ? factor : part);
    return m_log_plus(sum.x, sum.y / sum.x) + (is_far ? tail.power.x : M_0);
}

real m_side(MTail tail, bool lower, bool in_logs) {
    bool is_it = tail.is_lower == lower;
    return m_from_tail(tail, is_it ? M_0 : M_1, is_it ? M_1 : -M_1, in_logs);
}

// The probability at an end of the support.
real m_certain(bool is_one, bool in_logs) {
    return in_logs ? (is_one ? M_0 : -m_infinity()) : (is_one ? M_1 : M_0);
}

// Whether a positive number leaves room for the low halves of pairs, and for the parameters.
bool m_is_moderate(real x) { return abs(m_exponent_field(x) - M_MAX_EXPONENT) < 930; }

// A tail of the beta distribution at u / (u + v), on the side where the fraction converges quickly.
MTail m_beta_tail(m_pair u, m_pair v, real a, real b) {
    m_pair whole = m_pair_sum(u, v);
    m_pair a_g = m_sum(a, M_LANCZOS);
    m_pair b_g = m_sum(b, M_LANCZOS);
    m_pair both_g = m_pair_sum(a_g, m_pair(b, M_0));
    m_pair power = m_pair_sum(
        m_log_power(m_pair_product(u, both_g), m_pair_product(whole, a_g), a),
        m_log_power(m_pair_product(v, both_g), m_pair_product(whole, b_g), b));
    m_pair each = m_gamma_rest(a) * m_gamma_rest(b);
    m_pair both = m_gamma_rest(a + b);
    precise real rests = (both.x * each.y) / (both.y * each.x * both_g.x);
    precise real front = sqrt(a_g.x * b_g.x * both_g.x) * rests;
    precise real inverse = M_1 / whole.x;
    precise real gap = m_pair_sum(m_pair_times(v, a), m_pair_times(u, -b)).x * inverse;
    bool is_lower = gap * (a + b + M_2) > a - b;
    precise real x = (is_lower ? u.x : v.x) * inverse;
    precise real y = (is_lower ? v.x : u.x) * inverse;
    precise real r = M_1 / (is_lower ? a : b);
    real fraction = m_beta_fraction(r, x, y, (is_lower ? b : a) * x, is_lower ? gap : -gap);
    return MTail(power, front * fraction, is_lower);
}

// The same for the gamma distribution at z.
MTail m_gamma_tail(real z, real a) {
    m_pair a_g = m_sum(a, M_LANCZOS);
    m_pair gap = m_sum(a, -z);
    m_pair power = m_pair_sum(m_log_power(m_pair(z, M_0), a_g, a), gap);
    bool is_lower = gap.x > -M_1;
    real r = is_lower ? M_1 / a : M_0;
    real x = is_lower ? M_0 : M_1;
    // A wider gap would overflow, and beside such a power the factor changes no digit.
    real own_gap = is_lower ? gap.x : min(-gap.x, m_two_to(100));
    real fraction = m_beta_fraction(r, x, M_1 - x, is_lower ? z : a, own_gap);
    m_pair rest = m_gamma_rest(a);
    return MTail(power, sqrt(a_g.x) * rest.y / rest.x * fraction, is_lower);
}

// R's pbeta() may underflow in a far tail whose own shape is above 40 while the other is below, and
// may then warn. A script must get what it would have got, so no value that shows such a tail is
// given here.
real m_beta_side(m_pair u, m_pair v, real a, real b, bool lower, bool in_logs) {
    MTail tail = m_beta_tail(u, v, a, b);
    real own = tail.is_lower ? a : b;
    real other = tail.is_lower ? b : a;
    real size = tail.power.x + real(m_exponent(tail.factor)) * M_LN2.x;
    bool shows = in_logs || (tail.is_lower == lower && size > -M_EXP_LIMIT);
    bool is_doubtful = own > real(40) && other > M_1 && other < real(40) && size < real(-540);
    return is_doubtful && shows ? m_nan() : m_side(tail, lower, in_logs);
}

precise real m_pgamma(real q, real shape, real scale, bool lower, bool in_logs) {
    if (q <= M_0 || !m_finite(q)) return m_certain((q > M_0) == lower, in_logs);
    real z = q / scale;
    return m_is_moderate(z) ? m_side(m_gamma_tail(z, shape), lower, in_logs) : m_nan();
}

precise real m_pbeta(real q, real a, real b, bool lower, bool in_logs) {
    if (q <= M_0 || q >= M_1) return m_certain((q > M_0) == lower, in_logs);
    if (!m_is_moderate(q)) return m_nan();
    return m_beta_side(m_pair(q, M_0), m_sum(m_opaque(M_1), -q), a, b, lower, in_logs);
}

precise real m_pf(real q, real df1, real df2, bool lower, bool in_logs) {
    if (q <= M_0 || !m_finite(q)) return m_certain((q > M_0) == lower, in_logs);
    if (!m_is_moderate(q)) return m_nan();
    m_pair u = m_product(df1, q);
    return m_beta_side(u, m_pair(df2, M_0), M_HALF * df1, M_HALF * df2, lower, in_logs);
}

precise real m_pt(real q, real df, bool lower, bool in_logs) {
    bool has_centre = (q > M_0) == lower;
    if (!m_finite(q)) return m_certain(has_centre, in_logs);
    // Nearer to 0, every probability rounds to a half.
    real size = max(abs(q), m_two_to(-100));
    m_pair square = m_product(size, size);
    if (!m_is_moderate(square.x)) return m_nan();
    // The lower tail lies beyond -q and q, and the upper one between them.
    MTail tail = m_beta_tail(m_pair(df, M_0), square, M_HALF * df, m_opaque(M_HALF));
    real base = tail.is_lower ? (has_centre ? M_1 : M_0) : M_HALF;
    return m_from_tail(tail, base, tail.is_lower == has_centre ? -M_HALF : M_HALF, in_logs);
}
