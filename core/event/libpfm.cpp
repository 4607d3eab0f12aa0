#include "core/event/libpfm.hpp"

#include <perfmon/pfmlib_perf_event.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "core/base/ranges.hpp"
#include "core/event/syntax.hpp"

namespace pmuprof {
namespace {

std::optional<perf_event_attr> encode_with_libpfm(const std::string& name) {
  perf_event_attr full{};
  full.size = sizeof full;
  pfm_perf_encode_arg_t request{.attr = &full, .size = sizeof request};
  if (pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) !=
      PFM_SUCCESS) {
    return std::nullopt;
  }
  // The library also excludes guests and the hypervisor, which nobody asked for.
  perf_event_attr attr{};
  attr.type = full.type;
  attr.config = full.config;
  attr.config1 = full.config1;
  attr.config2 = full.config2;
  attr.exclude_user = full.exclude_user;
  attr.exclude_kernel = full.exclude_kernel;
  return attr;
}

/// Adds an entry for each unit mask of an event, or for the event itself if it has none.
void add_vendor_event(int index, std::vector<VendorEvent>& events) {
  pfm_event_info_t event{.size = sizeof event};
  if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS) return;
  const std::string name = lower_case(event.name);
  const std::size_t before = events.size();
  for (int i = 0; i < event.nattrs; ++i) {
    pfm_event_attr_info_t mask{.size = sizeof mask};
    if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
        mask.type == PFM_ATTR_UMASK) {
      events.push_back({name + '.' + lower_case(mask.name), mask.desc != nullptr ? mask.desc : ""});
    }
  }
  if (events.size() == before) events.push_back({name, event.desc != nullptr ? event.desc : ""});
}

}  // namespace

LibpfmEvents::LibpfmEvents() {
  if (pfm_initialize() != PFM_SUCCESS) return;
  // Not PFM_PMU_MAX: the library may be newer than its header was.
  constexpr int kMostPmus = 1 << 14;
  for (int id = PFM_PMU_NONE; id < kMostPmus; ++id) {
    pfm_pmu_info_t pmu{.size = sizeof pmu};
    const int result = pfm_get_pmu_info(std::bit_cast<pfm_pmu_t>(id), &pmu);
    if (result == PFM_ERR_INVAL && id >= PFM_PMU_MAX) break;
    if (result != PFM_SUCCESS) continue;
    if (pmu.is_present == 0 || pmu.type == PFM_PMU_TYPE_OS_GENERIC) continue;
    // A model's own table goes ahead of the one for its whole architecture.
    tables_.insert(pmu.is_dfl != 0 ? tables_.begin() : tables_.end(), {pmu.name, pmu.first_event});
  }
}

LibpfmEvents::~LibpfmEvents() { pfm_terminate(); }

std::vector<perf_event_attr> LibpfmEvents::encode(std::string_view name) const {
  const std::size_t scope = name.find("::");
  const std::string_view event = scope == std::string_view::npos ? name : name.substr(scope + 2);
  std::vector<perf_event_attr> found;
  for (const Table& table : tables_) {
    if (event != name && !same_ignoring_case(name.substr(0, scope), table.name)) continue;
    const auto attr = encode_with_libpfm(std::string(table.name).append("::").append(event));
    if (attr && !contains(found, attr->type, &perf_event_attr::type)) found.push_back(*attr);
  }
  return found;
}

std::vector<VendorEvent> LibpfmEvents::all() const {
  std::vector<VendorEvent> events;
  for (const Table& table : tables_) {
    for (int index = table.first_event; index != -1; index = pfm_get_event_next(index)) {
      add_vendor_event(index, events);
    }
  }
  std::ranges::stable_sort(events, {}, &VendorEvent::name);
  const auto repeats = std::ranges::unique(events, {}, &VendorEvent::name);
  events.erase(repeats.begin(), repeats.end());
  return events;
}

}  // namespace pmuprof
