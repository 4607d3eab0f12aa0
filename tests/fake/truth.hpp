// What simulated programs really did, to compare a profile with.
#pragma once

#include <deque>
#include <string>

#include "core/base/ids.hpp"
#include "tests/fake/program.hpp"

namespace pmuprof::test {

/// Selects some of the work. The default is all of it.
struct WorkFilter {
  std::string function;  ///< The innermost one, in user code or in the kernel.
  Tid tid = kNoTid;
  bool user_only = false;
};

/// Covers every program and run so far. The cost of samples is no part of it.
class Truth {
 public:
  /// The time that one thread spent in one function at one set of rates.
  struct Tally {
    Tid tid = kNoTid;
    std::string function;
    bool in_kernel = false;
    Rates rates;
    Nanos time = 0;
  };

  /// A load or store that the hardware reported.
  struct Access {
    Tid tid = kNoTid;
    Address ip{};
    Address address{};
    std::uint64_t latency = 0;  ///< 0 if the hardware did not measure it.
    std::string level;
    bool is_store = false;
  };

  std::deque<Access> accesses;

  [[nodiscard]] Nanos time(const WorkFilter& filter = {}) const;
  [[nodiscard]] double count(const std::string& event, const WorkFilter& filter = {}) const;
  /// From 0 to 100.
  [[nodiscard]] double time_percent(const std::string& function) const;
  [[nodiscard]] double percent(const std::string& event, const std::string& function) const;

  /// The result stays valid, for the simulation to add time to.
  Tally& open_tally(Tally tally);

 private:
  std::deque<Tally> tallies_;
};

}  // namespace pmuprof::test
