#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "core/base/bytes.hpp"

namespace pmuprof {

/// The hash that a linker stamps on a binary, cut to the 20 bytes that recordings hold.
class BuildId {
 public:
  static constexpr std::size_t kMaxSize = 20;

  BuildId() = default;
  explicit BuildId(Bytes bytes) : size_(std::min(bytes.size(), kMaxSize)) {
    std::copy_n(bytes.begin(), size_, bytes_.begin());
  }

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] Bytes bytes() const { return {bytes_.data(), size_}; }

  [[nodiscard]] std::string hex() const;

  /// Ignores length, because older files pad a short id with zeros and do not say so.
  bool operator==(const BuildId& other) const { return bytes_ == other.bytes_; }

 private:
  std::array<std::byte, kMaxSize> bytes_{};
  std::size_t size_ = 0;
};

}  // namespace pmuprof
