// Which part of a trace a view shows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pmuprof {

struct TraceFilter {
  std::string function;           ///< Only while it runs.
  std::vector<std::string> dsos;  ///< Only code in these binaries.
  /// These two are for the calls alone.
  std::optional<std::uint64_t> depth;
  bool shows_start_up = false;   ///< What runs before main, and the dynamic loader's inner calls.
  bool begins_anywhere = false;  ///< The calls are of one function, which main need not precede.
};

}  // namespace pmuprof
