#include "cmd/memory_report.hpp"

#include "report/memory/memory_formats.hpp"

namespace pmuprof {
namespace {

std::vector<AccessKeys> memory_tables_for(const MemoryReport::Request& request) {
  if (request.sort) return {parse_access_keys(*request.sort)};
  if (request.format == MemoryReport::Format::kText) return memory_overview_tables();
  return {{AccessKey::kLevel, AccessKey::kDso, AccessKey::kSymbol}};
}

}  // namespace

void MemoryReport::declare(Flags& flags) {
  flags.toggle("--mem,--mem-mode", wanted_,
               "Show memory accesses; --sort then also takes mem, op, tlb, snoop, instruction, "
               "data, mapping, page, line, address");
  flags.count("--min-latency", "CYCLES", min_latency_, "With --mem, only accesses this slow");
}

bool MemoryReport::is_wanted() const {
  if (min_latency_ && !wanted_) throw UsageError("--min-latency filters only --mem", "Add --mem.");
  return wanted_;
}

ReportText MemoryReport::make(const Request& request, const SystemFiles& system) const {
  if (!request.format) throw UsageError("--mem prints only text, json or csv");
  if (request.load.fold_kernel) {
    throw UsageError("--mem charges an access to its own instruction", "Leave out --fold-kernel.");
  }
  const MemoryOptions options{.tables = memory_tables_for(request),
                              .event = request.view.weight,
                              .filter = request.view.filter,
                              .min_latency = min_latency_.value_or(0)};
  const MemoryProfile profile = load_memory_profile(request.load, options, system);
  auto* render = render_memory_text;
  if (request.format == Format::kJson) render = render_memory_json;
  if (request.format == Format::kCsv) render = render_memory_csv;
  return {render(profile, request.render), profile.recording.warnings};
}

}  // namespace pmuprof
