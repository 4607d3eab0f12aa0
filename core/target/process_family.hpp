#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/base/warnings.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

enum class Uid : std::uint32_t {};

/// The parent of each of `roots` and of their descendants. pmuprof and its children are left out.
std::map<Pid, Pid> family_tree(const SystemFiles& files, std::vector<Pid> roots);

/// Some processes, or all those of a user, as they come and go. One stays a member when its parent
/// exits.
class ProcessFamily {
 public:
  struct Founders {
    std::vector<Pid> pids;
    std::optional<Uid> user;
  };

  /// Throws Error if the user has no process.
  ProcessFamily(Kernel& kernel, Founders founders);

  /// While attaching: adds the processes that have appeared, if we may watch them.
  void gather();
  /// The attach is over, and times count from here.
  void start();
  /// After start(): reads the times, drops those that are gone and, if they inherit the events,
  /// adds new descendants.
  void follow(bool inherits);

  [[nodiscard]] std::vector<Pid> members() const;
  /// With the descendants that have appeared since the last look.
  [[nodiscard]] std::vector<Pid> present() const;
  [[nodiscard]] bool any_alive() const;
  /// From start() to the last follow().
  [[nodiscard]] Nanos kernel_time() const { return kernel_time_; }
  [[nodiscard]] Warnings warnings() const;

 private:
  struct Member {
    Pid parent = kNoPid;
    Nanos kernel_time = 0;
  };

  [[nodiscard]] std::vector<Pid> processes_of_user() const;
  [[nodiscard]] bool may_watch(Pid pid) const;
  [[nodiscard]] bool is_left_out(Pid pid) const {
    return refused_.contains(pid) || strangers_.contains(pid);
  }
  Nanos read_kernel_times();

  Kernel* kernel_;
  Founders founders_;
  std::map<Pid, Member> members_;
  std::set<Pid> refused_;
  std::set<Pid> strangers_;  ///< Descendants from before the attach that are another user's.
  Nanos departed_time_ = 0;  ///< Of those that no member has waited for.
  Nanos time_at_start_ = 0;
  Nanos kernel_time_ = 0;
};

}  // namespace pmuprof
