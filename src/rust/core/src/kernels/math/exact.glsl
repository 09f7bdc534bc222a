// Constants, access to a number's bits, and arithmetic on unevaluated sums of two numbers.
//
// The library is written once for `real`, in either precision. GLSL has no transcendental
// functions in double, and those in float are loose and undefined at the edges of their domains.
// Functions are `precise` because drivers otherwise reassociate. fma() may or may not be fused,
// so it appears only where either will do.

#if PREC == 64
#define m_pair dvec2
const int M_DIGITS = 53;
const int M_MAX_EXPONENT = 1023;
const int M_DECIMAL_DIGITS = 15;
const int M_MAX_DECIMAL_EXPONENT = 308;
const real M_EXP_LIMIT = 760.0LF;
const real M_REDUCTION_LIMIT = 1048576.0LF;
const real M_REDUCTION_ERROR = 4.336808689942018e-19LF;
const m_pair M_PI = m_pair(3.141592653589793LF, 1.2246467991473532e-16LF);
const m_pair M_LOG2_E = m_pair(1.4426950408889634LF, 2.0355273740931033e-17LF);
const m_pair M_LOG10_E = m_pair(0.4342944819032518LF, 1.098319650216765e-17LF);
const m_pair M_TWO_THIRDS = m_pair(0.6666666666666666LF, 3.700743415417188e-17LF);
// The leading parts end in zero bits, so their products with small integers are exact.
const m_pair M_LN2 = m_pair(0.6931471805601177LF, -1.7239444525614835e-13LF);
const real M_HALF_PI_1 = 1.5707963267341256LF;
const real M_HALF_PI_2 = 6.077100506303966e-11LF;
const real M_HALF_PI_3 = 2.0222662487959506e-21LF;

real m_infinity() { return packDouble2x32(uvec2(0u, 0x7ff00000u)); }
real m_nan() { return packDouble2x32(uvec2(0u, 0x7ff80000u)); }
real m_two_to(int k) { return packDouble2x32(uvec2(0u, uint(k + 1023) << 20)); }
int m_exponent_field(real x) { return int((unpackDouble2x32(x).y >> 20) & 0x7ffu); }
bool m_sign_bit(real x) { return unpackDouble2x32(x).y >= 0x80000000u; }

// Adding this rounds a small number to an integer, which the sum's last bits then hold.
const real M_ANCHOR = 6755399441055744.0LF;
int m_anchored_integer(real x) { return int(unpackDouble2x32(x).x); }

real m_flip_sign(real x, bool flip) {
    uvec2 bits = unpackDouble2x32(x);
    return packDouble2x32(uvec2(bits.x, bits.y ^ (flip ? 0x80000000u : 0u)));
}

// The significand of a normal number as an integer, low word first.
uvec2 m_significand(real x) {
    uvec2 bits = unpackDouble2x32(x);
    return uvec2(bits.x, (bits.y & 0xfffffu) | 0x100000u);
}

real m_leading_half(real x) {
    uvec2 bits = unpackDouble2x32(x);
    return packDouble2x32(uvec2(bits.x & 0xf8000000u, bits.y));
}
#else
#define m_pair vec2
const int M_DIGITS = 24;
const int M_MAX_EXPONENT = 127;
const int M_DECIMAL_DIGITS = 7;
const int M_MAX_DECIMAL_EXPONENT = 38;
const real M_EXP_LIMIT = 110.0;
const real M_REDUCTION_LIMIT = 4096.0;
const real M_REDUCTION_ERROR = 9.5367431640625e-07;
const m_pair M_PI = m_pair(3.1415927410125732, -8.742277657347586e-08);
const m_pair M_LOG2_E = m_pair(1.4426950216293335, 1.925963033500011e-08);
const m_pair M_LOG10_E = m_pair(0.4342944920063019, -1.0103049952192578e-08);
const m_pair M_TWO_THIRDS = m_pair(0.6666666865348816, -1.9868215517249155e-08);
// The leading parts end in zero bits, so their products with small integers are exact.
const m_pair M_LN2 = m_pair(0.693145751953125, 1.428606765330187e-06);
const real M_HALF_PI_1 = 1.57080078125;
const real M_HALF_PI_2 = -4.453584551811218e-06;
const real M_HALF_PI_3 = -8.705515752716053e-10;

real m_infinity() { return uintBitsToFloat(0x7f800000u); }
real m_nan() { return uintBitsToFloat(0x7fc00000u); }
real m_two_to(int k) { return uintBitsToFloat(uint(k + 127) << 23); }
int m_exponent_field(real x) { return int((floatBitsToUint(x) >> 23) & 0xffu); }
bool m_sign_bit(real x) { return floatBitsToUint(x) >= 0x80000000u; }

const real M_ANCHOR = 12582912.0;
int m_anchored_integer(real x) { return floatBitsToInt(x) - floatBitsToInt(M_ANCHOR); }

real m_flip_sign(real x, bool flip) {
    return uintBitsToFloat(floatBitsToUint(x) ^ (flip ? 0x80000000u : 0u));
}

uvec2 m_significand(real x) { return uvec2((floatBitsToUint(x) & 0x7fffffu) | 0x800000u, 0u); }
real m_leading_half(real x) { return uintBitsToFloat(floatBitsToUint(x) & 0xfffff000u); }
#endif

const real M_0 = real(0);
const real M_1 = real(1);
const real M_2 = real(2);
const real M_HALF = real(0.5);

// x, in a form that hides its value and its origin from the driver's compiler, which may otherwise
// turn a * 0 and a - a into 0. The kernel defines it.
real m_opaque(real x);

// Whether a step towards this cell was too large for single precision.
bool m_overflowed;

bool m_finite(real x) { return m_exponent_field(x) != 2 * M_MAX_EXPONENT + 1; }

// `result`, which has overflowed if it is not finite though it `should_be`.
real m_watched(real result, bool should_be) {
#if PREC < 64
    m_overflowed = any(bvec2(m_overflowed, all(bvec2(should_be, !m_finite(result)))));
#endif
    return result;
}

real m_with_sign(real x, real from) { return m_flip_sign(x, m_sign_bit(x) != m_sign_bit(from)); }
bool m_odd(real whole) { return floor(whole * M_HALF) != whole * M_HALF; }

// x * 2^k. Two steps let k pass the range of exponents.
precise real m_scale(real x, int k) {
    int first = k >> 1;
    return (x * m_two_to(first)) * m_two_to(k - first);
}

// floor(log2(|x|)), for denormals too.
int m_exponent(real x) {
    int field = m_exponent_field(x);
    if (field == 0) field = m_exponent_field(x * m_two_to(M_DIGITS)) - M_DIGITS;
    return field - M_MAX_EXPONENT;
}

// a + b and its rounding error.
precise m_pair m_sum(real a, real b) {
    real sum = a + b;
    real b_part = sum - a;
    return m_pair(sum, (a - (sum - b_part)) + (b - b_part));
}

// a * b and its rounding error.
precise m_pair m_product(real a, real b) {
    real a_high = m_leading_half(a);
    real b_high = m_leading_half(b);
    real a_low = a - a_high;
    real b_low = b - b_high;
    real product = a * b;
    real error = ((a_high * b_high - product) + a_high * b_low) + a_low * b_high;
    return m_pair(product, error + a_low * b_low);
}

precise m_pair m_pair_sum(m_pair a, m_pair b) {
    m_pair sum = m_sum(a.x, b.x);
    return m_sum(sum.x, sum.y + (a.y + b.y));
}

precise m_pair m_pair_product(m_pair a, m_pair b) {
    m_pair product = m_product(a.x, b.x);
    return m_sum(product.x, product.y + (a.x * b.y + a.y * b.x));
}

// a - q * b, where the two nearly cancel.
precise real m_residual(real a, real q, real b) {
    m_pair product = m_product(q, b);
    return (a - product.x) - product.y;
}

precise m_pair m_pair_quotient(m_pair a, m_pair b) {
    real rough = a.x / b.x;
    return m_sum(rough, (m_residual(a.x, rough, b.x) + (a.y - rough * b.y)) / b.x);
}

// Of a positive number.
precise m_pair m_pair_root(m_pair a) {
    real rough = sqrt(a.x);
    return m_sum(rough, (m_residual(a.x, rough, rough) + a.y) / (M_2 * rough));
}
