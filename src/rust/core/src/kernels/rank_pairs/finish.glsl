// Turns each pair's totals into its cell of the result, and sets them to zero for the next block.

layout(push_constant) uniform Arguments {
    // `mirror` is the block across the diagonal, and `constant_pairs` is a total.
    Ptr to, mirror, totals;
    uint height, width, is_diagonal;
    Ptr constant_pairs;
    // The extent of a pair with no missing rank.
    uvec2 full_extent;
    uint to_ld, is_kendall, correlates, is_symmetric, is_pairwise;
    uint first_group;
};

// A total in twice the precision.
m_pair number(uvec2 total) {
    bool is_negative = int(total.y) < 0;
    if (is_negative) total = uvec2(-total.x, ~total.y + uint(total.x == 0u));
    m_pair size = m_sum(real(total.y) * m_two_to(32), real(total.x));
    return is_negative ? -size : size;
}

// It rounds to a double at the same steps as R, so that values which are tied there are tied here.
real correlation(m_pair joint, m_pair left, m_pair right, m_pair extent) {
    if (left == right && (joint == left || joint == -left)) return sign(joint.x);
    // R counts each pair of rows in both orders.
    m_pair divisor = is_kendall != 0u ? m_pair(0.5, 0) : extent;
    precise real spread = 1;
    UNROLL_DIVISIONS for (uint side = 0u; side < 2u; side++) {
        spread *= m_pair_root(m_pair_quotient(side == 0u ? left : right, divisor)).x;
    }
    return clamp(m_pair_quotient(joint, divisor).x / spread, real(-1), real(1));
}

void main() {
    uint pair = (first_group + group_index()) * THREADS + gl_LocalInvocationIndex;
    uint i = pair % height, j = pair / height;
    if (j >= width || (is_diagonal != 0u && i < j)) return;
    uvec2 sums[4];
    [[unroll]] for (uint kind = JOINT; kind <= EXTENT; kind++) {
        Words total = Words(total_of(totals, pair, kind));
        sums[kind] = total.bits;
        total.bits = uvec2(0u);
    }

    real value;
    if (correlates != 0u && is_pairwise == 0u && is_diagonal != 0u && i == j) {
        value = 1;
    } else if (is_pairwise != 0u ? sums[EXTENT] == uvec2(0u) : sums[EXTENT] != full_extent) {
        value = NA_REAL;
    } else if (correlates == 0u) {
        value = 2 * number(sums[JOINT]).x;
    } else if (sums[LEFT] == uvec2(0u) || sums[RIGHT] == uvec2(0u)) {
        value = NA_REAL;
        add_to(constant_pairs, uvec2(1u, 0u));
    } else {
        value = correlation(
            number(sums[JOINT]), number(sums[LEFT]), number(sums[RIGHT]), number(sums[EXTENT])
        );
    }
    store(cell(to, i, j, to_ld, CELL_BYTES), value);
    if (is_symmetric != 0u) store(cell(mirror, j, i, to_ld, CELL_BYTES), value);
}
