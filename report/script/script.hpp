// Every sample of a recording as text, written as it is read.
#pragma once

#include <iosfwd>
#include <optional>

#include "report/replay/replay.hpp"
#include "report/resolve/filter.hpp"
#include "report/script/fields.hpp"

namespace pmuprof {

class SystemFiles;

struct ScriptOptions {
  ReplayOptions input;
  Filter filter;  ///< Call chains show inlined calls if it matches them.
  FieldChoice fields;
  bool nanoseconds = false;
  bool hide_stacks = false;
  bool header = false;
  bool header_only = false;
  bool whole_source_paths = false;
  enum class Times : std::uint8_t { kAbsolute, kSinceFirst, kSincePrevious };
  Times times = Times::kAbsolute;
  std::string event;                         ///< Only its samples; empty for all.
  std::vector<std::uint32_t> shown_records;  ///< The types to print beside samples.
  bool dumps_records = false;                ///< All of them, with their bytes.
  std::optional<std::uint64_t> most_frames;  ///< Of a call chain, not counting inlined calls.
};

/// Stops early if `out` fails. Returns what is missing or in doubt.
Warnings write_script(const ScriptOptions& options, const SystemFiles& system, std::ostream& out);

}  // namespace pmuprof
