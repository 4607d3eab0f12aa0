#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/sys/kernel.hpp"
#include "core/sys/ring.hpp"

namespace pmuprof {

/// Which thread started which, and when, from the kernel's FORK records. It takes a descriptor for
/// each watched thread and CPU.
class ForkLog {
 public:
  struct Fork {
    Tid parent = kNoTid;
    Nanos time = 0;
  };

  ForkLog(Kernel& kernel, std::span<const Cpu> online);

  /// From now on, logs what this thread and its new offspring start.
  void watch(Tid tid);
  /// Takes in the latest records.
  void read();
  [[nodiscard]] std::optional<Fork> fork_of(Tid tid) const;
  /// False once the kernel has refused an event or a ring, or has lost a record.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

 private:
  struct CpuRing {
    Cpu cpu;
    std::unique_ptr<EventHandle> owner;
    std::unique_ptr<Ring> ring;
  };

  Kernel* kernel_;
  std::vector<CpuRing> rings_;
  std::map<Tid, std::vector<std::unique_ptr<EventHandle>>> watchers_;
  std::map<Tid, Fork> forks_;
  bool is_whole_ = true;
};

}  // namespace pmuprof
