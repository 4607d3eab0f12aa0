#include "report/memory/access_names.hpp"

#include <utility>

#include <fmt/core.h>

#include "symbolize/base/demangle.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kVariableKind = 0;
constexpr std::uint64_t kRegionKind = 1;

bool is_kernel_address(Address address) { return kind_of_address(address) == AddressKind::kKernel; }

}  // namespace

AccessPlace AccessNamer::place_of(const MemoryAccess& access, unsigned cpu_mode) {
  const Location location =
      resolver_->locate(access.pid, access.instruction, kind_of_mode(cpu_mode));
  AccessPlace place{.comm = processes_->comm(access.pid, access.tid),
                    .pid = access.pid,
                    .tid = access.tid,
                    .cpu = access.cpu,
                    .instruction = instruction_at(location, access.time),
                    .outcome = access.outcome};
  while (names_.comms.size() <= raw(place.comm)) {
    names_.comms.push_back(processes_->name(static_cast<CommId>(names_.comms.size())));
  }
  place.function = names_.instructions[raw(place.instruction)].function;
  place.source_line = names_.instructions[raw(place.instruction)].line;
  place.dso = resolver_->names()[place.function].dso;
  if (access.data) {
    place.address = *access.data;
    place.has_address = 1;
    if (!is_kernel_address(place.address)) place.owner = access.pid;
  }
  place.data = data_at(place.owner, place.address);
  place.mapping = names_.data[raw(place.data)].mapping;
  return place;
}

MappingId AccessNamer::mapping_of(ModuleId module) {
  const auto [entry, is_new] = module_mappings_.try_emplace(module);
  if (is_new) entry->second = mapping_called(short_module_name(processes_->module(module)));
  return entry->second;
}

MappingId AccessNamer::mapping_called(const std::string& name) {
  const auto [found, is_new] =
      mappings_.try_emplace(name, static_cast<MappingId>(mappings_.size()));
  if (is_new) names_.mappings.push_back(name);
  return found->second;
}

SiteId AccessNamer::instruction_at(Location location, Nanos time) {
  const bool is_generated = processes_->module(location.module).kind == ModuleKind::kAnonymous;
  const auto [id, is_new] =
      instructions_.intern({raw(location.module), raw(location.offset),
                            is_generated ? raw(resolver_->frame_at(location, time)) : 0});
  if (!is_new) return id;
  InstructionFacts facts = resolver_->describe(location, time);
  const bool has_offset = facts.code || resolver_->names()[facts.frame].in_kernel;
  const auto [line, is_new_line] =
      lines_.try_emplace(facts.source.line, static_cast<LineId>(lines_.size()));
  if (is_new_line) names_.lines.push_back(facts.source.line);
  names_.instructions.push_back({facts.frame, Address{facts.address},
                                 has_offset ? facts.offset : std::nullopt, std::move(facts.source),
                                 line->second});
  return id;
}

DataId AccessNamer::data_at(Pid pid, Address address) {
  if (is_kernel_address(address)) return region(mapping_called("[kernel]"), {});
  const AddressSpace* const maps = pid == kNoPid ? nullptr : processes_->maps_of(pid);
  if (maps == nullptr) return region(mapping_of(kUnknownModule), {});

  const Mapping* const map = maps->find(address);
  const ModuleId module = map != nullptr ? map->module : kUnknownModule;
  const Module& mapped = processes_->module(module);
  const Mapping* const code = maps->code_near(address);
  if (code != nullptr && (mapped.kind != ModuleKind::kFile || module == code->module)) {
    if (const std::optional<DataId> variable = variable_at(*code, address)) return *variable;
  }
  // Only its address tells one anonymous map from another.
  const bool is_nameless = map != nullptr && mapped.path == "//anon";
  return region(mapping_of(module), is_nameless ? map->start : Address{});
}

std::optional<DataId> AccessNamer::variable_at(const Mapping& code, Address address) {
  const ModuleId module = resolver_->symbolizer_id(code.module);
  const std::optional<Variable> variable =
      resolver_->symbolizer().variable_at(module, code.offset, address - code.start);
  if (!variable) return std::nullopt;
  const auto [id, is_new] = data_.intern({kVariableKind, raw(module), raw(variable->start)});
  if (is_new) {
    const std::string symbol = demangle(variable->symbol, NameDetail::kName);
    names_.data.push_back({mapping_of(code.module), symbol, symbol, variable->size});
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
  names_.code = resolver_->names_with_overloads();
  return std::move(names_);
}

}  // namespace pmuprof
