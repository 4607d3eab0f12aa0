#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/memory/memory_figures.hpp"
#include "report/memory/memory_formats.hpp"
#include "report/memory/memory_keys.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/text_heading.hpp"
#include "report/text/table.hpp"

namespace pmuprof {
namespace {

constexpr auto kAtRight = Table::Align::kRight;

bool has_access_key(const AccessTable& table, AccessKey key) {
  return std::ranges::find(table.keys(), key) != table.keys().end();
}

std::string cycles_text(std::optional<double> cycles) {
  return cycles ? with_commas(static_cast<std::uint64_t>(std::llround(*cycles))) : "-";
}

std::string accesses_summary(const MemoryProfile& profile) {
  const Profile& recording = profile.recording;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < profile.events.size(); ++i) {
    if (profile.events[i].accesses == 0) continue;
    parts.push_back(with_commas(profile.events[i].accesses) + " of " + recording.events[i].name);
  }
  std::string text = parts.empty() ? "0" : join(parts, ", ");
  if (recording.last_time > recording.first_time) {
    text +=
        " over " + human_duration(static_cast<double>(recording.last_time - recording.first_time));
  }
  text += recording.lost > 0 ? ", " + count_of(recording.lost, "record") + " lost" : ", none lost";
  return recording.complete ? text : text + "; the file is partial";
}

std::string latency_summary(const Latencies& latencies) {
  if (latencies.count() == 0) return {};
  return fmt::format("mean {} cycles, p50 {}, p99 {}, worst {}", cycles_text(latencies.mean()),
                     cycles_text(latencies.percentile(50)), cycles_text(latencies.percentile(99)),
                     cycles_text(latencies.most()));
}

std::string memory_heading(const MemoryProfile& profile, const TextStyle& style) {
  const AccessTally& kept = profile.kept;
  const std::string_view weight = profile.weight == AccessWeight::kLatency
                                      ? "the sum of the samples' latencies"
                                      : "events, since these samples have no latencies";
  std::string text =
      heading_line("Command", command_summary(profile.recording.info, style), style) +
      heading_line("Samples", accesses_summary(profile), style);
  if (kept.samples() != profile.whole.samples()) {
    text += heading_line(
        "Filter",
        fmt::format("keeps {}, with {} of the weight; shares are still of the whole",
                    count_of(kept.samples(), "sample"), percent_text(profile.percent(kept))),
        style);
  }
  text += heading_line("Kind", outcome_mix(kept, &MemoryOutcome::operation, SIZE_MAX), style) +
          heading_line("Latency", latency_summary(kept.latencies()), style) +
          heading_line("TLB", outcome_mix(kept, &MemoryOutcome::tlb, SIZE_MAX), style) +
          heading_line("Snoop", outcome_mix(kept, &MemoryOutcome::snoop, SIZE_MAX), style);
  if (kept.samples() != 0) {
    text +=
        heading_line("Weight", fmt::format("{}; ± is a 95% interval, in points", weight), style);
  }
  for (const Warning& warning : profile.recording.warnings) {
    text += heading_line("Note", warning.message, style, Tone::kWarm);
  }
  return text;
}

/// Lays out one AccessTable.
class AccessTableText {
 public:
  AccessTableText(const MemoryProfile& profile, const AccessTable& table)
      : profile_(&profile),
        rows_(&table),
        axis_(profile.kept.latencies()),
        timed_(profile.kept.latencies().count() != 0),
        shows_levels_(!has_access_key(table, AccessKey::kLevel) &&
                      !outcome_mix(profile.kept, &MemoryOutcome::level, 1).empty()),
        shows_data_(sorts_by_address(table.keys()) && !has_access_key(table, AccessKey::kData)),
        shows_source_(has_access_key(table, AccessKey::kInstruction) &&
                      !has_access_key(table, AccessKey::kSourceLine) &&
                      std::ranges::any_of(profile.names.lines,
                                          [](const std::string& line) { return !line.empty(); })),
        table_(columns()) {}

  std::string render(std::size_t most_rows, double percent_limit, const RenderOptions& options) && {
    AccessTally hidden;
    std::size_t shown = 0;
    for (const AccessRow& row : rows_->rows()) {
      if (shown < most_rows && is_shown(row.tally, percent_limit, options)) {
        ++shown;
        add_row(row);
      } else {
        hidden.add(row.tally);
      }
    }
    if (rows_->rest().samples() != 0) {
      std::vector<Table::Cell> cells = figures(rows_->rest());
      cells.push_back({std::string(kOtherRowsLabel), Tone::kFaint});
      table_.add_row(std::move(cells));
    }
    std::string text = table_.render(options.style);
    if (shown == rows_->rows().size() || options.quiet) return text;
    const std::string note =
        fmt::format("{}, {} in all", count_of(rows_->rows().size() - shown, "more row"),
                    percent_text(profile_->percent(hidden)));
    return text + options.style.paint(Tone::kFaint, note) + '\n';
  }

 private:
  /// By default a row also stays for its many samples: stores and L1 hits may have no latency.
  [[nodiscard]] bool is_shown(const AccessTally& tally, double limit,
                              const RenderOptions& options) const {
    constexpr std::uint64_t kOneSampleIn = 100;
    return profile_->percent(tally) >= limit ||
           (!options.percent_limit && tally.samples() * kOneSampleIn >= profile_->kept.samples());
  }

  [[nodiscard]] std::vector<Table::Column> columns() const {
    const bool by_latency = profile_->weight == AccessWeight::kLatency;
    std::vector<Table::Column> columns = {
        {.title = by_latency ? "latency" : "events", .align = kAtRight},
        {.title = "±", .align = kAtRight, .drop_rank = 2},
        {.title = "samples", .align = kAtRight}};
    if (timed_) {
      for (const char* title : {"mean", "p50", "p99"}) columns.push_back({title, kAtRight});
    }
    columns.push_back({.title = timed_ ? axis_.title() : " ", .drop_rank = 1});
    for (const AccessKey key : rows_->keys()) {
      const bool is_name =
          key == AccessKey::kSymbol || key == AccessKey::kInstruction || key == AccessKey::kData;
      columns.push_back({.title = std::string(name_of(key)), .least_width = is_name ? 24U : 18U});
    }
    if (shows_source_) columns.push_back({.title = "source", .least_width = 16, .drop_rank = 4});
    if (shows_data_) columns.push_back({.title = "holds", .least_width = 12});
    if (shows_levels_) columns.push_back({.title = "served by", .drop_rank = 3});
    return columns;
  }

  [[nodiscard]] std::vector<Table::Cell> figures(const AccessTally& tally) const {
    constexpr std::size_t kBarWidth = 16;
    const Measure whole{.attributed = profile_->whole.weight(profile_->weight)};
    const double weight = tally.weight(profile_->weight).weight;
    const Latencies& latencies = tally.latencies();
    std::vector<Table::Cell> cells = {
        share_cell(whole, weight),
        {weight > 0 ? points_text(profile_->error(tally)) : "", Tone::kFaint},
        {with_commas(tally.samples()), Tone::kFaint}};
    if (timed_) {
      cells.insert(cells.end(), {{cycles_text(latencies.mean())},
                                 {cycles_text(latencies.percentile(50))},
                                 {cycles_text(latencies.percentile(99))}});
    }
    cells.push_back(
        {timed_ ? axis_.sparkline(latencies) : share_bar(profile_->percent(tally) / 100, kBarWidth),
         Tone::kAccent});
    return cells;
  }

  void add_row(const AccessRow& row) {
    const AccessNames& names = profile_->names;
    std::vector<Table::Cell> cells = figures(row.tally);
    for (const AccessKey key : rows_->keys()) {
      std::string label = access_key_label(names, row.place, key);
      const DataName& data = names.data[raw(row.place.data)];
      if (key == AccessKey::kData && data.size != 0) label += " (" + human_bytes(data.size) + ")";
      cells.push_back(name_cell(label));
    }
    if (shows_source_) {
      cells.push_back(
          name_cell(names.instructions[raw(row.place.instruction)].source.text(), Tone::kFaint));
    }
    if (shows_data_) {
      cells.push_back({access_key_label(names, row.place, AccessKey::kData) +
                       (row.several_data ? " and more" : "") +
                       (row.several_threads ? ", shared" : "")});
    }
    if (shows_levels_)
      cells.push_back({outcome_mix(row.tally, &MemoryOutcome::level, 2), Tone::kFaint});
    table_.add_row(std::move(cells));
  }

  const MemoryProfile* profile_;
  const AccessTable* rows_;
  LatencyAxis axis_;
  bool timed_;
  bool shows_levels_;
  bool shows_data_;
  bool shows_source_;
  Table table_;
};

/// The level of `levels` that has the most samples in a bucket.
std::string usual_level(const AccessTable& levels, std::size_t bucket) {
  const auto usual = std::ranges::max_element(levels.rows(), {}, [bucket](const AccessRow& row) {
    return row.tally.latencies().histogram().at(bucket);
  });
  return std::string(name_of(usual->place.outcome.level));
}

std::string latency_histogram(const MemoryProfile& profile, const TextStyle& style) {
  constexpr std::size_t kBarWidth = 36;
  const Latencies& latencies = profile.kept.latencies();
  if (latencies.count() == 0) return {};
  const Latencies::Histogram buckets = latencies.histogram();
  const auto tallest = static_cast<double>(std::ranges::max(buckets));
  const LatencyAxis axis(latencies);
  Table table({{"cycles", kAtRight},
               {"samples", kAtRight},
               {"share", kAtRight},
               {"mostly"},
               {.title = " ", .drop_rank = 1}});
  for (std::size_t i = axis.first(); i < axis.end(); ++i) {
    const std::uint64_t low = std::uint64_t{1} << i;
    const auto samples = static_cast<double>(buckets.at(i));
    table.add_row({{fmt::format("{}-{}", low, 2 * low - 1)},
                   {with_commas(buckets.at(i)), Tone::kFaint},
                   {percent_text(100 * samples / static_cast<double>(latencies.count()))},
                   {samples > 0 ? usual_level(profile.tables.front(), i) : ""},
                   {share_bar(samples / tallest, kBarWidth), Tone::kAccent}});
  }
  return table.render(style);
}

struct OverviewSection {
  AccessKey key;
  std::string_view title;
  std::size_t rows;
};

constexpr std::array<OverviewSection, 6> kOverviewSections{
    {{AccessKey::kLevel, "Levels", SIZE_MAX},
     {AccessKey::kSymbol, "Functions", 8},
     {AccessKey::kInstruction, "Instructions", 8},
     {AccessKey::kData, "Data", 8},
     {AccessKey::kPage, "Pages", 5},
     {AccessKey::kLine, "Cache lines", 5}}};

void add_overview(const MemoryProfile& profile, const RenderOptions& options,
                  std::vector<std::string>& parts) {
  const TextStyle& style = options.style;
  parts.push_back(latency_histogram(profile, style));
  for (std::size_t i = 0; i < kOverviewSections.size(); ++i) {
    const auto& [key, title, rows] = kOverviewSections.at(i);
    if (key == AccessKey::kLevel && outcome_mix(profile.kept, &MemoryOutcome::level, 1).empty())
      continue;
    parts.push_back(style.paint(Tone::kStrong, title) +
                    style.paint(Tone::kFaint, fmt::format("  --sort {}", name_of(key))) + '\n' +
                    AccessTableText(profile, profile.tables[i])
                        .render(rows, options.percent_limit.value_or(0), options));
  }
}

}  // namespace

std::vector<AccessKeys> memory_overview_tables() {
  std::vector<AccessKeys> tables;
  tables.reserve(kOverviewSections.size());
  for (const OverviewSection& section : kOverviewSections) tables.push_back({section.key});
  return tables;
}

std::string render_memory_text(const MemoryProfile& profile, const RenderOptions& options) {
  constexpr double kUsualPercentLimit = 0.1;
  constexpr std::size_t kFewRows = 40;
  std::vector<std::string> parts;
  if (!options.quiet) parts.push_back(memory_heading(profile, options.style));
  if (profile.kept.samples() != 0 && profile.tables.size() > 1) {
    add_overview(profile, options, parts);
  } else if (profile.kept.samples() != 0) {
    // Thousands of cache lines may all be under the limit, and the first few still tell something.
    const AccessTable& table = profile.tables.front();
    const AccessRow& last = table.rows()[std::min(kFewRows, table.rows().size()) - 1];
    const double usual = std::min(kUsualPercentLimit, profile.percent(last.tally));
    const auto most_rows =
        usual < kUsualPercentLimit && !options.percent_limit ? kFewRows : SIZE_MAX;
    parts.push_back(AccessTableText(profile, table)
                        .render(most_rows, options.percent_limit.value_or(usual), options));
  }
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace pmuprof
