// Results in tests.

#ifndef NBITS_BASE_TESTING_H_
#define NBITS_BASE_TESTING_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "base/result.h"

namespace nbits {

// Returns the value. An error fails the test and ends it.
template <class T>
T Must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().ToString());
  return *std::move(result);
}

// Returns the error as users see it, or "ok".
template <class T>
std::string Complaint(const Result<T>& result) {
  return result ? "ok" : result.error().ToString();
}

}  // namespace nbits

#endif  // NBITS_BASE_TESTING_H_
