#pragma once

#include <string>

#include "core/base/bytes.hpp"

namespace pmuprof {

/// Throws an Error that says what the file `name`, which begins with `start`, looks like.
[[noreturn]] void reject_other_format(const std::string& name, Bytes start);

}  // namespace pmuprof
