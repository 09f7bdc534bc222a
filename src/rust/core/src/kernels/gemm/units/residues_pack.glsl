// Packs four doubles to a thread as planes of bytes: their residues, or with no MODULI their
// sizes, rounded down, for the guard. Non-finite entries count as zeros.

#define THREADS_A_LINE (SLICE / 4u)

layout(buffer_reference, buffer_reference_align = 4) writeonly buffer Word { uint bytes; };

uint line, word;

void put(uint plane, ivec4 terms) {
    uvec4 bytes = (uvec4(terms) & 0xFFu) << uvec4(0, 8, 16, 24);
    Word(advance(slice_of(plane, line), word, 4u)).bytes = bytes.x | bytes.y | bytes.z | bytes.w;
}

void main() {
    line = gl_GlobalInvocationID.x / THREADS_A_LINE;
    word = gl_GlobalInvocationID.x % THREADS_A_LINE;
    if (line >= stride) return;
    uvec4 record = record_of(line);
    uvec2 terms[4];
    [[unroll]] for (uint n = 0; n < 4; n++) {
        uint term = gl_WorkGroupID.y * SLICE + word * 4u + n;
        terms[n] = uvec2(0);
        if (line < lines && term < depth) terms[n] = Double(entry(line, term, 8u)).bits;
    }
#if MODULI == 0
    ivec4 sizes = ivec4(0);
    [[unroll]] for (uint n = 0; n < 4; n++) {
        if (is_regular(terms[n])) sizes[n] = int(min(magnitude(terms[n], int(record.x) + size_exponent(record)), 127.0));
    }
    put(0, sizes);
#else
    // Each entry as the nearest multiple of the last place, in signed limbs of 16 bits.
    ivec4 limbs[NARROW], signs, infinite;
    [[unroll]] for (uint n = 0; n < 4; n++) {
        uvec2 x = terms[n], digits = is_finite(x) ? digits_of(x) : uvec2(0);
        int last = int(record.x) - PLACES - unit_of(x);
        signs[n] = is_finite(x) && !is_regular(x) ? 0 : (x.y & SIGN) != 0 ? -1 : 1;
        infinite[n] = is_finite(x) ? 0 : signs[n];
        [[unroll]] for (int l = 0; l < NARROW; l++) {
            uint up = l == 0 ? bits_from(digits, last - 1) & 1u : 0u;
            limbs[l][n] = signs[n] * int((bits_from(digits, last + 16 * l) & 0xFFFFu) + up);
        }
    }
    [[unroll]] for (int m = 0; m < COUNT; m++) {
        // A multiple of the modulus makes the sum positive, and 128 centres its residue.
        ivec4 sum = ivec4((MODULUS[m] << 20) + 128);
        [[unroll]] for (int l = 0; l < NARROW; l++) sum += limbs[l] * POWER[m * NARROW + l];
        put(m, ivec4(uvec4(sum) % uint(MODULUS[m])) - 128);
    }
    if (planes > COUNT) {
        put(COUNT + side, infinite);
        put(COUNT + 1u - side, signs);
    }
#endif
}
