// Adds up STRIP + 1 sums over the threads of a workgroup, in a fixed order.

shared real lanes[STRIP + 1][33];

// Thread k gets the total of `sums[k]`. Every thread must call this.
real workgroup_total(real sums[STRIP + 1]) {
    uint me = gl_LocalInvocationIndex, lane = me % 32;
    for (uint turn = 0; turn < THREADS / 32; turn++) {
        if (me / 32 == turn) {
            UNROLL_STRIP for (uint k = 0; k <= STRIP; k++) {
                lanes[k][lane] = turn == 0 ? sums[k] : lanes[k][lane] + sums[k];
            }
        }
        barrier();
    }
    real total = 0;
    if (me <= STRIP) {
        UNROLL_STRIP for (uint k = 0; k < 32; k++) total += lanes[me][k];
    }
    return total;
}
