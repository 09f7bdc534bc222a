// For each line of a sparse matrix, adds up the columns of `from` that its entries name, each times
// the entry's value. Neighbouring threads take neighbouring cells of such a column, and several
// lanes of them share a line's entries.

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr starts, indices, values, from, to;
    // With no `value_bytes`, entry e names column e and has the value 1.
    uint value_bytes, from_ld, line_step, cell_step, width, lines;
    // The first `adding` lines add to what `to` holds.
    uint adding, cells_log2, lanes_log2, first_group;
};

shared real sums[THREADS];

void main() {
    uint thread = gl_LocalInvocationIndex, group = first_group + group_index();
    uint lanes = 1u << lanes_log2, lane = thread >> cells_log2 & lanes - 1u;
    uint team_log2 = cells_log2 + lanes_log2, teams = uint(THREADS) >> team_log2;
    uint groups_per_tile = (lines - 1u) / teams + 1u;
    uint line = group % groups_per_tile * teams + (thread >> team_log2);
    uint j = (group / groups_per_tile << cells_log2) + (thread & (1u << cells_log2) - 1u);
    bool is_inside = line < lines && j < width;

    real sum = 0;
    if (is_inside) {
        Ptr row = advance(from, j, CELL_BYTES);
        uint end = word(starts, line + 1u), column_bytes = from_ld * CELL_BYTES;
        for (uint e = word(starts, line) + lane; e < end; e += lanes) {
            uint index = e;
            real value = 1;
            if (value_bytes != 0u) {
                index = word(indices, e);
                Ptr at = advance(values, e, value_bytes);
                if (value_bytes == 4u) value = real(Cell32(at).value); else value = load(at);
            }
            sum += value * load(advance(row, index, column_bytes));
        }
    }
    for (uint apart = lanes >> 1; apart > 0u; apart >>= 1) {
        if (lane >= apart && lane < 2u * apart) sums[thread] = sum;
        barrier();
        if (lane < apart) sum += sums[thread + (apart << cells_log2)];
    }
    if (is_inside && lane == 0u) {
        Ptr mine = cell(cell(to, 0u, line, line_step, CELL_BYTES), 0u, j, cell_step, CELL_BYTES);
        if (line < adding) sum += load(mine);
        store(mine, sum);
    }
}
