// Padded text and numbers, appended with no format string to interpret for each sample.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace pmuprof {

inline void append_right(std::string& out, std::string_view text, std::size_t width,
                         char fill = ' ') {
  if (text.size() < width) out.append(width - text.size(), fill);
  out += text;
}

template <std::integral Number>
void append_decimal(std::string& out, Number number, std::size_t width = 0, char fill = ' ') {
  std::array<char, 24> digits{};
  const char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  append_right(out, {digits.data(), end}, width, fill);
}

inline constexpr std::size_t kAddressWidth = 16;

inline void append_hex(std::string& out, std::uint64_t number, std::size_t width = 0) {
  std::array<char, kAddressWidth> digits{};
  const char* const end =
      std::to_chars(digits.data(), digits.data() + digits.size(), number, 16).ptr;
  append_right(out, {digits.data(), end}, width);
}

}  // namespace pmuprof
