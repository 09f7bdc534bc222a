// Solves with one diagonal block of a triangle by substitution. A workgroup takes COLUMNS
// right-hand sides, and each thread one unknown of each, numbered in the order of solution.

layout(local_size_x = BLOCK) in;

layout(push_constant) uniform Arguments {
    Ptr triangle, x;
    uint row_stride, col_stride, x_ld;
    uint size, cols, backward, unit;
};

shared real solved[CHUNK][COLUMNS];
real fetched[CHUNK];

uint index_of(uint turn) { return backward != 0 ? size - 1 - turn : turn; }

void fetch(Ptr row, uint first, uint me) {
    [[unroll]] for (uint k = 0; k < CHUNK; k++) {
        fetched[k] = 0;
        if (first + k < me && me < size) fetched[k] = load(cell(row, 0, index_of(first + k), col_stride, CELL_BYTES));
    }
}

void main() {
    uint me = gl_LocalInvocationIndex, i = index_of(min(me, size - 1)), left = gl_WorkGroupID.x * COLUMNS;
    Ptr row = cell(triangle, 0, i, row_stride, CELL_BYTES);
    real mine[COLUMNS];
    [[unroll]] for (uint c = 0; c < COLUMNS; c++) mine[c] = load(cell(x, i, min(left + c, cols - 1), x_ld, CELL_BYTES));
    fetch(row, 0, me);
    real diagonal = load(cell(row, 0, i, col_stride, CELL_BYTES)), scale = balance(diagonal);
    diagonal *= scale;
    real inverse = reciprocal(diagonal);

    for (uint first = 0; first < size; first += CHUNK) {
        // The next coefficients are on their way while these are used.
        real coefficients[CHUNK] = fetched;
        fetch(row, first + CHUNK, me);
        UNROLL_DIVISIONS for (uint k = 0; k < CHUNK; k++) {
            if (me == first + k) {
                [[unroll]] for (uint c = 0; c < COLUMNS; c++) {
                    if (unit == 0) mine[c] = quotient(mine[c] * scale, diagonal, inverse);
                    solved[k][c] = mine[c];
                }
            }
            barrier();
            if (me > first + k) {
                [[unroll]] for (uint c = 0; c < COLUMNS; c++) mine[c] = fma(-coefficients[0], solved[k][c], mine[c]);
            }
            // Registers cannot be indexed by a variable, so the next one moves to the front.
            [[unroll]] for (uint n = 1; n < CHUNK; n++) coefficients[n - 1] = coefficients[n];
        }
    }

    [[unroll]] for (uint c = 0; c < COLUMNS; c++) {
        if (me < size && left + c < cols) store(cell(x, i, left + c, x_ld, CELL_BYTES), mine[c]);
    }
}
