#include "cmd/flags/buffer_size.hpp"

#include <bit>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {

std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t unit,
                                        std::uint64_t most) {
  constexpr std::string_view kSuffixes = "BKMGbkmg";
  if (text.empty()) return std::nullopt;
  if (const std::size_t suffix = kSuffixes.find(text.back()); suffix != std::string_view::npos) {
    unit = std::uint64_t{1} << (10 * (suffix % 4));
    text.remove_suffix(1);
  }
  const std::uint64_t count = parse_unsigned(text).value_or(0);
  return count > 0 && count <= most / unit ? std::optional(count * unit) : std::nullopt;
}

std::uint64_t parse_ring_pages(std::string_view text, std::size_t page_size) {
  const auto bytes = parse_size(text, page_size, std::uint64_t{1} << 32);
  if (!bytes) {
    throw UsageError(fmt::format("-m takes a number of pages or a size up to 4G, not '{}'", text));
  }
  return std::bit_ceil((*bytes + page_size - 1) / page_size);
}

}  // namespace pmuprof
