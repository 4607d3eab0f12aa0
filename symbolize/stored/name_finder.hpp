#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/base/interner.hpp"
#include "core/base/warnings.hpp"
#include "core/perfdata/info/stored_names.hpp"
#include "symbolize/binary/elf_symbols.hpp"
#include "symbolize/elf/mapped_file.hpp"
#include "symbolize/jit/jit_watch.hpp"
#include "symbolize/kernel/live_kernel.hpp"

namespace pmuprof {

/// What a recording has met since the last request.
struct NameRequest {
  struct NewModule {
    ModuleId id{};
    Module module;
    std::optional<MappedFile> file;
    Nanos in_use = 0;    ///< A moment at which it was mapped, on the wall clock.
    bool whole = false;  ///< All its names are wanted, not only those of `sampled`.
  };

  struct JitDump {
    Pid pid = kNoPid;
    std::string path;
    RegularFile file;
  };

  std::vector<std::pair<Pid, PerfMapPlace>> runtimes;
  std::vector<JitDump> jit_dumps;
  std::vector<NewModule> modules;
  std::vector<Location> sampled;
  std::vector<Pid> ended_runtimes;
  std::vector<ModuleId> forgotten;  ///< Later requests use these ids for other modules.
  bool may_be_slow = false;
  bool is_last = false;
  bool ends_stretch = false;  ///< Whatever later requests sample has to be noted again.
};

/// Looks up what a recording samples, and makes a note of each function once.
class NameFinder {
 public:
  explicit NameFinder(const SystemFiles& system) : system_(&system) {}

  /// Appends the notes.
  void serve(NameRequest request, ByteBuffer& out);
  /// Forgets which functions it has noted.
  void start_over();
  [[nodiscard]] const Warnings& warnings() const { return caveats_.warnings(); }

 private:
  struct KnownModule {
    Module module;
    std::optional<IndexedFunctions> functions;  ///< Of a user file or the vDSO.
    std::optional<FileStamp> stamp;
    StoredNames next_note;
    /// Both by start and size.
    Interner<std::array<std::uint64_t, 2>, std::uint32_t> noted;
    std::set<std::pair<std::uint64_t, std::uint64_t>> noted_in_kernel;
    bool owes_verdict = false;  ///< This stretch has no note of it yet.
  };

  void add_module(NameRequest::NewModule added);
  void read_file(KnownModule& known, const NameRequest::NewModule& added);
  void look_up(Location location, bool may_be_slow);
  void note(ModuleId id, const Symbol& function);
  void write_runtime_notes(const std::vector<Pid>& ended, bool is_last, ByteBuffer& out);

  const SystemFiles* system_;
  std::optional<LiveKernel> kernel_;
  std::unordered_map<ModuleId, KnownModule> modules_;
  std::set<ModuleId> changed_;  ///< Those whose next note has new functions.
  std::map<Pid, JitWatch> runtimes_;
  CaveatLog caveats_;
};

}  // namespace pmuprof
