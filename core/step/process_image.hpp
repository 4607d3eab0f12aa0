#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "arch/base/operation.hpp"
#include "core/base/bytes.hpp"
#include "core/base/unique_fd.hpp"
#include "core/sys/system_files.hpp"
#include "core/tracee/mapping.hpp"

namespace pmuprof {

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
