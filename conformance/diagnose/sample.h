// Takes a few of many items.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_SAMPLE_H_
#define NBITS_CONFORMANCE_DIAGNOSE_SAMPLE_H_

#include <algorithm>
#include <cstddef>
#include <vector>

namespace nbits::conformance {

// Returns up to `count` of the items, evenly spread and in their order.
template <class T>
std::vector<T> Sample(const std::vector<T>& items, size_t count) {
  count = std::min(count, items.size());
  std::vector<T> sample;
  sample.reserve(count);
  for (size_t i = 0; i < count; ++i) sample.push_back(items[i * items.size() / count]);
  return sample;
}

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_SAMPLE_H_
