#include "core/simulate/simulated_counting.hpp"

#include "core/emulate/emulation.hpp"
#include "core/emulate/emulator.hpp"
#include "core/simulate/simulated_pmu.hpp"

namespace pmuprof {

CountPlan plan_simulated_counting(const Kernel& kernel, const CountOptions& options) {
  check_simulated_target(options.target);
  if (options.times_only || options.interval || options.delay > 0 || options.timeout ||
      options.control || options.breakdown != Breakdown::kNone ||
      options.privilege == Privilege::kKernel) {
    throw UsageError("--simulate gives the totals of a whole run, in user code",
                     "Leave out -n, -I, -D, --timeout, --control, --all-kernel, -A and the like.");
  }
  CountPlan plan{.warnings = {simulation_notice(*options.simulation)}};
  CountGroup group{.events = simulated_events(kernel, options.events)};
  for (const Event& event : group.events) {
    group.rows.push_back(plan.rows.size());
    plan.rows.push_back({.event = event});
  }
  plan.rows_asked_for = plan.rows.size();
  plan.passes = {{.groups = {group}}};
  return plan;
}

CountedRun simulate_once(Kernel& kernel, SignalCatcher& signals, const CountOptions& options,
                         const CountPlan& plan) {
  const std::vector<Event>& events = plan.passes.front().groups.front().events;
  const Emulator emulator(kernel, accesses_needed_by(events));
  Target target(kernel, {.command = emulator.emulated(options.target.command)}, signals);
  SimulatedPmu pmu;
  Emulation emulation(kernel, emulator.memory(), target, nullptr, [&](EmulatedThread& thread) {
    return make_simulated_core(*options.simulation, pmu, thread);
  });
  target.start();
  while (emulation.serve(RecordLog::kFlushInterval)) {
  }
  emulation.finish();
  CountedRun run{.whole = {.slices = SliceLog(events.size())}, .end = target.finish()};
  if (const std::optional<Error> failure = emulation.failure(run.end)) throw Error(*failure);
  add_warnings(run.end.warnings, emulation.gaps());
  run.whole.end = run.end.elapsed;
  for (const Event& event : events) {
    run.whole.tallies.totals.push_back(
        {pmu.count(*simulated_event_of(event.attr)), run.end.elapsed, run.end.elapsed});
  }
  return run;
}

}  // namespace pmuprof
