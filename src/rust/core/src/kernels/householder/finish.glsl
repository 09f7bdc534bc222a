// Makes a reflector from the partial sums, adds its update to the panels, and brings the matrix's
// next row or column up to date as the next vector. A workgroup takes 32 cells of each vector, and
// its slices share their sums.

#define SLICES 8u
#define GROUP (32 * SLICES)
layout(local_size_x = GROUP) in;

// The two sums of each cell, and those that all cells share.
#define LINE 0
#define PRODUCT 1
#define SQUARES 2
#define HEAD 3
#define MIXED 4
#define QUADRATIC 5

shared real heads[WIDTH], products[WIDTH], parts[6][GROUP], totals[6];

void main() {
    uint me = gl_LocalInvocationIndex, lane = me % 32, slice = me / 32;
    uint i = first / 32 * 32 + 32 * gl_WorkGroupID.x + lane;
    bool is_cell = i >= first && i < last;
    if (me < count) {
        real sum = 0;
        for (uint block = 0; block < blocks; block++) sum += load(panel_sum(block, me));
        products[me] = sum;
        heads[me] = at(near, head, me, pitch);
    }

    // The head's line of the matrix, and the product with the rest of x, each less the updates that
    // wait in the panels.
    real line = 0, product = 0, quadratic_sum = 0, mixed = 0, corner = 0;
    if (is_cell) {
        if (slice == 0) line = SIDE == LEFT ? at(a, head, i, ld) : at(a, i, head, ld);
        uint reach = SIDE == LEFT ? 0 : SIDE == RIGHT ? strips : gl_WorkGroupID.x + 1;
        uint strip = slice;
        for (; strip + 3 * SLICES < reach; strip += 4 * SLICES) {
            product += (at(row_sums, i, strip, pitch) + at(row_sums, i, strip + SLICES, pitch))
                + (at(row_sums, i, strip + 2 * SLICES, pitch) + at(row_sums, i, strip + 3 * SLICES, pitch));
        }
        for (; strip < reach; strip += SLICES) product += at(row_sums, i, strip, pitch);
        for (uint block = slice; SIDE != RIGHT && block < blocks; block += SLICES) {
            product += load(column_sum(block, i));
        }
    }
    real waiting[WIDTH / SLICES];
    [[unroll]] for (uint n = 0; n < WIDTH / SLICES; n++) {
        uint k = slice + n * SLICES;
        waiting[n] = is_cell && k < count ? at(far, i, k, pitch) : 0;
    }
    if (SIDE == SYMMETRIC) {
        for (uint k = me; k < blocks * strips; k += GROUP) quadratic_sum += load(quadratic(k / strips, k % strips));
        if (me < blocks) mixed = load(column_sum(me, head));
        if (me == 0) corner = at(a, head, head, ld);
    }
    real rest = me < blocks ? load(squares(me)) : 0, leading = at(x, head);
    barrier();
    [[unroll]] for (uint n = 0; n < WIDTH / SLICES; n++) {
        uint k = slice + n * SLICES;
        if (k < count) {
            line = fma(-waiting[n], heads[k], line);
            product = fma(-waiting[n], products[k], product);
        }
    }
    // The far panel of a symmetric matrix is the near one with each pair of columns exchanged.
    if (SIDE == SYMMETRIC && me < count) {
        corner = fma(-heads[me ^ 1], heads[me], corner);
        mixed = fma(-heads[me ^ 1], products[me], mixed);
        quadratic_sum = fma(-products[me ^ 1], products[me], quadratic_sum);
    }
    parts[LINE][me] = line;
    parts[PRODUCT][me] = product;
    parts[SQUARES][me] = rest;
    parts[HEAD][me] = corner;
    parts[MIXED][me] = mixed;
    parts[QUADRATIC][me] = quadratic_sum;
    barrier();
    if (slice < 6) {
        real sum = 0;
        [[unroll]] for (uint k = 0; k < SLICES; k++) sum += parts[slice][lane + 32 * k];
        parts[slice][lane] = sum;
    }
    barrier();
    if (me >= SQUARES && me <= QUADRATIC) {
        real sum = 0;
        [[unroll]] for (uint k = 0; k < 32; k++) sum += parts[me][k];
        totals[me] = sum;
    }
    barrier();
    if (slice != 0) return;

    Reflector h = reflector(leading, totals[SQUARES], false);
    uint j = head / 32 * 32 + 32 * gl_WorkGroupID.x + lane;
    real v = j == head ? 1 : j > head && j < end ? h.inverse * at(x, j) : 0;
    real w = h.tau * fma(h.inverse, parts[PRODUCT][lane], parts[LINE][lane]);
    real updated = parts[LINE][lane] - w;
    if (SIDE == SYMMETRIC) {
        real at_head = fma(h.inverse, totals[MIXED], totals[HEAD]);
        real form = fma(h.inverse, fma(h.inverse, totals[QUADRATIC], totals[MIXED]), at_head);
        real alpha = -0.5 * h.tau * h.tau * form;
        w = fma(alpha, v, w);
        updated = parts[LINE][lane] - fma(v, fma(h.tau, at_head, alpha), w);
    }
    if (j >= head && j < end) {
        put(near, j, count, pitch, v);
        if (SIDE == SYMMETRIC) put(far, j, count + 1, pitch, v);
        // The vector is kept where x came from.
        real kept = h.tau == 0 ? 0 : v;
        if (SIDE == RIGHT) put(a, head - 1, j, ld, kept);
        else put(a, j, SIDE == LEFT ? head : head - 1, ld, kept);
    }
    if (is_cell) {
        put(far, i, count, pitch, w);
        if (SIDE == SYMMETRIC) put(near, i, count + 1, pitch, w);
        put(next, i, updated);
    }
    if (j == head) {
        store(beta, h.beta);
        if (SIDE == SYMMETRIC) put(beta, 1, updated);
    }
}
