// Takes the product of some columns of `a` and the coefficients `b` from `y`, a thread to each cell.

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr y, a, order, b;
    uint y_ld, a_ld, b_ld, rows, cols, depth, first_group;
};

void main() {
    uint down = (rows - 1) / THREADS + 1, group = first_group + group_index();
    uint i = group % down * THREADS + gl_LocalInvocationIndex, j = group / down;
    if (i >= rows || j >= cols) return;
    Ptr mine = cell(y, i, j, y_ld, CELL_BYTES);
    m_pair rest = m_pair(load(mine), 0);
    for (uint k = 0; k < depth; k++) {
        real entry = load(cell(a, i, uint(load(advance(order, k, CELL_BYTES))), a_ld, CELL_BYTES));
        rest = m_pair_sum(rest, m_product(-entry, load(cell(b, k, j, b_ld, CELL_BYTES))));
    }
    store(mine, rest.x);
}
