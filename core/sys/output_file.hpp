#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/bytes.hpp"
#include "core/base/non_movable.hpp"
#include "core/base/unique_fd.hpp"
#include "core/sys/output_claim.hpp"

namespace pmuprof {

/// A private file that takes its name only when published, and vanishes if it never is.
/// A device such as /dev/null is written to as it is.
class OutputFile : NonMovable {
 public:
  /// Throws Error if `path` cannot be written, or if another OutputFile is writing it.
  explicit OutputFile(const std::string& path);
  ~OutputFile();

  /// Moves a file that has the name to NAME.old, and takes the name.
  void publish();
  /// Returns how many bytes it wrote. If those are not all, errno says why.
  [[nodiscard]] std::size_t write_at(std::uint64_t offset, Bytes bytes);

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  void open_device();
  void create_draft();

  std::string path_;
  std::string draft_path_;            ///< Empty once published, and for a device.
  std::optional<OutputClaim> claim_;  ///< Until it is published.
  UniqueFd fd_;
  std::uint64_t size_limit_ = UINT64_MAX;
};

}  // namespace pmuprof
