// The product of planes on subgroups' cooperative matrices. It forms the transposed tile, b's
// lines by a's, whose rows are the result's columns.

#define FromB coopmat<Term, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define FromA coopmat<Term, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define Total coopmat<Sum, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define BY_ROW gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMN gl_CooperativeMatrixLayoutColumnMajor

// A matrix is loaded from a whole number of chunks.
#if K * TERM_BYTES >= 16
#define Chunk uvec4
#define CHUNK 16u
#else
#define Chunk uvec2
#define CHUNK 8u
#endif
#define CHUNKS (SLICE / CHUNK)
#define STEP (K * TERM_BYTES / CHUNK)
#define STEPS (CHUNKS / STEP / (1 + PAIRS))
// The odd chunk puts consecutive lines in different banks.
#define PITCH (CHUNKS + 1u)
#define EACH_a (EDGE_a / GRID / N)
#define EACH_b (EDGE_b / GRID / M)
#define LOADS_a (EDGE_a * CHUNKS / THREADS)
#define LOADS_b (EDGE_b * CHUNKS / THREADS)

layout(buffer_reference, buffer_reference_align = CHUNK) readonly buffer Chunks { Chunk chunks[]; };

Total total[EACH_b][EACH_a];
uint line_a, line_b;

Total with_terms(Total sum, FromB b_parts[1 + PAIRS], FromA a_parts[1 + PAIRS]) {
#if PAIRS
    // Matrix units truncate as they add, so only a few terms are added there, the small first.
    Total few = coopMatMulAdd(b_parts[1], a_parts[0], Total(0));
    few = coopMatMulAdd(b_parts[0], a_parts[1], few);
    return sum + coopMatMulAdd(b_parts[0], a_parts[0], few);
#else
    return coopMatMulAdd(b_parts[0], a_parts[0], sum);
#endif
}

shared Chunk staged[(EDGE_a + EDGE_b) * PITCH];
Chunk next_a[LOADS_a], next_b[LOADS_b];

void fetch() {
    [[unroll]] for (uint n = 0; n < LOADS_a; n++) next_a[n] = Chunks(tile_a).chunks[n * THREADS];
    [[unroll]] for (uint n = 0; n < LOADS_b; n++) next_b[n] = Chunks(tile_b).chunks[n * THREADS];
}

void stash() {
    uint me = gl_LocalInvocationIndex, at = me / CHUNKS * PITCH + me % CHUNKS;
    const uint APART = THREADS / CHUNKS * PITCH;
    [[unroll]] for (uint n = 0; n < LOADS_a; n++) staged[at + n * APART] = next_a[n];
    [[unroll]] for (uint n = 0; n < LOADS_b; n++) staged[at + EDGE_a * PITCH + n * APART] = next_b[n];
}

void multiply() {
    uint at_a = line_a * PITCH, at_b = (EDGE_a + line_b) * PITCH;
    [[unroll]] for (uint s = 0; s < STEPS; s++) {
        FromA from_a[EACH_a][1 + PAIRS];
        [[unroll]] for (uint i = 0; i < EACH_a; i++) {
            [[unroll]] for (uint part = 0; part <= PAIRS; part++) {
                uint at = at_a + i * N * PITCH + (s + part * STEPS) * STEP;
                coopMatLoad(from_a[i][part], staged, at, PITCH, BY_COLUMN);
            }
        }
        [[unroll]] for (uint j = 0; j < EACH_b; j++) {
            FromB from_b[1 + PAIRS];
            [[unroll]] for (uint part = 0; part <= PAIRS; part++) {
                uint at = at_b + j * M * PITCH + (s + part * STEPS) * STEP;
                coopMatLoad(from_b[part], staged, at, PITCH, BY_ROW);
            }
            [[unroll]] for (uint i = 0; i < EACH_a; i++) total[j][i] = with_terms(total[j][i], from_b, from_a[i]);
        }
    }
}

void main() {
    locate();
    line_a = gl_SubgroupID % GRID * EACH_a * N;
    line_b = gl_SubgroupID / GRID * EACH_b * M;
    [[unroll]] for (uint n = 0; n < EACH_a * EACH_b; n++) total[n / EACH_a][n % EACH_a] = Total(0);

    // Each slice is fetched while the one before it is multiplied. A branch would cost more than
    // fetching one too many.
    tile_a = advance(tile_a, gl_LocalInvocationIndex, CHUNK);
    tile_b = advance(tile_b, gl_LocalInvocationIndex, CHUNK);
    fetch();
    [[dont_unroll]] for (uint slice = 1; slice <= slices; slice++) {
        stash();
        barrier();
        next_slice();
        fetch();
        multiply();
        barrier();
    }

    [[unroll]] for (uint n = 0; n < EACH_a * EACH_b; n++) {
        uint i = n % EACH_a, j = n / EACH_a, at = line_a + i * N + (line_b + j * M) * sums_ld;
        Total sum = total[j][i];
        if (ADD != 0) {
            Total before;
            coopMatLoad(before, Sums(tile_sums).cells, at, sums_ld, BY_ROW);
            sum += before;
        }
        coopMatStore(sum, Sums(tile_sums).cells, at, sums_ld, BY_ROW);
    }
}
