#pragma once

#include "core/perfdata/write/writer.hpp"
#include "core/sys/kernel.hpp"
#include "report/counts/stat_result.hpp"

namespace pmuprof {

/// Writes the totals of one run as `perf stat record` does.
void write_stat_file(const Kernel& kernel, const StatResult& result, Writer& writer);

}  // namespace pmuprof
