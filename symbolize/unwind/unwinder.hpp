// From a sample's registers and copy of the stack to its call chain. A chain may stop short, and is
// then marked; it is never continued by guessing.
#pragma once

#include <memory>

#include "arch/call_frames.hpp"
#include "core/base/error.hpp"
#include "core/base/warnings.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/sample.hpp"
#include "symbolize/unwind/table_source.hpp"

namespace pmuprof {

/// What takes the steps that an unwind table describes. Any but the first is for cross-checks.
enum class UnwindEngine : std::uint8_t { kFastest, kLibunwind, kLibdw };

/// How many steps each means has taken.
struct StepCounts {
  std::uint64_t cached = 0;
  std::uint64_t libunwind = 0;
  std::uint64_t libdw = 0;
  std::uint64_t frame_pointers = 0;
};

/// Not thread-safe.
class Unwinder : NonMovable {
 public:
  Unwinder(const CallingConvention& convention, std::unique_ptr<TableSource> source,
           UnwindEngine engine = UnwindEngine::kFastest);
  ~Unwinder();

  void add_build_ids(std::span<const FileBuildId> files);
  /// Give it the records that are no samples, in time order.
  void on_record(Record record, Nanos time);

  /// Replaces the user part of the sample's chain, in storage that lasts until the next call.
  /// A sample without user registers stays as it is.
  void unwind(const perf_event_attr& attr, Sample& sample);

  [[nodiscard]] const StepCounts& steps() const;
  /// Why stacks were truncated, for each cause that affects many.
  [[nodiscard]] Warnings warnings() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pmuprof
