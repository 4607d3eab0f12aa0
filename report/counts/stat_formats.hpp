// Counts in each of the formats of `pmuprof stat`.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "report/counts/comparison.hpp"
#include "report/counts/stat_result.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

enum class StatFormat : std::uint8_t {
  kText,
  kJson,
  kMarkdown,
  kPerfCsv,   ///< perf's `-x`.
  kPerfJson,  ///< perf's `-j`.
};

struct StatRenderOptions {
  StatFormat format = StatFormat::kText;
  std::string separator = ",";  ///< For `-x`.
  bool group_digits = true;     ///< In text.
  TextStyle style;

  [[nodiscard]] bool in_perf_layout() const {
    return format == StatFormat::kPerfCsv || format == StatFormat::kPerfJson;
  }
};

/// One interval as soon as it is over. `parts` is one entry, or one for each CPU or thread. Of
/// `result`, only what describes the events is used. Empty in JSON, which is one document.
std::string render_stat_interval(const StatResult& result, std::span<const PartCounts> parts,
                                 const StatRenderOptions& options);
/// All of `result.intervals` in that way, for a result that was not streamed.
std::string render_stat_intervals(const StatResult& result, const StatRenderOptions& options);

/// What follows the intervals. Text and JSON include the warnings. perf's layouts have no room for
/// them, and like perf give no totals if there are `result.intervals`.
std::string render_stat(const StatResult& result, const StatRenderOptions& options);

/// B against A, with the warnings of both. perf's layouts have only the counts of the new runs.
std::string render_stat_comparison(const StatResult& a, const StatResult& b,
                                   const StatRenderOptions& options,
                                   const Judgement& judgement = {});

/// The gate's sentence, to follow the rest. Empty if that has it already.
std::string render_gate_line(const Judgement& judgement, const StatRenderOptions& options);

}  // namespace pmuprof
