// The gamma function, its logarithm and that logarithm's derivatives. Each uses an asymptotic
// series for large arguments, a recurrence for small ones and reflection for negative ones.

const real M_ASYMPTOTIC = real(12);

bool m_is_pole(real x) { return x <= M_0 && floor(x) == x; }

// lgamma(2 + z) for |z| <= 1 / 2. From k = 2, z^k has the coefficient (-1)^k (zeta(k) - 1) / k.
precise real m_lgamma_near_two(real z) {
    real p = real(-2.7595228851242334e-10LF);
    p = fma(p, z, real(5.731367241678862e-10LF));
    p = fma(p, z, real(-1.1921401405860912e-09LF));
    p = fma(p, z, real(2.4836745438024785e-09LF));
    p = fma(p, z, real(-5.183475041970047e-09LF));
    p = fma(p, z, real(1.0838659214896955e-08LF));
    p = fma(p, z, real(-2.2711094608943164e-08LF));
    p = fma(p, z, real(4.7698101693639804e-08LF));
    p = fma(p, z, real(-1.0043224823968099e-07LF));
    p = fma(p, z, real(2.1207184805554665e-07LF));
    p = fma(p, z, real(-4.492469198764566e-07LF));
    p = fma(p, z, real(9.55141213040742e-07LF));
    p = fma(p, z, real(-2.039215753801366e-06LF));
    p = fma(p, z, real(4.374866789907488e-06LF));
    p = fma(p, z, real(-9.439488275268397e-06LF));
    p = fma(p, z, real(2.050721277567069e-05LF));
    p = fma(p, z, real(-4.492623673813314e-05LF));
    p = fma(p, z, real(9.945751278180853e-05LF));
    p = fma(p, z, real(-0.00022315475845357939LF));
    p = fma(p, z, real(0.0005096695247430425LF));
    p = fma(p, z, real(-0.001192753911703261LF));
    p = fma(p, z, real(0.0028905103307415234LF));
    p = fma(p, z, real(-0.007385551028673986LF));
    p = fma(p, z, real(0.020580808427784546LF));
    p = fma(p, z, real(-0.0673523010531981LF));
    p = fma(p, z, real(0.3224670334241132LF));
    p = fma(p, z, real(0.42278433509846713LF));
    return z * p;
}

// gamma(x) is gamma(2 + z) * above / below.
struct MShifted {
    real z;
    real above;
    real below;
};

MShifted m_shift_to_two(real x) {
    precise real nearest = floor(x + M_HALF);
    precise real z = x - nearest;
    precise real above = M_1;
    for (int k = 2; k < int(nearest); k++) above *= z + real(k);
    precise real below = nearest == M_0 ? x * (x + M_1) : (nearest == M_1 ? x : M_1);
    return MShifted(z, above, below);
}

// Stirling's series for lgamma(x).
precise m_pair m_stirling(real x) {
    real z = M_1 / (x * x);
    real p = real(1.0LF / 156.0LF);
    p = fma(p, z, real(-691.0LF / 360360.0LF));
    p = fma(p, z, real(1.0LF / 1188.0LF));
    p = fma(p, z, real(-1.0LF / 1680.0LF));
    p = fma(p, z, real(1.0LF / 1260.0LF));
    p = fma(p, z, real(-1.0LF / 360.0LF));
    p = fma(p, z, real(1.0LF / 12.0LF));
    m_pair log_less_one = m_pair_sum(m_log_pair(x), m_pair(-M_1, M_0));
    m_pair head = m_pair_product(m_sum(x, -M_HALF), log_less_one);
    if (!m_finite(head.x)) return m_pair(m_infinity(), M_0);
    // The constant is (log(2 pi) - 1) / 2.
    return m_pair_sum(head, m_pair(real(0.4189385332046727LF) + p / x, M_0));
}

// gamma(x) * 2^shift, for x > 0.
precise real m_gamma_positive(real x, int shift) {
    // The recurrence gives every factorial that a double holds exactly.
    if (x < M_ASYMPTOTIC || (x < real(24) && floor(x) == x)) {
        MShifted s = m_shift_to_two(x);
        return m_exp_scaled(m_lgamma_near_two(s.z), M_0, shift) * s.above / s.below;
    }
    m_pair logarithm = m_stirling(x);
    return m_exp_scaled(logarithm.x, logarithm.y, shift);
}

precise real r_gamma(real x) {
    if (m_is_pole(x)) return m_nan();
    if (!m_finite(x)) return x;
    if (abs(x) < m_two_to(-M_DIGITS)) return M_1 / x;
    // Far to the left the answer is still finite where gamma(-x) is not.
    int shift = x < -M_ASYMPTOTIC ? -M_DIGITS : 0;
    real positive = m_gamma_positive(abs(x), shift);
    if (x > M_0) return positive;
    return m_scale(-M_PI.x / r_sinpi(x) / (x * positive), shift);
}

precise real r_lgamma(real x) {
    if (isnan(x)) return x;
    if (m_is_pole(x) || !m_finite(x)) return m_infinity();
    real a = abs(x);
    if (a < m_two_to(-M_DIGITS)) return -r_log(a);
    real positive;
    if (a < M_ASYMPTOTIC) {
        MShifted s = m_shift_to_two(a);
        positive = m_lgamma_near_two(s.z) + (a < M_2 ? -M_1 : M_1) * r_log(s.above * s.below);
    } else {
        positive = m_stirling(a).x;
    }
    return x > M_0 ? positive : r_log(M_PI.x / abs(x * r_sinpi(x))) - positive;
}

// Whether R may warn of its range or its precision: near 0, or near a pole below -10.
bool m_doubtful_gamma(real x, real result) {
    if (isnan(x) || m_is_pole(x)) return false;
    bool is_tiny = PREC == 64 && abs(x) < m_two_to(2 - M_MAX_EXPONENT);
    return is_tiny || (x < real(-10) && abs(x - roundEven(x)) < m_two_to(-25) * -x);
}

bool m_doubtful_lgamma(real x, real result) {
    return x < real(-10) && !m_is_pole(x) && abs((x - roundEven(x)) * result) < m_two_to(-25) * -x;
}

precise real r_digamma(real x) {
    if (m_is_pole(x)) return m_nan();
    if (!m_finite(x)) return x;
    real a = x > M_0 ? x : M_1 - x;
    int steps = a < M_ASYMPTOTIC ? int(M_ASYMPTOTIC - floor(a)) : 0;
    real sum = M_0;
    for (int k = steps - 1; k >= 0; k--) sum += M_1 / (a + real(k));
    a += real(steps);
    real z = M_1 / (a * a);
    real p = real(1.0LF / 12.0LF);
    p = fma(p, z, real(-691.0LF / 32760.0LF));
    p = fma(p, z, real(1.0LF / 132.0LF));
    p = fma(p, z, real(-1.0LF / 240.0LF));
    p = fma(p, z, real(1.0LF / 252.0LF));
    p = fma(p, z, real(-1.0LF / 120.0LF));
    p = fma(p, z, real(1.0LF / 12.0LF));
    real positive = (r_log(a) - sum) - fma(z, p, M_HALF / a);
    return x > M_0 ? positive : positive - M_PI.x * r_cospi(x) / r_sinpi(x);
}

precise real r_trigamma(real x) {
    if (isnan(x)) return x;
    if (m_is_pole(x)) return m_infinity();
    real a = x > M_0 ? x : M_1 - x;
    int steps = a < M_ASYMPTOTIC ? int(M_ASYMPTOTIC - floor(a)) : 0;
    real sum = M_0;
    for (int k = steps - 1; k >= 0; k--) {
        real term = M_1 / (a + real(k));
        sum += term * term;
    }
    real inverse = M_1 / (a + real(steps));
    real z = inverse * inverse;
    real p = real(-3617.0LF / 510.0LF);
    p = fma(p, z, real(7.0LF / 6.0LF));
    p = fma(p, z, real(-691.0LF / 2730.0LF));
    p = fma(p, z, real(5.0LF / 66.0LF));
    p = fma(p, z, real(-1.0LF / 30.0LF));
    p = fma(p, z, real(1.0LF / 42.0LF));
    p = fma(p, z, real(-1.0LF / 30.0LF));
    p = fma(p, z, real(1.0LF / 6.0LF));
    real positive = sum + fma(z, fma(inverse, p, M_HALF), inverse);
    if (x > M_0) return positive;
    real cosecant = M_PI.x / r_sinpi(x);
    return cosecant * cosecant - positive;
}
