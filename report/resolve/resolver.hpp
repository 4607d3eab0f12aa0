#pragma once

#include <array>
#include <map>
#include <unordered_map>

#include "core/base/interner.hpp"
#include "core/perfdata/info/wall_time.hpp"
#include "report/replay/replay.hpp"
#include "report/resolve/labels.hpp"
#include "symbolize/binary/file_preloader.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

/// Whose an address is.
enum class AddressKind : std::uint8_t {
  kUser,
  kUserEntry,  ///< Where user code entered the kernel.
  kKernel,
  kGuestUser,
  kGuestKernel,
  kHypervisor,
  kForeign,
  kTruncated,  ///< It stands for the missing callers of a stack.
};

constexpr AddressKind kind_of_mode(unsigned cpu_mode) {
  if (cpu_mode == PERF_RECORD_MISC_USER || cpu_mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN)
    return AddressKind::kUser;
  if (cpu_mode == PERF_RECORD_MISC_KERNEL) return AddressKind::kKernel;
  if (cpu_mode == PERF_RECORD_MISC_GUEST_USER) return AddressKind::kGuestUser;
  if (cpu_mode == PERF_RECORD_MISC_GUEST_KERNEL) return AddressKind::kGuestKernel;
  return cpu_mode == PERF_RECORD_MISC_HYPERVISOR ? AddressKind::kHypervisor : AddressKind::kForeign;
}
/// For what follows a PERF_CONTEXT_* marker in a call chain.
constexpr AddressKind kind_after_marker(std::uint64_t marker) {
  if (marker == PERF_CONTEXT_USER) return AddressKind::kUser;
  if (marker == PERF_CONTEXT_KERNEL) return AddressKind::kKernel;
  if (marker == PERF_CONTEXT_GUEST_USER) return AddressKind::kGuestUser;
  if (marker == PERF_CONTEXT_GUEST_KERNEL) return AddressKind::kGuestKernel;
  return marker == PERF_CONTEXT_HV ? AddressKind::kHypervisor : AddressKind::kForeign;
}
/// For an address that comes with no word on whose it is. On 64-bit x86 and Arm the kernel has the
/// upper half.
constexpr AddressKind kind_of_address(Address address) {
  return raw(address) >> 63U != 0 ? AddressKind::kKernel : AddressKind::kUser;
}

/// What a site gets beside its function.
struct NamingOptions {
  bool lines = false;
  bool inlined = false;
  bool signatures = false;
};

/// One instruction, for the views that show them singly.
struct InstructionFacts {
  FrameId frame{};
  std::optional<Code> code;
  std::uint64_t address = 0;  ///< As its file gives it, or as recorded where there is no `code`.
  std::optional<std::uint64_t> offset;  ///< Of `address` in its function.
  SourceLabel source;
};

/// The one way from a replay's addresses to modules, functions and lines.
class Resolver : NonMovable {
 public:
  /// `system` tells of the running kernel. With `reads_source`, the binaries that are announced
  /// have their debug information read ahead too.
  Resolver(Replay& replay, const SystemFiles& system, bool reads_source = false);

  [[nodiscard]] Replay& replay() const { return *replay_; }
  Symbolizer& symbolizer() { return symbolizer_; }
  FilePreloader& preloader() { return preloader_; }

  /// Under the maps of this moment.
  [[gnu::always_inline]] Location locate(Pid pid, Address address, AddressKind kind) {
    if (kind == AddressKind::kUser) return processes_->resolve(pid, address);
    return kind == AddressKind::kKernel && address < kFirstWaitAddress
               ? processes_->resolve_kernel(address)
               : locate_rare(pid, address, kind);
  }
  [[nodiscard]] const Module& module(ModuleId id) const { return processes_->module(id); }

  /// When generated functions took this place, in order; empty if time makes no difference.
  const std::vector<Nanos>& jit_generations(Location place);
  /// The latest of all those so far, up to `time`; 0 if there is none.
  [[nodiscard]] Nanos latest_jit_generation(Nanos time) const {
    const auto later = std::ranges::upper_bound(all_jit_generations_, time);
    return later == all_jit_generations_.begin() ? 0 : later[-1];
  }

  /// `time` tells generated functions apart.
  std::optional<FunctionId> function_at(Location place, Nanos time);
  SourceLine line_at(Location place) {
    return symbolizer_.line_at(symbolizer_id(place.module), place.offset);
  }
  InlinedCalls inlined_at(Location place) {
    return symbolizer_.inlined_at(symbolizer_id(place.module), place.offset);
  }
  std::optional<Code> code_at(Location place) {
    return symbolizer_.code_at(symbolizer_id(place.module), place.offset);
  }
  ModuleId symbolizer_id(ModuleId module) { return known(module).id; }
  /// Whether that would change the symbolizer.
  [[nodiscard]] bool would_add_modules(ModuleId module) const {
    return modules_.size() < processes_->module_count() || !modules_[raw(module)];
  }

  /// These add to names().
  DsoId dso_of(ModuleId id);
  FrameId frame_at(Location place, Nanos time);
  void name(Site& site, NamingOptions options);
  InstructionFacts describe(Location place, Nanos time = 0);

  [[nodiscard]] const CodeNames& names() const { return names_; }
  /// A copy in which functions of one name in one binary are labelled with their parameters.
  [[nodiscard]] CodeNames names_with_overloads() const;
  [[nodiscard]] std::string signature(FrameId frame) const;

  /// Why names are missing or in doubt.
  [[nodiscard]] const Warnings& warnings() const { return symbolizer_.warnings(); }

 private:
  struct KnownModule {
    ModuleId id{};  ///< The symbolizer's.
    std::optional<DsoId> dso;
  };

  enum FrameKind : std::uint32_t { kReal, kInlined, kGenerated };

  Location locate_rare(Pid pid, Address address, AddressKind kind);
  KnownModule& known(ModuleId id);
  void add_frame(Frame frame);
  LineId line_id(SourceLine line, ModuleId in);
  std::uint32_t number_of(std::string_view text);

  Replay* replay_;
  ProcessTable* processes_;
  std::vector<ListedSymbols> listed_;  ///< A copy, since a stream's list may grow and move.
  FilePreloader preloader_;
  Symbolizer symbolizer_;
  std::vector<std::optional<KnownModule>> modules_;
  std::map<std::pair<ModuleId, FileOffset>, std::vector<Nanos>> jit_generations_;
  std::vector<Nanos> all_jit_generations_;  ///< In order.

  CodeNames names_;
  std::unordered_map<std::string, DsoId> dsos_;
  std::unordered_map<std::string_view, std::uint32_t> texts_;
  Interner<std::array<std::uint32_t, 3>, FrameId> frames_;  ///< By dso, function and kind.
  Interner<std::array<std::uint32_t, 2>, LineId> lines_;
};

}  // namespace pmuprof
