#pragma once

#include <memory>
#include <unordered_set>

#include "core/perfdata/records/sample.hpp"
#include "core/process/process_table.hpp"
#include "symbolize/unwind/table_source.hpp"
#include "symbolize/unwind/unwinder.hpp"

namespace pmuprof {

/// Hands the unwinder each sample's stack and the modules of its process, and counts where stacks
/// stop. Not thread-safe.
class SampleUnwinder final : UnwindModules {
 public:
  /// `processes` must outlive it.
  SampleUnwinder(const CallingConvention& convention, ProcessTable& processes,
                 std::unique_ptr<TableSource> source, UnwindEngine engine = UnwindEngine::kFastest);
  ~SampleUnwinder() override;

  /// Give it each record that the table has just applied.
  void on_record(Record record, Nanos time);
  /// Give it what the table has forgotten.
  void forget(std::span<const ModuleId> modules);

  /// Replaces the user part of the sample's chain, in storage that lasts until the next call.
  /// A sample without user registers stays as it is.
  void unwind(const perf_event_attr& attr, Sample& sample);

  [[nodiscard]] const StepCounts& steps() const { return steps_; }
  /// Why stacks were truncated, for each cause that affects many.
  [[nodiscard]] Warnings warnings() const;

 private:
  struct KnownModule {
    std::unique_ptr<UnwindTable> table;
    bool was_asked_for = false;
    std::uint64_t dead_ends = 0;
    std::set<FileOffset> python_trampolines;
  };

  /// The stacks that stop in one module.
  struct DeadEnds {
    std::uint64_t count = 0;
    std::string message;
  };

  Location locate(Address address) override { return processes_->resolve_code(pid_, address); }
  UnwindTable* table_of(ModuleId id) override;
  bool keeps_frame_pointers(ModuleId id) override;
  std::set<FileOffset>& python_trampolines(ModuleId id) override {
    return known(id).python_trampolines;
  }
  /// Adds the callers to `chain_`, which ends with an address other than `interrupted`.
  Step unwind_precise(UnwindCursor& cursor, Word interrupted);
  KnownModule& known(ModuleId id);
  void keep_if_worse(ModuleId id, DeadEnds& worst) const;

  CallingConvention convention_;
  const CallingConvention* compat_convention_;  ///< For 32-bit programs; may be null.
  ProcessTable* processes_;
  std::unique_ptr<TableSource> source_;
  UnwindEngine engine_;
  Pid pid_ = kNoPid;              ///< Of the sample in hand.
  std::unordered_set<Pid> jits_;  ///< The processes that have generated code.
  std::vector<KnownModule> modules_;
  DeadEnds worst_forgotten_;
  std::vector<std::uint64_t> chain_;
  std::array<std::vector<std::uint64_t>, 2> tried_frames_;
  int lead_of_interrupt_ = 0;
  StepCounts steps_;
  std::uint64_t stacks_ = 0;
  std::uint64_t too_deep_ = 0;
  std::uint64_t too_deep_for_brief_ = 0;
  std::uint32_t largest_copy_ = 0;
};

}  // namespace pmuprof
