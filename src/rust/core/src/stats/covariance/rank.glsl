// A cell's rank is midway between the first and the last place of its value in the sorted column.
real value = x(i, j);
if (isnan(value)) return value;
int below = 0, through = 0;
for (int reach = 1 << findMSB(x_nrow); reach > 0; reach /= 2) {
    if (sorted(below + reach - 1, j) < value) below += reach;
    if (sorted(through + reach - 1, j) <= value) through += reach;
}
return (real(below) + real(through) + 1) / 2;
