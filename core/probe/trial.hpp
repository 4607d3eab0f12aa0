#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/warnings.hpp"
#include "core/event/event.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

class OpenGroup;

/// Which privilege levels to watch where an event does not say.
enum class Privilege : std::uint8_t { kAll, kUser, kKernel };

/// Learns what this machine takes by trying events on the calling thread, never from a version.
class EventTrial {
 public:
  enum class Fit : std::uint8_t {
    kRuns,
    kRefused,    ///< It does not fit even an empty PMU.
    kNeverRuns,  ///< It opens, but something such as the NMI watchdog holds a counter it needs.
  };

  struct Admission {
    Event event;
    std::optional<Error> refusal;  ///< Why it cannot be counted.
    bool forbidden = false;        ///< The refusal is about permission, not about the machine.
  };

  /// Throws the explanation if no event at all can be opened.
  EventTrial(Kernel& kernel, Privilege privilege);

  /// The event at the privilege levels that it can be counted at.
  Admission admit(Event event);
  /// The same, but a refusal is thrown.
  Event require(Event event);
  /// The same, but nothing for a refusal, whose explanation can take milliseconds to find.
  std::optional<Event> admit_if_possible(Event event);
  /// What admit() fell back on.
  [[nodiscard]] Warnings warnings() const;

  /// Whether `event` opens, as a leader that is never enabled.
  [[nodiscard]] bool opens(Event event) const;
  /// Whether it can take samples of its own.
  [[nodiscard]] bool can_interrupt(const Event& event) const;
  /// Tries the events as one group of plain counters.
  [[nodiscard]] Fit fit(std::span<const Event> events) const;
  /// How many of the first events run as one group.
  [[nodiscard]] std::size_t longest_fit(std::span<const Event> events) const;
  /// Says why a group that the user wrote cannot run, and how much of it would.
  [[nodiscard]] Error explain_misfit(std::span<const Event> events) const;
  /// Puts each event of one PMU into the first group where it runs behind `prefix`, and returns the
  /// groups as indexes. So no two of them fit the PMU at the same time.
  [[nodiscard]] std::vector<std::vector<std::size_t>> pack(std::span<const Event> events,
                                                           std::span<const Event> prefix) const;

 private:
  Admission admit(Event event, bool explains);
  [[nodiscard]] OpenGroup open_alone(Event event) const;
  [[nodiscard]] int open_error(Event event) const;
  [[nodiscard]] Event restrict_privilege(Event event);

  Kernel* kernel_;
  Privilege privilege_;
  bool kernel_allowed_ = true;
  bool fell_back_to_user_ = false;
  bool excludes_guests_ = false;
  std::vector<std::string> unfiltered_;  ///< Events whose PMU cannot tell privilege levels apart.
};

/// The event with nothing that makes it sample.
Event as_counter(Event event);

/// "{a,b,c}".
std::string group_name(std::span<const Event> events);

/// What a recording can do with an event, from the least to the most.
enum class EventSupport : std::uint8_t { kUnknown, kNone, kReadByTimer, kSamplesItself };

/// For the event of that name on this machine, found by trying it.
EventSupport probe_event_support(Kernel& kernel, std::string_view name);

}  // namespace pmuprof
