// COLUMNS right-hand sides to a workgroup. A thread has a run of unknowns of one of them, so it
// needs no barrier while it solves for those.

#define RUN 8u
#define THREADS (COLUMNS * BLOCK / RUN)
#define LOADS (RUN * BLOCK / THREADS)
layout(local_size_x = COLUMNS, local_size_y = BLOCK / RUN) in;

// What multiplies the run that is being solved for, in each equation. Sums that are no longer
// needed read past the end.
shared real coefficients[RUN][BLOCK + RUN];
shared real solved[RUN][COLUMNS];
shared Pivot pivots[BLOCK];
real fetched[LOADS];

void fetch(uint turn, uint first) {
    [[unroll]] for (uint k = 0; k < LOADS; k++) {
        fetched[k] = 0;
        if (first + k < turn && turn < size) fetched[k] = coefficient(equation(turn), first + k);
    }
}

void main() {
    uint me = gl_LocalInvocationIndex, lane = gl_LocalInvocationID.x, top = gl_LocalInvocationID.y * RUN;
    uint col = gl_GlobalInvocationID.x, turn = me % BLOCK, offset = me / BLOCK * LOADS;
    real sums[RUN];
    [[unroll]] for (uint n = 0; n < RUN; n++) {
        sums[n] = 0;
        if (top + n < size && col < cols) sums[n] = load(cell(x, index_of(top + n), col, x_ld, CELL_BYTES));
    }
    fetch(turn, offset);
    if (me < BLOCK) pivots[me] = pivot_of(me);

    for (uint first = 0; first < size; first += RUN) {
        [[unroll]] for (uint k = 0; k < LOADS; k++) coefficients[offset + k][turn] = fetched[k];
        // The next coefficients are on their way while these are used.
        fetch(turn, first + RUN + offset);
        barrier();
        if (top == first) {
            UNROLL_DIVISIONS for (uint k = 0; k < RUN; k++) {
                real value = divided(sums[0], pivots[top + k]);
                solved[k][lane] = value;
                // Registers cannot be indexed by a variable, so the next sum moves to the front.
                [[unroll]] for (uint n = 1; n < RUN; n++) {
                    sums[n - 1] = fma(-coefficients[k][top + k + n], value, sums[n]);
                }
            }
        }
        barrier();
        if (top == first) {
            [[unroll]] for (uint n = 0; n < RUN; n++) sums[n] = solved[n][lane];
        } else if (top > first && top < size) {
            [[unroll]] for (uint k = 0; k < RUN; k++) {
                real value = solved[k][lane];
                [[unroll]] for (uint n = 0; n < RUN; n++) sums[n] = fma(-coefficients[k][top + n], value, sums[n]);
            }
        }
        barrier();
    }

    [[unroll]] for (uint n = 0; n < RUN; n++) {
        if (top + n < size && col < cols) store(cell(x, index_of(top + n), col, x_ld, CELL_BYTES), sums[n]);
    }
}
