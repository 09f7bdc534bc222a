// One pass of a merge sort, on sorted runs of `width` rows. Each cell of a merged run finds by
// bisection how many of the cells before it came from the first half. Missing values go last.
#define PRECEDES(b, a) (isnan(a) ? !isnan(b) : b < a)
int first = int(uint(i) & ~(2u * uint(width) - 1u)), place = i - first;
int second = first + min(int(width), x_nrow - first);
int first_size = second - first, second_size = min(int(width), x_nrow - second);
int low = max(0, place - second_size), high = min(place, first_size);
while (low < high) {
    int middle = (low + high) / 2;
    real early = x(first + middle, j), late = x(second + place - middle - 1, j);
    if (PRECEDES(late, early)) high = middle;
    else low = middle + 1;
}
real a = x(first + low, j), b = x(second + place - low, j);
return low == first_size || (place - low < second_size && PRECEDES(b, a)) ? b : a;
