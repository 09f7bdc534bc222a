// One right-hand side to a workgroup, with a thread to each unknown.

#define CHUNK 16u
layout(local_size_x = BLOCK) in;

shared real solved[CHUNK];
real fetched[CHUNK];

void fetch(Ptr row, uint first, uint me) {
    [[unroll]] for (uint k = 0; k < CHUNK; k++) {
        fetched[k] = 0;
        if (first + k < me && me < size) fetched[k] = coefficient(row, first + k);
    }
}

void main() {
    uint me = gl_LocalInvocationIndex;
    Ptr row = equation(me), target = cell(x, index_of(min(me, size - 1)), gl_WorkGroupID.x, x_ld, CELL_BYTES);
    real mine = load(target);
    fetch(row, 0, me);
    Pivot pivot = pivot_of(me);

    for (uint first = 0; first < size; first += CHUNK) {
        // The next coefficients are on their way while these are used.
        real coefficients[CHUNK] = fetched;
        fetch(row, first + CHUNK, me);
        UNROLL_DIVISIONS for (uint k = 0; k < CHUNK; k++) {
            if (me == first + k) solved[k] = mine = divided(mine, pivot);
            barrier();
            if (me > first + k) mine = fma(-coefficients[0], solved[k], mine);
            // Registers cannot be indexed by a variable, so the next one moves to the front.
            [[unroll]] for (uint n = 1; n < CHUNK; n++) coefficients[n - 1] = coefficients[n];
        }
    }

    if (me < size) store(target, mine);
}
