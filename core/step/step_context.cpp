#include "core/step/step_context.hpp"

#include <algorithm>

namespace pmuprof {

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
  watched.prune(image, new_code);
  for (const TraceeMapping& code : new_code) context.function->add_places(code, watched);
  watches_changed = watches_changed || watched.all() != before;
}

bool SteppedSpace::is_loading() const {
  constexpr unsigned kMostCalls = 5000;  // Not every dynamic linker comes by a second time.
  return loader_visits == 1 && calls_while_loading < kMostCalls;
}

}  // namespace pmuprof
