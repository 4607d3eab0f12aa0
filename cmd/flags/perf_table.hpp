// What becomes of each of perf's flags. The tables are those of pmuprof-perf(7).
#pragma once

#include "cmd/flags/flags.hpp"

namespace pmuprof {

struct PerfFlag {
  enum class Status : std::uint8_t { kWorks, kAccepted, kRefused };
  enum class Value : std::uint8_t { kNone, kRequired, kAfterEquals };

  std::vector<std::string> names;
  Status status = Status::kWorks;
  Value value = Value::kNone;  ///< Stated only for those that are accepted.
  std::string note;
};

inline constexpr std::string_view kPerfSubcommandsHeading = "Not in pmuprof";

std::string_view perf_manual_text();

/// The table under a heading, which is a subcommand's name; empty if there is none.
std::vector<PerfFlag> perf_flags(std::string_view heading);

/// Adds the flags that are accepted or refused. It leaves out those that `arguments` cannot hold,
/// as each slows the parser.
void declare_perf_flags(Flags& flags, std::string_view subcommand,
                        std::span<const std::string> arguments);

}  // namespace pmuprof
