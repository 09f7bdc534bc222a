// Copies, converts, transposes or adds a matrix, a patch of 1024 cells to each workgroup.

#define THREADS 256u
#define PATCH 1024u
layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr from, to;
    uint from_ld, to_ld;
    uint rows, cols;  // of the destination
    uint patch_rows_log2;
    uint add, below_diagonal_only;
    uint first_group;
};

#if TRANSPOSE
// Both sides are read and written along their columns, with the turn made here.
shared real turned[PATCH + PATCH / 2];
#endif

void main() {
    uint shift = patch_rows_log2;
    uvec2 extent = uvec2(1u << shift, PATCH >> shift);
    uint patches_down = ((rows - 1) >> shift) + 1, group = first_group + group_index();
    uvec2 origin = uvec2(group % patches_down, group / patches_down) * extent;
    if (origin.y >= cols || (below_diagonal_only != 0 && origin.x + extent.x <= origin.y)) return;

    real values[PATCH / THREADS];
    [[unroll]] for (uint n = 0; n < PATCH / THREADS; n++) {
        uint e = gl_LocalInvocationIndex + n * THREADS;
#if TRANSPOSE
        uvec2 at = origin + uvec2(e >> (10 - shift), e & (extent.y - 1));
        Ptr source = cell(from, at.y, at.x, from_ld, from_bytes);
#else
        uvec2 at = origin + uvec2(e & (extent.x - 1), e >> shift);
        Ptr source = cell(from, at.x, at.y, from_ld, from_bytes);
#endif
        values[n] = real(0);
        if (at.x < rows && at.y < cols && (below_diagonal_only == 0 || at.x > at.y)) {
            values[n] = load_from(source);
        }
    }
#if TRANSPOSE
    uint pitch = extent.x | 1u;
    [[unroll]] for (uint n = 0; n < PATCH / THREADS; n++) {
        uint e = gl_LocalInvocationIndex + n * THREADS;
        turned[(e >> (10 - shift)) + (e & (extent.y - 1)) * pitch] = values[n];
    }
    barrier();
#endif
    [[unroll]] for (uint n = 0; n < PATCH / THREADS; n++) {
        uint e = gl_LocalInvocationIndex + n * THREADS;
        uvec2 inner = uvec2(e & (extent.x - 1), e >> shift);
        uvec2 at = origin + inner;
#if TRANSPOSE
        values[n] = turned[inner.x + inner.y * pitch];
#endif
        if (at.x < rows && at.y < cols && (below_diagonal_only == 0 || at.x > at.y)) {
            Ptr target = cell(to, at.x, at.y, to_ld, to_bytes);
            if (add != 0) values[n] += load_to(target);
            store_to(target, values[n]);
        }
    }
}
