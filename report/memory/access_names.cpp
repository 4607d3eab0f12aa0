#include "report/memory/access_names.hpp"

#include <map>
#include <utility>

#include <fmt/core.h>

#include "report/profile/build/frame_names.hpp"
#include "symbolize/base/demangle.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kVariableKind = 0;
constexpr std::uint64_t kRegionKind = 1;
constexpr std::uint32_t kNoFunction = ~0U;

bool is_kernel_address(Address address) { return raw(address) >> 63U != 0; }

}  // namespace

AccessPlace AccessNamer::place_of(const MemoryAccess& access) {
  AccessPlace place{.comm = processes_->comm(access.pid, access.tid),
                    .pid = access.pid,
                    .tid = access.tid,
                    .cpu = access.cpu,
                    .instruction = instruction_of(access),
                    .outcome = access.outcome};
  while (names_.comms.size() <= raw(place.comm)) {
    names_.comms.push_back(processes_->name(static_cast<CommId>(names_.comms.size())));
  }
  place.function = names_.instructions[raw(place.instruction)].function;
  place.source_line = names_.instructions[raw(place.instruction)].line;
  place.dso = names_.functions[raw(place.function)].dso;
  if (access.data) {
    place.address = *access.data;
    place.has_address = 1;
    if (!is_kernel_address(place.address)) place.owner = access.pid;
  }
  place.data = data_at(place.owner, place.address);
  place.mapping = names_.data[raw(place.data)].mapping;
  return place;
}

InlinedCalls AccessNamer::inlined_at(SiteId instruction) {
  const auto [module, offset] = instructions_[instruction];
  return symbolizer_->inlined_at(known(static_cast<ModuleId>(module)).id, FileOffset{offset});
}

AccessNamer::KnownModule AccessNamer::known(ModuleId module) {
  if (modules_.size() <= raw(module)) modules_.resize(raw(module) + 1);
  std::optional<KnownModule>& entry = modules_[raw(module)];
  if (!entry) {
    const std::string name = short_module_name(processes_->module(module));
    const auto [dso, is_new] = dsos_.try_emplace(name, static_cast<DsoId>(dsos_.size()));
    if (is_new) names_.dsos.push_back(name);
    entry = {symbolizer_->add_module(processes_->module(module)), dso->second,
             mapping_called(name)};
  }
  return *entry;
}

MappingId AccessNamer::mapping_called(const std::string& name) {
  const auto [found, is_new] =
      mappings_.try_emplace(name, static_cast<MappingId>(mappings_.size()));
  if (is_new) names_.mappings.push_back(name);
  return found->second;
}

SiteId AccessNamer::instruction_of(const MemoryAccess& access) {
  Location location{.offset = FileOffset{raw(access.instruction)}};
  // A precise sample may name a user instruction though its interrupt came in the kernel.
  const bool on_host = access.cpu_mode <= PERF_RECORD_MISC_USER;
  if (on_host && !is_kernel_address(access.instruction)) {
    location = processes_->resolve(access.pid, access.instruction);
  }
  const bool may_be_kernel =
      access.cpu_mode == PERF_RECORD_MISC_KERNEL || is_kernel_address(access.instruction);
  if (on_host && may_be_kernel && location.module == kUnknownModule) {
    location = processes_->resolve_kernel(access.instruction);
  }
  const auto [id, is_new] = instructions_.intern({raw(location.module), raw(location.offset)});
  if (is_new) names_.instructions.push_back(name_instruction(location));
  return id;
}

InstructionName AccessNamer::name_instruction(Location location) {
  const KnownModule module = known(location.module);
  const bool in_kernel = processes_->module(location.module).is_kernel();
  InstructionName name{.address = Address{raw(location.offset)}};
  const std::optional<FunctionId> function =
      in_kernel ? symbolizer_->function_at(module.id, name.address)
                : symbolizer_->function_at(module.id, location.offset);
  const std::optional<Code> code = symbolizer_->code_at(module.id, location.offset);
  if (code) name.address = Address{raw(code->address)};

  Frame frame{.dso = module.dso, .in_kernel = in_kernel};
  if (function) {
    frame.symbol = symbolizer_->name(*function);
    frame.start = symbolizer_->function(*function).start;
    if (code || in_kernel) name.offset = raw(name.address) - *frame.start;
  }
  frame.label = frame.symbol.empty() ? unnamed_label(names_.dsos[raw(module.dso)], frame.start)
                                     : frame.symbol;
  const auto [id, is_new] =
      functions_.intern({raw(module.dso), function ? raw(*function) : kNoFunction});
  if (is_new) names_.functions.push_back(std::move(frame));
  name.function = id;
  name.source = source_label(*symbolizer_, module.id, location.offset);
  name.line =
      lines_.try_emplace(name.source.line, static_cast<LineId>(lines_.size())).first->second;
  if (names_.lines.size() < lines_.size()) names_.lines.push_back(name.source.line);
  return name;
}

DataId AccessNamer::data_at(Pid pid, Address address) {
  if (is_kernel_address(address)) return region(mapping_called("[kernel]"), {});
  const AddressSpace* const maps = pid == kNoPid ? nullptr : processes_->maps_of(pid);
  if (maps == nullptr) return region(known(kUnknownModule).mapping, {});

  const Mapping* const map = maps->find(address);
  const ModuleId module = map != nullptr ? map->module : kUnknownModule;
  const Module& mapped = processes_->module(module);
  const Mapping* const code = maps->code_near(address);
  if (code != nullptr && (mapped.kind != ModuleKind::kFile || module == code->module)) {
    if (const std::optional<DataId> variable = variable_at(*code, address)) return *variable;
  }
  // Only its address tells one anonymous map from another.
  const bool is_nameless = map != nullptr && mapped.path == "//anon";
  return region(known(module).mapping, is_nameless ? map->start : Address{});
}

std::optional<DataId> AccessNamer::variable_at(const Mapping& code, Address address) {
  const KnownModule module = known(code.module);
  const std::optional<Variable> variable =
      symbolizer_->variable_at(module.id, code.offset, address - code.start);
  if (!variable) return std::nullopt;
  const auto [id, is_new] = data_.intern({kVariableKind, raw(module.id), raw(variable->start)});
  if (is_new) {
    const std::string symbol = demangle(variable->symbol, NameDetail::kName);
    names_.data.push_back({module.mapping, symbol, symbol, variable->size});
  }
  return id;
}

DataId AccessNamer::region(MappingId mapping, Address start) {
  const auto [id, is_new] = data_.intern({kRegionKind, raw(mapping), raw(start)});
  if (!is_new) return id;
  const std::string& name = names_.mappings[raw(mapping)];
  DataName& data = names_.data.emplace_back(DataName{.mapping = mapping});
  if (!name.empty()) data.label = unnamed_label(name, std::nullopt);
  if (start != Address{}) data.label = fmt::format("[anon {:#x}]", raw(start));
  return id;
}

AccessNames AccessNamer::take_names() && {
  std::map<std::pair<DsoId, std::string_view>, int> namesakes;
  for (const Frame& frame : names_.functions) ++namesakes[{frame.dso, frame.symbol}];
  for (std::size_t i = 0; i < names_.functions.size(); ++i) {
    Frame& frame = names_.functions[i];
    if (frame.symbol.empty() || namesakes[{frame.dso, frame.symbol}] < 2) continue;
    frame.label = symbolizer_->signature(FunctionId{functions_.keys()[i][1]});
  }
  return std::move(names_);
}

}  // namespace pmuprof
