#pragma once

#include <array>
#include <cstdio>
#include <memory>

#include "core/base/non_movable.hpp"
#include "core/base/unique_fd.hpp"

namespace pmuprof {

/// While it lives, what we or a command would write to the terminal goes to a file. It is shown at
/// the end.
class HeldOutput : NonMovable {
 public:
  HeldOutput();
  ~HeldOutput();

 private:
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  std::array<UniqueFd, 2> originals_;  ///< Standard output and error, if they were the terminal.
};

}  // namespace pmuprof
