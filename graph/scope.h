// The names that a graph's nodes can see: its own, then those of the graphs around it.

#ifndef NBITS_GRAPH_SCOPE_H_
#define NBITS_GRAPH_SCOPE_H_

#include <string>
#include <unordered_map>

namespace nbits::graph {

template <class T>
struct Scope {
  const Scope* outer = nullptr;
  std::unordered_map<std::string, T> own;

  // Returns null if the name is not defined.
  const T* Find(const std::string& name) const {
    if (const auto found = own.find(name); found != own.end()) return &found->second;
    return outer ? outer->Find(name) : nullptr;
  }
};

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_SCOPE_H_
