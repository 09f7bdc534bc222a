// Looks for infinities and NaN in a result and then in its operands, and flags an overflow if the
// operands do not explain them. The operands are read only if the result has any.

#define THREADS 256u
#define UNROLL 8u
layout(local_size_x = THREADS) in;

#define RESULT 0u
#define OPERAND 1u
#define OLD_CONTENTS 2u
#define VERDICT 3u

layout(buffer_reference, buffer_reference_align = 4) buffer Flags {
    uint overflowed[2];
    uint result_infinite, result_nan, operand_infinite, operand_nan;
};

layout(push_constant) uniform Arguments {
    Ptr from;
    Flags flags;
    uint ld, rows, cells, turns, stage;
};

shared bool wanted;

// The bits of a cell's magnitude as a single. Of a double, only whether it is finite matters.
uint size_of(real x) {
#if PREC == 64
    uvec2 bits = unpackDouble2x32(x);
    uint high = bits.y & 0x7FFFFFFFu;
    if (high < 0x7FF00000u) return 0u;
    return high == 0x7FF00000u && bits.x == 0u ? 0x7F800000u : 0x7FC00000u;
#else
    return floatBitsToUint(x) & 0x7FFFFFFFu;
#endif
}

void main() {
    uint me = gl_LocalInvocationIndex;
    if (stage == VERDICT) {
        if (me != 0) return;
        bool unexplained = flags.result_infinite != 0 || (flags.result_nan != 0 && flags.operand_nan == 0);
        if (unexplained && flags.operand_infinite == 0) flags.overflowed[PREC == 16 ? 0 : 1] = 1;
        flags.result_infinite = flags.result_nan = flags.operand_infinite = flags.operand_nan = 0;
        return;
    }
    if (me == 0) wanted = stage != OPERAND || (flags.result_infinite | flags.result_nan) != 0;
    barrier();
    if (!wanted) return;

    // The largest of the sizes' bits, and the largest that is not NaN's.
    uint most = 0, most_of_numbers = 0, at = group_index() * turns * UNROLL * THREADS + me;
    for (uint turn = 0; turn < turns; turn++) {
        [[unroll]] for (uint n = 0; n < UNROLL; n++, at += THREADS) {
            uint k = min(at, cells - 1);
            Ptr p = ld == rows ? advance(from, k, CELL_BYTES) : cell(from, k % rows, k / rows, ld, CELL_BYTES);
            uint size = size_of(load(p));
            most = max(most, size);
            most_of_numbers = max(most_of_numbers, size > 0x7F800000u ? 0u : size);
        }
    }
    if (most_of_numbers == 0x7F800000u) {
        if (stage == RESULT) flags.result_infinite = 1;
        else flags.operand_infinite = 1;
    }
    if (most > 0x7F800000u) {
        if (stage == RESULT) flags.result_nan = 1;
        else flags.operand_nan = 1;
    }
}
