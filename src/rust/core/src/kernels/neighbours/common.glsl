// What the search and the merge share. Each query has a row in every table, and a table's columns
// are `batch` cells apart.

layout(push_constant) uniform Arguments {
    // Tiles of rows: see `Tiles`. `order` has the index of the point at each place.
    Ptr queries, points, order;
    // Each query's list is a heap with its worst entry first. One more column of `indices` tells
    // whether a candidate was lost.
    Ptr scores, indices;
    // The points that have beaten a list's worst entry since the last merge, and how many did.
    Ptr candidate_scores, candidate_places, counts;
    uint batch, query_count, point_count, slices;
    uint list_length, room;
    // The first tile of points in this stage. A merge that has 0 here empties the lists.
    uint stage;
    uint first_group;
};

layout(buffer_reference, buffer_reference_align = 4) buffer Whole { uint value; };
layout(buffer_reference, buffer_reference_align = PREC / 8) buffer Score { real value; };

#define SCORE_OF(table, query, slot) Score(cell(table, query, slot, batch, CELL_BYTES)).value
#define WHOLE_OF(table, query, slot) Whole(cell(table, query, slot, batch, 4u)).value

bool is_before(real score, uint index, real other_score, uint other_index) {
    return score < other_score || score == other_score && index < other_index;
}
