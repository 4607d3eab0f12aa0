#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "core/base/id_map.hpp"
#include "core/base/non_movable.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/record.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/process/address_space.hpp"
#include "core/process/module_table.hpp"

namespace pmuprof {

/// A thread name. Dense, from 0.
enum class CommId : std::uint32_t {};

/// Threads and their maps, as they were at the time of the last record applied.
class ProcessTable : NonMovable {
 public:
  ProcessTable();

  /// Give it records in time order. It heeds MMAP, MMAP2, COMM, FORK and EXIT.
  void apply(Record record);
  void apply(const MmapRecord& map);
  void apply(const CommRecord& comm);
  void apply(const TaskRecord& task);
  /// For RecordingInfo::build_ids; before the records, after them, or both.
  void add_build_ids(std::span<const FileBuildId> files) { modules_.add_build_ids(files); }

  /// For a caller that runs for long and keeps no Location. Once in a while it forgets, and
  /// returns, the modules that no process has used since the time before. The next maps may reuse
  /// their ids.
  std::vector<ModuleId> forget_unused_modules();

  /// An address in user space. One in no map gives kUnknownModule and the address itself.
  [[gnu::always_inline]] Location resolve(Pid pid, Address address) {
    const AddressSpace* const maps = maps_of(pid);
    const Mapping* const mapping = maps != nullptr ? maps->find(address) : nullptr;
    return mapping != nullptr ? mapping->locate(address)
                              : Location{.offset = FileOffset{raw(address)}};
  }
  /// Gives kUnknownModule for a map of data too.
  Location resolve_code(Pid pid, Address address);
  /// As resolve(), for the place at which a thread entered the kernel. During an exec, that is
  /// still in the program before.
  Location resolve_entry(Pid pid, Address address);
  /// An address that the sample's mode or a call chain's marker says is the kernel's.
  Location resolve_kernel(Address address);
  /// One place for all the code of a guest or a hypervisor, under a name like "[guest.kernel]".
  Location resolve_outside(std::string_view name);
  /// A process's maps; null if it has none. Valid until the next record is applied.
  [[gnu::always_inline]] const AddressSpace* maps_of(Pid pid) {
    const Process* const process = processes_.find(pid);
    return process != nullptr ? process->maps.get() : nullptr;
  }

  /// Equal versions mean equal user maps, even across processes, so (version, address) can key a
  /// cache. A process that never had maps has version 0.
  std::uint64_t maps_version(Pid pid) {
    const Process* const process = processes_.find(pid);
    return process != nullptr ? process->version : 0;
  }
  /// Changes whenever the kernel's maps do.
  [[nodiscard]] std::uint64_t kernel_maps_version() const { return kernel_version_; }

  /// A thread that was never named takes its process's name, or else ":TID".
  CommId comm(Pid pid, Tid tid);
  std::optional<CommId> name_if_known(Tid tid);
  [[nodiscard]] const std::string& name(CommId id) const { return names_[raw(id)]; }

  [[nodiscard]] const Module& module(ModuleId id) const { return modules_[id]; }
  [[nodiscard]] std::size_t module_count() const { return modules_.size(); }
  /// The threads that it holds: the living, and a bounded number that have just exited.
  [[nodiscard]] std::size_t thread_count() const { return threads_.size(); }

 private:
  struct Process {
    std::shared_ptr<AddressSpace> maps;  ///< Shared with its parent until either maps something.
    std::shared_ptr<const AddressSpace> maps_before_exec;
    std::uint64_t version = 0;
    std::size_t threads = 0;
  };

  struct Thread {
    Pid pid = kNoPid;
    CommId comm{};
    std::uint64_t exit_number = 0;  ///< 0 while it lives.
  };

  struct Exit {
    Tid tid;
    std::uint64_t number;
  };

  Thread& thread_of(Pid pid, Tid tid);
  CommId intern_name(std::string_view name);
  void start_thread(const TaskRecord& fork);
  void end_thread(Tid tid);
  void forget_oldest_exit();
  void forget_thread(Tid tid);

  ModuleTable modules_;
  AddressSpace kernel_maps_;
  std::uint64_t kernel_version_ = 0;
  std::uint64_t last_version_ = 0;
  IdMap<Pid, Process> processes_;
  IdMap<Tid, Thread> threads_;
  std::deque<Exit> recent_exits_;
  std::uint64_t exit_count_ = 0;
  std::uint64_t exits_before_sweep_ = 0;
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, CommId> name_ids_;
};

}  // namespace pmuprof
