#include "core/base/version.hpp"

namespace pmuprof {

std::string_view version() { return PMUPROF_VERSION; }

}  // namespace pmuprof
