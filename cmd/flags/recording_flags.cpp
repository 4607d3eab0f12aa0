#include "cmd/flags/recording_flags.hpp"

#include <bit>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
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
  } else if (method.starts_with("fp,")) {
    const std::uint64_t frames = parse_count("--call-graph fp", method.substr(3));
    options.most_frames = static_cast<std::uint16_t>(std::min<std::uint64_t>(frames, UINT16_MAX));
    options.call_graph = CallGraph::kFramePointers;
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
                     "Choose dwarf, dwarf,SIZE, fp, fp,FRAMES, lbr or none.");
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

std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t unit,
                                        std::uint64_t most) {
  constexpr std::string_view kSuffixes = "BKMGbkmg";
  if (text.empty()) return std::nullopt;
  const std::size_t suffix = kSuffixes.find(text.back());
  if (suffix != std::string_view::npos && !parse_unsigned(text)) {  // The b of 0x1b is a digit.
    unit = std::uint64_t{1} << (10 * (suffix % 4));
    text.remove_suffix(1);
  }
  const std::uint64_t count = parse_unsigned(text).value_or(0);
  return count > 0 && count <= most / unit ? std::optional(count * unit) : std::nullopt;
}

std::uint64_t parse_ring_pages(std::string_view text, std::size_t page_size) {
  const auto bytes = parse_size(text, page_size, std::uint64_t{1} << 32);
  if (!bytes) {
    throw UsageError(fmt::format("-m takes a number of pages or a size up to 4G, not '{}'", text));
  }
  return std::bit_ceil((*bytes + page_size - 1) / page_size);
}

void declare_simulation_flags(Flags& flags, std::optional<CacheModel>& simulation) {
  flags.action("--simulate", "Run on a simulated CPU, for cache and branch events without a PMU",
               [&simulation] { simulation = simulation.value_or(CacheModel{}); });
  flags.option("--cache-model", "MODEL",
               "--simulate with these caches (default: " + CacheModel{}.text() + ")",
               [&simulation](const std::string& parts) {
                 simulation = simulation.value_or(CacheModel{});
                 simulation->change(parts);
               });
}

}  // namespace pmuprof
