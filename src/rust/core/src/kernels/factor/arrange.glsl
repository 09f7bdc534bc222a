// Writes a pattern, or another matrix's rows in a new order, a thread to each cell.

#define THREADS 256u
layout(local_size_x = THREADS) in;

#define UPPER 0u
#define IDENTITY 1u
#define PERMUTATION 2u
#define ROWS 3u

layout(push_constant) uniform Arguments {
    Ptr to, order, from;
    uint to_ld, from_ld, rows, cols, height_log2, pattern;
};

void main() {
    uint me = gl_LocalInvocationIndex, down = ((rows - 1) >> height_log2) + 1;
    uint i = (group_index() % down << height_log2) + (me & (1u << height_log2) - 1);
    uint j = group_index() / down * (THREADS >> height_log2) + (me >> height_log2);
    if (i >= rows || j >= cols || (pattern == UPPER && i <= j)) return;
    uint source = pattern >= PERMUTATION ? uint(load(advance(order, i, CELL_BYTES))) : i;
    real value = source == j ? 1 : 0;
    if (pattern == ROWS) value = load(cell(from, source, j, from_ld, CELL_BYTES));
    store(cell(to, i, j, to_ld, CELL_BYTES), value);
}
