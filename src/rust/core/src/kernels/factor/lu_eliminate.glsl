// Factors a panel whose pivots and rows of U are known, a row to a thread. Rows stay where they are.

layout(local_size_x = THREADS) in;

layout(buffer_reference, buffer_reference_align = 4) readonly buffer Rows { uint at[]; };

layout(push_constant) uniform Arguments {
    // Column k of `upper` is row k of U, from the diagonal on.
    Ptr panel, upper, doubt;
    Rows chosen;
    uint ld, rows, width;
};

shared real pivot_rows[WIDTH * WIDTH];
shared Divisor pivots[WIDTH];
shared uint won[WIDTH];

void main() {
    uint me = gl_LocalInvocationIndex, row = group_index() * THREADS + me;
    real cells[WIDTH];
    [[unroll]] for (uint k = 0; k < WIDTH; k++) {
        cells[k] = 0;
        if (k < width && row < rows) cells[k] = load(cell(panel, row, k, ld, CELL_BYTES));
    }
    [[unroll]] for (uint first = 0; first < WIDTH * WIDTH; first += THREADS) {
        if (first + me < width * WIDTH) pivot_rows[first + me] = load(advance(upper, first + me, CELL_BYTES));
    }
    if (me < width) {
        pivots[me] = divisor(load(advance(upper, me * WIDTH, CELL_BYTES)));
        won[me] = chosen.at[me];
    }
    barrier();
    if (row >= rows) return;

    uint turn = width;
    [[dont_unroll]] for (uint k = 0; k < width; k++) {
        if (won[k] == row) turn = k;
        real value = multiplier_for(cells[0], pivots[k]);
        [[unroll]] for (uint n = 1; n < WIDTH; n++) cells[n - 1] = fma(-value, pivot_rows[k * WIDTH + n], cells[n]);
        if (turn <= k) value = pivot_rows[turn * WIDTH + k - turn];
        else if (abs(value) > MAX_MULTIPLIER) store(doubt, 1);
        store(cell(panel, row, k, ld, CELL_BYTES), value);
    }
}
