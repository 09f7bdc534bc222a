// Doubles as two words, handled with 32-bit integers alone, so that no device is too slow at it
// or unable. A finite double is its 53 digits times two to the power of its unit.

layout(buffer_reference, buffer_reference_align = 8) buffer Double { uvec2 bits; };

#define SIGN 0x80000000u
#define INFINITE 0x7FF00000u
#define NOT_A_NUMBER uvec2(0, 0x7FF80000u)

// The last field of a line's record counts its regular and its infinite entries.
#define ONE_INFINITY 0x4000u
#define HAS_NAN 0x10000000u
#define HAS_NA 0x20000000u
uint regular_count(uvec4 record) { return record.w % ONE_INFINITY; }
uint infinite_count(uvec4 record) { return record.w % HAS_NAN / ONE_INFINITY; }

bool is_finite(uvec2 x) { return (x.y & INFINITE) != INFINITE; }
bool is_not_a_number(uvec2 x) { return (x.y & ~SIGN | uint(x.x != 0)) > INFINITE; }
// Finite and not zero.
bool is_regular(uvec2 x) { return is_finite(x) && (x.x | x.y & ~SIGN) != 0; }

uvec2 digits_of(uvec2 x) { return uvec2(x.x, x.y & 0xFFFFFu | ((x.y & INFINITE) != 0 ? 0x100000u : 0u)); }
int unit_of(uvec2 x) { return max(int(x.y >> 20 & 0x7FFu), 1) - 1075; }
int top_bit(uvec2 digits) { return digits.y != 0 ? 32 + findMSB(digits.y) : findMSB(digits.x); }
int low_bit(uvec2 digits) { return digits.x != 0 ? findLSB(digits.x) : 32 + findLSB(digits.y); }

// The 32 bits from position `at` up, for any `at`.
uint bits_from(uint word, int at) { return abs(at) > 31 ? 0u : at >= 0 ? word >> at : word << -at; }
uint bits_from(uvec2 digits, int at) { return bits_from(digits.x, at) | bits_from(digits.y, at - 32); }
uvec2 digits_from(uvec2 digits, int at) { return uvec2(bits_from(digits, at), bits_from(digits, at + 32)); }

// The size of a regular double over 2^scale, rounded down. It must be below 2^128.
float magnitude(uvec2 x, int scale) {
    uvec2 digits = digits_of(x);
    int top = top_bit(digits), exponent = unit_of(x) + top - scale;
    return exponent < -60 ? 0.0 : uintBitsToFloat(uint(exponent + 127) << 23 | bits_from(digits, top - 23) & 0x7FFFFFu);
}

// The double nearest to digits * 2^unit. The lowest bit must be set if any below it was lost.
uvec2 nearest(uint sign_bit, uvec2 digits, int unit) {
    if (digits == uvec2(0)) return uvec2(0);
    int dropped = max(top_bit(digits) - 52, -1074 - unit), field = unit + dropped + 1074;
    if (field >= 2046) return uvec2(0, sign_bit | INFINITE);
    uvec2 kept = digits_from(digits, dropped);
    uint up = bits_from(digits, dropped - 1) & (kept.x | uint(low_bit(digits) < dropped - 1)) & 1u, carry;
    kept.x = uaddCarry(kept.x, up, carry);
    // The leading digit, and any carry out of it, raise the exponent.
    return uvec2(kept.x, sign_bit | kept.y + carry + (uint(field) << 20));
}

uvec2 sum_of_doubles(uvec2 x, uvec2 y) {
    uvec2 highs = uvec2(x.y, y.y) & ~SIGN;
    bool swap = highs.x < highs.y || (highs.x == highs.y && x.x < y.x);
    uvec2 large = swap ? y : x, small = swap ? x : y;
    bool opposed = ((x.y ^ y.y) & SIGN) != 0;
    if (!is_finite(large)) return opposed && !is_finite(small) && !is_not_a_number(large) ? NOT_A_NUMBER : large;
    if (!is_regular(small)) return large;
    int shift = unit_of(large) - unit_of(small) - 10;
    uvec2 sum = digits_from(digits_of(large), -10), other = digits_from(digits_of(small), shift);
    other.x |= uint(low_bit(digits_of(small)) < shift);
    uint carry;
    if (opposed) {
        sum.x = usubBorrow(sum.x, other.x, carry);
        sum.y -= other.y + carry;
    } else {
        sum.x = uaddCarry(sum.x, other.x, carry);
        sum.y += other.y + carry;
    }
    return nearest(large.y & SIGN, sum, unit_of(large) - 10);
}

// The driver's own quotient, which is near enough for a scale.
float w_estimate(float a, float b) { return a / b; }

// The guard counts a line's sizes in units of 2^this, a 16th to a 32nd of their scaled mean.
int size_exponent(uvec4 record) {
    return (floatBitsToInt(w_estimate(uintBitsToFloat(record.y), float(max(regular_count(record), 1u)))) >> 23) - 127 - 4;
}
