// What the products of packed planes share. A workgroup makes a tile of EDGE_a by EDGE_b sums
// from slices of SLICE bytes a line.

#if MATRICES
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#endif

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    Ptr a, b, sums;
    uint a_stride, b_stride, down, across, slices, first_tile;
};

#if BYTES
#define Term int8_t
#define Sum int
#define TERM_BYTES 1
#else
#define Term float16_t
#define Sum float
#define TERM_BYTES 2
#endif

layout(buffer_reference, buffer_reference_align = 16) buffer Sums { Sum cells[]; };

#define STRIP 8u

// The tile's first slices and first sum, and the distance between its columns of sums.
Ptr tile_a, tile_b, tile_sums;
uint sums_ld;

void locate() {
    uint plane = (first_tile + gl_WorkGroupID.x) / (down * across);
    uint tile = first_tile + gl_WorkGroupID.x - plane * down * across;
    // Tiles run down strips, so that those in flight share cached lines.
    uint strip = tile / (STRIP * across), inner = tile - strip * STRIP * across;
    uint height = min(STRIP, down - strip * STRIP);
    uint row = (strip * STRIP + inner % height) * EDGE_a, col = inner / height * EDGE_b;
    sums_ld = down * EDGE_a;
    tile_a = cell(a, row, plane * slices, a_stride, SLICE);
    tile_b = cell(b, col, plane * slices, b_stride, SLICE);
    tile_sums = cell(sums, row, plane * across * EDGE_b + col, sums_ld, 4u);
}

void next_slice() {
    tile_a = advance(tile_a, a_stride, SLICE);
    tile_b = advance(tile_b, b_stride, SLICE);
}
