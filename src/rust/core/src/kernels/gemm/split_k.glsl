// Adds the partial sums of a product whose depth was split, always in the same order.

layout(local_size_x = 128) in;

layout(push_constant) uniform Arguments {
    Ptr c;
    uint c_ld, rows, cols, triangle;
    real alpha, beta;
    Ptr partial;
    uint splits;
};

//RESULT

void main() {
    uint at = group_index() * 128 + gl_LocalInvocationIndex;
    uint i = at % rows, j = at / rows;
    if (j >= cols || !in_triangle(i, j)) return;
    real sum = 0;
    for (uint split = 0; split < splits; split++) {
        sum += load(cell(partial, at, split, rows * cols, CELL_BYTES));
    }
    finish(i, j, sum);
}
