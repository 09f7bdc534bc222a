// Ends a kernel that has found the correlation `r`. One that is doubtful is marked as infinite.
if (abs(r) > doubtful) return m_infinity();
return r >= perfect ? 1 : r <= -perfect ? -1 : r;
