#pragma once

#include <optional>

#include "cmd/flags/flags.hpp"
#include "core/plan/record_options.hpp"

namespace pmuprof {

/// -D, --control, --duration, --max-size, --switch-output, --switch-max-files and --overwrite.
void declare_session_flags(Flags& flags, RecordOptions& options);

std::uint64_t parse_max_size(const std::string& text);

void declare_control_flag(Flags& flags, std::optional<ControlOptions>& control);

}  // namespace pmuprof
