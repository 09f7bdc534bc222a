// What every kernel starts with. The host defines PREC (16, 32 or 64) and the HAS_ switches.
// HAS_IEEE says that the driver's own arithmetic can be trusted: see `Caps::ieee`.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#if HAS_FP16
#extension GL_EXT_shader_16bit_storage : require
#endif

// A device address. Indexing a buffer reference wraps at 4 GiB on some drivers, so kernels
// reach far cells by arithmetic on addresses.
#if HAS_INT64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#define Ptr uint64_t
Ptr plus(Ptr a, Ptr b) { return a + b; }
Ptr times(uint a, uint b) { return Ptr(a) * Ptr(b); }
Ptr scaled(Ptr a, uint by) { return a * Ptr(by); }
#else
#extension GL_EXT_buffer_reference_uvec2 : require
#define Ptr uvec2
Ptr plus(Ptr a, Ptr b) {
    uint carry;
    uint low = uaddCarry(a.x, b.x, carry);
    return Ptr(low, a.y + b.y + carry);
}
Ptr times(uint a, uint b) {
    uint high, low;
    umulExtended(a, b, high, low);
    return Ptr(low, high);
}
Ptr scaled(Ptr a, uint by) { return times(a.x, by) + Ptr(0, a.y * by); }
#endif

// `count` cells of `bytes` further on.
Ptr advance(Ptr p, uint count, uint bytes) { return plus(p, times(count, bytes)); }

// Cell (i, j) of a column-major matrix whose columns are `ld` cells apart.
Ptr cell(Ptr matrix, uint i, uint j, uint ld, uint bytes) {
    return plus(advance(matrix, i, bytes), scaled(times(j, ld), bytes));
}

// The workgroup's number in a launch whose counts came from `spread`.
uint group_index() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }

// R's NA is a NaN with this payload. `is_na` is true of it alone, and of no other NaN.
#define NA_PAYLOAD 1954u
#define NA_F32 (0x7FC00000u | NA_PAYLOAD)
#define NA_F16 (0x7E00u | (NA_PAYLOAD & 0x1FFu))

bool is_na(float x) { return (floatBitsToUint(x) & 0x7FFFFFFFu) == NA_F32; }
#if HAS_FP64
bool is_na(double x) {
    uvec2 bits = unpackDouble2x32(x);
    return bits.x == NA_PAYLOAD && (bits.y & 0x7FF00000u) == 0x7FF00000u;
}
#endif

// `real` is the type of arithmetic. Half precision is a storage format only.
#if PREC == 64
#define real double
#define NA_REAL packDouble2x32(uvec2(NA_PAYLOAD, 0x7FF80000u))
#else
#define real float
#define NA_REAL uintBitsToFloat(NA_F32)
#endif

// load_N and store_N convert between `real` and cells of N bits, keeping NA apart from NaN.
layout(buffer_reference, buffer_reference_align = 4) buffer Cell32 { float value; };
#if PREC == 64
layout(buffer_reference, buffer_reference_align = 8) buffer Cell64 { double value; };
real load_64(Ptr p) { return Cell64(p).value; }
void store_64(Ptr p, real x) { Cell64(p).value = x; }
real load_32(Ptr p) {
    float x = Cell32(p).value;
    return is_na(x) ? NA_REAL : real(x);
}
void store_32(Ptr p, real x) { Cell32(p).value = is_na(x) ? uintBitsToFloat(NA_F32) : float(x); }
#else
real load_32(Ptr p) { return Cell32(p).value; }
void store_32(Ptr p, real x) { Cell32(p).value = x; }
#endif

#if HAS_FP16
layout(buffer_reference, buffer_reference_align = 2) buffer Cell16 { uint16_t bits; };
real from_half(uint bits) { return (bits & 0x7FFFu) == NA_F16 ? NA_REAL : real(unpackHalf2x16(bits).x); }
uint to_half(real x) {
    // packHalf2x16() may round towards zero and flush denormals, so the rounding is done here.
    uint word = floatBitsToUint(float(x)), size = word & 0x7FFFFFFFu, field = size >> 23;
    uint digits = field > 112u ? size - (112u << 23) : size & 0x7FFFFFu | 0x800000u;
    uint dropped = 126u - clamp(field, 101u, 113u);
    uint bits = digits + (1u << dropped - 1u) - 1u + (digits >> dropped & 1u) >> dropped;
    bits = word >> 16 & 0x8000u | min(bits, 0x7C00u);
    if (size > 0x7F800000u) bits = is_na(x) ? NA_F16 : 0x7E00u;
    return bits;
}
real load_16(Ptr p) { return from_half(uint(Cell16(p).bits)); }
void store_16(Ptr p, real x) { Cell16(p).bits = uint16_t(to_half(x)); }
#endif

// The kernel's own precision.
#define CELL_BYTES uint(PREC / 8)
#if PREC == 64
#define load load_64
#define store store_64
#elif PREC == 32
#define load load_32
#define store store_32
#else
#define load load_16
#define store store_16
#endif
