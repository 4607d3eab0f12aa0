#include "cmd/flags/call_graph_flags.hpp"

#include "cmd/flags/buffer_size.hpp"
#include "core/perfdata/records/record.hpp"

namespace pmuprof {
namespace {

std::uint32_t parse_stack_size(std::string_view text) {
  const auto bytes = parse_size(text, 1, kMaxRecordSize);
  if (!bytes) {
    throw UsageError("--call-graph dwarf cannot copy '" + std::string(text) + "' of each stack",
                     "Give a size of 1 to 65528 bytes, such as 8192 or 16K.");
  }
  return static_cast<std::uint32_t>(padded_size(*bytes));
}

void choose_call_graph(std::string_view method, RecordOptions& options) {
  constexpr std::string_view kWithSize = "dwarf,";
  if (method.starts_with(kWithSize)) {
    options.stack_bytes = parse_stack_size(method.substr(kWithSize.size()));
    options.call_graph = CallGraph::kDwarf;
  } else if (method == "dwarf") {
    options.call_graph = CallGraph::kDwarf;
  } else if (method == "fp") {
    options.call_graph = CallGraph::kFramePointers;
  } else if (method == "lbr") {
    options.call_graph = CallGraph::kLbr;
  } else if (method == "none") {
    options.call_graph = CallGraph::kNone;
  } else {
    throw UsageError("--call-graph has no method '" + std::string(method) + "'",
                     "Choose dwarf, dwarf,SIZE, fp, lbr or none.");
  }
}

}  // namespace

void declare_call_graph_flags(Flags& flags, RecordOptions& options) {
  flags.action("-g", "Record call stacks, with or without frame pointers", [&options] {
    if (options.call_graph == CallGraph::kNone) options.call_graph = CallGraph::kDwarf;
  });
  flags.option("--call-graph", "METHOD",
               "Record them by dwarf[,SIZE] (as -g does), fp or lbr; or none",
               [&options](const std::string& method) { choose_call_graph(method, options); });
  flags.offer_one_of({"dwarf", "fp", "lbr", "none"});
}

}  // namespace pmuprof
