// Multiplies the matrix and the near panel by a reflector's vector, and leaves partial sums. A
// workgroup takes a block of rows in a strip of columns. It reads each cell of a symmetric matrix's
// lower triangle once, for both its row's sum and its column's.

layout(local_size_x = THREADS) in;

#define BATCH 16u

shared real across[STRIP];

void main() {
    uint me = gl_LocalInvocationIndex, block = gl_WorkGroupID.x;
    // The panel's strips come first. The matrix's go forth and back by turns, so that a launch starts
    // on those that the last one left in the cache.
    uint panel_strips = gl_NumWorkGroups.y - strips, strip = gl_WorkGroupID.y - panel_strips;
    if (SIDE == SYMMETRIC ? head % 2 == 0 : SIDE == RIGHT) strip = strips - 1 - strip;
    bool in_panel = gl_WorkGroupID.y < panel_strips;
    uint left = in_panel ? gl_WorkGroupID.y * STRIP : first_column() + strip * STRIP;
    uint right = in_panel ? count : SIDE == RIGHT ? end : last, step = in_panel ? pitch : ld;
    uint top = in_panel ? head / STRIP * STRIP : first_row();
    uint bottom = in_panel || SIDE != RIGHT ? end : last;
    bool is_triangle = SIDE == SYMMETRIC && !in_panel;
    if (SIDE != LEFT && me < STRIP) {
        across[me] = !in_panel && left + me > head && left + me < end ? at(x, left + me) : 0;
    }
    barrier();

    real sums[STRIP + 1];
    UNROLL_STRIP for (uint k = 0; k <= STRIP; k++) sums[k] = 0;
    for (uint turn = 0; turn < turns; turn++) {
        uint i = top + (block * turns + turn) * THREADS + me;
        if (i >= bottom || (is_triangle && i < left)) continue;
        real down = (in_panel || SIDE != RIGHT) && i > head ? at(x, i) : 0, sum = 0;
        Ptr mine = cell(in_panel ? near : a, i, left, step, CELL_BYTES);
        uint width = min(right - left, is_triangle ? i - left + 1 : STRIP);
        UNROLL_STRIP for (uint start = 0; start < STRIP; start += BATCH) {
            real cells[BATCH];
            UNROLL_STRIP for (uint k = 0; k < BATCH; k++) {
                cells[k] = start + k < width ? at(mine, 0, start + k, step) : 0;
            }
            UNROLL_STRIP for (uint k = 0; k < BATCH; k++) {
                // The diagonal goes into both sums.
                real value = is_triangle && left + start + k == i ? 0.5 * cells[k] : cells[k];
                sums[start + k] = fma(value, down, sums[start + k]);
                if (SIDE != LEFT) sum = fma(value, across[start + k], sum);
            }
        }
        if (SIDE != LEFT && !in_panel) put(row_sums, i, strip, pitch, sum);
        sums[STRIP] = fma(down, in_panel ? down : 2 * sum, sums[STRIP]);
    }
    if (SIDE == RIGHT && !in_panel) return;
    bool is_above = is_triangle && top + (block + 1) * turns * THREADS <= left;
    real total = 0;
    if (!is_above) total = workgroup_total(sums);
    if (me < STRIP && left + me < right) {
        store(in_panel ? panel_sum(block, left + me) : column_sum(block, left + me), total);
    }
    if (me == STRIP && !in_panel) store(quadratic(block, strip), total);
    if (me == STRIP && gl_WorkGroupID.y == 0) store(squares(block), total);
}
