#include "symbolize/binary/elf_symbols.hpp"

#include <elf.h>

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "symbolize/base/demangle.hpp"
#include "symbolize/binary/unsized_symbols.hpp"
#include "symbolize/elf/binary_cache.hpp"
#include "symbolize/elf/frame_ranges.hpp"
#include "symbolize/elf/go_functions.hpp"
#include "symbolize/elf/stubs.hpp"

namespace pmuprof {
namespace {

constexpr Caveat kMissingSplitUnit{WarningCode::kSplitDwarfMissing,
                                   "some inlined calls are missing in",
                                   "a .dwo, .dwp or dwz file is gone or is of another build"};

/// GNAT makes these for a program, a library or a package.
bool is_made_by_gnat(const Symbol& symbol) {
  return symbol.name.starts_with("_ada_") || symbol.name.ends_with("___elabb") ||
         symbol.name.ends_with("___elabs") || symbol.name == "adainit";
}

}  // namespace

ElfSymbols::ElfSymbols(std::unique_ptr<ElfFile> file, const std::string& path,
                       DebugFileFinder finder)
    : finder_(std::move(finder)),
      file_(std::move(file)),
      debug_file_(finder_.debug_file(*file_, path)) {
  if (!debug_file_) debug_file_ = mini_debug_info_of(*file_);
  std::string key = cache_key_of(*file_);
  if (!key.empty() && debug_file_)
    key += fmt::format("{:x}-{:x}-", debug_file_->stamp().size, debug_file_->stamp().modified);
  if (!key.empty()) key += "functions";
  index_ = FunctionIndex::of(open_for_binary(key));
  if (index_) return;
  read_symbols();
  constexpr std::size_t kFewestKept = 1000;
  if (key.empty() || symbols_.symbols().size() < kFewestKept || !has_cache()) return;
  index_ = make_index();
  save_for_binary(key, index_->bytes());
}

FunctionIndex ElfSymbols::make_index() {
  std::vector<std::uint64_t> bounds;
  for (const SymbolTable* table : {&std::as_const(symbols_), &stubs(), &frames(), &unsized()}) {
    for (const Symbol& symbol : table->symbols())
      bounds.insert(bounds.end(), {symbol.start, symbol.end()});
  }
  for (const ElfSection& plt : plt_sections_)
    bounds.insert(bounds.end(), {plt.address, plt.address + plt.size});
  return FunctionIndex::make(std::move(bounds),
                             [this](std::uint64_t address) { return find_loaded(address); });
}

void ElfSymbols::read_symbols() {
  std::vector<Symbol> symbols;
  file_->read_functions(symbols);
  if (debug_file_) debug_file_->read_functions(symbols);
  if (!file_->has_full_symbols() && !debug_file_) read_go_functions(*file_, symbols);
  if (std::ranges::any_of(symbols, is_made_by_gnat)) spell_ada_names(symbols);
  symbols_ = SymbolTable(symbols);
  for (const ElfSection& section : file_->sections()) {
    if (section.executable && (section.name.starts_with(".plt") || section.name == ".iplt")) {
      plt_sections_.push_back(section);
    }
  }
}

void ElfSymbols::spell_ada_names(std::vector<Symbol>& symbols) {
  for (Symbol& symbol : symbols) {
    std::string name = demangle_ada(symbol.name);
    if (name != symbol.name) symbol.name = ada_names_.emplace_back(std::move(name));
  }
}

void ElfSymbols::name_jump_targets() {
  std::vector<Symbol> targets;
  for (const Symbol& symbol : symbols_.symbols()) {
    const auto target = sole_jump_target(file_->machine(), file_->code_of(symbol), symbol.start);
    if (!target || symbols_.find(*target)) continue;
    if (const auto frame = frames().find(*target); frame && frame->start == *target) {
      targets.push_back({frame->start, frame->size, symbol.name, symbol.binding});
    }
  }
  std::vector<Symbol> symbols = symbols_.symbols();
  for (const Symbol& target : targets) {
    if (std::ranges::count(targets, target.start, &Symbol::start) == 1) symbols.push_back(target);
  }
  symbols_ = SymbolTable(symbols);
}

bool ElfSymbols::read_ahead(bool with_source) {
  if (!index_ && why_unnamed()) frames();
  if (!index_) stubs();
  return with_source && debug_info() != nullptr;
}

std::optional<Symbol> ElfSymbols::find(std::uint64_t position) {
  const std::optional<ElfAddress> loaded = file_->address_of(FileOffset{position});
  return loaded ? find_loaded(raw(*loaded)) : std::nullopt;
}

std::optional<Symbol> ElfSymbols::find_loaded(std::uint64_t address) {
  if (index_) return index_->find(address);
  const auto holds_address = [&](const ElfSection& section) { return section.covers(address); };
  if (std::ranges::any_of(plt_sections_, holds_address)) {
    if (const std::optional<Symbol> stub = stubs().find(address)) return stub;
    return frames().find(address);
  }
  std::optional<Symbol> symbol = symbols_.find(address);
  if (!symbol || symbol->open_ended) symbol = unsized().find(address);
  return symbol ? symbol : frames().find(address);
}

IndexedFunctions ElfSymbols::take_functions() && {
  return {index_ ? std::move(*index_) : make_index(), file_->segments(), why_unnamed().has_value()};
}

std::optional<Code> ElfSymbols::code_at(FileOffset offset) const {
  const std::optional<ElfAddress> address = file_->address_of(offset);
  const Bytes image = file_->image();
  if (!address || raw(offset) >= image.size()) return std::nullopt;
  Code code{.address = *address, .bytes = image.subspan(raw(offset))};
  if (file_->machine() == EM_X86_64) code.architecture = Architecture::kX86;
  if (file_->machine() == EM_AARCH64) code.architecture = Architecture::kArm64;
  return code;
}

std::optional<Variable> ElfSymbols::variable_at(FileOffset code_map, std::uint64_t distance) {
  const std::optional<ElfAddress> code = file_->segments().start_of_code_map(code_map);
  if (!code) return std::nullopt;
  if (!variables_) {
    std::vector<Symbol> symbols;
    file_->read_variables(symbols);
    if (debug_file_) debug_file_->read_variables(symbols);
    variables_.emplace(symbols);
  }
  const std::uint64_t address = raw(*code + distance);
  const std::optional<Symbol> symbol = variables_->find(address);
  if (!symbol) return std::nullopt;
  return Variable{symbol->name, ElfAddress{symbol->start}, symbol->size};
}

DebugInfo* ElfSymbols::debug_info() {
  if (!debug_info_) {
    debug_info_ = DebugInfo::open(file_->has_dwarf() || !debug_file_ ? *file_ : *debug_file_,
                                  *file_, finder_);
  }
  return debug_info_->get();
}

std::string_view ElfSymbols::symbol_at(ElfAddress address) {
  const std::optional<Symbol> symbol = find_loaded(raw(address));
  return symbol ? symbol->name : std::string_view();
}

SourceLine ElfSymbols::line_at(FileOffset offset) {
  const std::optional<ElfAddress> address = file_->address_of(offset);
  return address && debug_info() != nullptr ? debug_info()->line_at(*address, symbol_at(*address))
                                            : SourceLine{};
}

InlinedCalls ElfSymbols::inlined_at(FileOffset offset) {
  const std::optional<ElfAddress> address = file_->address_of(offset);
  return address && debug_info() != nullptr
             ? debug_info()->inlined_at(*address, symbol_at(*address))
             : InlinedCalls{};
}

SourceOrigin ElfSymbols::origin_of(std::string_view source_file) {
  SourceOrigin origin{.built = file_->stamp().modified};
  if (debug_info() != nullptr) origin.checksum = debug_info()->checksum_of(source_file);
  return origin;
}

std::optional<Caveat> ElfSymbols::why_calls_are_missing() const {
  if (debug_info_ && *debug_info_ && (*debug_info_)->missed_split_unit()) return kMissingSplitUnit;
  return std::nullopt;
}

const SymbolTable& ElfSymbols::unsized() {
  if (unsized_) return *unsized_;
  std::vector<Symbol> typed;
  file_->read_unsized_functions(typed);
  if (debug_file_) debug_file_->read_unsized_functions(typed);
  return unsized_.emplace(settle_unsized(*file_, symbols_, SymbolTable(typed), frames()));
}

std::optional<Caveat> ElfSymbols::why_unnamed() const {
  if (debug_file_ || file_->has_full_symbols()) return std::nullopt;
  return kStrippedFile;
}

const SymbolTable& ElfSymbols::frames() {
  if (!frames_) frames_ = read_frame_ranges(*file_);
  return *frames_;
}

std::string_view ElfSymbols::name_of(const ElfImport& import) const {
  if (import.resolver == 0) return import.name;
  const std::optional<Symbol> resolver = symbols_.find(import.resolver);
  return resolver && resolver->start == import.resolver ? resolver->name : "";
}

const SymbolTable& ElfSymbols::stubs() {
  if (stubs_) return *stubs_;
  const std::vector<ElfImport> imports = file_->imports();
  std::vector<Symbol> symbols;
  for (const ElfSection& plt : plt_sections_) {
    for (const PltStub& stub : decode_plt(file_->machine(), file_->contents(plt), plt.address)) {
      const auto import = std::ranges::lower_bound(imports, stub.slot, {}, &ElfImport::slot);
      if (import == imports.end() || import->slot != stub.slot) continue;
      std::string& name = stub_names_.emplace_back(name_of(*import));
      if (!name.empty()) name += kPltSuffix;
      symbols.push_back({.start = stub.start, .size = stub.size, .name = name});
    }
  }
  return stubs_.emplace(symbols);
}

}  // namespace pmuprof
