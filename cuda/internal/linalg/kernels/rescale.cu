// Multiplies each row of an array by a Scaled of its own. A number that is not finite stays.

struct Args {
  T* x;
  const Scaled* scales;
  Divisor columns;
  Index rows;
};

KERNEL {
  EACH_THREAD(item, p.rows * p.columns.value) {
    Index row = item;
    p.columns.split(row);
    Scaled element = p.scales[row];
    if (isFinite(p.x[item])) element.multiply(p.x[item]), p.x[item] = element.value();
  }
}
