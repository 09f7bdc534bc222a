// Packs eight terms to a thread: halves as they are, or singles as a high and a low half each.

#define THREADS_A_LINE (SLICE / 16u / (1 + PAIRS))

#if PAIRS
// Rounds to a half's digits here, since a device's own conversion may truncate.
vec2 shortened(vec2 x) { return uintBitsToFloat(floatBitsToUint(x) + 0x1000u & ~0x1FFFu); }
#endif

void main() {
    uint line = gl_GlobalInvocationID.x / THREADS_A_LINE, chunk = gl_GlobalInvocationID.x % THREADS_A_LINE;
    if (line >= stride) return;
    uint first = (gl_WorkGroupID.y * THREADS_A_LINE + chunk) * 8u;
    uint count = line < lines && first < depth ? depth - first : 0u;
    Ptr target = advance(slice_of(0, line), chunk, 16u);
#if PAIRS
    vec4 terms[2] = {vec4(0), vec4(0)};
    if (vectors != 0 && count >= 8u) {
        [[unroll]] for (uint n = 0; n < 2; n++) terms[n] = uintBitsToFloat(Chunk(entry(line, first + 4u * n, 4u)).bits);
    } else {
        [[unroll]] for (uint n = 0; n < 8; n++) {
            if (n < count) terms[n / 4][n % 4] = load_32(entry(line, first + n, 4u));
        }
    }
    float scale = intBitsToFloat(127 - int(record_of(line).x) << 23);
    uvec4 high, low;
    [[unroll]] for (uint n = 0; n < 4; n++) {
        vec2 x = scale * (n % 2 == 0 ? terms[n / 2].xy : terms[n / 2].zw);
        high[n] = packHalf2x16(shortened(x));
        precise vec2 rest = x - unpackHalf2x16(high[n]);
        low[n] = packHalf2x16(shortened(rest));
    }
    Chunk(target).bits = high;
    Chunk(advance(target, 1u, SLICE / 2u)).bits = low;
#else
    uvec4 bits = uvec4(0);
    if (vectors != 0 && count >= 8u) {
        bits = Chunk(entry(line, first, 2u)).bits;
    } else {
        [[unroll]] for (uint n = 0; n < 8; n++) {
            if (n < count) bits[n / 2] |= uint(Cell16(entry(line, first + n, 2u)).bits) << n % 2 * 16;
        }
    }
    Chunk(target).bits = bits;
#endif
}
