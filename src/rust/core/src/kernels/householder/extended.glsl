// One step of applying reflectors in twice the precision. It applies reflector `next - 1` from the
// sums that the last step left, and leaves those for reflector `next`. Each column of `high` and
// `low` has `groups` workgroups, and each of those a record of v'y and v'v, in two parts each.

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr packed, heads, high, low, before, now;
    uint ld, head_step, high_ld, low_ld, rows, cols, count, next, groups, first_group;
};

shared m_pair products[THREADS], squares[THREADS];

// Leaves the workgroup's totals in the first cells.
void add_up(m_pair product, m_pair square) {
    uint me = gl_LocalInvocationIndex;
    barrier();
    products[me] = product;
    squares[me] = square;
    for (uint reach = THREADS / 2; reach > 0; reach /= 2) {
        barrier();
        if (me < reach) {
            products[me] = m_pair_sum(products[me], products[me + reach]);
            squares[me] = m_pair_sum(squares[me], squares[me + reach]);
        }
    }
    barrier();
}

real vector_cell(uint i, uint j) { return i > j ? at(packed, i, j, ld) : i == j ? at(heads, 0, j, head_step) : 0; }

void main() {
    uint me = gl_LocalInvocationIndex, group = first_group + group_index(), col = group / groups;
    if (col >= cols) return;
    m_pair product = m_pair(0), square = m_pair(0), weight = m_pair(0);
    if (next > 0) {
        if (me < groups) {
            Ptr record = cell(before, 0, col * groups + me, 4, CELL_BYTES);
            product = m_pair(at(record, 0), at(record, 1));
            square = m_pair(at(record, 2), at(record, 3));
        }
        add_up(product, square);
        if (squares[0].x != 0) weight = 2 * m_pair_quotient(products[0], squares[0]);
    }
    product = square = m_pair(0);
    for (uint i = group % groups * THREADS + me; i < rows; i += groups * THREADS) {
        m_pair y = m_pair(at(high, i, col, high_ld), next > 0 ? at(low, i, col, low_ld) : 0);
        if (next > 0) y = m_pair_sum(y, m_pair_product(weight, m_pair(-vector_cell(i, next - 1), 0)));
        put(high, i, col, high_ld, y.x);
        put(low, i, col, low_ld, y.y);
        real v = next < count ? vector_cell(i, next) : 0;
        product = m_pair_sum(product, m_pair_product(y, m_pair(v, 0)));
        square = m_pair_sum(square, m_product(v, v));
    }
    add_up(product, square);
    if (me < 4) put(now, me, group, 4, me < 2 ? products[0][me] : squares[0][me - 2]);
}
