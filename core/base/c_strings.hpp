// Arrays of strings that end with a null pointer, as argv does.
#pragma once

#include <string>
#include <vector>

namespace pmuprof {

/// `array` may be null.
inline std::vector<std::string> strings_of(const char* const* array) {
  std::vector<std::string> strings;
  for (; array != nullptr && *array != nullptr; ++array) strings.emplace_back(*array);
  return strings;
}

inline std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace pmuprof
