#include "symbolize/symbolizer.hpp"

#include <deque>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/base/interner.hpp"
#include "symbolize/base/demangle.hpp"
#include "symbolize/jit_names.hpp"
#include "symbolize/module_names.hpp"

namespace pmuprof {

struct Symbolizer::State {
  struct FunctionEntry {
    Function function;
    std::string_view symbol;
    std::optional<std::string> name;
  };

  State(const SystemFiles& system, SymbolizerOptions options)
      : context(system, std::move(options)) {}

  std::optional<FunctionId> id_of(ModuleId module, const std::optional<Symbol>& symbol) {
    if (!symbol) return std::nullopt;
    const auto is_same = [&](std::uint32_t number) {
      const auto& [function, name, demangled] = functions[number];
      return function.module == module && function.start == symbol->start &&
             function.size == symbol->size && name.size() == symbol->name.size() &&
             (name.data() == symbol->name.data() || name == symbol->name);
    };
    const auto [number, is_new] = ids.find_or_add(mix_hash(mix_hash(0, symbol->start), raw(module)),
                                                  is_same, functions.size());
    if (is_new) {
      functions.push_back(
          {.function = {module, symbol->start, symbol->size}, .symbol = symbol->name});
    }
    return FunctionId{number};
  }

  ModuleNames& operator[](ModuleId id) { return modules.at(raw(id)); }

  NamingContext context;
  JitNames generated{context};
  // Deques, because callers keep references into both.
  std::deque<ModuleNames> modules;
  std::deque<FunctionEntry> functions;
  std::unordered_map<std::string, std::vector<ModuleId>> modules_by_path;
  HashIndex ids;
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
  state_->modules.emplace_back(module, state_->context);
  state_->generated.note(module);
  return namesakes.back();
}

const Module& Symbolizer::module(ModuleId id) const { return state_->modules.at(raw(id)).module(); }

std::optional<FunctionId> Symbolizer::function_at(ModuleId module, FileOffset offset, Nanos time) {
  ModuleNames& names = (*state_)[module];
  if (names.module().is_kernel()) return std::nullopt;
  std::optional<Symbol> symbol = names.find(raw(offset));
  if (!symbol) symbol = state_->generated.find(names.module(), raw(offset), time);
  return state_->id_of(module, symbol);
}

std::vector<Nanos> Symbolizer::code_changes_at(ModuleId module, FileOffset offset) {
  return state_->generated.changes_at(this->module(module), raw(offset));
}

std::optional<FunctionId> Symbolizer::function_at(ModuleId module, Address address) {
  ModuleNames& names = (*state_)[module];
  return names.module().is_kernel() ? state_->id_of(module, names.find(raw(address)))
                                    : std::nullopt;
}

std::optional<Code> Symbolizer::code_at(ModuleId module, FileOffset offset) {
  const SymbolSource* source = (*state_)[module].user_file();
  return source != nullptr ? source->code_at(offset) : std::nullopt;
}

std::optional<Variable> Symbolizer::variable_at(ModuleId module, FileOffset code_map,
                                                std::uint64_t distance) {
  SymbolSource* const source = (*state_)[module].user_file();
  return source != nullptr ? source->variable_at(code_map, distance) : std::nullopt;
}

SourceLine Symbolizer::line_at(ModuleId module, FileOffset offset) {
  SymbolSource* const source = (*state_)[module].user_file_for_source();
  return source != nullptr ? source->line_at(offset) : SourceLine{};
}

InlinedCalls Symbolizer::inlined_at(ModuleId module, FileOffset offset) {
  SymbolSource* const source = (*state_)[module].user_file_for_source();
  if (source == nullptr) return {};
  InlinedCalls calls = source->inlined_at(offset);
  if (const std::optional<Caveat> caveat = source->why_calls_are_missing()) {
    state_->context.caveats.add(*caveat, this->module(module).path);
  }
  return calls;
}

SourceText Symbolizer::source_text(ModuleId module, std::string_view file) {
  SymbolSource* const source = (*state_)[module].user_file();
  return read_source_text(std::string(file), state_->context.options.symfs,
                          state_->context.options.source_maps,
                          source != nullptr ? source->origin_of(file) : SourceOrigin{});
}

std::string Symbolizer::copy_code(FunctionId id, Nanos time) {
  const State::FunctionEntry& entry = state_->functions.at(raw(id));
  ModuleNames& names = (*state_)[entry.function.module];
  const Symbol symbol{
      .start = entry.function.start, .size = entry.function.size, .name = entry.symbol};
  return names.module().is_kernel() ? names.copy_kernel_code(symbol)
                                    : state_->generated.copy_code(names.module(), symbol, time);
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

const Warnings& Symbolizer::warnings() const { return state_->context.caveats.warnings(); }

}  // namespace pmuprof
