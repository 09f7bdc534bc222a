// One step of Householder's QR on a matrix so short that a workgroup holds WIDTH whole columns in
// its registers. Each workgroup applies the `applied` reflectors that the last step left in the
// first columns, and the first workgroup then makes `count` more. Reflector n has its head in row n.

#define LANES 32u
#define GROUP (LANES * WIDTH)
#define CELLS (ROWS / LANES)
#define LOADS ((ROWS + GROUP - 1) / GROUP)
// A thread has every LANES-th cell of one column, and skips those past the last row by fours.
#define EACH(k) UNROLL_STRIP for (uint k = 0; k < CELLS; k++) if (k / 4 * 4 * LANES < rows)
layout(local_size_x = GROUP) in;

layout(push_constant) uniform Arguments {
    Ptr a, taus;
    uint ld, rows, cols, applied, count, is_linpack;
};

// The reflector's vector below its head, and each column's product with that and cell beside that.
shared real vector[LOADS * GROUP], parts[WIDTH][LANES], heads[WIDTH];
real fetched[LOADS], tau, head;

void fetch(uint n) {
    [[unroll]] for (uint k = 0; k < LOADS; k++) {
        uint i = gl_LocalInvocationIndex + k * GROUP;
        fetched[k] = 0;
        if (n < applied && i > n && i < rows) fetched[k] = at(a, i, n, ld);
    }
    tau = head = 0;
    if (n < applied) {
        tau = at(taus, 2 * n);
        head = at(taus, 2 * n + 1);
    }
}

real total(uint column) {
    real sums[4];
    [[unroll]] for (uint n = 0; n < 4; n++) sums[n] = parts[column][n];
    UNROLL_STRIP for (uint n = 4; n < LANES; n++) sums[n % 4] += parts[column][n];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void main() {
    uint me = gl_LocalInvocationIndex, lane = me % LANES, column = me / LANES;
    uint j = (gl_WorkGroupID.x + min(applied, 1)) * WIDTH + column;
    Ptr mine = cell(a, lane, j, ld, CELL_BYTES);
    real cells[CELLS], x[CELLS];
    UNROLL_STRIP for (uint k = 0; k < CELLS; k++) {
        cells[k] = x[k] = 0;
        if (j < cols && lane + k * LANES < rows) cells[k] = at(mine, k * LANES);
    }
    fetch(0);

    uint steps = applied + (gl_WorkGroupID.x == 0 ? count : 0);
    [[dont_unroll]] for (uint n = 0; n < steps; n++) {
        bool is_new = n >= applied;
        if (!is_new) {
            [[unroll]] for (uint k = 0; k < LOADS; k++) vector[me + k * GROUP] = fetched[k];
        } else if (column == n - applied) {
            EACH(k) vector[lane + k * LANES] = k > 0 || lane > n ? cells[k] : 0;
        }
        real old_tau = tau, old_head = head;
        // The next reflector is on its way while this one is used.
        fetch(n + 1);
        barrier();
        real sums[2] = {0, 0};
        EACH(k) {
            x[k] = vector[lane + k * LANES];
            sums[k % 2] = fma(x[k], cells[k], sums[k % 2]);
        }
        parts[column][lane] = sums[0] + sums[1];
        if (lane == n) heads[column] = cells[0];
        barrier();

        // The column loses `at_head` in the head's row, and below that `below` times x.
        real product = total(column), at_head = 0, below = 0;
        if (!is_new) {
            if (old_tau != 0) {
                at_head = fma(old_head, heads[column], product);
                if (is_linpack == 0) at_head *= old_tau;
                below = is_linpack != 0 ? at_head / old_head : at_head;
            }
        } else {
            uint own = n - applied;
            Reflector h = reflector(heads[own], total(own), is_linpack != 0 && n + 1 < rows);
            if (column > own) {
                at_head = h.tau * fma(h.inverse, product, heads[column]);
                below = h.inverse * at_head;
            } else if (column == own) {
                real factor = is_linpack != 0 ? h.tau * h.inverse : h.inverse;
                EACH(k) if (k > 0 || lane > n) cells[k] *= factor;
                if (lane == n) {
                    cells[0] = h.beta;
                    put(taus, 2 * n, h.tau);
                    put(taus, 2 * n + 1, is_linpack != 0 || h.tau == 0 ? h.tau : 1);
                }
            }
        }
        if (at_head != 0) {
            EACH(k) cells[k] = fma(-below, x[k], cells[k]);
            if (lane == n) cells[0] -= at_head;
        }
    }

    UNROLL_STRIP for (uint k = 0; k < CELLS; k++) {
        if (j < cols && lane + k * LANES < rows) put(mine, k * LANES, cells[k]);
    }
}
