// Distances between the rows of x and of y, a square tile of pairs to each workgroup. Each term is
// a difference, since expanding the square into products would cancel for near rows.

#define SIDE 16u
#define EACH 4u
#define TILE (SIDE * EACH)
#define SLICE 8u
layout(local_size_x = SIDE * SIDE) in;

layout(push_constant) uniform Arguments {
    Ptr x, y, to;
    // Between passes, the number of terms that each pair has left out. Its layout is that of `to`.
    Ptr tallies;
    uint x_ld, y_ld, rows, cols;
    // The terms of this pass, those before it, and all there are.
    uint terms, first, depth;
    uint below_diagonal_only;
    // If x and y are windows onto one set of rows, these say where they start in it.
    uint one_set, x_first, y_first;
    uint first_tile;
};

layout(buffer_reference, buffer_reference_align = 4) buffer Tally { uint count; };

shared real left[SLICE * TILE], right[SLICE * TILE];
shared bool any_not_finite;

#if METHOD == 0
real join(real sum, real gap) { return fma(gap, gap, sum); }
#elif METHOD == 1
real join(real sum, real gap) { return max(sum, abs(gap)); }
#else
real join(real sum, real gap) { return sum + abs(gap); }
#endif

bool is_wanted(uint i, uint j) { return i < rows && j < cols && (below_diagonal_only == 0 || i > j); }

Ptr place(Ptr matrix, uint i, uint j, uint bytes) {
    if (below_diagonal_only == 0) return cell(matrix, i, j, rows, bytes);
    return advance(matrix, j * (rows - 1) - j * (j - 1) / 2 + (i - j - 1), bytes);
}

real fetch(Ptr matrix, uint ld, uint row, uint height, uint term) {
    if (row >= height || term >= terms) return 0;
    real value = load(cell(matrix, row, term, ld, CELL_BYTES));
    if (isnan(value) || isinf(value)) any_not_finite = true;
    return value;
}

real finished(real sum, uint left_out) {
    if (left_out == depth) return NA_REAL;
#if METHOD != 1
    if (left_out != 0) sum /= real(depth - left_out) / real(depth);
#endif
#if METHOD == 0
    sum = sqrt(sum);
#endif
    return sum;
}

#define EACH_PAIR \
    [[unroll]] for (uint b = 0; b < EACH; b++) [[unroll]] for (uint a = 0; a < EACH; a++)

void main() {
    uint me = gl_LocalInvocationIndex, tile = first_tile + gl_WorkGroupID.x;
    uint down = (rows + TILE - 1) / TILE;
    uvec2 origin = uvec2(tile % down, tile / down) * TILE, mine = uvec2(me % SIDE, me / SIDE);
    if (below_diagonal_only != 0 && origin.x < origin.y) return;
    if (me == 0) any_not_finite = false;

    real sums[EACH][EACH];
    uint left_out[EACH][EACH];
    EACH_PAIR {
        sums[a][b] = 0;
        left_out[a][b] = 0;
    }
    for (uint start = 0; start < terms; start += SLICE) {
        barrier();
        [[unroll]] for (uint n = 0; n < SLICE * TILE; n += SIDE * SIDE) {
            uint row = me % TILE, term = start + (n + me) / TILE;
            left[n + me] = fetch(x, x_ld, origin.x + row, rows, term);
            right[n + me] = fetch(y, y_ld, origin.y + row, cols, term);
        }
        barrier();
        bool careful = any_not_finite;
        for (uint at = 0; at < SLICE * TILE; at += TILE) {
            real u[EACH], v[EACH];
            [[unroll]] for (uint n = 0; n < EACH; n++) {
                u[n] = left[at + mine.x + n * SIDE];
                v[n] = right[at + mine.y + n * SIDE];
            }
            if (careful) {
                EACH_PAIR {
                    real gap = u[a] - v[b];
                    left_out[a][b] += uint(isnan(gap));
                    sums[a][b] = join(sums[a][b], isnan(gap) ? real(0) : gap);
                }
            } else {
                EACH_PAIR sums[a][b] = join(sums[a][b], u[a] - v[b]);
            }
        }
    }

    UNROLL_DIVISIONS for (uint pair = 0; pair < EACH * EACH; pair++) {
        real sum = sums[0][0];
        uint missing = left_out[0][0];
        // Registers cannot be indexed by a variable, so the next pair moves to the front.
        EACH_PAIR {
            uint next = min(a + b * EACH + 1, EACH * EACH - 1);
            sums[a][b] = sums[next % EACH][next / EACH];
            left_out[a][b] = left_out[next % EACH][next / EACH];
        }
        uint i = origin.x + mine.x + pair % EACH * SIDE, j = origin.y + mine.y + pair / EACH * SIDE;
        if (!is_wanted(i, j)) continue;
        Ptr target = place(to, i, j, CELL_BYTES);
#if IN_PASSES
        Tally tally = Tally(place(tallies, i, j, 4u));
        if (first != 0) {
            sum = METHOD == 1 ? max(sum, load(target)) : sum + load(target);
            missing += tally.count;
        }
        tally.count = missing;
#endif
        bool itself = one_set != 0 && i + x_first == j + y_first;
        if (first + terms == depth) sum = itself ? real(0) : finished(sum, missing);
        store(target, sum);
    }
}
