#include "conformance/generate/sizes.h"

#include <numeric>
#include <set>

namespace nbits::conformance {

std::vector<int64_t> PowersOfTwo(int first, int last) {
  std::vector<int64_t> powers;
  for (int i = first; i <= last; ++i) powers.push_back(int64_t{1} << i);
  return powers;
}

int64_t Indivisible(int64_t n) {
  while (std::gcd(n, 2 * 3 * 5 * 7) != 1) ++n;
  return n;
}

std::vector<int64_t> SmallerSizes(int64_t size, int64_t least) {
  std::set<int64_t> sizes = {least,        least + 1, least + 2, size / 2,
                             size / 2 + 1, size - 16, size - 1};
  std::erase_if(sizes, [&](int64_t smaller) { return smaller < least || smaller >= size; });
  return {sizes.begin(), sizes.end()};
}

std::vector<Dims> SmallerShapes(const Dims& dims) {
  std::vector<Dims> shapes;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims.size() > 1) {
      shapes.push_back(dims);
      shapes.back().erase(shapes.back().begin() + axis);
    }
    for (const int64_t size : SmallerSizes(dims[axis], 1)) shapes.emplace_back(dims)[axis] = size;
  }
  return shapes;
}

}  // namespace nbits::conformance
