#include "report/resolve/resolver.hpp"

#include <algorithm>

#include "report/profile/model/source_names.hpp"

namespace pmuprof {

Resolver::Resolver(Replay& replay, const SystemFiles& system, bool reads_source)
    : replay_(&replay),
      processes_(&replay.processes()),
      listed_(replay.info().listed_symbols),
      preloader_(replay.options().symfs, reads_source),
      symbolizer_(system, {.symfs = replay.options().symfs,
                           .kernel_release = replay.info().host.os_release,
                           .kernel_symbols = replay.options().kernel_symbols,
                           .source_maps = replay.options().source_maps,
                           .is_live = replay.options().is_live,
                           .listed = listed_,
                           .recording = [this]() -> const RecordingInfo& {
                             return replay_->info_with_names();
                           },
                           .preloader = &preloader_}) {}

Location Resolver::locate_rare(Pid pid, Address address, AddressKind kind) {
  if (kind == AddressKind::kKernel) return processes_->resolve_outside(wait_name(address));
  if (kind == AddressKind::kUserEntry) return processes_->resolve_entry(pid, address);
  if (kind == AddressKind::kGuestUser) return processes_->resolve_outside("[guest.user]");
  if (kind == AddressKind::kGuestKernel) return processes_->resolve_outside("[guest.kernel]");
  if (kind == AddressKind::kHypervisor) return processes_->resolve_outside("[hypervisor]");
  if (kind == AddressKind::kTruncated) return processes_->resolve_outside("[truncated]");
  return {.offset = FileOffset{raw(address)}};
}

Resolver::KnownModule& Resolver::known(ModuleId id) {
  // Modules without samples count too: they tell of runtimes that generate code.
  for (; modules_.size() < processes_->module_count(); modules_.emplace_back())
    symbolizer_.add_module(module(static_cast<ModuleId>(modules_.size())));
  // It may have been given a build id since then.
  std::optional<KnownModule>& entry = modules_[raw(id)];
  return entry ? *entry : entry.emplace(KnownModule{symbolizer_.add_module(module(id))});
}

DsoId Resolver::dso_of(ModuleId id) {
  std::optional<DsoId>& dso = known(id).dso;
  if (dso) return *dso;
  const auto [entry, is_new] =
      dsos_.try_emplace(short_module_name(module(id)), static_cast<DsoId>(dsos_.size()));
  if (is_new) names_.dsos.push_back(entry->first);
  return dso.emplace(entry->second);
}

const std::vector<Nanos>& Resolver::jit_generations(Location place) {
  const auto [entry, is_new] = jit_generations_.try_emplace({place.module, place.offset});
  // The names of a stream's generated code are not all there until it ends.
  if (!is_new || !replay_->can_read_ahead()) return entry->second;
  entry->second = symbolizer_.code_changes_at(symbolizer_id(place.module), place.offset);
  for (const Nanos time : entry->second) {
    const auto at = std::ranges::lower_bound(all_jit_generations_, time);
    if (at == all_jit_generations_.end() || *at != time) all_jit_generations_.insert(at, time);
  }
  return entry->second;
}

std::optional<FunctionId> Resolver::function_at(Location place, Nanos time) {
  const ModuleId id = symbolizer_id(place.module);
  return module(place.module).is_kernel() ? symbolizer_.function_at(id, Address{raw(place.offset)})
                                          : symbolizer_.function_at(id, place.offset, time);
}

FrameId Resolver::frame_at(Location place, Nanos time) {
  const DsoId dso = dso_of(place.module);
  const std::optional<FunctionId> function = function_at(place, time);
  // A runtime compiles one function many times over, so these go by name.
  const bool is_generated = module(place.module).kind == ModuleKind::kAnonymous;
  std::uint32_t identity = ~0U;
  if (function) identity = is_generated ? number_of(symbolizer_.name(*function)) : raw(*function);
  const auto [id, is_new] = frames_.intern({raw(dso), identity, is_generated ? kGenerated : kReal});
  if (!is_new) return id;
  Frame frame{.dso = dso, .in_kernel = module(place.module).is_kernel()};
  if (function) {
    frame.symbol = symbolizer_.name(*function);
    frame.start = symbolizer_.function(*function).start;
  }
  add_frame(std::move(frame));
  return id;
}

void Resolver::add_frame(Frame frame) {
  frame.label = frame.symbol.empty() ? unnamed_label(names_[frame.dso], frame.start) : frame.symbol;
  names_.frames.push_back(std::move(frame));
}

void Resolver::name(Site& site, NamingOptions options) {
  site.frame = frame_at(site.location, site.loaded);
  if (module(site.location.module).kind == ModuleKind::kAnonymous) return;
  if (options.signatures && names_[site.frame].signature.empty())
    names_.frames[raw(site.frame)].signature = signature(site.frame);
  if (options.lines) site.line = line_id(line_at(site.location), site.location.module);
  if (!options.inlined) return;
  const DsoId dso = names_[site.frame].dso;
  for (const InlinedCall& call : inlined_at(site.location)) {
    const auto [frame, is_new] = frames_.intern({raw(dso), number_of(call.callee), kInlined});
    if (is_new) add_frame({.dso = dso, .symbol = std::string(call.callee), .inlined = true});
    site.inlined.push_back(
        {frame, options.lines ? line_id(call.called_from, site.location.module) : kNoLine});
  }
}

InstructionFacts Resolver::describe(Location place, Nanos time) {
  InstructionFacts facts{.frame = frame_at(place, time), .code = code_at(place)};
  facts.address = facts.code ? raw(facts.code->address) : raw(place.offset);
  if (const std::optional<FunctionId> function = function_at(place, time))
    facts.offset = facts.address - symbolizer_.function(*function).start;
  if (const SourceLine line = line_at(place))
    facts.source.line = ProfileLine{std::string(line.file), line.number}.label();
  for (const InlinedCall& call : inlined_at(place)) facts.source.inlined.emplace_back(call.callee);
  return facts;
}

std::string Resolver::signature(FrameId frame) const {
  const auto [dso, function, kind] = frames_[frame];
  return kind == kReal && function != ~0U ? symbolizer_.signature(FunctionId{function}) : "";
}

CodeNames Resolver::names_with_overloads() const {
  CodeNames names = names_;
  tell_files_apart(names.lines);
  HashIndex firsts;
  for (std::uint32_t i = 0; i < names.frames.size(); ++i) {
    const Frame& frame = names.frames[i];
    if (frame.symbol.empty() || frames_.keys()[i][2] != kReal) continue;
    const auto is_namesake = [&](std::uint32_t other) {
      return names.frames[other].dso == frame.dso && names.frames[other].symbol == frame.symbol;
    };
    const auto [first, is_new] = firsts.find_or_add(
        mix_hash(std::hash<std::string>()(frame.symbol), raw(frame.dso)), is_namesake, i);
    if (is_new) continue;
    if (names.frames[first].label == frame.symbol)
      names.frames[first].label = signature(FrameId{first});
    names.frames[i].label = signature(FrameId{i});
  }
  return names;
}

LineId Resolver::line_id(SourceLine line, ModuleId in) {
  if (!line) return kNoLine;
  const auto [id, is_new] = lines_.intern({number_of(line.file), line.number});
  if (is_new)
    names_.lines.push_back({std::string(line.file), line.number,
                            is_system_binary(module(in)) || is_library_source(line.file)});
  return id;
}

std::uint32_t Resolver::number_of(std::string_view text) {
  return texts_.try_emplace(text, static_cast<std::uint32_t>(texts_.size())).first->second;
}

}  // namespace pmuprof
