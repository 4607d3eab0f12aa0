#include "core/probe/event_support.hpp"

#include "core/event/catalog.hpp"
#include "core/probe/trial.hpp"

namespace pmuprof {

EventSupport probe_event_support(Kernel& kernel, std::string_view name) {
  EventSupport on_error = EventSupport::kUnknown;
  try {
    const std::vector<EventGroup> groups = EventCatalog(kernel).parse(name);
    on_error = EventSupport::kNone;  // Nothing at all may be recorded.
    EventTrial trial(kernel, Privilege::kAll);
    EventSupport least = EventSupport::kSamplesItself;
    for (const EventGroup& group : groups) {
      const EventTrial::Admission admission = trial.admit(group.events.front());
      if (admission.refusal || admission.event.system_wide_only) return EventSupport::kNone;
      if (!trial.can_interrupt(admission.event)) least = EventSupport::kReadByTimer;
    }
    return least;
  } catch (const Error&) {
    return on_error;
  }
}

}  // namespace pmuprof
