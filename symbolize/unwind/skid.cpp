#include "symbolize/unwind/skid.hpp"

#include <algorithm>
#include <iterator>

#include "symbolize/unwind/unwind_table.hpp"

namespace pmuprof {
namespace {

/// How many calls can begin within one skid, and how far it can get in straight code.
constexpr std::size_t kDeepestSkid = 8;
constexpr std::uint64_t kLongestSkid = 256;

struct KnownFunction {
  ModuleId module = kUnknownModule;
  std::optional<FileOffset> start;

  bool operator==(const KnownFunction&) const = default;
};

KnownFunction function_at(UnwindModules& modules, Location place) {
  UnwindTable* const table = modules.table_of(place.module);
  return {place.module,
          table != nullptr ? table->call_sites().start_of_function(place.offset) : std::nullopt};
}

/// Return addresses as offsets in one file, the innermost first.
using CallPath = std::vector<FileOffset>;

/// Adds each way in which the function at `from` reaches `callee` in exactly so many direct calls.
void find_paths(CallSites& sites, FileOffset from, FileOffset callee, int calls,
                std::vector<CallPath>& paths) {
  for (const CallSites::Call& call : sites.calls_around(from)) {
    if (!call.target) continue;
    const std::size_t before = paths.size();
    if (calls > 1) find_paths(sites, *call.target, callee, calls - 1, paths);
    if (calls == 1 && *call.target == callee) paths.emplace_back();
    for (CallPath& path : std::span(paths).subspan(before)) path.push_back(call.end);
  }
}

/// The calls by which the function at `place` came to `callee`, which has just returned. One whose
/// target is not in the code counts only if `place` was interrupted close behind it.
CallPath path_to(UnwindModules& modules, Location place, bool was_interrupted,
                 KnownFunction callee) {
  UnwindTable* const table = modules.table_of(place.module);
  if (table == nullptr) return {};
  CallSites& sites = table->call_sites();
  const FileOffset here = place.offset + (was_interrupted ? 0 : 1);
  const CallSites::Call* latest = nullptr;
  for (const CallSites::Call& call : sites.calls_around(place.offset)) {
    if (call.end <= here) latest = &call;
  }
  std::vector<CallPath> paths;
  const int most_calls = was_interrupted ? 2 : 1;
  for (int calls = 1; calls <= most_calls && paths.empty() && place.module == callee.module;
       ++calls)
    find_paths(sites, place.offset, *callee.start, calls, paths);
  // The nearest call behind, or in a loop the last of all.
  const auto behind = std::ranges::find_if(
      paths.rbegin(), paths.rend(), [&](const CallPath& path) { return path.back() <= here; });
  if (!paths.empty()) return behind != paths.rend() ? *behind : paths.back();
  const bool is_close =
      was_interrupted && latest != nullptr && !latest->target && here - latest->end <= kLongestSkid;
  return is_close ? CallPath{latest->end} : CallPath{};
}

}  // namespace

bool starts_with_its_call(UnwindModules& modules, std::span<const std::uint64_t> frames) {
  if (frames.size() < 2) return true;
  const Location place = modules.locate(Address{frames[1]} - 1);
  UnwindTable* const table = modules.table_of(place.module);
  if (table == nullptr) return true;
  for (const CallSites::Call& call : table->call_sites().calls_around(place.offset)) {
    if (call.end != place.offset + 1) continue;
    return !call.target || KnownFunction{place.module, call.target} ==
                               function_at(modules, modules.locate(Address{frames[0]}));
  }
  return false;
}

bool undo_skid(UnwindModules& modules, Word sampled, std::vector<std::uint64_t>& frames) {
  const KnownFunction function = function_at(modules, modules.locate(Address{sampled}));
  const auto near = std::ranges::subrange(
      frames.begin(), std::ranges::find(frames, std::uint64_t{PERF_CONTEXT_USER}));
  const std::size_t depth = std::min(near.size(), kDeepestSkid);
  const auto place_of = [&](std::size_t i) {
    return modules.locate(Address{frames[i]} - (i > 0 ? 1 : 0));
  };
  const auto keep_from = [&](std::size_t first) {
    frames.erase(frames.begin(), frames.begin() + static_cast<std::ptrdiff_t>(first));
    frames.insert(frames.begin(), sampled);
  };
  // The function is still running. Where code has no table, its module must stand for it.
  for (std::size_t i = 0; i < depth; ++i) {
    if (function_at(modules, place_of(i)) != function) continue;
    keep_from(i + 1);
    return true;
  }
  // It has returned.
  for (std::size_t i = 0; i < depth && function.start; ++i) {
    const Location place = place_of(i);
    const CallPath path = path_to(modules, place, i == 0, function);
    if (path.empty()) continue;
    const Word base = frames[i] - (i > 0 ? 1 : 0) - raw(place.offset);
    keep_from(i + 1);
    std::ranges::transform(path, std::inserter(frames, frames.begin() + 1),
                           [&](FileOffset end) { return base + raw(end); });
    return true;
  }
  keep_from(frames.size());
  return false;
}

}  // namespace pmuprof
