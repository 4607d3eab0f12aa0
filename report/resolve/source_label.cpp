#include "report/resolve/source_label.hpp"

#include "report/profile/model/profile.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

std::string SourceLabel::text() const {
  return line.empty() || inlined.empty() ? line : line + " in " + inlined.front() + " (inlined)";
}

SourceLabel source_label(Symbolizer& symbolizer, ModuleId module, FileOffset offset) {
  SourceLabel label;
  if (const SourceLine line = symbolizer.line_at(module, offset)) {
    label.line = ProfileLine{std::string(line.file), line.number}.label();
  }
  for (const InlinedCall& call : symbolizer.inlined_at(module, offset)) {
    label.inlined.emplace_back(call.callee);
  }
  return label;
}

}  // namespace pmuprof
