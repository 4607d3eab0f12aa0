#include "report/memory/access_keys.hpp"

#include <algorithm>
#include <array>
#include <string>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

struct AccessKeyName {
  std::string_view name;
  std::string_view in_perf;
};

constexpr std::array<AccessKeyName, 17> kAccessKeyNames{{{"comm"},
                                                         {"pid"},
                                                         {"tid"},
                                                         {"cpu"},
                                                         {"dso"},
                                                         {"symbol", "sym"},
                                                         {"instruction", "symbol_iaddr"},
                                                         {"op"},
                                                         {"mem"},
                                                         {"tlb"},
                                                         {"snoop"},
                                                         {"mapping", "dso_daddr"},
                                                         {"data", "symbol_daddr"},
                                                         {"page"},
                                                         {"line", "dcacheline"},
                                                         {"address"},
                                                         {"srcline"}}};

AccessKey access_key_named(std::string_view word) {
  std::vector<std::string> names;
  for (const auto& [name, in_perf] : kAccessKeyNames) {
    if (word == name || word == in_perf) return static_cast<AccessKey>(names.size());
    names.emplace_back(name);
  }
  const std::vector<std::string> nearest = near_matches(word, names, 1);
  throw UsageError(fmt::format("--mem has no sort key '{}'", word),
                   nearest.empty() ? "Choose from " + join(names, ", ") + "."
                                   : "Did you mean " + nearest.front() + "?");
}

void keep_address(const AccessPlace& place, std::uint64_t unit, AccessPlace& kept) {
  // With both a page and a line, the finer one decides.
  kept.address = std::max(kept.address, Address{raw(place.address) / unit * unit});
  kept.owner = place.owner;
  kept.has_address = place.has_address;
}

void keep_key(const AccessPlace& place, AccessKey key, AccessPlace& kept) {
  using enum AccessKey;
  if (key == kComm) kept.comm = place.comm;
  if (key == kPid) kept.pid = place.pid;
  if (key == kTid) kept.tid = place.tid;
  if (key == kCpu) kept.cpu = place.cpu;
  if (key == kDso) kept.dso = place.dso;
  if (key == kSymbol) kept.function = place.function;
  if (key == kInstruction) kept.instruction = place.instruction;
  if (key == kSourceLine) kept.source_line = place.source_line;
  if (key == kOperation) kept.outcome.operation = place.outcome.operation;
  if (key == kLevel) kept.outcome.level = place.outcome.level;
  if (key == kTlb) kept.outcome.tlb = place.outcome.tlb;
  if (key == kSnoop) kept.outcome.snoop = place.outcome.snoop;
  if (key == kMapping) kept.mapping = place.mapping;
  if (key == kData) kept.data = place.data;
  if (key == kPage) keep_address(place, kSmallPageBytes, kept);
  if (key == kLine) keep_address(place, kCacheLineBytes, kept);
  if (key == kAddress) keep_address(place, 1, kept);
}

}  // namespace

std::string_view name_of(AccessKey key) { return kAccessKeyNames.at(raw(key)).name; }

AccessKeys parse_access_keys(std::string_view text) {
  AccessKeys keys;
  for (const std::string_view word : split(text, ',')) {
    const AccessKey key = access_key_named(word);
    if (std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
  }
  if (keys.empty()) throw UsageError("--sort needs a key", "Try --sort mem,symbol.");
  return keys;
}

AccessPlace keep_keys(const AccessPlace& place, const AccessKeys& keys) {
  AccessPlace kept;
  for (const AccessKey key : keys) keep_key(place, key, kept);
  return kept;
}

}  // namespace pmuprof
