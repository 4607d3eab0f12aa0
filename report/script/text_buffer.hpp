// Padded text and numbers, appended in place with no format string to interpret for each sample.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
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
  [[nodiscard]] std::span<char> chars() { return {text_.get(), size_}; }
  void clear() { size_ = 0; }
  void truncate(std::size_t size) { size_ = size; }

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

template <unsigned kBase>
std::size_t count_digits(std::uint64_t number) {
  if constexpr (kBase == 16) return (static_cast<std::size_t>(std::bit_width(number | 1U)) + 3) / 4;
  std::size_t digits = 1;
  for (std::uint64_t power = 1, bound = number / kBase; power <= bound; power *= kBase) ++digits;
  return digits;
}

template <unsigned kBase, std::size_t kWidth, std::integral Number>
  requires(kWidth <= TextBuffer::kSlack)
[[gnu::always_inline]] inline void append_number(TextBuffer& out, Number number, char fill) {
  const bool is_negative = std::cmp_less(number, 0);
  const auto bits = static_cast<std::uint64_t>(number);
  std::uint64_t rest = is_negative ? -bits : bits;
  const std::size_t length = std::max(count_digits<kBase>(rest) + (is_negative ? 1 : 0), kWidth);
  char* const start = out.extend(length);
  std::memset(start, fill, TextBuffer::kSlack);
  char* digit = start + length;
  for (bool more = true; more; more = (rest /= kBase) != 0)
    *--digit = "0123456789abcdef"[rest % kBase];
  if (is_negative) *--digit = '-';
}

template <std::size_t kWidth = 0, std::integral Number>
void append_decimal(TextBuffer& out, Number number, char fill = ' ') {
  append_number<10, kWidth>(out, number, fill);
}

inline constexpr std::size_t kAddressWidth = 16;

template <std::size_t kWidth = 0>
void append_hex(TextBuffer& out, std::uint64_t number) {
  append_number<16, kWidth>(out, number, ' ');
}

}  // namespace pmuprof
