// Moves one factor of tiled.glsl from memory, through registers, to shared memory. The host
// replaces each at-sign with `a` or `b`. "Outer" is the result's row for a and its column for b.

#define VECTORS_@ (uint(EDGE_@ * BK) / V)
#define LOADS_@ ((VECTORS_@ + THREADS - 1) / THREADS)
// Four cells of padding keep transposing stores on different banks.
#define PITCH_@ (uint(EDGE_@ + 4 * DEPTH_MAJOR_@) / V)

shared vreal slices_@[2 * BK * PITCH_@];
Ptr next_@[LOADS_@];
vreal held_@[LOADS_@];

// The outer index and the term at which this thread's vector `n` of a slice starts.
uvec2 place_@(uint n) {
    uint e = gl_LocalInvocationIndex + n * THREADS;
    if (VECTORS_@ % THREADS != 0) e %= VECTORS_@;
#if DEPTH_MAJOR_@
    return uvec2(e / 2 % EDGE_@, (e % 2 + e / (2 * EDGE_@) * 2) * V);
#else
    return uvec2(e % (EDGE_@ / V) * V, e / (EDGE_@ / V));
#endif
}

// Aims at the slice at `start`, and fetches the one `last` terms further on, with zeros from
// `terms` on. A load beyond the outer edge is moved back inside: it feeds no cell that is stored.
void begin_@(Ptr matrix, uint ld, uint origin, uint extent, uint start, uint last, uint terms) {
    [[unroll]] for (uint n = 0; n < LOADS_@; n++) {
        uvec2 at = place_@(n);
        held_@[n] = vreal(0);
#if DEPTH_MAJOR_@
        next_@[n] = cell(matrix, start + at.y, min(origin + at.x, extent - 1), ld, CELL_BYTES);
        [[unroll]] for (uint v = 0; v < V; v++) {
            if (last + at.y + v < terms) held_@[n][v] = load(advance(next_@[n], last + v, CELL_BYTES));
        }
#else
        next_@[n] = cell(matrix, min(origin + at.x, (extent - 1) / V * V), start + at.y, ld, CELL_BYTES);
        if (last + at.y < terms) held_@[n] = load_vector(cell(next_@[n], 0, last, ld, CELL_BYTES));
#endif
    }
}

void fetch_@(uint ld) {
    [[unroll]] for (uint n = 0; n < LOADS_@; n++) {
        held_@[n] = load_vector(next_@[n]);
        next_@[n] = advance(next_@[n], DEPTH_MAJOR_@ != 0 ? 1 : ld, BK * CELL_BYTES);
    }
}

void stash_@(uint stage) {
    [[unroll]] for (uint n = 0; n < LOADS_@; n++) {
        uvec2 at = place_@(n);
        uint first = (stage * BK + at.y) * PITCH_@ + at.x / V;
#if DEPTH_MAJOR_@
        [[unroll]] for (uint v = 0; v < V; v++) slices_@[first + v * PITCH_@][at.x % V] = held_@[n][v];
#else
        slices_@[first] = held_@[n];
#endif
    }
}
