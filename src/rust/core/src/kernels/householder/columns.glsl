// Fills a matrix from one of a few sources, a thread to each cell.

layout(local_size_x = THREADS) in;

#define DIAGONAL 0u
#define COLUMNS 1u
#define UPPER 2u
#define REFLECTORS 3u
#define HALVES 4u

layout(push_constant) uniform Arguments {
    Ptr to, from, order, factors;
    uint to_ld, row_step, col_step, factor_step, rows, cols, height_log2, source, is_ordered, shift;
    uint first_group;
};

void main() {
    uint me = gl_LocalInvocationIndex, down = ((rows - 1) >> height_log2) + 1;
    uint group = first_group + group_index();
    uint i = (group % down << height_log2) + (me & (1u << height_log2) - 1);
    uint j = group / down * (THREADS >> height_log2) + (me >> height_log2);
    if (i >= rows || j >= cols || (source == UPPER && i > j)) return;
    uint column = is_ordered != 0 ? uint(at(order, j)) : j;
    Ptr mine = cell(cell(from, 0, i, row_step, CELL_BYTES), 0, column, col_step, CELL_BYTES);
    real value;
    if (source == DIAGONAL) {
        value = i == j ? real(shift) : 0;
    } else if (source == HALVES) {
        value = load(mine);
        value = value == 0 ? 1 : 0.5 * value;
    } else if (source == REFLECTORS) {
        value = i > j + shift ? load(mine) : i == j + shift ? at(factors, 0, j, factor_step) : 0;
    } else {
        value = load(mine) * at(factors, j);
    }
    put(to, i, j, to_ld, value);
}
