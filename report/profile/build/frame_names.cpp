#include "report/profile/build/frame_names.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include "core/base/interner.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {
namespace {

class FrameNamer : NonMovable {
 public:
  FrameNamer(Profile& profile, Symbolizer& symbolizer)
      : profile_(&profile), symbolizer_(&symbolizer), modules_(profile.modules.size()) {}

  void name(Site& site, const NamingOptions& options, JitGenerations& turns) {
    const Module& module = profile_->modules[raw(site.location.module)];
    std::optional<KnownModule>& known = modules_[raw(site.location.module)];
    if (!known) known = {symbolizer_->add_module(module), dso_called(short_module_name(module))};
    const FileOffset offset = site.location.offset;
    if (module.kind == ModuleKind::kAnonymous) {
      turns.add(site.location, symbolizer_->code_changes_at(known->id, offset));
      site.frame = generated_frame(*known, site);
      return;
    }
    site.frame = real_frame(*known, module.is_kernel(), offset);
    if (options.lines) site.line = line_id(symbolizer_->line_at(known->id, offset));
    if (!options.inlined) return;
    for (const InlinedCall& call : symbolizer_->inlined_at(known->id, offset)) {
      site.inlined.push_back({inlined_frame(known->dso, call.callee),
                              options.lines ? line_id(call.called_from) : kNoLine});
    }
  }

  /// Functions of one name in one binary are labelled with their parameters.
  void tell_overloads_apart() {
    std::map<std::pair<DsoId, std::string_view>, std::vector<std::size_t>> namesakes;
    for (std::size_t i = 0; i < profile_->frames.size(); ++i) {
      const Frame& frame = profile_->frames[i];
      if (!frame.symbol.empty() && frames_.keys()[i][2] == kReal)
        namesakes[{frame.dso, frame.symbol}].push_back(i);
    }
    for (const auto& [name, frames] : namesakes) {
      if (frames.size() < 2) continue;
      for (const std::size_t i : frames) {
        profile_->frames[i].label = symbolizer_->signature(FunctionId{frames_.keys()[i][1]});
      }
    }
  }

 private:
  struct KnownModule {
    ModuleId id{};  ///< The symbolizer's.
    DsoId dso{};
  };

  enum FrameKind : std::uint32_t { kReal, kInlined, kGenerated };

  FrameId real_frame(KnownModule module, bool in_kernel, FileOffset offset) {
    const std::optional<FunctionId> function =
        in_kernel ? symbolizer_->function_at(module.id, Address{raw(offset)})
                  : symbolizer_->function_at(module.id, offset);
    const auto [frame, is_new] =
        frames_.intern({raw(module.dso), function ? raw(*function) : ~0U, kReal});
    if (is_new) add_frame(module.dso, in_kernel, function);
    return frame;
  }

  /// A runtime compiles one function many times over, so these go by name.
  FrameId generated_frame(KnownModule module, const Site& site) {
    const std::optional<FunctionId> function =
        symbolizer_->function_at(module.id, site.location.offset, site.loaded);
    const std::uint32_t name = function ? number_of(symbolizer_->name(*function)) : ~0U;
    const auto [frame, is_new] = frames_.intern({raw(module.dso), name, kGenerated});
    if (is_new) add_frame(module.dso, false, function);
    return frame;
  }

  FrameId inlined_frame(DsoId dso, std::string_view name) {
    const auto [frame, is_new] = frames_.intern({raw(dso), number_of(name), kInlined});
    if (is_new) {
      profile_->frames.push_back(
          {.dso = dso,
           .symbol = std::string(name),
           .label = name.empty() ? unnamed_label((*profile_)[dso], {}) : std::string(name),
           .inlined = true});
    }
    return frame;
  }

  LineId line_id(SourceLine line) {
    if (!line) return kNoLine;
    const auto [id, is_new] = lines_.intern({number_of(line.file), line.number});
    if (is_new) profile_->lines.push_back({std::string(line.file), line.number});
    return id;
  }

  std::uint32_t number_of(std::string_view text) {
    return texts_.try_emplace(text, static_cast<std::uint32_t>(texts_.size())).first->second;
  }

  DsoId dso_called(const std::string& name) {
    const auto [entry, is_new] = dsos_.try_emplace(name, static_cast<DsoId>(dsos_.size()));
    if (is_new) profile_->dsos.push_back(name);
    return entry->second;
  }

  void add_frame(DsoId dso, bool in_kernel, std::optional<FunctionId> function) {
    Frame frame{.dso = dso, .in_kernel = in_kernel};
    if (function) {
      frame.symbol = symbolizer_->name(*function);
      frame.start = symbolizer_->function(*function).start;
    }
    frame.label =
        frame.symbol.empty() ? unnamed_label((*profile_)[dso], frame.start) : frame.symbol;
    profile_->frames.push_back(std::move(frame));
  }

  Profile* profile_;
  Symbolizer* symbolizer_;
  std::vector<std::optional<KnownModule>> modules_;
  std::unordered_map<std::string, DsoId> dsos_;
  std::unordered_map<std::string_view, std::uint32_t> texts_;
  Interner<std::array<std::uint32_t, 3>, FrameId> frames_;  ///< By dso, function and kind.
  Interner<std::array<std::uint32_t, 2>, LineId> lines_;
};

}  // namespace

std::string short_module_name(const Module& module) {
  if (module.kind == ModuleKind::kUnknown) return {};
  if (module.kind == ModuleKind::kAnonymous) {
    return module.path.starts_with('[') ? module.path : "[anon]";
  }
  std::string name = module.path.substr(module.path.rfind('/') + 1);
  const std::size_t suffix = name.rfind(".ko");
  if (module.kind != ModuleKind::kKernelModule || suffix == std::string::npos) return name;
  std::replace(name.begin(), name.end(), '-', '_');
  return "[" + name.substr(0, suffix) + "]";
}

std::string unnamed_label(const std::string& dso, std::optional<std::uint64_t> start) {
  if (dso.empty()) return "[unknown]";
  if (start) return fmt::format("{}+{:#x}", dso, *start);
  return dso.starts_with('[') ? dso : "[" + dso + "]";
}

Warnings name_frames(Profile& profile, const SystemFiles& system, const NamingOptions& options,
                     JitGenerations& turns) {
  SymbolizerOptions sources = options_after_reading(profile.info, options.symfs);
  sources.preloader = options.preloader;
  Symbolizer symbolizer(system, std::move(sources));
  for (const Module& module : profile.modules) symbolizer.add_module(module);
  FrameNamer namer(profile, symbolizer);
  for (Site& site : profile.sites) namer.name(site, options, turns);
  namer.tell_overloads_apart();
  return symbolizer.warnings();
}

}  // namespace pmuprof
