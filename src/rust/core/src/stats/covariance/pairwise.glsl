// x counts the rows that a pair shares. The pair's own means are taken out of its sums over those
// rows, unless that would cancel more than six bits: such a pair is marked with NaN.
real n = x(i, j), sx = sum_x(i, j), sy = sum_y(i, j);
if (n < 2) return NA_REAL;
real vx = square_x(i, j) - sx * sx / n, vy = square_y(i, j) - sy * sy / n;
bool sound = vx > square_x(i, j) / 64 + 1e-25 && vy > square_y(i, j) / 64 + 1e-25;
if (!sound) return real(uintBitsToFloat(0x7FC00000u));
real joint = products(i, j) - sx * sy / n;
if (correlates == 0) return joint / (n - 1) * unit_x(i, 0) * unit_y(j, 0);
if (symmetric != 0 && i == j) return 1;
return clamp(joint / (sqrt(vx) * sqrt(vy)), real(-1), real(1));
