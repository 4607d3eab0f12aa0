// The code and the data behind addresses.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/interner.hpp"
#include "core/hwtrace/memory_access.hpp"
#include "core/process/process_table.hpp"
#include "report/memory/access_keys.hpp"
#include "report/resolve/source_label.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

struct InstructionName {
  FrameId function{};
  /// As its file gives it, or as recorded where there is no file.
  Address address{};
  std::optional<std::uint64_t> offset;  ///< In its function.
  SourceLabel source;
  LineId line{};
};

/// A variable, or else what is left of a map.
struct DataName {
  MappingId mapping{};
  std::string symbol;  ///< Empty if it is no variable.
  std::string label;   ///< Empty if nothing is known.
  std::uint64_t size = 0;
};

/// What the ids of an AccessPlace stand for.
struct AccessNames {
  std::vector<std::string> comms;
  std::vector<std::string> dsos;
  std::vector<Frame> functions;
  std::vector<InstructionName> instructions;
  std::vector<std::string> lines;  ///< "parse.c:120"; empty for code without lines.
  std::vector<std::string> mappings;
  std::vector<DataName> data;
};

/// Names things when it first meets them, so that rows can be filtered and summed at once.
class AccessNamer : NonMovable {
 public:
  /// Both must outlive it.
  AccessNamer(ProcessTable& processes, Symbolizer& symbolizer)
      : processes_(&processes), symbolizer_(&symbolizer) {}

  /// Under the maps of this moment.
  AccessPlace place_of(const MemoryAccess& access);

  InlinedCalls inlined_at(SiteId instruction);

  [[nodiscard]] const AccessNames& names() const { return names_; }
  AccessNames take_names() &&;

 private:
  struct KnownModule {
    ModuleId id{};  ///< The symbolizer's.
    DsoId dso{};
    MappingId mapping{};
  };

  KnownModule known(ModuleId module);
  MappingId mapping_called(const std::string& name);
  SiteId instruction_of(const MemoryAccess& access);
  InstructionName name_instruction(Location location);
  DataId data_at(Pid pid, Address address);
  std::optional<DataId> variable_at(const Mapping& code, Address address);
  DataId region(MappingId mapping, Address start);

  ProcessTable* processes_;
  Symbolizer* symbolizer_;
  AccessNames names_;
  std::vector<std::optional<KnownModule>> modules_;
  std::unordered_map<std::string, DsoId> dsos_;
  std::unordered_map<std::string, LineId> lines_;
  std::unordered_map<std::string, MappingId> mappings_;
  Interner<std::array<std::uint64_t, 2>, SiteId> instructions_;  ///< By module and offset.
  Interner<std::array<std::uint32_t, 2>, FrameId> functions_;    ///< By dso and function.
  Interner<std::array<std::uint64_t, 3>, DataId> data_;  ///< By kind, module or mapping, and start.
};

}  // namespace pmuprof
