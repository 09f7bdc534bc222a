// Moves each query's candidates into its list, with a thread to a query.

layout(local_size_x = THREADS) in;

#if PREC == 64
#define BEYOND 1e300lf
#else
#define BEYOND 1e38
#endif

// Puts an entry in the place of the worst one.
void replace_worst(uint query, real score, uint index) {
    uint slot = 0u;
    for (uint child = 1u; child < list_length; child = 2u * slot + 1u) {
        uint other = min(child + 1u, list_length - 1u);
        real child_score = SCORE_OF(scores, query, child), other_score = SCORE_OF(scores, query, other);
        uint child_index = WHOLE_OF(indices, query, child), other_index = WHOLE_OF(indices, query, other);
        if (is_before(child_score, child_index, other_score, other_index)) {
            child = other;
            child_score = other_score;
            child_index = other_index;
        }
        if (!is_before(score, index, child_score, child_index)) break;
        SCORE_OF(scores, query, slot) = child_score;
        WHOLE_OF(indices, query, slot) = child_index;
        slot = child;
    }
    SCORE_OF(scores, query, slot) = score;
    WHOLE_OF(indices, query, slot) = index;
}

void main() {
    uint query = (first_group + group_index()) * THREADS + gl_LocalInvocationIndex;
    if (query >= batch) return;
    uint count = WHOLE_OF(counts, query, 0u);
    WHOLE_OF(counts, query, 0u) = 0u;
    if (stage == 0u) {
        for (uint slot = 0u; slot < list_length; slot++) {
            // No point beats the lists of the rows that only fill a tile.
            SCORE_OF(scores, query, slot) = query < query_count ? BEYOND : -BEYOND;
            WHOLE_OF(indices, query, slot) = ~0u;
        }
        WHOLE_OF(indices, query, list_length) = 0u;
        return;
    }
    if (count > room) WHOLE_OF(indices, query, list_length) = 1u;
    for (uint slot = 0u; slot < min(count, room); slot++) {
        real score = SCORE_OF(candidate_scores, query, slot);
        uint index = WHOLE_OF(order, WHOLE_OF(candidate_places, query, slot), 0u);
        if (is_before(score, index, SCORE_OF(scores, query, 0u), WHOLE_OF(indices, query, 0u))) {
            replace_worst(query, score, index);
        }
    }
}
