// Which samples a view shows. Percentages stay shares of the whole recording.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// An empty list lets everything through.
struct Filter {
  std::vector<std::string> comms;
  std::vector<std::string> dsos;
  std::vector<std::string> symbols;
  std::vector<Pid> pids;
  std::vector<Tid> tids;
  std::vector<Cpu> cpus;  ///< The profile must be loaded by CPU.
};

template <typename Value>
bool list_admits(const std::vector<Value>& list, const Value& value) {
  return list.empty() || std::find(list.begin(), list.end(), value) != list.end();
}

/// A filter's verdict on each thread and site of one profile.
class Selection {
 public:
  Selection(const Profile& profile, const Filter& filter);

  [[nodiscard]] bool has(ThreadId thread) const { return threads_[raw(thread)]; }
  [[nodiscard]] bool has(SiteId site) const { return sites_[raw(site)]; }
  /// The cells whose thread and innermost site both pass.
  [[nodiscard]] const std::vector<CellId>& cells() const { return cells_; }
  /// Whether it leaves anything out.
  [[nodiscard]] bool is_partial() const { return partial_; }

 private:
  std::vector<bool> threads_;
  std::vector<bool> sites_;
  std::vector<CellId> cells_;
  bool partial_ = false;
};

}  // namespace pmuprof
