// Makes a record of each line, in two sweeps: one for its largest entry, and one for the rest.
//
// A record of singles has only x, the exponent by which the line is scaled down. For doubles:
//   x  the exponent that brings the line's 2-norm to between 1/2 and 1
//   y  the 1-norm after that scaling, as a float
//   z  the binary places at which every scaled entry is exact
//   w  counts and flags: see doubles.glsl

#define LANES (256u / LINES)
#define AHEAD 4u
layout(local_size_x = 256) in;

layout(push_constant) uniform Arguments {
    Ptr factor;
    uint line_step, term_step, lines, depth, vectors;
    Ptr records, verdict;
};

layout(buffer_reference, buffer_reference_align = 16) buffer Record { uvec4 fields; };
layout(buffer_reference, buffer_reference_align = 4) buffer Verdict { uint irregular, exact_places; };

#if DOUBLES
#define Bits uvec2
#define BYTES 8u
Bits bits_at(Ptr p) { return Double(p).bits; }
#else
#define Bits uint
#define BYTES 4u
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Single { uint bits; };
Bits bits_at(Ptr p) { return Single(p).bits & 0x7FFFFFFFu; }
#endif

const int NONE = -4096;
shared int tops[LINES], lowest[LINES];
shared uint tallies[LINES], flags[LINES];
shared vec2 norms[LINES][LANES + 1u];

uint line, lane;
Bits terms[AHEAD];

// Several loads are in flight at once. Terms past the end are zeros.
void fetch(uint first) {
    [[unroll]] for (uint n = 0; n < AHEAD; n++) {
        uint term = first + n * LANES + lane;
        Ptr cells = plus(times(min(line, lines - 1u), line_step), times(min(term, depth - 1u), term_step));
        Bits bits = bits_at(plus(factor, scaled(cells, BYTES)));
        terms[n] = term < depth ? bits : Bits(0);
    }
}

void main() {
    // Neighbouring threads read neighbouring cells.
    uint me = gl_LocalInvocationIndex, local_line = term_step == 1u ? me / LANES : me % LINES;
    lane = term_step == 1u ? me % LANES : me / LINES;
    line = group_index() * LINES + local_line;
    if (lane == 0) {
        tops[local_line] = NONE;
        lowest[local_line] = -NONE;
        tallies[local_line] = flags[local_line] = 0;
    }
    barrier();

    int top = NONE;
    for (uint first = 0; first < depth; first += AHEAD * LANES) {
        fetch(first);
        [[unroll]] for (uint n = 0; n < AHEAD; n++) {
#if DOUBLES
            if (is_regular(terms[n])) top = max(top, unit_of(terms[n]) + top_bit(digits_of(terms[n])));
#else
            if (terms[n] != 0) top = max(top, int(terms[n] >> 23) - 127);
#endif
        }
    }
    atomicMax(tops[local_line], top);
    barrier();
    top = tops[local_line];

    uint tally = 0, flag = 0;
    int low = -NONE;
    vec2 norm = vec2(0);
    for (uint first = 0; first < depth; first += AHEAD * LANES) {
        fetch(first);
        [[unroll]] for (uint n = 0; n < AHEAD; n++) {
            Bits x = terms[n];
#if DOUBLES
            if (is_regular(x)) {
                float size = magnitude(x, top);
                norm += vec2(size, size * size);
                low = min(low, unit_of(x) + low_bit(digits_of(x)));
                tally++;
            } else if (is_not_a_number(x)) {
                flag |= x.x == NA_PAYLOAD ? HAS_NAN | HAS_NA : HAS_NAN;
            } else if (!is_finite(x)) {
                tally += ONE_INFINITY;
            }
#else
            tally += uint(int(x >> 23) - 127 >= top - 5);
#endif
        }
    }
    atomicAdd(tallies[local_line], tally);
    atomicOr(flags[local_line], flag);
    atomicMin(lowest[local_line], low);
    norms[local_line][lane] = norm;
    barrier();
    if (lane != 0 || line >= lines) return;

    uvec4 record = uvec4(0);
    tally = tallies[local_line];
#if DOUBLES
    if (top != NONE) {
        for (uint other = 1; other < LANES; other++) norm += norms[local_line][other];
        // The margin covers the rounding of these sums.
        norm *= 1.001;
        int above = (floatBitsToInt(norm.y) >> 23) - 127 + 2 >> 1;
        record.xyz = uvec3(top + above, floatBitsToUint(norm.x) - (above << 23), top + above - lowest[local_line]);
        atomicMax(Verdict(verdict).exact_places, record.z);
    }
    record.w = tally | flags[local_line];
    bool irregular = tally >= ONE_INFINITY;
#else
    // The limit on the exponent keeps out non-finite entries, and scales that would overflow.
    bool irregular = top != NONE && (abs(top) > 48 || 8u * tally < 5u * depth);
    record.x = top == NONE || irregular ? 0 : top - 14;
#endif
    if (irregular) atomicMax(Verdict(verdict).irregular, 1u);
    Record(advance(records, line, 16u)).fields = record;
}
