// Quotients and roots for steps that wait on each other, where a division's latency counts.

#if HAS_IEEE
// With fused multiply-adds, one reciprocal serves many quotients. Results that are exact on the
// host, such as x / x, are exact here too.

real if_finite(real refined, real rough) { return isnan(refined) || isinf(refined) ? rough : refined; }

real reciprocal(real x) {
    precise real rough = 1 / x;
    precise real refined = fma(fma(-x, rough, real(1)), rough, rough);
    return if_finite(refined, rough);
}

// a / b, given b's reciprocal.
real quotient(real a, real b, real inverse) {
    precise real rough = a * inverse;
    precise real refined = fma(fma(-b, rough, a), inverse, rough);
    return if_finite(refined, rough);
}

// The square root of a positive, finite number, and about its reciprocal.
real root(real x, out real inverse) {
    precise real guess = inversesqrt(x), rough = x * guess;
    precise real error = fma(-rough, 0.5 * guess, real(0.5)), better = fma(rough, error, rough);
    inverse = fma(guess, error, guess);
    precise real refined = fma(fma(-better, better, x), 0.5 * inverse, better);
    return refined;
}

// A power of two that keeps the reciprocal of a tiny or huge divisor in range.
real balance(real divisor) {
    const real far = real(1u << 30) * real(1u << 30);
    return abs(divisor) < 1 / far ? far : abs(divisor) > far ? 1 / far : real(1);
}
#else
// Elsewhere a quotient is exact only if it is divided out, and the reciprocals go unused.
real reciprocal(real x) { return 1; }
real quotient(real a, real b, real inverse) { return a / b; }
real root(real x, out real inverse) {
    inverse = 1;
    return sqrt(x);
}
real balance(real divisor) { return 1; }
#endif
