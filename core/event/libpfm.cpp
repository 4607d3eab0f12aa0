#include "core/event/libpfm.hpp"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "core/base/ranges.hpp"
#include "core/event/syntax.hpp"

namespace pmuprof {

/// Linking it would add its 3 ms of relocations to the start of every command.
struct Libpfm {
  template <typename Pointer>
  Pointer find(const char* name) const {
    return library ? reinterpret_cast<Pointer>(dlsym(library.get(), name)) : nullptr;
  }

  std::unique_ptr<void, int (*)(void*)> library{dlopen("libpfm.so.4", RTLD_NOW), dlclose};
  decltype(&pfm_initialize) initialize = find<decltype(initialize)>("pfm_initialize");
  decltype(&pfm_terminate) terminate = find<decltype(terminate)>("pfm_terminate");
  decltype(&pfm_get_pmu_info) get_pmu_info = find<decltype(get_pmu_info)>("pfm_get_pmu_info");
  decltype(&pfm_get_event_info) get_event_info =
      find<decltype(get_event_info)>("pfm_get_event_info");
  decltype(&pfm_get_event_attr_info) get_event_attr_info =
      find<decltype(get_event_attr_info)>("pfm_get_event_attr_info");
  decltype(&pfm_get_event_next) get_event_next =
      find<decltype(get_event_next)>("pfm_get_event_next");
  decltype(&pfm_get_os_event_encoding) get_os_event_encoding =
      find<decltype(get_os_event_encoding)>("pfm_get_os_event_encoding");
};

namespace {

std::optional<perf_event_attr> encode_with_libpfm(const Libpfm& pfm, const std::string& name) {
  perf_event_attr full{};
  full.size = sizeof full;
  pfm_perf_encode_arg_t request{.attr = &full, .size = sizeof request};
  if (pfm.get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) !=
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
void add_vendor_event(const Libpfm& pfm, int index, std::vector<VendorEvent>& events) {
  pfm_event_info_t event{.size = sizeof event};
  if (pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS) return;
  const std::string name = lower_case(event.name);
  const std::size_t before = events.size();
  for (int i = 0; i < event.nattrs; ++i) {
    pfm_event_attr_info_t mask{.size = sizeof mask};
    if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
        mask.type == PFM_ATTR_UMASK) {
      events.push_back({name + '.' + lower_case(mask.name), mask.desc != nullptr ? mask.desc : ""});
    }
  }
  if (events.size() == before) events.push_back({name, event.desc != nullptr ? event.desc : ""});
}

}  // namespace

LibpfmEvents::LibpfmEvents() : pfm_(std::make_unique<Libpfm>()) {
  if (!pfm_->library || pfm_->initialize() != PFM_SUCCESS) return;
  // Not PFM_PMU_MAX: the library may be newer than its header was.
  constexpr int kMostPmus = 1 << 14;
  for (int id = PFM_PMU_NONE; id < kMostPmus; ++id) {
    pfm_pmu_info_t pmu{.size = sizeof pmu};
    const int result = pfm_->get_pmu_info(std::bit_cast<pfm_pmu_t>(id), &pmu);
    if (result == PFM_ERR_INVAL && id >= PFM_PMU_MAX) break;
    if (result != PFM_SUCCESS) continue;
    if (pmu.is_present == 0 || pmu.type == PFM_PMU_TYPE_OS_GENERIC) continue;
    // A model's own table goes ahead of the one for its whole architecture.
    tables_.insert(pmu.is_dfl != 0 ? tables_.begin() : tables_.end(), {pmu.name, pmu.first_event});
  }
}

LibpfmEvents::~LibpfmEvents() {
  if (pfm_->library) pfm_->terminate();
}

std::vector<perf_event_attr> LibpfmEvents::encode(std::string_view name) const {
  const std::size_t scope = name.find("::");
  const std::string_view event = scope == std::string_view::npos ? name : name.substr(scope + 2);
  std::vector<perf_event_attr> found;
  for (const Table& table : tables_) {
    if (event != name && !same_ignoring_case(name.substr(0, scope), table.name)) continue;
    const auto attr = encode_with_libpfm(*pfm_, std::string(table.name).append("::").append(event));
    if (attr && !contains(found, attr->type, &perf_event_attr::type)) found.push_back(*attr);
  }
  return found;
}

std::vector<VendorEvent> LibpfmEvents::all() const {
  std::vector<VendorEvent> events;
  for (const Table& table : tables_) {
    for (int index = table.first_event; index != -1; index = pfm_->get_event_next(index)) {
      add_vendor_event(*pfm_, index, events);
    }
  }
  std::ranges::stable_sort(events, {}, &VendorEvent::name);
  const auto repeats = std::ranges::unique(events, {}, &VendorEvent::name);
  events.erase(repeats.begin(), repeats.end());
  return events;
}

}  // namespace pmuprof
