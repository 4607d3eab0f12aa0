#include "core/base/build_id.hpp"

#include <fmt/format.h>

namespace pmuprof {

std::string BuildId::hex() const { return fmt::format("{:02x}", fmt::join(bytes(), "")); }

}  // namespace pmuprof
