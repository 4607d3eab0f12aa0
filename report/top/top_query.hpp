// `pmuprof top`: a recording on this thread, and its display on another.
#pragma once

#include <iosfwd>

#include "core/perfdata/write/writer.hpp"
#include "core/plan/record_options.hpp"
#include "report/profile/profile_query.hpp"
#include "report/profile/render/report_formats.hpp"

namespace pmuprof {

struct TopQuery : ProfileQuery {
  RecordOptions record;
  std::optional<OutputOptions> copy;  ///< A file to keep the recording in too.
  Nanos interval = kSecond;
  bool forgets = false;  ///< Each update shows only its own interval.
  RenderOptions render;
  std::ostream* text =
      nullptr;  ///< If given, each update is printed there, and there is no browser.
  std::optional<std::uint64_t> most_rows;  ///< Of that text.
};

struct TopResult {
  int exit_code = 0;
  Warnings warnings;
};

TopResult run_top(TopQuery query, Kernel& kernel);

}  // namespace pmuprof
