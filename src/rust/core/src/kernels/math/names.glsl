// Gives the library the names that users' kernels know.

real expm1(real x) { return r_expm1(x); }
real log1p(real x) { return r_log1p(x); }
real log10(real x) { return r_log10(x); }
real tgamma(real x) { return r_gamma(x); }
real lgamma(real x) { return r_lgamma(x); }

// The validation layer prints a double as nonsense unless the format says %lf, which older layers
// lack. So the arguments of debugPrintfEXT pass through this.
#define M_PRINTABLE(from, to) to m_printable(from x) { return to(x); }
#define M_PRINTABLES(one, two, three, four) \
    M_PRINTABLE(one, one) M_PRINTABLE(two, two) M_PRINTABLE(three, three) M_PRINTABLE(four, four)
M_PRINTABLES(int, ivec2, ivec3, ivec4)
M_PRINTABLES(uint, uvec2, uvec3, uvec4)
M_PRINTABLES(float, vec2, vec3, vec4)
M_PRINTABLE(bool, int)

#if PREC == 64
M_PRINTABLE(double, float)
M_PRINTABLE(dvec2, vec2)
M_PRINTABLE(dvec3, vec3)
M_PRINTABLE(dvec4, vec4)

// GLSL has these for floats only.
#define M_NAME(name, ours) real name(real x) { return ours(x); }
real sqrt(int x) { return sqrt(real(x)); }
real exp2(real x) { return r_pow(M_2, x); }
real pow(real x, real y) { return r_pow(x, y); }
real atan(real y, real x) { return r_atan2(y, x); }
#else
// GLSL's own cannot be redefined, so they are renamed below, and vectors need forms too.
#define M_NAME(name, ours) \
    vec2 ours(vec2 x) { return vec2(ours(x.x), ours(x.y)); } \
    vec3 ours(vec3 x) { return vec3(ours(x.xy), ours(x.z)); } \
    vec4 ours(vec4 x) { return vec4(ours(x.xy), ours(x.zw)); }
vec2 r_pow(vec2 x, vec2 y) { return vec2(r_pow(x.x, y.x), r_pow(x.y, y.y)); }
vec3 r_pow(vec3 x, vec3 y) { return vec3(r_pow(x.xy, y.xy), r_pow(x.z, y.z)); }
vec4 r_pow(vec4 x, vec4 y) { return vec4(r_pow(x.xy, y.xy), r_pow(x.zw, y.zw)); }
real r_atan(real y, real x) { return r_atan2(y, m_opaque(x)); }
real r_exp2(real x) { return r_pow(M_2, x); }
M_NAME(exp2, r_exp2)
#endif

M_NAME(exp, r_exp)
M_NAME(log, r_log)
M_NAME(log2, r_log2)
M_NAME(sin, r_sin)
M_NAME(cos, r_cos)
M_NAME(tan, r_tan)
M_NAME(asin, r_asin)
M_NAME(acos, r_acos)
M_NAME(atan, r_atan)
M_NAME(sinh, r_sinh)
M_NAME(cosh, r_cosh)
M_NAME(tanh, r_tanh)
M_NAME(asinh, r_asinh)
M_NAME(acosh, r_acosh)
M_NAME(atanh, r_atanh)

#if PREC != 64
#define exp r_exp
#define exp2 r_exp2
#define log r_log
#define log2 r_log2
#define sin r_sin
#define cos r_cos
#define tan r_tan
#define asin r_asin
#define acos r_acos
#define atan r_atan
#define sinh r_sinh
#define cosh r_cosh
#define tanh r_tanh
#define asinh r_asinh
#define acosh r_acosh
#define atanh r_atanh
#define pow r_pow
#endif
