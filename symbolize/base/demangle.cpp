#include "symbolize/base/demangle.hpp"

#include <algorithm>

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
      return std::string(symbol);
    }
  }
  if (is_stub) text += kPltSuffix;
  return text;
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
