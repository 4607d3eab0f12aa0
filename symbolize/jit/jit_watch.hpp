#pragma once

#include <optional>
#include <set>
#include <unordered_set>
#include <utility>
#include <vector>

#include "symbolize/jit/jit_code.hpp"
#include "symbolize/jit/perf_map_place.hpp"

namespace pmuprof {

/// Follows a running process's log of generated code, and picks out what was sampled. A runtime may
/// list a function long after it first ran.
class JitWatch {
 public:
  explicit JitWatch(PerfMapPlace place) : place_(std::move(place)) {}

  /// A jitdump has times, so it is preferred to a perf map.
  void use_dump(RegularFile file, const std::string& path);
  void note_sample(std::uint64_t address);
  /// The sampled functions that it has not given before. `has_ended` is about the process.
  std::vector<StoredFunction> take_sampled(bool has_ended);
  /// Forgets what was sampled and given.
  void start_over();
  /// Adds what was wrong with the log, if anything was sampled.
  void tell_caveats(CaveatLog& caveats) const;

 private:
  std::vector<StoredFunction> read_log(bool has_ended);

  PerfMapPlace place_;
  std::optional<JitLog> log_;
  JitCode code_;
  std::set<std::uint64_t> sampled_;
  std::vector<std::uint64_t> unchecked_;  ///< Sampled addresses that may have new functions.
  std::unordered_set<const StoredFunction*> given_;
};

}  // namespace pmuprof
