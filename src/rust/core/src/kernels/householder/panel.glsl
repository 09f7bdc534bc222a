// One step of Householder's QR on a tall panel. It applies the reflector of column `next - 1`, from
// the sums that the last step left, and leaves the sums for column `next`.
//
// A record has that column's products with itself and with each later column, below the diagonal,
// for each workgroup. Before them comes the diagonal's row, which the next step will overwrite.

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr panel, before, now, taus;
    uint ld, rows, width, next, is_linpack;
};

shared real parts[THREADS], updates[STRIP];

void main() {
    uint me = gl_LocalInvocationIndex, groups = gl_NumWorkGroups.x, column = next - 1;
    Reflector h = Reflector(0, 0, 0);
    if (next > 0) {
        real sum = 0;
        for (uint k = me; k < STRIP * groups; k += THREADS) sum += at(before, STRIP + k);
        parts[me] = sum;
        barrier();
        real rest = 0, product = 0;
        [[unroll]] for (uint k = 0; k < THREADS; k += STRIP) {
            rest += parts[k];
            product += parts[k + me % STRIP];
        }
        h = reflector(at(before, 0), rest, is_linpack != 0 && next < rows);
        if (me < STRIP) updates[me] = h.tau * fma(h.inverse, product, at(before, me));
        if (gl_GlobalInvocationID.x == 0) {
            put(taus, 2 * column, h.tau);
            put(taus, 2 * column + 1, is_linpack != 0 || h.tau == 0 ? h.tau : 1);
        }
    }
    barrier();

    real sums[STRIP + 1], cells[STRIP];
    UNROLL_STRIP for (uint k = 0; k <= STRIP; k++) sums[k] = 0;
    uint count = width - next;
    for (uint row = gl_GlobalInvocationID.x; row < rows; row += THREADS * groups) {
        if (row + 1 < next) continue;
        Ptr mine = cell(panel, row, next, ld, CELL_BYTES);
        UNROLL_STRIP for (uint k = 0; k < STRIP; k++) cells[k] = k < count ? at(mine, 0, k, ld) : 0;
        if (next > 0) {
            real v = row == column ? 1 : h.inverse * at(panel, row, column, ld);
            put(panel, row, column, ld, row == column ? h.beta : is_linpack != 0 ? h.tau * v : v);
            UNROLL_STRIP for (uint k = 0; k + 1 < STRIP; k++) {
                cells[k] = fma(-v, updates[k + 1], cells[k]);
                if (k < count) put(mine, 0, k, ld, cells[k]);
            }
        }
        if (row == next) {
            UNROLL_STRIP for (uint k = 0; k < STRIP; k++) put(now, k, cells[k]);
        }
        real x = row > next ? cells[0] : 0;
        UNROLL_STRIP for (uint k = 0; k < STRIP; k++) sums[k] = fma(x, cells[k], sums[k]);
    }
    real total = workgroup_total(sums);
    if (me < STRIP) put(now, me, gl_WorkGroupID.x + 1, STRIP, total);
}
