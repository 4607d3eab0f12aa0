#include "core/step/step_context.hpp"

#include <algorithm>

namespace pmuprof {
namespace {

/// Drops the places that are no longer in code, or are in code that is `replaced`.
void prune_watches(WatchList& list, const ProcessImage& image,
                   std::span<const TraceeMapping> replaced) {
  const auto is_gone = [&](Address place) {
    const TraceeMapping* const home = image.mapping_at(place);
    return home == nullptr || !home->is_code() ||
           std::ranges::count(replaced, home->start, &TraceeMapping::start) != 0;
  };
  for (std::vector<Address>* places : {&list.entries, &list.resolvers, &list.loader})
    std::erase_if(*places, is_gone);
}

}  // namespace

void StepContext::notice_once(const Warning& warning) {
  if (std::ranges::count(noticed, warning.code, &Warning::code) != 0) return;
  noticed.push_back(warning);
  notice(warning);
}

void SteppedSpace::refresh(ThreadIds thread, StepContext& context) {
  const std::vector<TraceeMapping> new_code = image.refresh(thread.tid);
  for (const TraceeMapping& code : new_code) context.log->map(thread, code);
  if (context.function == nullptr || image.mappings().empty()) return;
  const std::vector<Address> before = watched.all();
  prune_watches(watched, image, new_code);
  for (const TraceeMapping& code : new_code) context.function->add_places(code, watched);
  watches_changed = watches_changed || watched.all() != before;
}

bool SteppedSpace::is_loading() const {
  constexpr unsigned kMostCalls = 5000;  // Not every dynamic linker comes by a second time.
  return loader_visits == 1 && calls_while_loading < kMostCalls;
}

}  // namespace pmuprof
