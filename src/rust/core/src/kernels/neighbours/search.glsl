// Scores a tile of queries against a tile of points, and keeps only the pairs that beat the worst
// entry of their query's list.

#define PRODUCTS 0
#define GAPS 2
#define ROOTS 3

#if PREC == 64
#define WIDTH 2u
#define Pack dvec2
#else
#define WIDTH 4u
#define Pack vec4
#endif
#define SIDE 16u
#define THREADS (SIDE * SIDE)
#define EACH (2u * WIDTH)
#define TILE (SIDE * EACH)
layout(local_size_x = THREADS) in;

layout(buffer_reference, buffer_reference_align = 16) readonly buffer Packed { Pack cells; };

// A slice of eight terms is one pack for each thread. One slice is written while another is read.
shared Pack left[2u * THREADS], right[2u * THREADS];

#define EACH_OF(n) [[unroll]] for (uint n = 0; n < EACH; n++)

#if SCORE == PRODUCTS
real join(real sum, real u, real v) { return fma(u, v, sum); }
#elif PREC == 64
// These round as the host does, so that they have its ties.
real join(real sum, real u, real v) {
    precise real gap = u - v;
    precise real joined = sum + (SCORE == GAPS ? abs(gap) : gap * gap);
    return joined;
}
#elif SCORE == GAPS
real join(real sum, real u, real v) { return sum + abs(u - v); }
#else
real join(real sum, real u, real v) { return fma(u - v, u - v, sum); }
#endif

// How far a thread's row `n` is from its first.
uint offset(uint n) { return n / WIDTH * (SIDE * WIDTH) + n % WIDTH; }

void main() {
    uint me = gl_LocalInvocationIndex, group = first_group + gl_WorkGroupID.x;
    uint down = (query_count + TILE - 1u) / TILE;
    uvec2 tile = uvec2(group % down, stage + group / down), mine = uvec2(me % SIDE, me / SIDE);
    Ptr from_left = cell(queries, me, tile.x, slices * THREADS, 16u);
    Ptr from_right = cell(points, me, tile.y, slices * THREADS, 16u);
    Pack next_left = Packed(from_left).cells, next_right = Packed(from_right).cells;

    real sums[EACH][EACH];
    EACH_OF(a) EACH_OF(b) sums[a][b] = 0;
    for (uint slice = 0; slice < slices; slice++) {
        uint start = slice % 2u * THREADS;
        left[start + me] = next_left;
        right[start + me] = next_right;
        barrier();
        uint next = min(slice + 1u, slices - 1u);
        next_left = Packed(advance(from_left, next, 16u * THREADS)).cells;
        next_right = Packed(advance(from_right, next, 16u * THREADS)).cells;
        TERM_LOOP for (uint term = 0; term < THREADS; term += 2u * SIDE) {
            uvec2 at = start + term + mine;
            Pack u[2] = {left[at.x], left[at.x + SIDE]}, v[2] = {right[at.y], right[at.y + SIDE]};
            EACH_OF(a) EACH_OF(b) {
                sums[a][b] = join(sums[a][b], u[a / WIDTH][a % WIDTH], v[b / WIDTH][b % WIDTH]);
            }
        }
    }
#if SCORE == ROOTS
    // Sums that differ may have one root, and then they tie.
    real roots[EACH * EACH];
    EACH_OF(a) EACH_OF(b) roots[a * EACH + b] = sums[a][b];
    UNROLL_DIVISIONS for (uint pair = 0; pair < EACH * EACH; pair++) roots[pair] = sqrt(roots[pair]);
    EACH_OF(a) EACH_OF(b) sums[a][b] = roots[a * EACH + b];
#endif

    uvec2 first = tile * TILE + mine * WIDTH;
    Pack worst[2] = {
        Packed(advance(scores, first.x, CELL_BYTES)).cells,
        Packed(advance(scores, first.x + offset(WIDTH), CELL_BYTES)).cells
    };
    uint present = 0u, any_hit = 0u, hits[EACH], slots[EACH];
    EACH_OF(b) present |= uint(first.y + offset(b) < point_count) << b;
#if PREC == 64
    uint index[EACH];
    EACH_OF(b) index[b] = WHOLE_OF(order, first.y + offset(b), 0u);
#endif
    EACH_OF(a) {
        real limit = worst[a / WIDTH][a % WIDTH];
        uint found = 0u;
#if PREC == 64
        uint last = WHOLE_OF(indices, first.x + offset(a), 0u);
        EACH_OF(b) found |= is_before(sums[a][b], index[b], limit, last) ? 1u << b : 0u;
#else
        EACH_OF(b) found |= sums[a][b] < limit ? 1u << b : 0u;
#endif
        any_hit |= hits[a] = found & present;
    }
    if (any_hit == 0u) return;
    // An array that a variable indexes lives in memory, so the sums must not be that array.
    real kept[EACH * EACH];
    EACH_OF(a) EACH_OF(b) kept[a * EACH + b] = sums[a][b];
    // All the slots are asked for before any is used, so that the waits overlap.
    EACH_OF(a) {
        slots[a] = 0u;
        if (hits[a] != 0u) {
            slots[a] = atomicAdd(WHOLE_OF(counts, first.x + offset(a), 0u), uint(bitCount(hits[a])));
        }
    }
    [[dont_unroll]] for (uint a = 0u; a < EACH; a++) {
        uint query = first.x + offset(a), rest = hits[a];
        [[dont_unroll]] for (uint slot = slots[a]; rest != 0u && slot < room; slot++) {
            uint hit = uint(findLSB(rest));
            rest &= rest - 1u;
            SCORE_OF(candidate_scores, query, slot) = kept[a * EACH + hit];
            WHOLE_OF(candidate_places, query, slot) = first.y + offset(hit);
        }
    }
}
