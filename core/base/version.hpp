#pragma once

#include <string_view>

namespace pmuprof {

std::string_view version();

}  // namespace pmuprof
