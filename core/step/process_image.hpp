#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "arch/base/operation.hpp"
#include "core/base/bytes.hpp"
#include "core/base/unique_fd.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/sys/system_files.hpp"

namespace pmuprof {

struct TraceeMapping {
  Address start{};
  Address end{};
  FileOffset offset{};
  std::string path;
  InodeId inode;
  std::uint32_t protection = 0;
  std::uint32_t flags = 0;

  [[nodiscard]] bool is_code() const;
  [[nodiscard]] bool is_writable() const;
  /// Whether only this address space's own threads can change what is read from it.
  [[nodiscard]] bool is_private() const;
  [[nodiscard]] bool same_as(const TraceeMapping& other) const;
};

/// An address space, which threads and vforked children share.
class ProcessImage {
 public:
  ProcessImage(const SystemFiles& files, Tid tid);

  /// Reads the maps again, through any live thread. Returns the code that is new.
  std::vector<TraceeMapping> refresh(Tid tid);
  [[nodiscard]] const std::vector<TraceeMapping>& mappings() const { return mappings_; }
  [[nodiscard]] const TraceeMapping* mapping_at(Address address) const;

  /// Returns the front of `buffer` that could be filled.
  [[nodiscard]] Bytes read(Address address, std::span<std::byte> buffer) const;
  /// Null if `code` starts with no known instruction. Valid until `address` is decoded again.
  const Operation* decode(Address address, Bytes code);

 private:
  struct Decoded {
    std::array<std::byte, kLongestInstruction> code{};
    std::unique_ptr<Operation> operation;
  };

  const SystemFiles* files_;
  UniqueFd memory_;
  std::vector<TraceeMapping> mappings_;  ///< In address order.
  std::unordered_map<Address, Decoded> decoded_;
};

}  // namespace pmuprof
