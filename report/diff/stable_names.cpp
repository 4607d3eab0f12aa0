#include "report/diff/stable_names.hpp"

#include <algorithm>
#include <initializer_list>

namespace pmuprof {
namespace {

using Marks = std::initializer_list<std::string_view>;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";

bool starts_with_any(std::string_view name, Marks prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view one) { return name.starts_with(one); });
}

/// Of the name's last `mark`, if only `digits`, and at least `fewest`, follow it.
void drop_final_number(std::string& name, std::string_view mark, std::string_view digits = kDigits,
                       std::size_t fewest = 1) {
  const std::size_t at = name.rfind(mark);
  if (at == std::string::npos || at == 0 || name.size() - at - mark.size() < fewest) return;
  if (name.find_first_not_of(digits, at + mark.size()) == std::string::npos) name.resize(at);
}

void drop_clone_suffixes(std::string& name) {
  for (const std::string_view mark :
       Marks{".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", ".cold.", ".__uniq.",
             ".specialized.", ".localalias", " [clone "}) {
    if (const std::size_t at = name.find(mark); at != std::string::npos && at > 0) name.resize(at);
  }
  drop_final_number(name, ".cold", "", 0);
  drop_final_number(name, ".");                    // Local functions, numbered by the compiler.
  drop_final_number(name, "::h", kHexDigits, 16);  // Rust's hash.
}

/// "Main$$Lambda$14/0x0000000801000a00.run" becomes "Main$$Lambda.run".
void drop_class_numbers(std::string& name) {
  for (const std::string_view mark :
       Marks{"$$Lambda", "$Proxy", "MethodAccessor", "ConstructorAccessor"}) {
    for (std::size_t at = name.find(mark); at != std::string::npos; at = name.find(mark, at)) {
      at += mark.size();
      std::size_t end = std::min(name.find_first_not_of("$/0123456789", at), name.size());
      // An address is left to the next step.
      if (end >= at + 2 && name.compare(end - 1, 2, "0x") == 0) end -= 2;
      name.erase(at, end - at);
    }
  }
  constexpr std::size_t kShortestAddress = 8;
  for (std::size_t at = name.find("0x", 1); at != std::string::npos; at = name.find("0x", at + 1)) {
    const std::size_t end = std::min(name.find_first_not_of(kHexDigits, at + 2), name.size());
    if (end - at - 2 < kShortestAddress ||
        std::string_view("/.+").find(name[at - 1]) == std::string_view::npos)
      continue;
    --at;
    name.erase(at, end - at);
  }
}

/// V8's "JS:*parse /app/main.js:12:3" becomes "JS:parse /app/main.js".
void drop_v8_tier_and_line(std::string& name) {
  if (!starts_with_any(
          name, {"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"}))
    return;
  const std::size_t start = name.find_first_not_of("*^~+'", name.find(':') + 1);
  name = "JS:" + name.substr(std::min(start, name.size()));
  drop_final_number(name, ":");
  drop_final_number(name, ":");
}

/// .NET ends a name with "[OptimizedTier1]" and the like.
void drop_dotnet_tier(std::string& name) {
  const std::size_t at = name.rfind(")[");
  if (at == std::string::npos || !name.ends_with(']')) return;
  if (starts_with_any(
          std::string_view(name).substr(at + 2),
          {"Optimized", "QuickJit", "MinOpt", "Instrumented", "Tier", "PreJIT", "PreStub"}))
    name.resize(at + 1);
}

/// Julia's "julia_sum_1234" and OCaml's "Work.spin_271" end in a count of all that came before.
void drop_stamp(std::string& name) {
  const bool is_ocaml = !name.empty() && name.front() >= 'A' && name.front() <= 'Z' &&
                        name.find('.') != std::string::npos &&
                        name.find_first_of("( :/") == std::string::npos;
  if (is_ocaml || starts_with_any(name, {"julia_", "japi1_", "japi3_", "jfptr_", "caml"}))
    drop_final_number(name, "_", kDigits, 2);
}

}  // namespace

std::string stable_name(std::string_view symbol) {
  std::string name(symbol);
  drop_v8_tier_and_line(name);
  drop_dotnet_tier(name);
  drop_class_numbers(name);
  drop_clone_suffixes(name);
  drop_stamp(name);
  return name;
}

}  // namespace pmuprof
