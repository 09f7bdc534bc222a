// What the two kernels of a reflector share. See condense.rs.
//
// The reflector's vector x has its head at `head` and ends before `end`. The matrix is multiplied by
// the rest of x, which gives the cells from `first` to `last` of a vector on its other side. `near`
// is the panel on the side of x, `far` the one on the other, and `count` of their columns are filled.

#define SYMMETRIC 0
#define LEFT 1
#define RIGHT 2

layout(push_constant) uniform Arguments {
    Ptr a, near, far, x, next, row_sums, column_sums, beta;
    // Every matrix but `a` has its columns `pitch` cells apart.
    uint ld, pitch, head, end, first, last, count, turns, blocks, strips;
};

// The first row and column of the strips, which start at a multiple of STRIP.
uint first_row() { return (SIDE == RIGHT ? first : head) / STRIP * STRIP; }
uint first_column() { return (SIDE == RIGHT ? head : first) / STRIP * STRIP; }

// For each block of rows, `column_sums` has the sums of the panel's columns, the sum of the squares
// of x, a part of x'Ax for each strip, and the sums of the matrix's columns.
Ptr panel_sum(uint block, uint k) { return cell(column_sums, k, block, 2 * pitch + 2 * WIDTH, CELL_BYTES); }
Ptr squares(uint block) { return panel_sum(block, WIDTH); }
Ptr quadratic(uint block, uint strip) { return panel_sum(block, WIDTH + 1 + strip); }
Ptr column_sum(uint block, uint j) { return panel_sum(block, 2 * WIDTH + pitch + j); }
