#include "symbolize/recording/record_to_file.hpp"

#include "core/hwtrace/branch_record.hpp"
#include "core/stretch/stretch_sink.hpp"
#include "symbolize/function_finder.hpp"
#include "symbolize/recording/map_corrector.hpp"
#include "symbolize/stored/name_keeper.hpp"
#include "symbolize/unwind/unwind_stage.hpp"

namespace pmuprof {
namespace {

RecordResult record_stretches(Kernel& kernel, const RecordOptions& options,
                              const OutputOptions& output, const RecordListener& listener) {
  const SessionOptions& session = options.session;
  FileSeries files(output, session.max_files);
  const std::unique_ptr<StretchSink> sink =
      session.overwrites ? make_flight_recorder(files, session.flight_bytes(), session.switches)
                         : make_rotating_writer(files);
  // Files are completed on the pipeline's thread, and the listener belongs to this one.
  const auto tell_of_files = [&] {
    for (const WrittenFile& file : files.take_news()) {
      if (listener.file_written) listener.file_written(file);
    }
  };
  const RecordListener telling{[&](const Warning& warning) {
                                 tell_of_files();
                                 listener.notice(warning);
                               },
                               [&](const RecordProgress& progress) {
                                 tell_of_files();
                                 listener.progress(progress);
                               }};
  RecordResult result = record_to_sink(kernel, options, *sink, telling);
  tell_of_files();
  return result;
}

}  // namespace

RecordResult record_to_sink(Kernel& kernel, const RecordOptions& options, RecordSink& sink,
                            const RecordListener& listener) {
  const std::unique_ptr<Stage> maps = make_map_corrector();
  UnwindStage unwinding;
  const std::unique_ptr<Stage> names = make_name_keeper(kernel);
  const StageChain stages = options.simulation ? StageChain{names.get()}
                                               : StageChain{maps.get(), &unwinding, names.get()};
  return record(kernel, options, {stages, &sink, listener});
}

RecordResult record_to_file(Kernel& kernel, RecordOptions options, const OutputOptions& output,
                            const RecordListener& listener) {
  if (output.path == "-") options.target.command.output = Command::Output::kToStandardError;
  if (options.session.has_stretches() && !options.simulation)
    return record_stretches(kernel, options, output, listener);
  Writer writer(output);
  return record_to_sink(kernel, options, writer, listener);
}

RecordResult trace_to_file(Kernel& kernel, const TraceOptions& options, const OutputOptions& output,
                           const RecordListener& listener) {
  const std::unique_ptr<Stage> names = make_name_keeper(kernel);
  const std::unique_ptr<FunctionFinder> functions = make_function_finder();
  const TraceMethod method = choose_method_for(kernel, options, *functions);
  OutputOptions file = output;
  // It makes millions of branches in a second, which mostly repeat.
  if (method.notes.source == trace_source::kEmulate) file.compression_level = 1;
  Writer writer(file);
  return trace_command(kernel, options, method, *functions, {{names.get()}, &writer, listener});
}

}  // namespace pmuprof
