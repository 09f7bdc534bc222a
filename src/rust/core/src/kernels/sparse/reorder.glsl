// Moves each entry of a matrix that is stored by columns to its place in the order by rows, and
// notes there which column it came from.

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr starts, places, values, to_indices, to_values;
    uint value_bytes, cols, entries, first_group;
};

void main() {
    uint e = (first_group + group_index()) * THREADS + gl_LocalInvocationIndex;
    if (e >= entries) return;
    uint col = 0u, after = cols;
    while (after - col > 1u) {
        uint middle = col + (after - col) / 2u;
        if (word(starts, middle) <= e) col = middle; else after = middle;
    }
    uint place = word(places, e);
    set_word(to_indices, place, col);
    if (value_bytes == 4u) {
        set_word(to_values, place, word(values, e));
    } else {
        store(advance(to_values, place, CELL_BYTES), load(advance(values, e, CELL_BYTES)));
    }
}
