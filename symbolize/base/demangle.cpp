#include "symbolize/base/demangle.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <optional>

#include "core/base/text.hpp"

// Without this, libiberty declares a basename() that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace pmuprof {
namespace {

/// By default libiberty gives up on a symbol of over 1 KB, to spare the stack, and templates pass
/// that easily. One of this length needs about 1 MB.
constexpr std::size_t kLongestDemangled = 16 * 1024;

void append_demangled(const char* piece, std::size_t size, void* text) {
  static_cast<std::string*>(text)->append(piece, size);
}

/// Empty for null.
std::string adopt_demangled(char* text) {
  const std::unique_ptr<char, decltype(&std::free)> owned(text, &std::free);
  return owned ? owned.get() : "";
}

/// "a.f", from "a.f(int, void function()) const".
std::string without_parameters(const std::string& name) {
  const std::size_t end = name.rfind(')');
  if (end == std::string::npos || name.find('.', end) != std::string::npos) return name;
  int depth = 0;
  for (std::size_t at = end; at > 0; --at) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

/// Like the next, it is empty for a symbol of another language.
std::string demangle_d(const std::string& symbol, bool full) {
  if (!symbol.starts_with("_D") || symbol.size() > kLongestDemangled) return {};
  const std::string plain = symbol.substr(0, symbol.find('.'));
  const std::string name = adopt_demangled(dlang_demangle(plain.c_str(), DMGL_DLANG));
  return full || name.empty() ? name : without_parameters(name);
}

/// The letter of an operator that `text` starts with: '+' for "$2b".
std::optional<char> ocaml_escape(std::string_view text) {
  if (text.size() < 3 || text[0] != '$') return std::nullopt;
  const auto code = static_cast<int>(parse_unsigned(text.substr(1, 2), 16).value_or(0));
  if (code > '~' || std::ispunct(code) == 0) return std::nullopt;
  return static_cast<char>(code);
}

/// "camlList__map_123". Version 5 has "." or "$" after the module.
std::string demangle_ocaml(std::string_view symbol, bool full) {
  constexpr std::string_view kPrefix = "caml";
  if (!symbol.starts_with(kPrefix)) return {};
  symbol.remove_prefix(kPrefix.size());
  if (symbol.empty() || symbol[0] < 'A' || symbol[0] > 'Z') return {};
  std::string name;
  while (!symbol.empty()) {
    const std::size_t doubled =
        symbol.starts_with("$$") && name.find('.') != std::string::npos ? 1 : 0;
    if (const std::optional<char> letter = ocaml_escape(symbol.substr(doubled))) {
      name += *letter;
      symbol.remove_prefix(doubled + 3);
    } else if (symbol.starts_with("__") && !name.ends_with('.')) {
      name += '.';
      symbol.remove_prefix(2);
    } else {
      name += symbol[0] == '$' ? '.' : symbol[0];
      symbol.remove_prefix(1);
    }
  }
  if (name.find('.') == std::string::npos) return {};
  // The stamp changes with every edit above the function.
  const std::size_t stamp = name.find_last_not_of("0123456789");
  if (!full && name[stamp] == '_' && stamp + 1 < name.size()) name.resize(stamp);
  return name;
}

}  // namespace

std::string demangle(std::string_view symbol, NameDetail detail) {
  const bool is_stub = symbol.ends_with(kPltSuffix);
  const std::string mangled(symbol.substr(0, symbol.size() - (is_stub ? kPltSuffix.size() : 0)));
  const bool full = detail == NameDetail::kSignature;
  const int rust_options = full ? DMGL_VERBOSE : DMGL_NO_OPTS;
  const int cxx_options = (full ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP : DMGL_NO_OPTS) |
                          (mangled.size() <= kLongestDemangled ? DMGL_NO_RECURSE_LIMIT : 0);

  // Rust goes first, because its older mangling is also valid as C++.
  std::string text;
  if (rust_demangle_callback(mangled.c_str(), rust_options, append_demangled, &text) == 0) {
    text.clear();
    if (cplus_demangle_v3_callback(mangled.c_str(), cxx_options, append_demangled, &text) == 0) {
      text = mangled.starts_with('_') ? demangle_d(mangled, full) : demangle_ocaml(mangled, full);
      if (text.empty()) return std::string(symbol);
    }
  }
  if (is_stub) text += kPltSuffix;
  return text;
}

std::string demangle_ada(std::string_view symbol) {
  const std::string plain(symbol.substr(0, symbol.find('.')));
  if (plain.find("__") == std::string::npos && !plain.starts_with("_ada_"))
    return std::string(symbol);
  const std::string name = adopt_demangled(ada_demangle(plain.c_str(), DMGL_GNAT));
  // It puts what it cannot read in angle brackets.
  if (name.empty() || name.starts_with('<')) return std::string(symbol);
  return name + std::string(symbol.substr(plain.size()));
}

std::string without_template_arguments(std::string_view name) {
  const std::size_t end = std::min(name.find("operator"), name.size());
  std::string plain;
  int depth = 0;
  for (const char letter : name.substr(0, end)) {
    if (letter == '<' || letter == '[') ++depth;
    if (depth == 0) plain += letter;
    if (letter == '>' || letter == ']') --depth;
  }
  return plain.append(name.substr(end));
}

}  // namespace pmuprof
