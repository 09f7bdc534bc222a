// The terms of ecologists' indices, for distance.glsl. Each index is made of two sums, which take
// their terms in the same order. So rows with nothing in common are exactly as far apart as can be.

#define EUCLIDEAN 0
#define MANHATTAN 1
#define GOWER 2
#define ALTERNATIVE_GOWER 3
#define BRAY_CURTIS 4
#define JACCARD 5
#define MEAN_CANBERRA 6
#define CLARK 7

// Each step is `precise`, since a driver would otherwise fuse a product or a quotient with a sum.
void add_community_term(real u, real v, inout real sum_so_far, inout real total_so_far) {
    precise real gap = abs(u - v), sum = sum_so_far, total = total_so_far;
#if INDEX == MEAN_CANBERRA || INDEX == CLARK
    if (gap != 0) gap = gap == u + v ? real(1) : gap / (u + v);
#endif
#if INDEX == EUCLIDEAN || INDEX == CLARK
    sum += gap * gap;
#else
    sum += gap;
#endif
#if INDEX == BRAY_CURTIS || INDEX == JACCARD
    total += u + v;
#elif INDEX <= GOWER
    total += 1;
#else
    total += real(u + v > 0);
#endif
    sum_so_far = sum;
    total_so_far = total;
}

real community_index(real terms_sum, real total) {
    precise real sum = terms_sum;
    if (total == 0) return NA_REAL;
#if INDEX > MANHATTAN
    sum /= total;
#endif
#if INDEX == JACCARD
    sum = 2 * sum / (1 + sum);
#elif INDEX == EUCLIDEAN || INDEX == CLARK
    sum = sqrt(sum);
#endif
    return sum < 1e-15 ? real(0) : sum;
}
