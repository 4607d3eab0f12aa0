#include "symbolize/kernel/running_kernel.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"
#include "core/sys/read_build_id.hpp"
#include "core/sys/system_files.hpp"
#include "symbolize/kernel/kernel_cache.hpp"

namespace pmuprof {
namespace {

constexpr Caveat kOtherKernel{WarningCode::kOtherKernel, "no names for",
                              "not known to be the kernel code that is running now; report on the "
                              "machine that recorded it"};
constexpr Caveat kWrongKernelFile{WarningCode::kBuildIdMismatch, "the file of -k was not used for",
                                  "it is not the kernel that was recorded, or has no addresses"};
constexpr Caveat kHiddenKernel{WarningCode::kKernelAddressesHidden, "no names for",
                               "/proc/kallsyms hides addresses; run "
                               "`sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`"};
constexpr Caveat kUnplacedKernel{
    WarningCode::kKernelPositionUnknown, "no names for",
    "the recording does not say where it was loaded; record again after "
    "`sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`"};
constexpr Caveat kUnloadedKernel{WarningCode::kKernelCodeNotLoaded, "no names for",
                                 "the running kernel does not list it; if it is a module, load it"};

/// Symbols that have moved by `shift` since they were recorded.
template <typename Table>
class ShiftedSymbols : public SymbolSource {
 public:
  /// `image` is an ELF file that has the code at the table's addresses.
  ShiftedSymbols(Table table, std::uint64_t shift, std::string image = "/proc/kcore")
      : table_(std::move(table)), shift_(shift), image_(std::move(image)) {}

  [[nodiscard]] std::string copy_kernel_code(const Symbol& function) const override {
    const std::optional<RegularFile> file = RegularFile::open(image_);
    const std::unique_ptr<ElfFile> elf = file ? ElfFile::read(*file) : nullptr;
    const auto offset = elf ? elf->offset_of(ElfAddress{function.start + shift_}) : std::nullopt;
    return offset ? file->read_from(raw(*offset), function.size) : "";
  }

  std::optional<Symbol> find(std::uint64_t position) override {
    std::optional<Symbol> symbol = table_.find(position + shift_);
    if (symbol) symbol->start -= shift_;
    return symbol;
  }

 private:
  Table table_;
  std::uint64_t shift_;
  std::string image_;
};

/// Null if there is no cache, or the module's anchor is not among the first few symbols.
std::unique_ptr<SymbolSource> cached_kernel_symbols(const SystemFiles& system,
                                                    const Module& kernel) {
  constexpr std::size_t kFirstSymbolsBytes = 32768;
  std::optional<KernelCache> cache = KernelCache::open(current_boot_id(system));
  if (!cache || kernel.anchor == Address{} || kernel.anchor_symbol.empty()) return nullptr;
  std::string first = system.read_prefix("/proc/kallsyms", kFirstSymbolsBytes).value_or("");
  first.erase(first.rfind('\n') + 1);
  const Kallsyms symbols(std::move(first));
  const std::optional<Address> now = symbols.address_of(kernel.anchor_symbol);
  if (symbols.hidden() || !now) return nullptr;
  return std::make_unique<ShiftedSymbols<KernelCache>>(std::move(*cache), *now - kernel.anchor);
}

std::optional<Address> kernel_module_address(const SystemFiles& system, std::string_view name) {
  for (const KernelModule& module : loaded_modules(system)) {
    if (module.name == name) return module.start;
  }
  return std::nullopt;
}

}  // namespace

std::string kernel_module_name(std::string_view path) {
  std::string_view base = path.substr(path.rfind('/') + 1);
  if (base.starts_with('[') && base.ends_with(']')) base = base.substr(1, base.size() - 2);
  std::string name(base.substr(0, base.find(".ko")));
  std::ranges::replace(name, '-', '_');
  return name;
}

RunningKernel::RunningKernel(const SystemFiles& system, std::string recorded_release)
    : system_(&system), recorded_release_(std::move(recorded_release)) {}

BuildIdMatch RunningKernel::compare_release() const {
  const std::optional<std::string> release = system_->read_file("/proc/sys/kernel/osrelease");
  if (!release || recorded_release_.empty()) return BuildIdMatch::kUnknown;
  return trim(*release) == recorded_release_ ? BuildIdMatch::kSame : BuildIdMatch::kDifferent;
}

OpenedSymbols RunningKernel::open_file(const std::string& path, const Module& module) {
  const bool is_module = module.kind == ModuleKind::kKernelModule;
  if (!vmlinux_ && !copied_kallsyms_) vmlinux_ = ElfFile::open(path);
  SymbolTable functions;
  std::optional<Address> anchor;
  if (vmlinux_) {
    if (is_module) return {};
    std::vector<Symbol> symbols;
    vmlinux_->read_functions(symbols);
    functions = SymbolTable(symbols);
    const auto named = std::ranges::find(symbols, module.anchor_symbol, &Symbol::name);
    if (named != symbols.end()) anchor = Address{named->start};
    if (compare_build_ids(module.build_id, vmlinux_->build_id()) == BuildIdMatch::kDifferent)
      anchor.reset();
  } else {
    if (!copied_kallsyms_)
      copied_kallsyms_ = std::make_unique<Kallsyms>(system_->read_file(path).value_or(""));
    functions = copied_kallsyms_->functions_of(is_module ? kernel_module_name(module.path) : "");
    anchor = copied_kallsyms_->address_of(module.anchor_symbol);
    // Nothing says where a module began, so it has to be from the same boot.
    if (is_module && !functions.next_start(raw(module.anchor))) return {};
    if (is_module) anchor = module.anchor;
  }
  if (!anchor || module.anchor == Address{}) return {.caveat = kWrongKernelFile};
  return {.source = std::make_unique<ShiftedSymbols<SymbolTable>>(std::move(functions),
                                                                  *anchor - module.anchor, path)};
}

OpenedSymbols RunningKernel::open(const Module& module) {
  const bool is_module = module.kind == ModuleKind::kKernelModule;
  const std::string name = is_module ? kernel_module_name(module.path) : "";
  const std::string notes =
      is_module ? "/sys/module/" + name + "/notes/.note.gnu.build-id" : "/sys/kernel/notes";
  const std::string bytes = system_->read_file(notes).value_or("");
  const BuildId running = find_build_id_note(std::as_bytes(std::span(bytes)));
  if (either(compare_build_ids(module.build_id, running), compare_release()) !=
      BuildIdMatch::kSame) {
    return {.caveat = kOtherKernel};
  }

  if (auto cached = is_module ? nullptr : cached_kernel_symbols(*system_, module)) {
    return {.source = std::move(cached)};
  }
  if (!kallsyms_) {
    kallsyms_ = std::make_unique<Kallsyms>(system_->read_file("/proc/kallsyms").value_or(""));
  }
  if (kallsyms_->hidden()) return {.caveat = kHiddenKernel};
  if (module.anchor == Address{} || (!is_module && module.anchor_symbol.empty())) {
    return {.caveat = kUnplacedKernel};
  }
  const std::optional<Address> now = is_module ? kernel_module_address(*system_, name)
                                               : kallsyms_->address_of(module.anchor_symbol);
  if (!now) return {.caveat = kUnloadedKernel};
  SymbolTable functions = kallsyms_->functions_of(name);
  if (!is_module) KernelCache::save(current_boot_id(*system_), functions);
  return {.source = std::make_unique<ShiftedSymbols<SymbolTable>>(std::move(functions),
                                                                  *now - module.anchor)};
}

}  // namespace pmuprof
