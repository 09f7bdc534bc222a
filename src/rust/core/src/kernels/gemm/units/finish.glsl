// The start of the kernels that read a block's sums.

layout(local_size_x = 64, local_size_y = 4) in;

layout(push_constant) uniform Arguments {
    Ptr c, sums, row_records, col_records, verdict;
    uint c_ld, rows, cols, first_row, first_col;
    uint sums_ld, sums_cols, planes, depth, triangle;
#if DOUBLES
    // As bits, since the device may have no doubles.
    uvec2 alpha, beta;
#else
    float alpha, beta;
#endif
};

layout(buffer_reference, buffer_reference_align = 4) buffer Word { int value; };
layout(buffer_reference, buffer_reference_align = 16) readonly buffer Record { uvec4 fields; };

bool wanted(uint i, uint j) {
    uint row = first_row + i, col = first_col + j;
    return i < rows && j < cols && (triangle == 0 || (triangle == 1 ? row <= col : row >= col));
}

int sum_of(uint plane, uint i, uint j) {
    return Word(cell(sums, i, plane * sums_cols + j, sums_ld, 4u)).value;
}

uvec4 record(Ptr records, uint line) { return Record(advance(records, line, 16u)).fields; }
