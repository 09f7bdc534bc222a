// The product of planes on one cooperative matrix for the whole workgroup. It forms the
// transposed tile, b's lines by a's, whose rows are the result's columns.

#extension GL_NV_cooperative_matrix2 : require

#define K (SLICE / TERM_BYTES)
#define FromB coopmat<Term, gl_ScopeWorkgroup, EDGE_b, K, gl_MatrixUseA>
#define FromA coopmat<Term, gl_ScopeWorkgroup, K, EDGE_a, gl_MatrixUseB>
#define Total coopmat<Sum, gl_ScopeWorkgroup, EDGE_b, EDGE_a, gl_MatrixUseAccumulator>

layout(buffer_reference, buffer_reference_align = 16) readonly buffer Terms { Term terms[]; };

tensorLayoutNV<2> lines(uint count, uint width, uint stride) {
    tensorLayoutNV<2> shape = setTensorLayoutDimensionNV(createTensorLayoutNV(2), count, width);
    return setTensorLayoutStrideNV(shape, stride, 1);
}

void main() {
    locate();
    tensorLayoutNV<2> lines_a = lines(slices * a_stride, K, K), lines_b = lines(slices * b_stride, K, K);
    tensorViewNV<2, false, 1, 0> turned = createTensorViewNV(2, false, 1, 0);
    Total total = Total(0);
    // With two slices in the body, the driver loads one while it multiplies the other.
    [[dont_unroll]] for (uint first = 0; first < slices; first += 2) {
        [[unroll]] for (uint n = 0; n < 2; n++) {
            FromA from_a;
            FromB from_b;
            coopMatLoadTensorNV(from_b, Terms(tile_b).terms, 0,
                                sliceTensorLayoutNV(lines_b, (first + n) * b_stride, EDGE_b, 0, K));
            coopMatLoadTensorNV(from_a, Terms(tile_a).terms, 0,
                                sliceTensorLayoutNV(lines_a, (first + n) * a_stride, EDGE_a, 0, K), turned);
            total = coopMatMulAdd(from_b, from_a, total);
        }
    }
    // The mask changes nothing, but shows the compiler that columns are aligned.
    tensorLayoutNV<2> columns = lines(EDGE_b, EDGE_a, sums_ld & ~15u);
    if (ADD != 0) {
        Total before;
        coopMatLoadTensorNV(before, Sums(tile_sums).cells, 0, columns);
        total += before;
    }
    coopMatStoreTensorNV(total, Sums(tile_sums).cells, 0, columns);
}
