// The ordinary matrix product. A workgroup makes a tile of EDGE_a by EDGE_b, and each thread
// TM by TN of it, from double-buffered slices of BK terms in shared memory.

#define THREADS uint((EDGE_a / TM) * (EDGE_b / TN))
layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr c;
    uint c_ld, rows, cols, triangle;
    real alpha, beta;
    Ptr a, b;
    uint a_ld, b_ld;
    uint depth, split_depth, first_tile;
};

//RESULT

// V numbers are moved at a time.
#if PREC == 64
#define V 2u
#define vreal dvec2
#else
#define V 4u
#define vreal vec4
#endif

#if PREC == 16
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Vector { uvec2 bits; };
vreal load_aligned(Ptr p) {
    uvec2 bits = Vector(p).bits;
    return vreal(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y));
}
#else
layout(buffer_reference, buffer_reference_align = 16) readonly buffer Vector { vreal value; };
vreal load_aligned(Ptr p) { return Vector(p).value; }
#endif

vreal load_vector(Ptr p) {
#if ALIGNED
    return load_aligned(p);
#else
    vreal values;
    [[unroll]] for (uint v = 0; v < V; v++) values[v] = load(advance(p, v, CELL_BYTES));
    return values;
#endif
}

//FACTORS

// A thread's rows and columns come in runs of V, spaced so that a subgroup reads adjacent ones.
#define ACROSS_a uint(EDGE_a / TM)
#define ACROSS_b uint(EDGE_b / TN)
uvec2 position;
vreal sums[TN][TM / V];
// The factors of one term are read from shared memory while those of the last are multiplied.
vreal left[2][TM / V], right[2][TN / V];

void take(uint stage, uint k) {
    uint a_at = (stage * BK + k) * PITCH_a + position.x, b_at = (stage * BK + k) * PITCH_b + position.y;
    [[unroll]] for (uint m = 0; m < TM / V; m++) left[k & 1][m] = slices_a[a_at + m * ACROSS_a];
    [[unroll]] for (uint n = 0; n < TN / V; n++) right[k & 1][n] = slices_b[b_at + n * ACROSS_b];
}

// Going down one column and up the next, each step shares a register with the one before.
void add_term(uint k) {
    [[unroll]] for (uint n = 0; n < TN; n++) {
        real factor = right[k & 1][n / V][n % V];
        [[unroll]] for (uint i = 0; i < TM; i++) {
            uint m = n % 2 == 0 ? i : TM - 1 - i;
            sums[n][m / V][m % V] = fma(left[k & 1][m / V][m % V], factor, sums[n][m / V][m % V]);
        }
    }
}

void add_all_but_last_term(uint stage) {
    [[unroll]] for (uint k = 0; k < BK - 1; k++) {
        take(stage, k + 1);
        add_term(k);
    }
}

void main() {
    // Tiles run down strips of STRIP tile rows, so that those in flight share cached panels.
    uvec2 tiles = (uvec2(rows, cols) - 1) / uvec2(EDGE_a, EDGE_b) + 1;
    uint tile = first_tile + gl_WorkGroupID.x, strip = tile / (STRIP * tiles.y);
    uint height = min(STRIP, tiles.x - strip * STRIP), inner = tile - strip * STRIP * tiles.y;
    uvec2 origin = uvec2(strip * STRIP + inner % height, inner / height) * uvec2(EDGE_a, EDGE_b);
    if (!in_triangle(origin.x, origin.y + EDGE_b - 1) && !in_triangle(origin.x + EDGE_a - 1, origin.y)) return;

    // 32 threads cover 8 by 4 positions. Threads 1 apart share their rows and threads 2 apart their
    // columns, which halves the cost of a 16-byte shared load on NVIDIA cards.
    uint me = gl_LocalInvocationIndex, team = me / 32;
    position = uvec2(team % (ACROSS_a / 8) * 8 + (me >> 1 & 7), team / (ACROSS_a / 8) * 4 + (me & 1) + (me >> 3 & 2));
    [[unroll]] for (uint n = 0; n < TN; n++) {
        [[unroll]] for (uint m = 0; m < TM / V; m++) sums[n][m] = vreal(0);
    }

    // The last slice, which may be ragged, goes first, so that the loop has only whole ones.
    uint split = gl_WorkGroupID.z, start = min(depth, split * split_depth);
    uint terms = min(depth - start, split_depth), whole = max(terms, 1) - 1 >> findLSB(BK);
    begin_a(a, a_ld, origin.x, rows, start, whole * BK, terms);
    begin_b(b, b_ld, origin.y, cols, start, whole * BK, terms);
    stash_a(0);
    stash_b(0);
    barrier();

    take(0, 0);
    // Peeling the last slice leaves the loop without a branch, at twice the time to compile.
    for (uint slice = 0; slice + PEELED <= whole; slice++) {
        if (PEELED != 0 || slice < whole) {
            fetch_a(a_ld);
            fetch_b(b_ld);
        }
        add_all_but_last_term(slice & 1);
        stash_a(~slice & 1);
        stash_b(~slice & 1);
        barrier();
        take(~slice & 1, 0);
        add_term(BK - 1);
    }
#if PEELED
    add_all_but_last_term(whole & 1);
    add_term(BK - 1);
#endif

    [[unroll]] for (uint n = 0; n < TN; n++) {
        uint j = origin.y + (n / V * ACROSS_b + position.y) * V + n % V;
        #define ROW(m) (origin.x + (m / V * ACROSS_a + position.x) * V + m % V)
        #define IS_WANTED(m) (ROW(m) < rows && j < cols && in_triangle(ROW(m), j))
        // The compiler moves no load above a store, so a column's loads come first, all in flight.
        real before[TM];
        [[unroll]] for (uint m = 0; m < TM; m++) {
            before[m] = 0;
            if (beta != 0 && IS_WANTED(m)) before[m] = load_c(result_cell(ROW(m), split * cols + j));
        }
        [[unroll]] for (uint m = 0; m < TM; m++) {
            if (IS_WANTED(m)) finish_over(result_cell(ROW(m), split * cols + j), sums[n][m / V][m % V], before[m]);
        }
    }
}
