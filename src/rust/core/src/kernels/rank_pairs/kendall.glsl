// Adds up Kendall's totals from the words of signs.glsl. A score is the sign of the difference
// between two rows, and the extent counts the pairs of rows that both columns have. A thread takes
// a tile of pairs of columns, and every `shares`-th word.

layout(push_constant) uniform Arguments {
    Ptr x, y, totals;
    uint height, width, is_diagonal;
    uint signs_ld, words, shares;
    uint first_group;
};

#define EACH_PAIR \
    [[unroll]] for (uint b = 0u; b < TILE; b++) [[unroll]] for (uint a = 0u; a < TILE; a++)

void main() {
    uint thread = (first_group + group_index()) * THREADS + gl_LocalInvocationIndex;
    uint down = (height + TILE - 1u) / TILE, tiles = down * ((width + TILE - 1u) / TILE);
    uint tile = thread % tiles, share = thread / tiles;
    uvec2 origin = uvec2(tile % down, tile / down) * TILE;
    if (share >= shares || (is_diagonal != 0u && origin.x < origin.y)) return;

    ivec4 counts[TILE][TILE];
    EACH_PAIR counts[a][b] = ivec4(0);
    for (uint word = share; word < words; word += shares) {
        Ptr left = cell(x, 0u, word, signs_ld, 8u), right = cell(y, 0u, word, signs_ld, 8u);
        uvec2 u[TILE], v[TILE];
        [[unroll]] for (uint n = 0u; n < TILE; n++) {
            u[n] = Words(advance(left, min(origin.x + n, height - 1u), 8u)).bits;
            v[n] = Words(advance(right, min(origin.y + n, width - 1u), 8u)).bits;
        }
        EACH_PAIR {
            uint present = (u[a].x | u[a].y) & (v[b].x | v[b].y);
            uint left_untied = u[a].x ^ u[a].y, right_untied = v[b].x ^ v[b].y;
            uint untied = left_untied & right_untied, discordant = untied & (u[a].x ^ v[b].x);
            counts[a][b] += ivec4(
                bitCount(untied) - 2 * bitCount(discordant), bitCount(left_untied & present),
                bitCount(right_untied & present), bitCount(present)
            );
        }
    }

    EACH_PAIR {
        uint i = origin.x + a, j = origin.y + b;
        if (i < height && j < width && (is_diagonal == 0u || i >= j)) {
            // A variable index into `counts` would keep it out of registers.
            ivec4 found = counts[a][b];
            for (uint kind = JOINT; kind <= EXTENT; kind++) {
                add_to(total_of(totals, i + j * height, kind), widened(found[kind]));
            }
        }
    }
}
