// The product of byte planes on 16 by 16 ordinary threads, four terms to a word.

#if DOT
#extension GL_EXT_integer_dot_product : require
int dot_bytes(int x, int y) { return dotPacked4x8EXT(x, y); }
#else
ivec4 bytes_of(int x) { return ivec4(x) << ivec4(24, 16, 8, 0) >> 24; }
int dot_bytes(int x, int y) {
    ivec4 terms = bytes_of(x) * bytes_of(y);
    return terms.x + terms.y + terms.z + terms.w;
}
#endif

#define EACH (EDGE_a / 16u)
#define CHUNKS (SLICE / 16u)

layout(buffer_reference, buffer_reference_align = 16) readonly buffer Chunks { ivec4 chunks[]; };
shared ivec4 staged_a[CHUNKS][EDGE_a], staged_b[CHUNKS][EDGE_b];

void main() {
    locate();
    uint me = gl_LocalInvocationIndex, row = me % 16u, col = me / 16u;
    int total[EACH][EACH];
    [[unroll]] for (uint n = 0; n < EACH * EACH; n++) total[n / EACH][n % EACH] = 0;

    uint mine = min(me, EDGE_a * CHUNKS - 1u);
    ivec4 next_a = Chunks(tile_a).chunks[mine], next_b = Chunks(tile_b).chunks[mine];
    for (uint slice = 1; slice <= slices; slice++) {
        if (me == mine) {
            staged_a[me % CHUNKS][me / CHUNKS] = next_a;
            staged_b[me % CHUNKS][me / CHUNKS] = next_b;
        }
        barrier();
        if (slice < slices) next_slice();
        next_a = Chunks(tile_a).chunks[mine];
        next_b = Chunks(tile_b).chunks[mine];
        [[unroll]] for (uint chunk = 0; chunk < CHUNKS; chunk++) {
            ivec4 left[EACH];
            [[unroll]] for (uint i = 0; i < EACH; i++) left[i] = staged_a[chunk][row + 16u * i];
            [[unroll]] for (uint j = 0; j < EACH; j++) {
                ivec4 right = staged_b[chunk][col + 16u * j];
                [[unroll]] for (uint n = 0; n < 4u * EACH; n++) {
                    total[j][n % EACH] += dot_bytes(left[n % EACH][n / EACH], right[n / EACH]);
                }
            }
        }
        barrier();
    }
    [[unroll]] for (uint n = 0; n < EACH * EACH; n++) {
        uint i = n % EACH, j = n / EACH;
        Sums(tile_sums).cells[row + 16u * i + (col + 16u * j) * sums_ld] = total[j][i];
    }
}
