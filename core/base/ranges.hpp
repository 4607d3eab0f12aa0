#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace pmuprof {

/// C++23's std::ranges::contains.
template <typename Range, typename Value, typename Projection = std::identity>
constexpr bool contains(const Range& range, const Value& value, Projection projection = {})
  requires requires { std::ranges::find(range, value, projection); }
{
  return std::ranges::find(range, value, projection) != std::ranges::end(range);
}

template <typename T>
void sort_unique(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace pmuprof
