// Unsigned integers as wide as a float (uint) and as a double (uvec2, low word first). Arithmetic
// wraps around, and a shift is by less than the width.

// For a loop that divides. Copies of the exact division would slow the compiler, and gain little.
#if HAS_IEEE
#define UNROLL_DIVISIONS [[unroll]]
#else
#define UNROLL_DIVISIONS [[dont_unroll]]
#endif

uint w_add(uint a, uint b) { return a + b; }
uint w_subtract(uint a, uint b) { return a - b; }
uint w_multiply(uint a, uint b) { return a * b; }
uint w_left(uint a, int by) { return a << by; }
uint w_right(uint a, int by) { return a >> by; }
int w_head(uint a) { return int(a); }
int w_foot(uint a) { return int(a); }
int w_top_bit(uint a) { return findMSB(a); }
uint w_bits(float x) { return floatBitsToUint(x); }
float w_number(uint bits) { return uintBitsToFloat(bits); }

#if HAS_FP64
uvec2 w_add(uvec2 a, uvec2 b) { return a + b + uvec2(0u, a.x + b.x < a.x); }
uvec2 w_subtract(uvec2 a, uvec2 b) { return a - b - uvec2(0u, a.x < b.x); }

uvec2 w_multiply(uvec2 a, uvec2 b) {
    uint high, low;
    umulExtended(a.x, b.x, high, low);
    return uvec2(low, high + a.x * b.y + a.y * b.x);
}

uvec2 w_left(uvec2 a, int by) {
    uvec2 moved = a << (by & 31);
    return by < 32 ? uvec2(moved.x, moved.y | a.x >> 1 >> (~by & 31)) : uvec2(0u, moved.x);
}

uvec2 w_right(uvec2 a, int by) {
    uvec2 moved = a >> (by & 31);
    return by < 32 ? uvec2(moved.x | a.y << 1 << (~by & 31), moved.y) : uvec2(moved.y, 0u);
}

int w_head(uvec2 a) { return int(a.y); }
int w_foot(uvec2 a) { return int(a.x); }
int w_top_bit(uvec2 a) { return a.y != 0u ? 32 + findMSB(a.y) : findMSB(a.x); }
uvec2 w_bits(double x) { return unpackDouble2x32(x); }
double w_number(uvec2 bits) { return packDouble2x32(bits); }
#endif
