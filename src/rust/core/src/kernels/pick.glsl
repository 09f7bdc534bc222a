// Copies chosen cells of one matrix to chosen cells of another.

#define THREADS 256u
#define PATCH 1024u
layout(local_size_x = THREADS) in;

// An axis of the choice is a list of places, or a first place and a step.
#define LISTED 2u

layout(push_constant) uniform Arguments {
    Ptr from, to;
    Ptr lists[4];  // the rows of `from` and `to`, then their columns
    uint firsts[4];
    uint steps[4];
    uint from_ld, to_ld;
    uint rows, cols;  // of the choice
    uint patch_rows_log2;
    uint paired;  // whether each row has a column of its own
    uint first_group;
};

layout(buffer_reference, buffer_reference_align = 4) buffer Place { uint value; };

#define PLACE(axis, n) \
    (steps[axis] == LISTED ? Place(advance(lists[axis], n, 4u)).value : firsts[axis] + steps[axis] * n)

void main() {
    uint shift = patch_rows_log2;
    uint patches_down = ((rows - 1) >> shift) + 1, group = first_group + group_index();
    uvec2 extent = uvec2(1u << shift, PATCH >> shift);
    uvec2 origin = uvec2(group % patches_down, group / patches_down) * extent;
    [[unroll]] for (uint n = 0; n < PATCH / THREADS; n++) {
        uint e = gl_LocalInvocationIndex + n * THREADS;
        uint i = origin.x + (e & (extent.x - 1)), j = origin.y + (e >> shift);
        if (i < rows && j < cols) {
            if (paired != 0) j = i;
            real x = load_from(cell(from, PLACE(0, i), PLACE(2, j), from_ld, from_bytes));
            store_to(cell(to, PLACE(1, i), PLACE(3, j), to_ld, to_bytes), x);
        }
    }
}
