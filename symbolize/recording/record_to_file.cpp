#include "symbolize/recording/record_to_file.hpp"

#include "symbolize/function_finder.hpp"
#include "symbolize/recording/map_corrector.hpp"
#include "symbolize/stored/name_keeper.hpp"
#include "symbolize/unwind/unwind_stage.hpp"

namespace pmuprof {

RecordResult record_to_file(Kernel& kernel, RecordOptions options, const OutputOptions& output,
                            const RecordListener& listener) {
  if (output.path == "-") options.target.command.output = Command::Output::kToStandardError;
  const std::unique_ptr<Stage> maps = make_map_corrector();
  UnwindStage unwinding;
  const std::unique_ptr<Stage> names = make_name_keeper(kernel);
  Writer writer(output);
  return record(kernel, options, {{maps.get(), &unwinding, names.get()}, &writer, listener});
}

RecordResult trace_to_file(Kernel& kernel, const TraceOptions& options, const OutputOptions& output,
                           const RecordListener& listener) {
  const std::unique_ptr<Stage> names = make_name_keeper(kernel);
  Writer writer(output);
  return trace_command(kernel, options, *make_function_finder(),
                       {{names.get()}, &writer, listener});
}

}  // namespace pmuprof
