#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "symbolize/base/symbol_table.hpp"
#include "symbolize/base/user_cache.hpp"

namespace pmuprof {

/// The function at each address of a binary, in a form that can be searched in place in the cache.
class FunctionIndex {
 public:
  using Finder = std::function<std::optional<Symbol>(std::uint64_t address)>;

  /// Nothing if the bytes are not those of an index.
  static std::optional<FunctionIndex> of(std::optional<CachedBytes> image);
  /// `bounds` are all the addresses at which the answer of `find` may change.
  static FunctionIndex make(std::vector<std::uint64_t> bounds, const Finder& find);

  /// Its name lasts as long as this does.
  [[nodiscard]] std::optional<Symbol> find(std::uint64_t address) const;
  /// By address. One that holds others is there more than once.
  [[nodiscard]] std::vector<Symbol> all() const;
  [[nodiscard]] Bytes bytes() const { return cached_ ? cached_->bytes() : Bytes(made_); }

 private:
  /// The file is a Header, its count of bounds, as many of these, the buckets, the names, and a
  /// CRC-32 of all that.
  struct Entry {
    std::uint64_t start = 0;
    std::uint64_t size = 0;  ///< 0 where there is no function.
    std::uint32_t name_at = 0;
    std::uint32_t name_size = 0;
    SymbolBinding binding = SymbolBinding::kLocal;
    std::uint8_t open_ended = 0;
    std::uint16_t is_resolver = 0;
    std::uint32_t unused = 0;
  };

  /// Buckets divide the addresses from `base` on evenly, so that a search starts near its end.
  struct Header {
    std::uint64_t count = 0;
    std::uint64_t base = 0;
    std::uint32_t bucket_bits = 0;
    std::uint32_t buckets = 0;
  };

  FunctionIndex() = default;
  /// False if the bytes are not those of an index.
  bool find_parts();
  [[nodiscard]] std::optional<Symbol> symbol_of(const Entry& entry) const;

  std::optional<CachedBytes> cached_;
  ByteBuffer made_;
  std::span<const std::uint64_t> bounds_;
  std::span<const Entry> entries_;
  Header header_;
  std::span<const std::uint32_t> buckets_;  ///< The last bound at or before the start of each.
  std::string_view names_;
};

}  // namespace pmuprof
