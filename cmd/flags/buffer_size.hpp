#pragma once

#include <cstdint>
#include <string_view>

namespace pmuprof {

/// The value of `-m`, in pages: a number of them, or a size ending in K, M or G, rounded up to a
/// power of two.
std::uint64_t parse_ring_pages(std::string_view text, std::size_t page_size);

}  // namespace pmuprof
