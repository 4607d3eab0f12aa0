#include "report/annotate/site_lines.hpp"

#include "report/profile/model/source_names.hpp"

namespace pmuprof {

std::vector<SourceStep> source_steps_at(Symbolizer& symbolizer, ModuleId module,
                                        FileOffset offset) {
  std::vector<SourceStep> steps{{.line = symbolizer.line_at(module, offset)}};
  for (const InlinedCall& call : symbolizer.inlined_at(module, offset)) {
    steps.back().inlined = call.callee;
    steps.push_back({.line = call.called_from});
  }
  const bool is_system = is_system_binary(symbolizer.module(module));
  for (SourceStep& step : steps)
    step.is_own = step.line && !is_system && !is_library_source(step.line.file);
  return steps;
}

std::vector<SourceStep> source_steps_at(Symbolizer& symbolizer, const Profile& profile,
                                        Location place) {
  return source_steps_at(symbolizer, symbolizer.add_module(profile.modules[raw(place.module)]),
                         place.offset);
}

}  // namespace pmuprof
