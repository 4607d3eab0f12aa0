#pragma once

#include <cstddef>
#include <iterator>
#include <vector>

namespace pmuprof {

/// A hint for memory that has not been touched yet. A large table is quicker to fill and to search
/// in huge pages, above all in a virtual machine.
void prefer_huge_pages(void* start, std::size_t bytes);

template <typename T>
[[gnu::noinline]] void reserve_in_huge_pages(std::vector<T>& table, std::size_t capacity) {
  std::vector<T> larger;
  larger.reserve(capacity);
  prefer_huge_pages(larger.data(), capacity * sizeof(T));
  larger.assign(std::make_move_iterator(table.begin()), std::make_move_iterator(table.end()));
  table.swap(larger);
}

}  // namespace pmuprof
