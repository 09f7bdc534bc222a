// Divides a vector by another, or by the square root of one number.

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr from, by, to;
    uint rows, by_root, first_group;
};

void main() {
    uint i = (first_group + group_index()) * THREADS + gl_LocalInvocationIndex;
    if (i >= rows) return;
    real divisor = load(advance(by, by_root != 0u ? 0u : i, CELL_BYTES));
    if (by_root != 0u) divisor = sqrt(divisor);
    store(advance(to, i, CELL_BYTES), load(advance(from, i, CELL_BYTES)) / divisor);
}
