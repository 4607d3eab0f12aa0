#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "symbolize/unwind/table_copy.hpp"

namespace pmuprof {

/// Reads the few pages of a file's code that unwinding has to see. It holds no descriptor.
class CodeReader {
 public:
  using Opener = std::function<std::optional<RegularFile>()>;
  static constexpr std::size_t kLongestRead = 64;

  /// `tables` must outlive it. `open` may be empty.
  CodeReader(const TableCopy& tables, Opener open) : tables_(&tables), open_(std::move(open)) {}

  /// Empty if the file is gone, or is no longer the one that the tables were copied from.
  Bytes from(ElfAddress address);
  /// The `size` bytes that end at `address`, or none.
  Bytes before(ElfAddress address, std::size_t size);

 private:
  const TableCopy* tables_;
  Opener open_;
  std::unordered_map<std::uint64_t, std::string> pages_;
};

}  // namespace pmuprof
