#include "symbolize/jit/jit_code.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {
namespace {

using Generations = std::vector<const StoredFunction*>;

bool share_a_name(const Generations& generations) {
  return std::ranges::all_of(generations, [&](const StoredFunction* other) {
    return other->symbol == generations[0]->symbol;
  });
}

bool have_load_times(const Generations& generations) {
  return std::ranges::count(generations, Nanos{0}, &StoredFunction::loaded) == 0;
}

}  // namespace

void JitCode::add(std::vector<StoredFunction> functions) {
  for (StoredFunction& function : functions) {
    const std::uint64_t start = function.start;
    // A map that is written afresh repeats most of the last one.
    const auto repeats = [&](const auto& known) {
      return known.second.size == function.size && known.second.loaded == 0 &&
             known.second.symbol == function.symbol;
    };
    if (function.loaded == 0) {
      const auto [first, last] = functions_.equal_range(start);
      if (std::any_of(first, last, repeats)) continue;
    }
    longest_ = std::max(longest_, function.size);
    functions_.emplace(start, std::move(function));
  }
}

Generations JitCode::functions_at(std::uint64_t address) const {
  Generations generations;
  const auto end = functions_.upper_bound(address);
  for (auto at = functions_.lower_bound(address - std::min(address, longest_)); at != end; ++at) {
    if (address - at->first < at->second.size) generations.push_back(&at->second);
  }
  std::ranges::stable_sort(generations, {}, &StoredFunction::loaded);
  return generations;
}

const StoredFunction* JitCode::at(std::uint64_t address, Nanos time) const {
  const Generations generations = functions_at(address);
  if (generations.empty()) return nullptr;
  if (share_a_name(generations)) return generations.back();
  if (!have_load_times(generations)) return nullptr;
  const auto later = std::ranges::upper_bound(generations, time, {}, &StoredFunction::loaded);
  return later != generations.begin() ? *std::prev(later) : nullptr;
}

std::vector<Nanos> JitCode::changes_at(std::uint64_t address) const {
  const Generations generations = functions_at(address);
  std::vector<Nanos> times;
  if (share_a_name(generations) || !have_load_times(generations)) return times;
  for (const StoredFunction* const function : generations) times.push_back(function->loaded);
  return times;
}

bool may_hold_jit_code(const Module& module) {
  return module.kind == ModuleKind::kAnonymous &&
         (!module.path.starts_with('[') || module.path.starts_with("[anon") ||
          module.path == "[heap]");
}

bool is_jvm(const Module& module) { return module.path.find("/libjvm.so") != std::string::npos; }

std::optional<Caveat> jit_hint_for(const Module& module) {
  struct Runtime {
    std::string_view file;
    std::string_view cure;
  };
  constexpr std::string_view kNode = "run node with --perf-basic-prof or --perf-prof";
  constexpr Runtime kRuntimes[] = {{"node", kNode},
                                   {"nodejs", kNode},
                                   {"libnode", kNode},
                                   {"libcoreclr", "run dotnet with DOTNET_PerfMapEnabled=1"},
                                   {"julia", "run julia with ENABLE_JITPROFILING=1"},
                                   {"beam", "run erl with +JPperf true"}};
  const std::string_view name = std::string_view(module.path).substr(module.path.rfind('/') + 1);
  const auto* const runtime =
      std::ranges::find(kRuntimes, name.substr(0, name.find('.')), &Runtime::file);
  if (runtime == std::end(kRuntimes)) return std::nullopt;
  return Caveat{kUnknownRuntime.code, kUnknownRuntime.effect, runtime->cure};
}

}  // namespace pmuprof
