// The normal distribution's quantiles, by Wichura's algorithm AS 241 (1988). It has a rational
// function for each of three ranges, whose numerator and denominator are a pair here.

precise m_pair m_central_quantile(real r) {
    m_pair p = m_pair(2509.0809287301227LF, 5226.495278852854LF);
    p = p * r + m_pair(33430.57558358813LF, 28729.085735721943LF);
    p = p * r + m_pair(67265.7709270087LF, 39307.89580009271LF);
    p = p * r + m_pair(45921.95393154987LF, 21213.794301586597LF);
    p = p * r + m_pair(13731.69376550946LF, 5394.196021424751LF);
    p = p * r + m_pair(1971.5909503065513LF, 687.1870074920579LF);
    p = p * r + m_pair(133.14166789178438LF, 42.31333070160091LF);
    p = p * r + m_pair(3.3871328727963665LF, 1.0LF);
    return p;
}

precise m_pair m_near_quantile(real r) {
    m_pair p = m_pair(0.0007745450142783414LF, 1.0507500716444169e-09LF);
    p = p * r + m_pair(0.022723844989269184LF, 0.0005475938084995345LF);
    p = p * r + m_pair(0.2417807251774506LF, 0.015198666563616457LF);
    p = p * r + m_pair(1.2704582524523684LF, 0.14810397642748008LF);
    p = p * r + m_pair(3.6478483247632045LF, 0.6897673349851LF);
    p = p * r + m_pair(5.769497221460691LF, 1.6763848301838038LF);
    p = p * r + m_pair(4.630337846156546LF, 2.053191626637759LF);
    p = p * r + m_pair(1.4234371107496835LF, 1.0LF);
    return p;
}

precise m_pair m_far_quantile(real r) {
    m_pair p = m_pair(2.0103343992922881e-07LF, 2.0442631033899397e-15LF);
    p = p * r + m_pair(2.7115555687434876e-05LF, 1.421511758316446e-07LF);
    p = p * r + m_pair(0.0012426609473880784LF, 1.8463183175100548e-05LF);
    p = p * r + m_pair(0.026532189526576124LF, 0.0007868691311456133LF);
    p = p * r + m_pair(0.29656057182850487LF, 0.014875361290850615LF);
    p = p * r + m_pair(1.7848265399172913LF, 0.1369298809227358LF);
    p = p * r + m_pair(5.463784911164114LF, 0.599832206555888LF);
    p = p * r + m_pair(6.657904643501103LF, 1.0LF);
    return p;
}

// It gives NaN for what is no probability, and for a logarithm below that of any double, where the
// last function loses its accuracy.
precise real m_qnorm(real p, real mean, real sd, bool lower, bool in_logs) {
    real none = in_logs ? -m_infinity() : M_0;
    real whole = in_logs ? M_0 : M_1;
    if (p == none || p == whole) return m_flip_sign(m_infinity(), (p == none) == lower);
    if (p > whole || p < (in_logs ? real(-745) : M_0)) return m_nan();
    // The probability less a half. The two constants add up to log(2).
    real excess = p - M_HALF;
    if (in_logs) {
        excess = M_HALF * r_expm1((p + real(0.6931471805599453LF)) + real(2.3190468138462996e-17LF));
    }
    m_pair z;
    if (abs(excess) <= real(0.425LF)) {
        z = m_central_quantile(real(0.180625LF) - excess * excess);
        z.x *= excess;
    } else {
        real tail = excess < M_0 ? p : (in_logs ? -r_expm1(p) : M_1 - p);
        real r = sqrt(in_logs && excess < M_0 ? -p : -m_log_plus(tail, M_0));
        z = r <= real(5) ? m_near_quantile(r - real(1.6LF)) : m_far_quantile(r - real(5));
        z.x = m_flip_sign(z.x, excess < M_0);
    }
    return mean + sd * m_flip_sign(z.x / z.y, !lower);
}
