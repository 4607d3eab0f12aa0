// Padded text and numbers, appended in place with no format string to interpret for each sample.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace pmuprof {

/// Unlike std::string, it appends without a call into the library, and lends out unwritten room.
class TextBuffer {
 public:
  TextBuffer() { reserve(kFirstCapacity); }

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Valid until it next grows.
  [[nodiscard]] std::string_view view() const { return {text_.get(), size_}; }
  void clear() { size_ = 0; }

  /// Only what is written takes memory.
  [[gnu::noinline]] void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    auto larger = std::make_unique_for_overwrite<char[]>(capacity);
    std::copy_n(text_.get(), size_, larger.get());
    text_ = std::move(larger);
    capacity_ = capacity;
  }

  /// Adds `length` characters for the caller to write, who may scribble on kSlack more.
  [[gnu::always_inline]] char* extend(std::size_t length) {
    if (size_ + length + kSlack > capacity_) reserve(2 * (size_ + length + kSlack));
    return &text_[std::exchange(size_, size_ + length)];
  }

  [[gnu::always_inline]] TextBuffer& operator+=(char character) {
    *extend(1) = character;
    return *this;
  }

  [[gnu::always_inline]] TextBuffer& operator+=(std::string_view text) {
    std::copy_n(text.data(), text.size(), extend(text.size()));
    return *this;
  }

  /// Adds spaces if it is shorter than `size`.
  void pad_to(std::size_t size) {
    if (const std::size_t missing = size - std::min(size, size_); missing > 0)
      std::memset(extend(missing), ' ', missing);
  }

  static constexpr std::size_t kSlack = 16;

 private:
  static constexpr std::size_t kFirstCapacity = 256;

  std::unique_ptr<char[]> text_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

inline void append_right(TextBuffer& out, std::string_view text, std::size_t width) {
  if (text.size() < width) out.pad_to(out.size() + width - text.size());
  out += text;
}

/// Writes them backwards from `end`, and returns where they start.
inline char* write_decimal_digits(char* end, std::uint64_t number) {
  static constexpr auto kPairs = [] {
    std::array<char, 200> pairs{};
    for (std::size_t i = 0; i < pairs.size(); ++i)
      pairs[i] = static_cast<char>('0' + (i % 2 == 0 ? i / 20 : i / 2 % 10));
    return pairs;
  }();
  for (; number >= 100; number /= 100) std::memcpy(end -= 2, &kPairs[number % 100 * 2], 2);
  *--end = kPairs[(number * 2) + 1];
  if (number >= 10) *--end = kPairs[number * 2];
  return end;
}

/// Adds room for a number that is `length` long, filled on its left to `kWidth`. Returns its end.
template <std::size_t kWidth>
  requires(kWidth <= TextBuffer::kSlack)
[[gnu::always_inline]] inline char* extend_padded(TextBuffer& out, std::size_t length, char fill) {
  char* const start = out.extend(std::max(length, kWidth));
  std::memset(start, fill, TextBuffer::kSlack);
  return start + std::max(length, kWidth);
}

template <std::size_t kWidth = 0, std::integral Number>
[[gnu::always_inline]] inline void append_decimal(TextBuffer& out, Number number, char fill = ' ') {
  const bool is_negative = std::cmp_less(number, 0);
  const auto bits = static_cast<std::uint64_t>(number);
  const std::uint64_t size = is_negative ? -bits : bits;
  // A number that is shorter than its column needs no exact count.
  std::size_t digits = 1;
  std::uint64_t power = 1;
  for (; digits < kWidth && !is_negative; power *= 10) ++digits;
  for (const std::uint64_t bound = size / 10; power <= bound; power *= 10) ++digits;
  char* const first =
      write_decimal_digits(extend_padded<kWidth>(out, digits + (is_negative ? 1 : 0), fill), size);
  if (is_negative) first[-1] = '-';
}

inline constexpr std::size_t kAddressWidth = 16;

template <std::size_t kWidth = 0>
void append_hex(TextBuffer& out, std::uint64_t number) {
  const std::size_t digits = (static_cast<std::size_t>(std::bit_width(number | 1U)) + 3) / 4;
  char* digit = extend_padded<kWidth>(out, digits, ' ');
  for (bool more = true; more; more = (number /= 16) != 0)
    *--digit = "0123456789abcdef"[number % 16];
}

}  // namespace pmuprof
