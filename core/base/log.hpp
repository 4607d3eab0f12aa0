#pragma once

#include <string_view>

namespace pmuprof {

/// Turns the debug log on standard error on or off (`--verbose`).
void set_verbose(bool verbose);
bool is_verbose();
void log_debug(std::string_view line);

}  // namespace pmuprof
