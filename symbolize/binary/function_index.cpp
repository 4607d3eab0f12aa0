#include "symbolize/binary/function_index.hpp"

#include <algorithm>

#include "core/perfdata/records/cursor.hpp"
#include "symbolize/elf/binary_cache.hpp"

namespace pmuprof {

std::optional<FunctionIndex> FunctionIndex::of(std::optional<CachedBytes> image) {
  if (!image || !checked_contents(image->bytes())) return std::nullopt;
  FunctionIndex index;
  index.cached_ = std::move(image);
  return index.find_parts() ? std::optional(std::move(index)) : std::nullopt;
}

bool FunctionIndex::find_parts() {
  const Bytes image = bytes();
  Cursor in(image);
  header_ = in.read<Header>();
  bounds_ = in.array<std::uint64_t>(header_.count);
  entries_ = in.array<Entry>(header_.count);
  buckets_ = in.array<std::uint32_t>(header_.buckets);
  if (!in.ok() || header_.count == 0 || buckets_.empty() || header_.bucket_bits >= 64) return false;
  names_ = {reinterpret_cast<const char*>(image.last(in.remaining()).data()), in.remaining()};
  return true;
}

FunctionIndex FunctionIndex::make(std::vector<std::uint64_t> bounds, const Finder& find) {
  bounds.push_back(0);
  std::ranges::sort(bounds);
  bounds.erase(std::ranges::unique(bounds).begin(), bounds.end());
  std::vector<std::uint64_t> kept;
  std::vector<Entry> entries;
  std::string names;
  for (const std::uint64_t bound : bounds) {
    const std::optional<Symbol> symbol = find(bound);
    // An entry says where its function ends, so the gap after it needs none.
    if (!symbol && !entries.empty() && bound - entries.back().start >= entries.back().size)
      continue;
    const Symbol found = symbol.value_or(Symbol{});
    kept.push_back(bound);
    entries.push_back({found.start, found.size, static_cast<std::uint32_t>(names.size()),
                       static_cast<std::uint32_t>(found.name.size()), found.binding,
                       found.open_ended, found.is_resolver});
    names += found.name;
  }
  Header header{.count = kept.size(), .base = kept[std::min<std::size_t>(1, kept.size() - 1)]};
  const std::uint64_t span = kept.back() - header.base;
  while (span >> header.bucket_bits > kept.size() / 4 + 1) ++header.bucket_bits;
  std::vector<std::uint32_t> buckets;
  for (std::uint64_t bucket = 0; bucket <= span >> header.bucket_bits; ++bucket) {
    const auto after = std::ranges::upper_bound(kept, header.base + (bucket << header.bucket_bits));
    buckets.push_back(static_cast<std::uint32_t>(after - kept.begin() - 1));
  }
  header.buckets = static_cast<std::uint32_t>(buckets.size());
  FunctionIndex index;
  ByteBuffer& image = index.made_;
  append(image, bytes_of(header));
  append(image, std::as_bytes(std::span(kept)));
  append(image, std::as_bytes(std::span(entries)));
  append(image, std::as_bytes(std::span(buckets)));
  append(image, std::as_bytes(std::span(names)));
  append_checksum(image);
  index.find_parts();
  return index;
}

std::optional<Symbol> FunctionIndex::find(std::uint64_t address) const {
  const auto bound_of = [this](std::uint64_t bucket) {
    return std::min<std::size_t>(bucket < buckets_.size() ? buckets_[bucket] : SIZE_MAX,
                                 bounds_.size() - 1);
  };
  const std::uint64_t bucket = (address - header_.base) >> header_.bucket_bits;
  std::size_t first = address < header_.base ? 0 : bound_of(bucket);
  const std::size_t last = address < header_.base ? 0 : std::max(first, bound_of(bucket + 1));
  __builtin_prefetch(&entries_[first]);
  __builtin_prefetch(&entries_[last]);
  // Unlike upper_bound, it has no branch to mispredict at each step.
  for (std::size_t left = last - first + 1; left > 1; left -= left / 2)
    first += bounds_[first + (left / 2)] <= address ? left / 2 : 0;
  const Entry& entry = entries_[first];
  return address - entry.start < entry.size ? symbol_of(entry) : std::nullopt;
}

std::vector<Symbol> FunctionIndex::all() const {
  std::vector<Symbol> symbols;
  for (const Entry& entry : entries_) {
    if (const std::optional<Symbol> symbol = symbol_of(entry)) symbols.push_back(*symbol);
  }
  return symbols;
}

inline std::optional<Symbol> FunctionIndex::symbol_of(const Entry& entry) const {
  if (entry.size == 0 || entry.name_at > names_.size()) return std::nullopt;
  return Symbol{entry.start,
                entry.size,
                names_.substr(entry.name_at, entry.name_size),
                entry.binding,
                entry.open_ended != 0,
                entry.is_resolver != 0};
}

}  // namespace pmuprof
