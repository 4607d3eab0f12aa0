#include "symbolize/module_names.hpp"

#include "core/perfdata/info/recording_info.hpp"
#include "symbolize/base/function_list.hpp"
#include "symbolize/binary/file_preloader.hpp"
#include "symbolize/binary/user_file.hpp"

namespace pmuprof {
namespace {

constexpr Caveat kUntraceableFile{
    WarningCode::kUntraceableFile, "no names for",
    "it has no build id, and changed or went while recording; link with -Wl,--build-id"};
constexpr Caveat kNoSourceInfo{WarningCode::kNoSourceInfo, "no lines or inlined calls for",
                               "the recorded build is not here, so names come from the recording; "
                               "--symfs DIR looks under DIR"};

bool has_name(const std::optional<Symbol>& symbol) { return symbol && !symbol->name.empty(); }

}  // namespace

std::optional<Symbol> ModuleNames::find(std::uint64_t position) {
  // A file may have gained debug symbols since, whereas the kernel is only slow to ask.
  const bool stored_first = module_.is_kernel() && context_->options.kernel_symbols.empty();
  std::optional<Symbol> symbol;
  for (const bool from_stored : {stored_first, !stored_first}) {
    SymbolSource* const source = from_stored ? stored() : local();
    const std::optional<Symbol> found = source != nullptr ? source->find(position) : std::nullopt;
    used_stored_ = used_stored_ || (from_stored && found);
    if (has_name(found)) return found;
    if (!symbol) symbol = found;
  }
  explain(symbol.has_value());
  return symbol;
}

void ModuleNames::explain(bool found_function) {
  const SymbolSource* source = local();
  if (source == nullptr && found_function) source = stored();
  std::optional<Caveat> caveat = source != nullptr ? source->why_unnamed() : std::nullopt;
  if (source == nullptr && local_) caveat = local_->caveat;
  if (caveat) context_->caveats.add(*caveat, module_.path);
}

SymbolSource* ModuleNames::user_file() { return module_.is_kernel() ? nullptr : local(); }

SymbolSource* ModuleNames::user_file_for_source() {
  SymbolSource* const source = user_file();
  if (source == nullptr && used_stored_ && module_.kind == ModuleKind::kFile) {
    context_->caveats.add(kNoSourceInfo, module_.path);
  }
  return source;
}

SymbolSource* ModuleNames::local() {
  if (!local_) {
    local_ = open_local();
    if (local_->source && local_->caveat) context_->caveats.add(*local_->caveat, module_.path);
  }
  return local_->source.get();
}

OpenedSymbols ModuleNames::open_local() {
  for (const ListedSymbols& listed : context_->options.listed) {
    if (listed.path == module_.path) return {.source = std::make_unique<ListedSource>(listed)};
  }
  if (module_.is_kernel()) {
    const std::string& path = context_->options.kernel_symbols;
    OpenedSymbols named =
        path.empty() ? OpenedSymbols{} : context_->kernel.open_file(path, module_);
    if (named.caveat) context_->caveats.add(*named.caveat, module_.path);
    return named.source ? std::move(named) : context_->kernel.open(module_);
  }
  if (module_.kind != ModuleKind::kFile && module_.kind != ModuleKind::kVdso) return {};
  if (FilePreloader* const preloader = context_->options.preloader) {
    if (std::optional<OpenedSymbols> opened = preloader->take(module_)) return std::move(*opened);
  }
  std::optional<FileStamp> recorded;
  if (module_.kind == ModuleKind::kFile && module_.build_id.empty() && stored() != nullptr &&
      stored_facts_) {
    if (stored_facts_->verdict == StoredNames::Verdict::kUntraceable) {
      return {.caveat = kUntraceableFile};
    }
    recorded = {.size = stored_facts_->file_size, .modified = stored_facts_->file_modified};
  }
  return open_user_file(module_, context_->places, context_->kernel.compare_release(), recorded);
}

SymbolSource* ModuleNames::stored() {
  // Generated code has times as well, and is left to JitNames.
  if (module_.kind == ModuleKind::kAnonymous || module_.kind == ModuleKind::kUnknown)
    return nullptr;
  if (std::exchange(looked_for_stored_, true) || !context_->options.recording) return stored_.get();
  stored_facts_ = gather_stored_names(context_->options.recording().names, module_);
  if (!stored_facts_) return nullptr;
  using Verdict = StoredNames::Verdict;
  std::vector<StoredFunction> functions = std::exchange(stored_facts_->functions, {});
  if (stored_facts_->verdict > Verdict::kStripped) functions.clear();
  stored_ = std::make_unique<FunctionList>(std::move(functions),
                                           stored_facts_->verdict == Verdict::kStripped);
  return stored_.get();
}

}  // namespace pmuprof
