#include "symbolize/function_finder.hpp"

#include <algorithm>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "symbolize/base/demangle.hpp"
#include "symbolize/elf/debug_file.hpp"

namespace pmuprof {
namespace {

/// The functions of a file and of its debug file.
struct FileFunctions {
  explicit FileFunctions(const std::string& path) : file(ElfFile::open(path)) {
    if (!file) return;
    file->read_functions(symbols);
    debug_file = find_debug_file(*file, path, "");
    if (debug_file) debug_file->read_functions(symbols);
    // A cold part is jumped to from the middle of its function.
    std::erase_if(symbols, [](const Symbol& symbol) {
      return symbol.name.find(".cold") != std::string_view::npos;
    });
  }

  std::unique_ptr<ElfFile> file;
  std::unique_ptr<ElfFile> debug_file;
  std::vector<Symbol> symbols;
};

std::string_view without_scopes(std::string_view name) { return name.substr(name.rfind(':') + 1); }

/// A compiler's clone, such as "walk.isra.0", is the function too.
std::string_view without_clone_suffix(std::string_view symbol) {
  return symbol.substr(0, symbol.find('.'));
}

/// Text that any symbol for `name` holds, so that few need demangling. Empty if none is certain.
std::string required_substring(const std::string& name) {
  const std::string plain = without_template_arguments(name);
  const std::string_view last = without_scopes(std::string_view(plain).substr(0, plain.find('(')));
  // Operators, destructors and some of the standard library's names are mangled to abbreviations.
  if (name.find("operator") != std::string::npos || name.starts_with("std::") ||
      last.starts_with('~'))
    return {};
  return std::string(last);
}

/// Of a function without a symbol, which is shown as "ls+0x4730".
std::optional<ElfAddress> address_in_label(std::string_view name, std::string_view path) {
  const std::size_t plus = name.rfind("+0x");
  if (plus == std::string_view::npos || name.substr(0, plus) != path.substr(path.rfind('/') + 1))
    return std::nullopt;
  const std::optional<std::uint64_t> address = parse_unsigned(name.substr(plus + 1));
  return address ? std::optional(ElfAddress{*address}) : std::nullopt;
}

class ElfFunctionFinder final : public FunctionFinder {
 public:
  std::vector<FunctionEntry> find(const std::string& path, const std::string& name) override {
    const FileFunctions functions(path);
    if (const std::optional<ElfAddress> start = address_in_label(name, path);
        start && functions.file) {
      if (const std::optional<FileOffset> offset = functions.file->offset_of(*start))
        return {{*offset}};
    }
    const std::string required = required_substring(name);
    std::vector<FunctionEntry> entries;
    for (const Symbol& symbol : functions.symbols) {
      if (symbol.name.find(required) == std::string_view::npos || !is_called(symbol.name, name))
        continue;
      const std::optional<FileOffset> offset = functions.file->offset_of(ElfAddress{symbol.start});
      if (offset && std::ranges::count(entries, *offset, &FunctionEntry::offset) == 0) {
        entries.push_back({*offset, symbol.is_resolver});
      }
    }
    return entries;
  }

  std::vector<std::string> suggest(const std::vector<std::string>& paths,
                                   const std::string& name) override {
    std::vector<std::string> names;
    for (const std::string& path : paths) {
      const FileFunctions functions(path);
      for (const Symbol& symbol : functions.symbols) {
        names.push_back(without_template_arguments(
            demangle(without_clone_suffix(symbol.name), NameDetail::kName)));
      }
    }
    sort_unique(names);
    std::vector<std::string> in_scopes;
    for (const std::string& candidate : names) {
      if (in_scopes.size() < 3 && without_scopes(candidate) == name) in_scopes.push_back(candidate);
    }
    return in_scopes.empty() ? near_matches(name, names) : in_scopes;
  }
};

}  // namespace

bool is_called(std::string_view symbol, const std::string& name) {
  if (symbol == name || without_clone_suffix(symbol) == name) return true;
  std::string source_name = demangle(symbol, NameDetail::kName);
  if (source_name == name || demangle(without_clone_suffix(symbol), NameDetail::kSignature) == name)
    return true;
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  if (const std::size_t at = source_name.find(kAnonymous); at != std::string::npos)
    source_name.erase(at, kAnonymous.size());
  return source_name == name || without_template_arguments(source_name) == name;
}

std::unique_ptr<FunctionFinder> make_function_finder() {
  return std::make_unique<ElfFunctionFinder>();
}

}  // namespace pmuprof
