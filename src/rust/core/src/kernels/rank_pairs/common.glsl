// What the kernels for pairs of ranked columns share. They read ranks as the bits of singles, which
// have the ranks' order, and they count in integers.

layout(local_size_x = THREADS) in;

layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint bits; };
layout(buffer_reference, buffer_reference_align = 8) buffer Words { uvec2 bits; };

// The bits of a missing rank are at least this.
#define MISSING 0x7F800000u

// A pair of columns has four totals of 64 bits, with the low word first: the sum of the products
// of its scores, the sum of each side's squares, and a measure of the rows that both sides have.
#define JOINT 0u
#define LEFT 1u
#define RIGHT 2u
#define EXTENT 3u

Ptr total_of(Ptr totals, uint pair, uint kind) { return advance(totals, 4u * pair + kind, 8u); }

uvec2 widened(int n) { return uvec2(n, n >> 31); }

// The total is whole once every thread has added its amount, in whatever order.
void add_to(Ptr total, uvec2 amount) {
    if (amount.x != 0u) {
        uint before = atomicAdd(Word(total).bits, amount.x);
        amount.y += uint(before + amount.x < before);
    }
    if (amount.y != 0u) atomicAdd(Word(advance(total, 1u, 4u)).bits, amount.y);
}
