#include "cmd/flags/buffer_size.hpp"

#include <bit>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {

std::uint64_t parse_ring_pages(std::string_view text, std::size_t page_size) {
  constexpr std::string_view kSuffixes = "BKMGbkmg";
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 32;
  const std::size_t suffix = kSuffixes.find(text.back());
  const bool is_size = suffix != std::string_view::npos;
  const std::uint64_t unit = is_size ? std::uint64_t{1} << (10 * (suffix % 4)) : page_size;
  const std::uint64_t count = parse_unsigned(text.substr(0, text.size() - is_size)).value_or(0);
  if (count == 0 || count > kMostBytes / unit) {
    throw UsageError(fmt::format("-m takes a number of pages or a size up to 4G, not '{}'", text));
  }
  return std::bit_ceil(((count * unit) + page_size - 1) / page_size);
}

}  // namespace pmuprof
