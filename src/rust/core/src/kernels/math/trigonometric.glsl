// The circular functions and their inverses.

// An angle of quadrant * pi / 2 + rest, with |rest| <= pi / 4.
struct MAngle {
    int quadrant;
    m_pair rest;
};

const m_pair M_HALF_PI = m_pair(M_HALF * M_PI.x, M_HALF * M_PI.y);

// The binary digits of 2 / pi, after 64 zeros.
const uvec4 M_TWO_OVER_PI[10] = {
    {0x00000000u, 0x00000000u, 0xa2f9836eu, 0x4e441529u},
    {0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u},
    {0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u},
    {0x06492eeau, 0x09d1921cu, 0xfe1deb1cu, 0xb129a73eu},
    {0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u},
    {0x3991d639u, 0x835339f4u, 0x9c845f8bu, 0xbdf9283bu},
    {0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu},
    {0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du},
    {0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau},
    {0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u, 0xfc7b6babu}
};

// Seven of those words from `first` on. Drivers take seconds to compile a table with a variable
// index, so they are selected.
void m_select_words(int first, out uvec4 head, out uvec4 tail) {
    uvec4 spare = M_TWO_OVER_PI[2];
    head = M_TWO_OVER_PI[0];
    tail = M_TWO_OVER_PI[1];
#define M_ROW(n) \
    head = mix(head, M_TWO_OVER_PI[n], bvec4(first >= 4 * n)); \
    tail = mix(tail, M_TWO_OVER_PI[n + 1], bvec4(first >= 4 * n)); \
    spare = mix(spare, M_TWO_OVER_PI[min(n + 2, 9)], bvec4(first >= 4 * n));
    M_ROW(1)
#if PREC == 64
    M_ROW(2) M_ROW(3) M_ROW(4) M_ROW(5) M_ROW(6) M_ROW(7) M_ROW(8)
#endif
    bvec4 by_two = bvec4((first & 2) != 0), by_one = bvec4((first & 1) != 0);
    head = mix(head, uvec4(head.zw, tail.xy), by_two);
    tail = mix(tail, uvec4(tail.zw, spare.xy), by_two);
    head = mix(head, uvec4(head.yzw, tail.x), by_one);
    tail = mix(tail, tail.yzww, by_one);
}

// Payne and Hanek's reduction. Of the digits of 2 / pi, the earlier add whole turns to x * 2 / pi
// and the later add too little to matter, which leaves a window of 192.
MAngle m_reduce_exactly(real x) {
    uvec2 significand = m_significand(x);
    int first_bit = m_exponent(x) - M_DIGITS + 63;
    int shift = first_bit & 31;
    uvec4 head, tail;
    m_select_words(first_bit >> 5, head, tail);
    uint window[7] = {head.x, head.y, head.z, head.w, tail.x, tail.y, tail.z};
    uint turns[6];
    uvec2 carry = uvec2(0u, 0u);
    [[unroll]] for (int word = 5; word >= 0; word--) {
        uint digits = (window[word] << shift) | ((window[word + 1] >> 1) >> (31 - shift));
        uint high_0, low_0, high_1, low_1, over_0, over_1, over_2;
        umulExtended(digits, significand.x, high_0, low_0);
        umulExtended(digits, significand.y, high_1, low_1);
        turns[word] = uaddCarry(low_0, carry.x, over_0);
        uint middle = uaddCarry(high_0 + over_0, low_1, over_1);
        middle = uaddCarry(middle, carry.y, over_2);
        carry = uvec2(middle, high_1 + over_1 + over_2);
    }
    // The top two bits count quadrants. Past the middle of one, measure back from the next.
    bool back = (turns[0] & 0x20000000u) != 0u;
    m_pair fraction = m_pair(M_0, M_0);
    [[unroll]] for (int piece = 7; piece >= 0; piece--) {
        uint word = back ? ~turns[piece >> 1] : turns[piece >> 1];
        uint digits = (piece & 1) == 1 ? word & 0xffffu : word >> 16;
        if (piece == 0) digits &= 0x3fffu;
        real scale = m_two_to(piece == 0 ? -14 : -16);
        fraction = m_pair_sum(m_pair(real(digits), M_0), fraction);
        fraction = m_pair(fraction.x * scale, fraction.y * scale);
    }
    m_pair rest = m_pair_product(fraction, M_HALF_PI);
    return MAngle(int(turns[0] >> 30) + int(back), back ? m_pair(-rest.x, -rest.y) : rest);
}

// For finite x >= 0.
MAngle m_reduce(real x) {
    if (x < M_REDUCTION_LIMIT) {
        precise real k = floor(fma(x, real(0.6366197723675814LF), M_HALF));
        precise m_pair rough = m_sum(x - k * M_HALF_PI_1, -k * M_HALF_PI_2);
        precise m_pair rest = m_sum(rough.x, rough.y - k * M_HALF_PI_3);
        if (abs(rest.x) >= k * M_REDUCTION_ERROR) return MAngle(int(k), rest);
    }
    return m_reduce_exactly(x);
}

// The angle x * pi, for finite x >= 0.
MAngle m_reduce_half_turns(real x) {
    precise real within_turn = x - M_2 * floor(M_HALF * x);
    precise real k = floor(fma(M_2, within_turn, M_HALF));
    precise real rest = within_turn - M_HALF * k;
    return MAngle(int(k), m_pair_product(m_pair(rest, M_0), M_PI));
}

precise real m_sin_series(m_pair r) {
    real z = r.x * r.x;
    real p = real(1.0LF / 355687428096000.0LF);
    p = fma(p, z, real(-1.0LF / 1307674368000.0LF));
    p = fma(p, z, real(1.0LF / 6227020800.0LF));
    p = fma(p, z, real(-1.0LF / 39916800.0LF));
    p = fma(p, z, real(1.0LF / 362880.0LF));
    p = fma(p, z, real(-1.0LF / 5040.0LF));
    p = fma(p, z, real(1.0LF / 120.0LF));
    p = fma(p, z, real(-1.0LF / 6.0LF));
    return r.x + fma(r.x * z, p, r.y * fma(z, -M_HALF, M_1));
}

precise real m_cos_series(m_pair r) {
    real z = r.x * r.x;
    real p = real(1.0LF / 20922789888000.0LF);
    p = fma(p, z, real(-1.0LF / 87178291200.0LF));
    p = fma(p, z, real(1.0LF / 479001600.0LF));
    p = fma(p, z, real(-1.0LF / 3628800.0LF));
    p = fma(p, z, real(1.0LF / 40320.0LF));
    p = fma(p, z, real(-1.0LF / 720.0LF));
    p = fma(p, z, real(1.0LF / 24.0LF));
    m_pair head = m_sum(M_1, -M_HALF * z);
    return head.x + (head.y + fma(z * z, p, -r.x * r.y));
}

// The sine of the angle that is `ahead` quadrants further on.
real m_sine(MAngle a, int ahead) {
    int quadrant = a.quadrant + ahead;
    real size = (quadrant & 1) == 0 ? m_sin_series(a.rest) : m_cos_series(a.rest);
    return m_flip_sign(size, (quadrant & 2) != 0 && size != M_0);
}

real m_tangent(MAngle a) {
    real s = m_sin_series(a.rest);
    real c = m_cos_series(a.rest);
    return (a.quadrant & 1) == 0 ? s / c : -c / s;
}

real m_undefined_at(real x) { return isnan(x) ? x : m_nan(); }

real r_sin(real x) {
    return m_finite(x) ? m_flip_sign(m_sine(m_reduce(abs(x)), 0), m_sign_bit(x)) : m_undefined_at(x);
}

real r_cos(real x) { return m_finite(x) ? m_sine(m_reduce(abs(x)), 1) : m_undefined_at(x); }

real r_tan(real x) {
    return m_finite(x) ? m_flip_sign(m_tangent(m_reduce(abs(x))), m_sign_bit(x)) : m_undefined_at(x);
}

real r_sinpi(real x) {
    if (!m_finite(x)) return m_undefined_at(x);
    real size = m_sine(m_reduce_half_turns(abs(x)), 0);
    return m_flip_sign(size, x < M_0 && size != M_0);
}

real r_cospi(real x) {
    return m_finite(x) ? m_sine(m_reduce_half_turns(abs(x)), 1) : m_undefined_at(x);
}

real r_tanpi(real x) {
    if (!m_finite(x)) return m_undefined_at(x);
    MAngle a = m_reduce_half_turns(abs(x));
    if (a.rest.x == M_0) return (a.quadrant & 1) == 0 ? M_0 : m_nan();
    real size = m_tangent(a);
    if (abs(a.rest.x) == M_HALF * M_HALF_PI.x) size = sign(size);
    return m_flip_sign(size, x < M_0);
}

// atan(x) for 0 <= x <= 1: a known angle, and Taylor's series for what is left.
precise m_pair m_atan_unit(real x) {
    real anchor = M_0;
    real angle = M_0;
    if (x > real(0.8125)) {
        anchor = M_1;
        angle = M_HALF * M_HALF_PI.x;
    } else if (x > real(0.5)) {
        anchor = real(0.625);
        angle = real(0.5585993153435624LF);
    } else if (x > real(0.25)) {
        anchor = real(0.375);
        angle = real(0.35877067027057225LF);
    }
    real t = (x - anchor) / fma(x, anchor, M_1);
    real z = t * t;
    real p = real(-1.0LF / 27.0LF);
    p = fma(p, z, real(1.0LF / 25.0LF));
    p = fma(p, z, real(-1.0LF / 23.0LF));
    p = fma(p, z, real(1.0LF / 21.0LF));
    p = fma(p, z, real(-1.0LF / 19.0LF));
    p = fma(p, z, real(1.0LF / 17.0LF));
    p = fma(p, z, real(-1.0LF / 15.0LF));
    p = fma(p, z, real(1.0LF / 13.0LF));
    p = fma(p, z, real(-1.0LF / 11.0LF));
    p = fma(p, z, real(1.0LF / 9.0LF));
    p = fma(p, z, real(-1.0LF / 7.0LF));
    p = fma(p, z, real(1.0LF / 5.0LF));
    p = fma(p, z, real(-1.0LF / 3.0LF));
    return m_sum(angle, fma(t * z, p, t));
}

precise real r_atan2(real y, real x) {
    if (isnan(y)) return y;
    if (isnan(x)) return x;
    bool steep = abs(y) > abs(x);
    real ratio = (steep ? abs(x) : abs(y)) / (steep ? abs(y) : abs(x));
    if (abs(x) == abs(y)) ratio = x == M_0 ? M_0 : M_1;
    m_pair angle = m_atan_unit(ratio);
    if (steep) angle = m_pair_sum(M_HALF_PI, m_pair(-angle.x, -angle.y));
    if (m_sign_bit(x)) angle = m_pair_sum(M_PI, m_pair(-angle.x, -angle.y));
    return m_with_sign(angle.x, y);
}

// With a constant here, Mesa 22's software driver miscompiles this for processors with AVX-512.
real r_atan(real x) { return r_atan2(x, m_opaque(M_1)); }

precise real m_other_leg(real x) { return isnan(x) ? x : r_sqrt((M_1 - x) * (M_1 + x)); }
real r_asin(real x) { return r_atan2(x, m_other_leg(x)); }
real r_acos(real x) { return r_atan2(m_other_leg(x), x); }
