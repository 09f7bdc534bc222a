// Factors the upper triangle of one diagonal block in one workgroup's registers. A thread holds
// every SIDE-th cell of every SIDE-th row of what is left.

#define SIDE 16u
#define CELLS (BLOCK / SIDE)
#define EACH(n) [[unroll]] for (uint n = 0; n < CELLS; n++)
layout(local_size_x = SIDE, local_size_y = SIDE) in;

layout(push_constant) uniform Arguments {
    Ptr a;
    uint ld, size;
};

// The row that is being finished, before and after its division.
shared real raw[BLOCK], finished[BLOCK];

void main() {
    uvec2 position = gl_LocalInvocationID.xy;
    uint me = gl_LocalInvocationIndex;
    real held[CELLS][CELLS];
    EACH(m) EACH(n) if (n >= m) {
        uint i = m * SIDE + position.y, j = n * SIDE + position.x;
        held[m][n] = 0;
        if (i <= j && j < size) held[m][n] = load(cell(a, i, j, ld, CELL_BYTES));
    }

    for (uint top = 0; top < size; top += SIDE) {
        for (uint turn = 0; turn < min(SIDE, size - top); turn++) {
            if (position.y == turn) EACH(n) raw[n * SIDE + position.x] = held[0][n];
            barrier();
            if (me < BLOCK) {
                real pivot = raw[turn], inverse, diagonal = root(pivot, inverse);
                real value = me != turn ? quotient(raw[me], diagonal, inverse) : pivot > 0 ? diagonal : pivot;
                finished[me] = value;
                if (me >= turn && top + me < size) {
                    store(cell(a, top + turn, top + me, ld, CELL_BYTES), value);
                    store(cell(a, top + me, top + turn, ld, CELL_BYTES), value);
                }
            }
            barrier();
            EACH(m) EACH(n) if (n >= m) {
                held[m][n] = fma(-finished[m * SIDE + position.y], finished[n * SIDE + position.x], held[m][n]);
            }
        }
        // Registers cannot be indexed by a variable, so what is left moves up to the corner.
        EACH(m) EACH(n) if (n >= m && n + 1 < CELLS) held[m][n] = held[(m + 1) % CELLS][(n + 1) % CELLS];
    }
}
