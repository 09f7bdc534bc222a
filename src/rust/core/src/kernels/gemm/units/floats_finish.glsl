// Writes single-precision sums into the result, undoing the scales of split lines.

#if PAIRS
float scale_of(Ptr records, uint line) { return intBitsToFloat(127 + int(record(records, line).x) << 23); }
#endif

void main() {
    uint i = gl_GlobalInvocationID.x, first = gl_GlobalInvocationID.y * EACH;
    float found[EACH];
    [[unroll]] for (uint n = 0; n < EACH; n++) {
        found[n] = intBitsToFloat(sum_of(0, min(i, rows - 1u), min(first + n, cols - 1u)));
    }
    [[unroll]] for (uint n = 0; n < EACH; n++) {
        if (!wanted(i, first + n)) continue;
        float sum = found[n];
#if PAIRS
        sum *= scale_of(row_records, i) * scale_of(col_records, first + n);
#endif
        Ptr target = cell(c, i, first + n, c_ld, c_bytes);
        sum *= alpha;
        if (beta != 0) sum += beta * load_c(target);
        store_c(target, sum);
    }
}
