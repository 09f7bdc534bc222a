// What the kernels of Householder's method share.

// For a loop over the columns of a strip. SwiftShader runs out of memory if those are unrolled.
#if HAS_SLOW_COMPILER
#define UNROLL_STRIP [[dont_unroll]]
#else
#define UNROLL_STRIP [[unroll]]
#endif

// A sum of squares below this has lost digits, and is nothing beside a matrix's entries of about 1.
#if PREC == 64
const real NEGLIGIBLE = 1e-270LF;
bool has_sign_bit(real x) { return unpackDouble2x32(x).y >= 0x80000000u; }
#else
const real NEGLIGIBLE = 1e-28;
bool has_sign_bit(real x) { return floatBitsToInt(x) < 0; }
#endif

real at(Ptr vector, uint i) { return load(advance(vector, i, CELL_BYTES)); }
real at(Ptr matrix, uint i, uint j, uint ld) { return load(cell(matrix, i, j, ld, CELL_BYTES)); }
void put(Ptr vector, uint i, real x) { store(advance(vector, i, CELL_BYTES), x); }
void put(Ptr matrix, uint i, uint j, uint ld, real x) { store(cell(matrix, i, j, ld, CELL_BYTES), x); }

// I - tau v v' turns a vector x into (beta, 0, ...). v is 1, and then `inverse` times the rest of x.
struct Reflector { real beta, tau, inverse; };

// `rest` is the sum of the squares after the `head`. If there are none, LAPACK leaves the vector as
// it is, and LINPACK `always` changes its sign.
Reflector reflector(real head, real rest, bool always) {
    if (rest <= NEGLIGIBLE) return always && head != 0 ? Reflector(-head, 2, 0) : Reflector(head, 0, 0);
    // LAPACK takes -0 for negative, and LINPACK does not.
    bool is_negative = always ? head < 0 : has_sign_bit(head);
    real norm = sqrt(fma(head, head, rest)), beta = is_negative ? norm : -norm;
    return Reflector(beta, (beta - head) / beta, 1 / (head - beta));
}
