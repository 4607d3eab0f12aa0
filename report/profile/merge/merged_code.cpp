#include "report/profile/merge/merged_code.hpp"

#include <optional>

#include <fmt/core.h>

namespace pmuprof {
namespace {

/// Places in a file mean the same in every process, but bare addresses do not.
std::string module_identity(const Module& module, SourceId source) {
  if (module.kind == ModuleKind::kUnknown) return {};
  if (module.kind == ModuleKind::kAnonymous) {
    return fmt::format("{} {} {}", raw(source), raw(module.pid), module.path);
  }
  return fmt::format("{}/{}/{}/{}", module.build_id.hex(), module.inode,
                     module.is_kernel() ? raw(module.anchor) : 0, module.path);
}

}  // namespace

ModuleId MergedCode::add_module(const Module& module, SourceId source) {
  const auto [entry, is_new] =
      modules_.try_emplace(module_identity(module, source), static_cast<ModuleId>(modules_.size()));
  if (is_new) merged_->modules.push_back(module);
  return entry->second;
}

DsoId MergedCode::add_dso(const std::string& name) {
  const auto [entry, is_new] = dsos_.try_emplace(name, static_cast<DsoId>(dsos_.size()));
  if (is_new) merged_->dsos.push_back(name);
  return entry->second;
}

/// Within one build a function is known by its address, and across builds by its label. A label
/// has parameters only in the files that sampled several overloads.
FrameId MergedCode::add_frame(Frame frame, ModuleId module) {
  Namesakes& namesakes =
      frames_[{frame.dso, frame.inlined, frame.symbol.empty() ? frame.label : frame.symbol}];
  std::optional<FrameId> in_other_build;
  for (const auto& [id, home] : namesakes) {
    Frame& known = merged_->frames[raw(id)];
    if (home == module && known.start == frame.start) {
      if (known.label == known.symbol) known.label = frame.label;
      return id;
    }
    if (home != module && known.label == frame.label && !in_other_build) in_other_build = id;
  }
  if (in_other_build) return *in_other_build;
  namesakes.emplace_back(static_cast<FrameId>(merged_->frames.size()), module);
  merged_->frames.push_back(std::move(frame));
  return namesakes.back().first;
}

LineId MergedCode::add_line(const Profile& part, LineId line) {
  if (line == kNoLine) return kNoLine;
  const auto [entry, is_new] =
      lines_.try_emplace({part[line].number, part[line].file}, static_cast<LineId>(lines_.size()));
  if (is_new) merged_->lines.push_back(part[line]);
  return entry->second;
}

/// Each host has its kernel at another address, and each process its generated code. Kept by
/// address, their sites would grow with the files.
MergedCode::SiteKey MergedCode::key_of(const Site& site) const {
  constexpr std::uint64_t kInAnyKernel = ~std::uint64_t{0};
  constexpr std::uint64_t kInAnyProcess = kInAnyKernel - 1;
  const Module& module = merged_->modules[raw(site.location.module)];
  const std::uint64_t offset = raw(site.location.offset);
  if (module.is_kernel() && raw(module.anchor) != 0)
    return {kInAnyKernel, offset - raw(module.anchor),
            raw(site.frame) | std::uint64_t{raw(site.line)} << 32U};
  if (module.kind == ModuleKind::kAnonymous && site.inlined.empty())
    return {kInAnyProcess, raw(site.line), raw(site.frame)};
  return {raw(site.location.module), offset, raw(site.frame)};
}

std::vector<SiteId> MergedCode::add_sites(const Profile& part, SourceId source,
                                          std::vector<std::optional<FrameId>>& frames) {
  // Most of what a process maps is never sampled, and some of that is its own.
  std::vector<std::optional<ModuleId>> modules(part.modules.size());
  const auto merged_module = [&](ModuleId id) {
    std::optional<ModuleId>& known = modules[raw(id)];
    return known ? *known : known.emplace(add_module(part.modules[raw(id)], source));
  };
  if (!modules.empty()) merged_module(kUnknownModule);
  const auto merged_frame = [&](FrameId id, ModuleId module) {
    std::optional<FrameId>& known = frames[raw(id)];
    if (known) return *known;
    Frame frame = part[id];
    frame.dso = add_dso(part[frame.dso]);
    return known.emplace(add_frame(std::move(frame), module));
  };
  std::vector<SiteId> ids;
  for (Site site : part.sites) {
    const ModuleId module = site.location.module = merged_module(site.location.module);
    site.frame = merged_frame(site.frame, module);
    site.line = add_line(part, site.line);
    const auto [id, is_new] = sites_.intern(key_of(site));
    ids.push_back(id);
    if (!is_new) continue;
    for (InlinedFrame& call : site.inlined) {
      call = {merged_frame(call.frame, module), add_line(part, call.called_from)};
    }
    merged_->sites.push_back(std::move(site));
  }
  return ids;
}

MergedCode::Placement MergedCode::add(const Profile& part, SourceId source) {
  std::vector<std::optional<FrameId>> frames(part.frames.size());
  const std::vector<SiteId> sites = add_sites(part, source, frames);
  std::vector<StackId> ids;
  for (const StackNode& node : part.stacks) {
    const StackNode moved{node.caller == kNoStack ? kNoStack : ids[raw(node.caller)],
                          sites[raw(node.site)]};
    const auto [id, is_new] = stacks_.intern(moved);
    if (is_new) merged_->stacks.push_back(moved);
    ids.push_back(id);
  }
  return {std::move(frames), std::move(ids)};
}

}  // namespace pmuprof
