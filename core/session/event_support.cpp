#include "core/session/event_support.hpp"

#include "core/event/catalog.hpp"
#include "core/session/trial.hpp"

namespace pmuprof {

EventSupport probe_event_support(Kernel& kernel, std::string_view name) {
  try {
    EventTrial trial(kernel, Privilege::kAll);
    EventSupport least = EventSupport::kSamplesItself;
    for (const EventGroup& group : EventCatalog(kernel).parse(name)) {
      const EventTrial::Admission admission = trial.admit(group.events.front());
      if (admission.refusal || admission.event.system_wide_only) return EventSupport::kNone;
      if (!trial.can_interrupt(admission.event)) least = EventSupport::kReadByTimer;
    }
    return least;
  } catch (const Error&) {
    return EventSupport::kNone;  // The name is unknown here, or nothing at all may be recorded.
  }
}

}  // namespace pmuprof
