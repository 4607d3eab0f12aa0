#include "tests/fake/memory_rules.hpp"

#include <algorithm>
#include <cerrno>

namespace pmuprof::test {
namespace {

int check_load_latency(const OpenRequest& request, const PmuModel& pmu) {
  const perf_event_attr& attr = request.attr;
  if (attr.config1 > 0xffff) return EINVAL;
  std::vector<OpenEvent*> group;
  if (request.leader != nullptr) group = request.leader->members;
  for (const OpenEvent* member : group) {
    if (member->source.name == "mem-loads" && member->attr.config1 != attr.config1) return EINVAL;
  }
  if (!pmu.events.contains("mem-loads-aux")) return 0;
  const bool has_helper = std::ranges::any_of(
      group, [](const OpenEvent* member) { return member->source.name == "mem-loads-aux"; });
  if (!has_helper && (attr.sample_type & PERF_SAMPLE_DATA_SRC) != 0) return ENODATA;
  return attr.precise_ip == 3 ? EINVAL : 0;  // That needs counter 0, which these loads cannot use.
}

}  // namespace

OpenVerdict ibs_source(const PmuModel& pmu, const perf_event_attr& attr) {
  const bool filters = pmu.format.contains("swfilt") && (attr.config2 & 1U) != 0;
  const bool excludes = attr.exclude_user != 0 || attr.exclude_kernel != 0 || attr.exclude_hv != 0;
  const bool odd_threshold = pmu.format.contains("ldlat") && attr.config1 != 0 &&
                             (attr.config1 < 128 || attr.config1 > 2048);
  if ((excludes && !filters) || attr.exclude_guest != 0 || attr.exclude_host != 0 ||
      attr.exclude_idle != 0 || odd_threshold || (attr.freq == 0 && attr.sample_period < 144)) {
    return {.error = EINVAL};
  }
  const bool counts_operations = ((attr.config >> 19U) & 1U) != 0;
  return {.source = {.kind = CountSource::Kind::kFreeRunning,
                     .name = counts_operations ? "instructions" : "cycles",
                     .pmu = &pmu}};
}

OpenVerdict spe_source(const PmuModel& pmu, const perf_event_attr& attr) {
  if (attr.freq != 0) return {.error = EINVAL};
  if (attr.exclude_idle != 0) return {.error = EOPNOTSUPP};
  return {.source = {.kind = CountSource::Kind::kFreeRunning, .name = "instructions", .pmu = &pmu}};
}

int check_memory_event(const Machine& machine, const OpenRequest& request,
                       const CountSource& source) {
  if (source.name == "mem-loads") return check_load_latency(request, *source.pmu);
  const bool follows_thread = request.task != nullptr;
  return source.is_from(PmuModel::Kind::kIbs) && follows_thread &&
                 !machine.kernel.ibs_follows_threads
             ? EINVAL
             : 0;
}

}  // namespace pmuprof::test
