// Distances between the rows of x and of y, a square tile of pairs to each workgroup. Each term is
// a difference, since expanding the square into products would cancel for near rows.

#define CANBERRA 3
#define BINARY 4
#define COMMUNITY 5

#define SIDE 16u
#define EACH 4u
#define TILE (SIDE * EACH)
#define SLICE 8u
layout(local_size_x = SIDE * SIDE) in;

layout(push_constant) uniform Arguments {
    Ptr x, y, to;
    // Between passes, the number of terms that each pair has left out. Its layout is that of `to`.
    // For BINARY it is 0 if all were, and otherwise 1 more than the number that are on in a row.
    // For COMMUNITY it is the index's second sum.
    Ptr tallies;
    uint x_ld, y_ld, rows, cols;
    // The terms of this pass, those before it, and all there are.
    uint terms, first, depth;
    uint below_diagonal_only;
    // If x and y are windows onto one set of rows, these say where they start in it.
    uint one_set, x_first, y_first;
    uint first_tile;
};

#if METHOD == COMMUNITY
#define Count real
#define COUNT_BYTES CELL_BYTES
#else
#define Count uint
#define COUNT_BYTES 4u
#endif
layout(buffer_reference, buffer_reference_align = COUNT_BYTES) buffer Tally { Count count; };

#if METHOD == BINARY
shared uvec2 left[SIDE * SIDE], right[SIDE * SIDE];
#else
shared real left[SLICE * TILE], right[SLICE * TILE];
#endif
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

#if METHOD == BINARY
// A bit for each of 32 terms from `start`: in one word if it is not zero, in the other if it is
// finite. That takes no arithmetic in double precision.
uvec2 fetch_bits(Ptr matrix, uint ld, uint row, uint height, uint start) {
    uvec2 bits = uvec2(0u);
    uint end = row < height ? min(terms, start + 32u) : 0u;
    for (uint term = start; term < end; term++) {
        real value = load(cell(matrix, row, term, ld, CELL_BYTES));
#if PREC == 64
        uvec2 words = unpackDouble2x32(value);
        uint size = words.y & 0x7FFFFFFFu;
        bits |= uvec2((size | words.x) != 0u, size < 0x7FF00000u) << (term - start);
#else
        uint size = floatBitsToUint(value) & 0x7FFFFFFFu;
        bits |= uvec2(size != 0u, size < 0x7F800000u) << (term - start);
#endif
    }
    return bits;
}
#endif

#if METHOD == CANBERRA
// Adds |u - v| / (|u| + |v|), which is 1 for an infinite difference.
void add_fraction(real u, real v, inout real sum, inout uint left_out) {
#if PREC == 64
    // R takes a denominator up to the smallest normal double for zero.
    real zero = packDouble2x32(uvec2(0u, 0x00100000u));
#else
    // Singles would overflow where R's doubles do not.
    real zero = 0, shrink = max(abs(u), abs(v)) > 1e38 ? 0.5 : 1;
    u *= shrink;
    v *= shrink;
#endif
    real gap = abs(u - v), size = abs(u) + abs(v);
    if (isnan(gap) || size <= zero) left_out++;
    else if (gap == size) sum += 1;
    else if (gap != 0) {
        // A driver would otherwise fuse the division's last step with the sum.
        precise real total = sum + gap / size;
        sum = total;
    }
}
#endif

real finished(real sum, Count tally) {
#if METHOD == COMMUNITY
    return community_index(sum, tally);
#elif METHOD == BINARY
    return tally == 0 ? NA_REAL : sum / real(max(tally - 1, 1));
#else
    if (tally == depth) return NA_REAL;
#if METHOD != 1
    if (tally != 0) {
        precise real scaled = sum / (real(depth - tally) / real(depth));
        sum = scaled;
    }
#endif
#if METHOD == 0
    sum = sqrt(sum);
#endif
    return sum;
#endif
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
    Count tallied[EACH][EACH];
    EACH_PAIR {
        sums[a][b] = 0;
        tallied[a][b] = 0;
    }
#if METHOD == BINARY
    // The terms that are on in one row only, those that are on in either, and whether any counts.
    uvec3 counts[EACH][EACH];
    EACH_PAIR counts[a][b] = uvec3(0u);
    for (uint start = 0; start < terms; start += 32u * SIDE * SIDE / TILE) {
        barrier();
        left[me] = fetch_bits(x, x_ld, origin.x + me % TILE, rows, start + me / TILE * 32u);
        right[me] = fetch_bits(y, y_ld, origin.y + me % TILE, cols, start + me / TILE * 32u);
        barrier();
        for (uint at = 0; at < SIDE * SIDE; at += TILE) {
            EACH_PAIR {
                uvec2 u = left[at + mine.x + a * SIDE], v = right[at + mine.y + b * SIDE];
                uint present = u.y & v.y;
                counts[a][b].xy += uvec2(bitCount(uvec2(u.x ^ v.x, u.x | v.x) & present));
                counts[a][b].z |= present;
            }
        }
    }
    EACH_PAIR {
        sums[a][b] = real(counts[a][b].x);
        tallied[a][b] = counts[a][b].y + uint(counts[a][b].z != 0u);
    }
#else
    for (uint start = 0; start < terms; start += SLICE) {
        barrier();
        [[unroll]] for (uint n = 0; n < SLICE * TILE; n += SIDE * SIDE) {
            uint row = me % TILE, term = start + (n + me) / TILE;
            left[n + me] = fetch(x, x_ld, origin.x + row, rows, term);
            right[n + me] = fetch(y, y_ld, origin.y + row, cols, term);
        }
        barrier();
#if METHOD == CANBERRA || METHOD == COMMUNITY && DIVIDES
        // The zeros that fill the last slice are no terms.
        for (uint at = 0; at < min(SLICE, terms - start) * TILE; at += TILE) {
            UNROLL_DIVISIONS for (uint pair = 0; pair < EACH * EACH; pair++) {
                uint a = pair % EACH, b = pair / EACH;
                real u = left[at + mine.x + a * SIDE], v = right[at + mine.y + b * SIDE];
#if METHOD == CANBERRA
                add_fraction(u, v, sums[a][b], tallied[a][b]);
#else
                if (!isnan(u - v)) add_community_term(u, v, sums[a][b], tallied[a][b]);
#endif
            }
        }
#elif METHOD == COMMUNITY
        bool careful = any_not_finite;
        for (uint at = 0; at < min(SLICE, terms - start) * TILE; at += TILE) {
            EACH_PAIR {
                real u = left[at + mine.x + a * SIDE], v = right[at + mine.y + b * SIDE];
                if (!careful || !isnan(u - v)) add_community_term(u, v, sums[a][b], tallied[a][b]);
            }
        }
#else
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
                    tallied[a][b] += uint(isnan(gap));
                    sums[a][b] = join(sums[a][b], isnan(gap) ? real(0) : gap);
                }
            } else {
                EACH_PAIR sums[a][b] = join(sums[a][b], u[a] - v[b]);
            }
        }
#endif
    }
#endif

    UNROLL_DIVISIONS for (uint pair = 0; pair < EACH * EACH; pair++) {
        real sum = sums[0][0];
        Count count = tallied[0][0];
        // Registers cannot be indexed by a variable, so the next pair moves to the front.
        EACH_PAIR {
            uint next = min(a + b * EACH + 1, EACH * EACH - 1);
            sums[a][b] = sums[next % EACH][next / EACH];
            tallied[a][b] = tallied[next % EACH][next / EACH];
        }
        uint i = origin.x + mine.x + pair % EACH * SIDE, j = origin.y + mine.y + pair / EACH * SIDE;
        if (!is_wanted(i, j)) continue;
        Ptr target = place(to, i, j, CELL_BYTES);
#if IN_PASSES
        Tally tally = Tally(place(tallies, i, j, COUNT_BYTES));
        if (first != 0) {
            sum = METHOD == 1 ? max(sum, load(target)) : sum + load(target);
            count += tally.count - uint(METHOD == BINARY && min(count, tally.count) != 0);
        }
        tally.count = count;
#endif
        bool itself = one_set != 0 && i + x_first == j + y_first;
        if (first + terms == depth) sum = itself ? real(0) : finished(sum, count);
        store(target, sum);
    }
}
