// Makes all of a panel's row exchanges at once, with a thread to each cell that may move: the
// pivots' rows rise to the top, and the top rows that they displace sink to their places.

#define THREADS 256u
layout(local_size_x = THREADS) in;

layout(buffer_reference, buffer_reference_align = 4) readonly buffer Rows { uint at[]; };

layout(push_constant) uniform Arguments {
    Ptr a;
    Rows places, chosen;
    uint ld, cols, width;
};

void main() {
    uint me = gl_LocalInvocationIndex, k = me % WIDTH;
    uint j = group_index() * (THREADS / (2 * WIDTH)) + me / (2 * WIDTH), from = k, to = k;
    if (k < width && j < cols) {
        if (me / WIDTH % 2 == 0) from = chosen.at[k];
        else if (places.at[k] >= width) to = places.at[k];
    }
    real value = 0;
    if (from != to) value = load(cell(a, from, j, ld, CELL_BYTES));
    memoryBarrierBuffer();
    barrier();
    if (from != to) store(cell(a, to, j, ld, CELL_BYTES), value);
}
