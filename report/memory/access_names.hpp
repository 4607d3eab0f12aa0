// The code and the data behind addresses.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/hwtrace/memory_access.hpp"
#include "report/memory/access_keys.hpp"
#include "report/resolve/resolver.hpp"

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
  CodeNames code;
  std::vector<InstructionName> instructions;
  std::vector<std::string> lines;  ///< "parse.c:120"; empty for code without lines.
  std::vector<std::string> mappings;
  std::vector<DataName> data;
};

/// Names things when it first meets them, so that rows can be summed at once.
class AccessNamer : NonMovable {
 public:
  explicit AccessNamer(Resolver& resolver)
      : resolver_(&resolver), processes_(&resolver.replay().processes()) {}

  /// Under the maps of this moment. `cpu_mode` is that of the instruction.
  AccessPlace place_of(const MemoryAccess& access, unsigned cpu_mode);
  AccessNames take_names() &&;

 private:
  MappingId mapping_of(ModuleId module);
  MappingId mapping_called(const std::string& name);
  SiteId instruction_at(Location location, Nanos time);
  DataId data_at(Pid pid, Address address);
  std::optional<DataId> variable_at(const Mapping& code, Address address);
  DataId region(MappingId mapping, Address start);

  Resolver* resolver_;
  ProcessTable* processes_;
  AccessNames names_;
  std::unordered_map<ModuleId, MappingId> module_mappings_;
  std::unordered_map<std::string, LineId> lines_;
  std::unordered_map<std::string, MappingId> mappings_;
  Interner<std::array<std::uint64_t, 3>, SiteId> instructions_;  ///< By module, offset and frame.
  Interner<std::array<std::uint64_t, 3>, DataId> data_;  ///< By kind, module or mapping, and start.
};

}  // namespace pmuprof
