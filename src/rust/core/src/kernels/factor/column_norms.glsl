// Sums the magnitudes in each column, a workgroup to a column.

#define THREADS 128u
layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr a, totals;
    uint ld, rows, cols, upper;
};

shared real sums[THREADS];

void main() {
    uint me = gl_LocalInvocationIndex, j = group_index();
    if (j >= cols) return;
    real sum = 0;
    uint height = upper != 0 ? min(j + 1, rows) : rows;
    for (uint i = me; i < height; i += THREADS) sum += abs(load(cell(a, i, j, ld, CELL_BYTES)));
    for (uint reach = THREADS / 2; reach > 0; reach /= 2) {
        if (me >= reach && me < 2 * reach) sums[me] = sum;
        barrier();
        if (me < reach) sum += sums[me + reach];
    }
    if (me == 0) store(advance(totals, j, CELL_BYTES), sum);
}
