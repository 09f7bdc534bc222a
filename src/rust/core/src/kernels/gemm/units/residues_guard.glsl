// Finds the binary places that each cell needs. Its sum is a lower bound on the sum of the sizes
// of its terms, to which a BLAS's error is proportional.

void main() {
    uint i = gl_GlobalInvocationID.x, j = gl_GlobalInvocationID.y;
    if (!wanted(i, j)) return;
    uvec4 row = record(row_records, i), col = record(col_records, j);
    uint terms = min(regular_count(row), regular_count(col));
    if (terms == 0 || (row.w | col.w) >= ONE_INFINITY) return;

    // Rounding one line costs at most half of its last place times the other's 1-norm, which has
    // to stay below 2^-55 sqrt(terms) times the bound. A line that is exact costs nothing.
    vec2 places = vec2(row.z, col.z);
    int sizes = sum_of(0, i, j);
    if (sizes > 0) {
        float bound = log2(float(sizes)) + float(size_exponent(row) + size_exponent(col));
        vec2 norms = log2(uintBitsToFloat(uvec2(col.y, row.y)));
        places = min(places, ceil(norms - bound + 54.01 - 0.5 * log2(float(terms))));
    }
    int needed = int(max(places.x, places.y));
    if (needed > USUAL_PLACES) atomicMax(Word(advance(verdict, 2u, 4u)).value, needed);
}
