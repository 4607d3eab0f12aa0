#include <fmt/core.h>

#include "report/memory/memory_formats.hpp"
#include "report/memory/memory_keys.hpp"
#include "report/profile/render/report_fields.hpp"

namespace pmuprof {
namespace {

std::string access_figures_csv(const MemoryProfile& profile, const AccessTally& tally) {
  const Latencies& latencies = tally.latencies();
  const std::string shares = fmt::format(
      "{},{:.0f},{:.4f},{:.4f},{}", tally.samples(), tally.weight(profile.weight).weight,
      profile.percent(tally), profile.error(tally), latencies.count());
  if (latencies.count() == 0) return shares + ",,,,\n";
  return fmt::format("{},{:.4f},{},{},{}\n", shares, latencies.mean().value_or(0),
                     latencies.percentile(50).value_or(0), latencies.percentile(99).value_or(0),
                     latencies.most().value_or(0));
}

}  // namespace

std::string render_memory_csv(const MemoryProfile& profile, const RenderOptions& options) {
  const AccessTable& table = profile.tables.front();
  std::string text;
  for (const AccessKey key : table.keys()) text.append(name_of(key)) += ',';
  text += "samples,weight,percent,error,timed,mean,p50,p99,max\n";
  for (const AccessRow& row : table.rows()) {
    if (profile.percent(row.tally) < options.percent_limit.value_or(0)) break;
    for (const AccessKey key : table.keys()) {
      const bool is_known =
          key == AccessKey::kSymbol || access_key_text(profile.names, row.place, key);
      text += (is_known ? csv_field(access_key_label(profile.names, row.place, key)) : "") + ',';
    }
    text += access_figures_csv(profile, row.tally);
  }
  if (table.rest().samples() == 0) return text;
  text.append(kOtherRowsLabel).append(table.keys().size(), ',');
  return text + access_figures_csv(profile, table.rest());
}

}  // namespace pmuprof
