// Padded text and numbers, appended with no format string to interpret for each sample.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace pmuprof {

inline void append_right(std::string& out, std::string_view text, std::size_t width,
                         char fill = ' ') {
  if (text.size() < width) out.append(width - text.size(), fill);
  out += text;
}

/// Digits and padding go in as one piece, since each append costs more than the digits do.
template <unsigned kBase, std::integral Number>
void append_number(std::string& out, Number number, std::size_t width, char fill) {
  std::array<char, 24> text{};
  text.fill(fill);
  auto start = text.end();
  const auto bits = static_cast<std::uint64_t>(number);
  std::uint64_t rest = std::cmp_less(number, 0) ? -bits : bits;
  for (; rest != 0 || start == text.end(); rest /= kBase)
    *--start = "0123456789abcdef"[rest % kBase];
  if (std::cmp_less(number, 0)) *--start = '-';
  start = std::min(start, text.end() - std::min(width, text.size()));
  out.append(start, static_cast<std::size_t>(text.end() - start));
}

template <std::integral Number>
void append_decimal(std::string& out, Number number, std::size_t width = 0, char fill = ' ') {
  append_number<10>(out, number, width, fill);
}

inline constexpr std::size_t kAddressWidth = 16;

inline void append_hex(std::string& out, std::uint64_t number, std::size_t width = 0) {
  append_number<16>(out, number, width, ' ');
}

}  // namespace pmuprof
