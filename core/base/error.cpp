#include "core/base/error.hpp"

#include <cerrno>
#include <system_error>

namespace pmuprof {

std::string errno_text(int error) { return std::generic_category().message(error); }

void throw_errno(std::string_view action, std::string cure) {
  const int error = errno;
  throw Error(std::string(action) + ": " + errno_text(error), std::move(cure));
}

}  // namespace pmuprof
