// The normal distribution's density and tails.

// Beyond this, exp(-z^2 / 2) is 0.
const real M_NORMAL_LIMIT = real(39);
const real M_LOG_SQRT_2PI = real(0.9189385332046727LF);

// exp(-z^2 / 2). Rounding the square would cost z^2 ulp, so its error is carried along.
precise real m_bell(real z) {
    real within = min(abs(z), M_NORMAL_LIMIT);
    m_pair square = m_product(within, within);
    return m_exp_scaled(-M_HALF * square.x, -M_HALF * square.y, 0);
}

// The upper tail at a finite z >= 0, divided by m_bell(z). The polynomial interpolates z + 4 times
// that at 25 Chebyshev nodes in t.
precise real m_scaled_tail(real z) {
    real t = (z - real(4)) / (z + real(4));
    real p = real(3.51569242668093e-10LF);
    p = fma(p, t, real(-1.1742107539247065e-10LF));
    p = fma(p, t, real(-3.798041859957449e-09LF));
    p = fma(p, t, real(-6.021003727951476e-10LF));
    p = fma(p, t, real(2.1604426842720404e-08LF));
    p = fma(p, t, real(1.7881872409503415e-08LF));
    p = fma(p, t, real(-8.713294621467491e-08LF));
    p = fma(p, t, real(-1.5982676610438677e-07LF));
    p = fma(p, t, real(2.727176083262385e-07LF));
    p = fma(p, t, real(1.0248325060946323e-06LF));
    p = fma(p, t, real(-6.299974265164222e-07LF));
    p = fma(p, t, real(-5.921638801978817e-06LF));
    p = fma(p, t, real(7.167263978705016e-07LF));
    p = fma(p, t, real(3.5145122560125815e-05LF));
    p = fma(p, t, real(-1.908265085342679e-06LF));
    p = fma(p, t, real(-0.00023109501999200649LF));
    p = fma(p, t, real(0.00013334431270030784LF));
    p = fma(p, t, real(0.0016308184678064444LF));
    p = fma(p, t, real(-0.0034796923673884156LF));
    p = fma(p, t, real(-0.007540188967419565LF));
    p = fma(p, t, real(0.06039657489093607LF));
    p = fma(p, t, real(-0.18652185795963533LF));
    p = fma(p, t, real(0.38713740074221453LF));
    p = fma(p, t, real(-0.6078966419718923LF));
    p = fma(p, t, real(0.7552851304157515LF));
    return z == M_0 ? M_HALF : p / (z + real(4));
}

// The z whose lower tail is that of q. A distribution with no spread has all its weight at its mean.
real r_normal_score(real q, real mean, real sd) {
    precise real z = (m_opaque(q) - mean) / sd;
    if (!m_finite(z)) z = q < mean ? -m_infinity() : m_infinity();
    if (sd < M_0 || (!m_finite(q) && q == mean)) z = m_nan();
    return m_unless_missing(q, mean, m_unless_missing(sd, sd, z));
}

precise real r_normal(real z) {
    if (isnan(z)) return z;
    real tail = m_finite(z) ? m_bell(z) * m_scaled_tail(abs(z)) : M_0;
    return z < M_0 ? tail : M_1 - tail;
}

precise real r_log_normal(real z) {
    if (!m_finite(z)) return z > M_0 ? M_0 : z;
    real scaled = m_scaled_tail(abs(z));
    if (z > M_0) return r_log1p(-m_bell(z) * scaled);
    return m_watched(r_log(scaled) - (M_HALF * z) * z, true);
}

precise real r_normal_density(real x, real mean, real sd) {
    real z = r_normal_score(x, mean, sd);
    if (sd == m_infinity() && !isnan(x) && !isnan(mean)) return M_0;
    if (isnan(z)) return z;
    if (sd == M_0) return x == mean ? m_infinity() : M_0;
    return m_watched(real(0.3989422804014327LF) * m_bell(z) / sd, true);
}

precise real r_log_normal_density(real x, real mean, real sd) {
    real z = r_normal_score(x, mean, sd);
    if (sd == m_infinity() && !isnan(x) && !isnan(mean)) return -m_infinity();
    if (isnan(z)) return z;
    if (sd == M_0 && x == mean) return m_infinity();
    if (!m_finite(z)) return -m_infinity();
    return m_watched(-((M_LOG_SQRT_2PI + (M_HALF * z) * z) + r_log(sd)), true);
}

real m_pnorm(real q, real mean, real sd, bool lower, bool in_logs) {
    real z = m_flip_sign(r_normal_score(q, mean, sd), !lower);
    return in_logs ? r_log_normal(z) : r_normal(z);
}
