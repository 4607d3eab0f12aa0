#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/base/bytes.hpp"

namespace pmuprof {

/// Reads untrusted bytes from front to back. Going past the end yields zeros and empty spans and
/// clears `ok()` for good, so a parser checks once, when it has finished.
class Cursor {
 public:
  explicit Cursor(Bytes bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::size_t remaining() const { return static_cast<std::size_t>(end_ - next_); }

  template <typename T>
  T read() {
    const Bytes from = bytes(sizeof(T));
    return from.empty() ? T{} : load<T>(from.data());
  }

  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }

  Bytes bytes(std::uint64_t size) {
    if (size > remaining()) [[unlikely]] {
      fail();
      return {};
    }
    next_ += size;
    return {next_ - size, size};
  }

  void skip(std::uint64_t size) { bytes(size); }
  /// What is left, without taking it.
  [[nodiscard]] Bytes ahead() const { return {next_, remaining()}; }
  Bytes rest() { return bytes(remaining()); }

  /// `count` values in place. Fails if they are not aligned.
  template <typename T>
  std::span<const T> array(std::uint64_t count) {
    if (count == 0) return {};
    if (count > remaining() / sizeof(T) || !is_aligned(next_, alignof(T))) [[unlikely]] {
      fail();
      return {};
    }
    return {reinterpret_cast<const T*>(bytes(count * sizeof(T)).data()), count};
  }

  /// A field of `size` bytes, up to its first NUL.
  std::string_view text(std::uint64_t size) {
    const Bytes field = bytes(size);
    const std::string_view padded(reinterpret_cast<const char*>(field.data()), field.size());
    return padded.substr(0, padded.find('\0'));
  }

  /// Text up to a NUL, which is taken too.
  std::string_view terminated_text() { return text(Cursor(ahead()).text(remaining()).size() + 1); }

  void fail() {
    ok_ = false;
    next_ = end_;
  }

  static bool is_aligned(const std::byte* at, std::size_t alignment) {
    return reinterpret_cast<std::uintptr_t>(at) % alignment == 0;
  }

 private:
  const std::byte* next_;
  const std::byte* end_;
  bool ok_ = true;
};

}  // namespace pmuprof
