// Vectors of 32-bit numbers.

layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };

uint word(Ptr words, uint at) { return Word(advance(words, at, 4u)).value; }
void set_word(Ptr words, uint at, uint value) { Word(advance(words, at, 4u)).value = value; }
