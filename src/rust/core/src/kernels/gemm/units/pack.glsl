// The start of the kernels that rewrite a factor as planes. Workgroups along y take a slice each.

layout(local_size_x = 256) in;

layout(push_constant) uniform Arguments {
    Ptr factor;
    uint line_step, term_step, lines, depth;
    uint vectors;  // whether a line's terms are adjacent, and aligned for vector loads
    Ptr packed, records;
    uint stride, planes, side;
};

layout(buffer_reference, buffer_reference_align = 16) buffer Chunk { uvec4 bits; };

Ptr entry(uint line, uint term, uint bytes) {
    return plus(factor, scaled(plus(times(line, line_step), times(term, term_step)), bytes));
}

// Where this workgroup's slice of a line starts.
Ptr slice_of(uint plane, uint line) {
    return cell(packed, line, plane * gl_NumWorkGroups.y + gl_WorkGroupID.y, stride, SLICE);
}

uvec4 record_of(uint line) { return Chunk(advance(records, min(line, lines - 1u), 16u)).bits; }
