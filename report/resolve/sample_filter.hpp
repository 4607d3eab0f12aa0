#pragma once

#include "report/resolve/filter.hpp"
#include "report/resolve/stack_table.hpp"

namespace pmuprof {

/// Judges samples one by one as they are replayed, exactly as a Selection would their profile.
class SampleFilter {
 public:
  /// Both must outlive it.
  SampleFilter(Resolver& resolver, const Filter& filter)
      : resolver_(&resolver),
        filter_(&filter),
        locator_(resolver, {.callers = filter.needs_callers()}) {}

  /// The sample needs its callers only if the filter does. `event` is the one that took it.
  bool admits(const Sample& sample, std::size_t event) {
    Replay& replay = resolver_->replay();
    ProcessTable& processes = replay.processes();
    if (!replay.is_in_time_range(sample.time)) return false;
    if (filter_->needs_threads() &&
        !filter_->admits_thread(processes.name(processes.comm(sample.pid, sample.tid)), sample.pid,
                                sample.tid, sample.cpu))
      return false;
    if (filter_->dsos.empty() && !filter_->needs_functions()) return true;
    LocatedStack located;
    listed_.clear();
    locator_.locate(sample, event, located, listed_);
    std::span<const SiteKey> listed = listed_;
    const StackId callers = stacks_.callers_of(located, listed);
    // Checked first, so that the symbols of other binaries are never read.
    if (!filter_->admits_dso(resolver_->names()[resolver_->dso_of(located.leaf.module)]))
      return false;
    const StackId stack = stacks_.intern(callers, stacks_.site_of(located.leaf));
    const std::vector<Site>& sites = stacks_.name_sites(
        *resolver_, {.inlined = filter_->needs_inlined(), .signatures = !filter_->symbols.empty()});
    verdicts_.extend(*filter_, resolver_->names(), sites, stacks_.stacks());
    return verdicts_.has(stack) && verdicts_.has(stacks_.stacks()[raw(stack)].site);
  }

 private:
  Resolver* resolver_;
  const Filter* filter_;
  StackLocator locator_;
  std::vector<SiteKey> listed_;
  StackTable stacks_;
  StackVerdicts verdicts_;
};

}  // namespace pmuprof
