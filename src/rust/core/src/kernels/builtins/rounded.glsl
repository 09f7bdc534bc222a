// Division, square roots, rounding and the tests for NaN and infinity, as IEEE 754 has them.
//
// Vulkan lets a driver's own be inexact or be folded away. These take only a first guess from the
// driver, and settle each bit with integers. The text is read once for each type: `Real`, with
// FRACTION stored digits and the exponent's BIAS, and the `Word` of its width, which WORD() makes
// of an int.

#define W_ONE WORD(1)
#define W_SIGN w_left(WORD(BIAS + 1), FRACTION + 1)
#define W_INFINITY w_left(WORD(2 * BIAS + 1), FRACTION)
// The value of one in a significand's head.
#define W_HEAD_UNIT (1.0 / float(1 << FRACTION % 32))

Word w_size(Real x) { return w_bits(x) & ~W_SIGN; }
bool w_below(Word a, Word b) { return w_head(w_subtract(a, b)) < 0; }
bool w_isnan(const Real x) { return w_below(W_INFINITY, w_size(x)); }
bool w_isinf(const Real x) { return w_size(x) == W_INFINITY; }

// The digits of a finite number other than zero, with the leading one at position FRACTION.
Word w_significand(Real x, out int exponent) {
    int field = max(w_foot(w_right(w_size(x), FRACTION)), 1);
    Word digits = w_subtract(w_size(x), w_left(WORD(field - 1), FRACTION));
    int shift = FRACTION - max(w_top_bit(digits), 0);
    exponent = field - BIAS - shift;
    return w_left(digits, shift);
}

// A significand as a number from 1 to 2, and back.
Real w_as_fraction(Word digits) { return w_number(w_add(digits, w_left(WORD(BIAS - 1), FRACTION))); }
Word w_as_digits(Real x) { return w_subtract(w_bits(x), w_left(WORD(BIAS - 1), FRACTION)); }

// How many units in the last place a guess is short by, from its remainder.
Word w_shortfall(Word remainder, float slope) {
    int units = int(float(w_head(remainder)) * W_HEAD_UNIT * slope + 1024.5) - 1024;
    return WORD(units);
}

// The bits of the number nearest to a significand that has two more digits, the last of which is
// set if any below it is.
Word w_nearest(Word digits, int exponent) {
    int dropped = 2 + clamp(1 - BIAS - exponent, 0, FRACTION + 2);
    Word odd = w_right(digits, dropped) & W_ONE;
    Word nudge = w_add(w_subtract(w_left(W_ONE, dropped - 1), W_ONE), odd);
    Word kept = w_right(w_add(digits, nudge), dropped);
    // The leading digit, and any carry out of it, raise the exponent.
    Word bits = w_add(kept, w_left(WORD(max(exponent + BIAS - 1, 0)), FRACTION));
    return exponent > BIAS ? W_INFINITY : bits;
}

Real w_divide(const Real a, const Real b) {
#if HAS_IEEE && FRACTION == 23
    // A fused multiply-add gives the remainder, as long as nothing is near the ends of the range.
    if (max(abs(a), abs(b)) < 1e18 && min(abs(a), abs(b)) > 1e-18) {
        precise float rough = 1 / b, inverse = fma(fma(-b, rough, 1), rough, rough);
        precise float guess = a * inverse, quotient = fma(fma(-b, guess, a), inverse, guess);
        return quotient;
    }
#endif
    int exponent, b_exponent;
    Word top = w_significand(a, exponent), bottom = w_significand(b, b_exponent);
    int doubled = int(w_below(top, bottom));
    Real above = w_as_fraction(top) * Real(1 + doubled), below = w_as_fraction(bottom);
    float inverse = 1 / float(below);
    Real guess = above * inverse;
#if FRACTION > 23
    guess += (above - guess * below) * inverse;
    guess += (above - guess * below) * inverse;
#endif
    Word digits = w_as_digits(guess);
    top = w_left(top, FRACTION + doubled);
    digits = w_add(digits, w_shortfall(w_subtract(top, w_multiply(digits, bottom)), inverse));
    Word remainder = w_subtract(top, w_multiply(digits, bottom));
    if (w_head(remainder) < 0) {
        digits = w_subtract(digits, W_ONE);
        remainder = w_add(remainder, bottom);
    }
    int more = 2 * int(w_below(bottom, w_left(remainder, 1))) + int(remainder != WORD(0));
    Word bits = w_nearest(w_left(digits, 2) | WORD(more), exponent - b_exponent - doubled);

    bool zero = w_size(a) == WORD(0) || w_isinf(b), infinite = w_isinf(a) || w_size(b) == WORD(0);
    bits = (zero ? WORD(0) : infinite ? W_INFINITY : bits) | (w_bits(a) ^ w_bits(b)) & W_SIGN;
    if (zero && infinite) bits = W_INFINITY | w_right(W_INFINITY, 1);
    return w_number(w_isnan(a) ? w_bits(a) : w_isnan(b) ? w_bits(b) : bits);
}

Real w_sqrt(const Real x) {
#if HAS_IEEE && FRACTION == 23
    if (x < 1e30 && x > 1e-30) {
        precise float inverse = inversesqrt(x), guess = x * inverse;
        precise float root = fma(fma(-guess, guess, x), 0.5 * inverse, guess);
        return root;
    }
#endif
    int exponent;
    Word square = w_significand(x, exponent);
    Real scaled = w_as_fraction(square) * Real(1 + (exponent & 1));
    float slope = 0.5 * inversesqrt(float(scaled));
    Real guess = scaled * (2 * slope);
#if FRACTION > 23
    guess += (scaled - guess * guess) * slope;
    guess += (scaled - guess * guess) * slope;
#endif
    Word digits = w_as_digits(guess);
    square = w_left(square, FRACTION + (exponent & 1));
    digits = w_add(digits, w_shortfall(w_subtract(square, w_multiply(digits, digits)), slope));
    // The root lies past the midpoint between two integers if its square is above their product.
    Word up = w_add(digits, W_ONE), down = w_subtract(digits, W_ONE);
    if (w_below(w_multiply(digits, up), square)) digits = up;
    else if (!w_below(w_multiply(digits, down), square)) digits = down;
    Word bits = w_add(digits, w_left(WORD((exponent >> 1) + BIAS - 1), FRACTION));

    if (w_isinf(x)) bits = W_INFINITY;
    if (w_head(w_bits(x)) < 0) bits = W_INFINITY | w_right(W_INFINITY, 1);
    return w_number(w_isnan(x) || w_size(x) == WORD(0) ? w_bits(x) : bits);
}

// x without its fraction, or the next whole number away from zero if there is one and `away`.
Real w_whole(Real x, bool away) {
    int exponent = w_foot(w_right(w_size(x), FRACTION)) - BIAS;
    Word fraction = w_subtract(w_left(W_ONE, clamp(FRACTION - exponent, 0, FRACTION)), W_ONE);
    Word large = w_add(w_bits(x), away ? fraction : WORD(0)) & ~fraction;
    Word small = w_bits(x) & W_SIGN | (away && w_size(x) != WORD(0) ? w_bits(Real(1)) : WORD(0));
    return w_number(exponent < 0 ? small : large);
}

Real w_trunc(const Real x) { return w_whole(x, false); }
Real w_floor(const Real x) { return w_whole(x, w_head(w_bits(x)) < 0); }
Real w_ceil(const Real x) { return w_whole(x, w_head(w_bits(x)) >= 0); }

Real w_round_even(const Real x) {
    Real down = w_whole(abs(x), false);
    precise Real fraction = abs(x) - down, halved = down * 0.5;
    return w_whole(x, fraction > 0.5 || (fraction == 0.5 && w_whole(halved, false) != halved));
}

// The compiler drops a function that nothing calls. These calls keep them, and are not run.
#if !HAS_IEEE
const int KEPT = Real[](
    w_divide(Real(1), Real(1)), w_sqrt(Real(1)), w_trunc(Real(1)), w_floor(Real(1)),
    w_ceil(Real(1)), w_round_even(Real(1))
).length();
#elif FRACTION == 23
const int KEPT = Real[](w_divide(Real(1), Real(1)), w_sqrt(Real(1))).length();
#endif

#undef Real
#undef Word
#undef WORD
#undef FRACTION
#undef BIAS
#undef KEPT
