#include "symbolize/symbolizer.hpp"

#include <deque>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "symbolize/demangle.hpp"
#include "symbolize/elf/user_file.hpp"
#include "symbolize/kernel/running_kernel.hpp"
#include "symbolize/listed_source.hpp"
#include "symbolize/symbol_source.hpp"

namespace pmuprof {

struct Symbolizer::State {
  struct ModuleEntry {
    Module module;
    bool opened = false;
    bool met_unnamed = false;
    std::unique_ptr<SymbolSource> source;  ///< Null when it has no names that can be trusted.
    std::map<std::pair<std::uint64_t, std::uint64_t>, FunctionId> ids;  ///< By start and size.
  };

  struct FunctionEntry {
    Function function;
    std::string_view symbol;
    std::optional<std::string> name;
  };

  State(const SystemFiles& system, SymbolizerOptions given)
      : options(std::move(given)),
        places(users_debug_places(options.symfs)),
        kernel(system, options.kernel_release) {}

  std::unique_ptr<SymbolSource> open(const Module& module) {
    for (const ListedSymbols& listed : options.listed) {
      if (listed.path == module.path) return std::make_unique<ListedSource>(listed);
    }
    switch (module.kind) {
      case ModuleKind::kFile:
      case ModuleKind::kVdso:
        return open_user_file(module, places, kernel.compare_release(), caveats);
      case ModuleKind::kKernel:
      case ModuleKind::kKernelModule:
        return kernel.open(module, caveats);
      case ModuleKind::kAnonymous:
      case ModuleKind::kUnknown:
        break;
    }
    return nullptr;
  }

  ModuleEntry& opened(ModuleId id) {
    ModuleEntry& entry = modules[raw(id)];
    if (!std::exchange(entry.opened, true)) entry.source = open(entry.module);
    return entry;
  }

  std::optional<FunctionId> find(ModuleId id, std::uint64_t position) {
    ModuleEntry& entry = opened(id);
    if (!entry.source) return std::nullopt;

    const std::optional<Symbol> symbol = entry.source->find(position);
    if ((!symbol || symbol->name.empty()) && !std::exchange(entry.met_unnamed, true)) {
      if (const auto caveat = entry.source->why_unnamed()) caveats.add(*caveat, entry.module.path);
    }
    if (!symbol) return std::nullopt;

    const auto [known, is_new] = entry.ids.try_emplace({symbol->start, symbol->size},
                                                       static_cast<FunctionId>(functions.size()));
    if (is_new) {
      functions.push_back({.function = {id, symbol->start, symbol->size}, .symbol = symbol->name});
    }
    return known->second;
  }

  [[nodiscard]] bool is_user_file(ModuleId id) const {
    const ModuleKind kind = modules.at(raw(id)).module.kind;
    return kind == ModuleKind::kFile || kind == ModuleKind::kVdso;
  }

  SymbolSource* user_file(ModuleId id) {
    return is_user_file(id) ? opened(id).source.get() : nullptr;
  }

  SymbolizerOptions options;
  DebugPlaces places;
  RunningKernel kernel;
  CaveatLog caveats;
  // Deques, because callers keep references into both.
  std::deque<ModuleEntry> modules;
  std::deque<FunctionEntry> functions;
  std::unordered_map<std::string, std::vector<ModuleId>> modules_by_path;
};

Symbolizer::Symbolizer(const SystemFiles& system, SymbolizerOptions options)
    : state_(std::make_unique<State>(system, std::move(options))) {}

Symbolizer::~Symbolizer() = default;

ModuleId Symbolizer::add_module(const Module& module) {
  std::vector<ModuleId>& namesakes = state_->modules_by_path[module.path];
  for (const ModuleId id : namesakes) {
    if (this->module(id) == module) return id;
  }
  namesakes.push_back(static_cast<ModuleId>(state_->modules.size()));
  state_->modules.push_back({.module = module});
  return namesakes.back();
}

const Module& Symbolizer::module(ModuleId id) const { return state_->modules.at(raw(id)).module; }

std::optional<FunctionId> Symbolizer::function_at(ModuleId module, FileOffset offset) {
  return state_->is_user_file(module) ? state_->find(module, raw(offset)) : std::nullopt;
}

std::optional<FunctionId> Symbolizer::function_at(ModuleId module, Address address) {
  return state_->is_user_file(module) ? std::nullopt : state_->find(module, raw(address));
}

std::optional<Code> Symbolizer::code_at(ModuleId module, FileOffset offset) {
  const SymbolSource* source = state_->user_file(module);
  return source != nullptr ? source->code_at(offset) : std::nullopt;
}

std::optional<Variable> Symbolizer::variable_at(ModuleId module, FileOffset code_map,
                                                std::uint64_t distance) {
  if (!state_->is_user_file(module)) return std::nullopt;
  SymbolSource* source = state_->opened(module).source.get();
  return source != nullptr ? source->variable_at(code_map, distance) : std::nullopt;
}

SourceLine Symbolizer::line_at(ModuleId module, FileOffset offset) {
  SymbolSource* const source = state_->user_file(module);
  return source != nullptr ? source->line_at(offset) : SourceLine{};
}

InlinedCalls Symbolizer::inlined_at(ModuleId module, FileOffset offset) {
  SymbolSource* const source = state_->user_file(module);
  if (source == nullptr) return {};
  InlinedCalls calls = source->inlined_at(offset);
  if (const std::optional<Caveat> caveat = source->why_calls_are_missing()) {
    state_->caveats.add(*caveat, this->module(module).path);
  }
  return calls;
}

SourceText Symbolizer::source_text(ModuleId module, std::string_view file) {
  SymbolSource* const source = state_->user_file(module);
  return read_source_text(std::string(file), state_->options.symfs,
                          source != nullptr ? source->origin_of(file) : SourceOrigin{});
}

Function Symbolizer::function(FunctionId id) const {
  return state_->functions.at(raw(id)).function;
}

std::string_view Symbolizer::name(FunctionId id) {
  State::FunctionEntry& entry = state_->functions.at(raw(id));
  if (!entry.name) entry.name = demangle(entry.symbol, NameDetail::kName);
  return *entry.name;
}

std::string Symbolizer::signature(FunctionId id) const {
  return demangle(state_->functions.at(raw(id)).symbol, NameDetail::kSignature);
}

const Warnings& Symbolizer::warnings() const { return state_->caveats.warnings(); }

}  // namespace pmuprof
