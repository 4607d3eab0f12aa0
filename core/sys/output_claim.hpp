// Keeps one recorder from renaming the file that another is writing.
#pragma once

#include <string>

#include "core/base/non_movable.hpp"
#include "core/base/unique_fd.hpp"

namespace pmuprof {

/// Marks the file as being written until `file` is closed. False if another has marked it. Where
/// the file system has no locks, nothing is marked.
bool mark_in_use(const UniqueFd& file);
/// Throws Error if the file at `path` is so marked.
void refuse_if_in_use(const std::string& path);

/// The sole right to give a file this name, for the time before that file has it.
class OutputClaim : NonMovable {
 public:
  /// Throws Error if another recorder has the claim.
  explicit OutputClaim(const std::string& path);
  ~OutputClaim();

 private:
  std::string lock_path_;
  UniqueFd lock_;
};

}  // namespace pmuprof
