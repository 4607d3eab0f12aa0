// Recording into perf.data, through the stages that make a file readable without its binaries.
#pragma once

#include "core/perfdata/write/writer.hpp"
#include "core/recorder/tracer.hpp"

namespace pmuprof {

RecordResult record_to_file(Kernel& kernel, RecordOptions options, const OutputOptions& output,
                            const RecordListener& listener);
RecordResult record_to_sink(Kernel& kernel, const RecordOptions& options, RecordSink& sink,
                            const RecordListener& listener);
RecordResult trace_to_file(Kernel& kernel, const TraceOptions& options, const OutputOptions& output,
                           const RecordListener& listener);

}  // namespace pmuprof
