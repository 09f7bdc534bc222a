// The value of a chain's link, as the next would have read it from memory.
real as_stored(real x) {
    note_overflow(x);
    m_overflowed = false;
#if PREC == 16
    x = from_half(to_half(x));
#endif
    // The compiler must not see through it, or it could round two links as one.
#if PREC == 64
    return packDouble2x32(unpackDouble2x32(x) + uvec2(0u, run.zero));
#else
    return uintBitsToFloat(floatBitsToUint(x) + run.zero);
#endif
}
