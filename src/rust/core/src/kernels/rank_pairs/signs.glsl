// Compares the rows of each column with each other. A thread compares one row with 32 later ones,
// and stores two words: where it is at least as large, and where it is at most as large. A pair of
// rows with a missing rank is in neither.
//
// Band k has the rows that are 32 k + 1 to 32 k + 32 further on, so the bands get shorter. Folding
// the last onto the first, and so on, gives folds of one length.

layout(push_constant) uniform Arguments {
    Ptr ranks, signs;
    // `signs` has a row for each column and a column for each word.
    uint rows, cols, signs_ld, words;
    // The first word's fold and its place in that.
    uint bands, fold_length, first_fold, first_place;
    uint first_group;
};

layout(buffer_reference, buffer_reference_align = 4) buffer Ranks { uint bits[32]; };

void main() {
    uint thread = (first_group + group_index()) * THREADS + gl_LocalInvocationIndex;
    uint word = thread % words, col = thread / words;
    if (col >= cols) return;
    uint fold = first_fold + (first_place + word) / fold_length;
    uint row = (first_place + word) % fold_length, band = fold;
    uint band_length = rows - 1u - 32u * fold;
    bool is_spare = false;
    if (row >= band_length) {
        row -= band_length;
        band = bands - 1u - fold;
        is_spare = band == fold;
    }
    uint own = Word(cell(ranks, row, col, rows, 4u)).bits;
    uvec2 found = uvec2(0u);
    if (!is_spare && own < MISSING) {
        uint next = row + 1u + 32u * band;
        Ranks later = Ranks(cell(ranks, next, col, rows, 4u));
        [[unroll]] for (uint n = 0u; n < 32u; n++) {
            uint other = later.bits[n];
            found |= uvec2(other <= own, other - own < MISSING - own) << n;
        }
        // What lies beyond the column's end has been read too.
        found &= ~0u >> (32u - min(rows - next, 32u));
    }
    Words(cell(signs, col, word, signs_ld, 8u)).bits = found;
}
