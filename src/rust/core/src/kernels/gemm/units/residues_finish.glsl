// Recombines a cell's residues into the exact integer sum, and rounds that once to a double.

uvec2 finite_sum(uint i, uint j, int unit) {
    int limbs[WIDE], turns = 1 << 17;
    [[unroll]] for (int l = 0; l < WIDE; l++) limbs[l] = 0;
    [[unroll]] for (int m = 0; m < COUNT; m++) {
        int residue = int((uint(sum_of(m, i, j)) + (uint(MODULUS[m]) << 22)) % uint(MODULUS[m]));
        turns += residue * SHARE[m];
        [[unroll]] for (int l = 0; l < WIDE; l++) limbs[l] += residue * BASIS[m * WIDE + l];
    }
    // The multiple of the moduli's product that is nearest to the sum comes off it.
    turns >>= 18;
    int carry = 0;
    [[unroll]] for (int l = 0; l < WIDE; l++) {
        carry += limbs[l] - turns * PRODUCT[l];
        limbs[l] = carry & 0xFFFF;
        carry >>= 16;
    }
    bool negative = limbs[WIDE - 1] >= 0x8000;
    carry = int(negative);
    [[unroll]] for (int l = 0; l < WIDE; l++) {
        carry += negative ? limbs[l] ^ 0xFFFF : limbs[l];
        limbs[l] = carry & 0xFFFF;
        carry >>= 16;
    }

    // The highest three words, from the first that is not zero, and whether any is below them.
    uvec3 head = uvec3(0);
    uint lost = 0;
    int at = WIDE / 2 + WIDE % 2;
    [[unroll]] for (int w = (WIDE - 1) / 2; w >= 0; w--) {
        uint word = uint(limbs[2 * w]) | (2 * w + 1 < WIDE ? uint(limbs[min(2 * w + 1, WIDE - 1)]) << 16 : 0u);
        if (head.z == 0) {
            head = uvec3(word, head.xy);
            at = w;
        } else {
            lost |= word;
        }
    }
    int shift = findMSB(head.z) + 1;
    uvec2 digits = uvec2(bits_from(head.xy, shift), bits_from(head.yz, shift));
    digits.x |= uint((lost | bits_from(head.x, shift - 32)) != 0);
    return nearest(negative ? SIGN : 0u, digits, unit + 32 * at + shift);
}

void main() {
    uint i = gl_GlobalInvocationID.x, j = gl_GlobalInvocationID.y;
    if (!wanted(i, j)) return;
    uvec4 row = record(row_records, i), col = record(col_records, j);
    uint flags = row.w | col.w, infinities = infinite_count(row) + infinite_count(col);
    uvec2 sum = NOT_A_NUMBER;
    if ((flags & HAS_NAN) != 0) {
        sum.x = (flags & HAS_NA) != 0 ? NA_PAYLOAD : 0u;
    } else if (infinities > 0) {
        // Each infinite entry has voted with the sign of its term, or not at all if it met a zero.
        int votes = sum_of(COUNT, i, j) + sum_of(COUNT + 1, i, j);
        if (abs(votes) == infinities) sum.y = votes < 0 ? SIGN | INFINITE : INFINITE;
    } else {
        sum = finite_sum(i, j, int(row.x) + int(col.x) - 2 * PLACES);
    }

    Double target = Double(cell(c, i, j, c_ld, 8u));
    const uvec2 ZERO = uvec2(0), ONE = uvec2(0, 0x3FF00000u);
#if HAS_FP64
    // The device's own arithmetic is the second choice, since it may flush denormals.
    if (alpha != ONE || (beta != ZERO && beta != ONE)) {
        double value = packDouble2x32(sum) * packDouble2x32(alpha);
        if (beta != ZERO) value += packDouble2x32(beta) * packDouble2x32(target.bits);
        target.bits = unpackDouble2x32(value);
        return;
    }
#endif
    target.bits = beta != ZERO ? sum_of_doubles(sum, target.bits) : sum;
}
