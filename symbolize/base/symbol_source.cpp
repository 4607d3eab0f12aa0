#include "symbolize/base/symbol_source.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

std::string first_few_modules(std::span<const std::string> modules) {
  constexpr std::size_t kShown = 2;
  if (modules.size() <= kShown) return join(modules, " and ");
  return fmt::format("{} and {} more", join(modules.first(kShown), ", "), modules.size() - kShown);
}

}  // namespace

void CaveatLog::add(const Caveat& caveat, const std::string& module) {
  const auto index = static_cast<std::size_t>(
      std::ranges::find(kinds_, caveat.reason, &Kind::reason) - kinds_.begin());
  if (index == warnings_.size()) {
    warnings_.push_back({.code = caveat.code});
    kinds_.push_back({.reason = caveat.reason});
  }
  std::vector<std::string>& modules = kinds_[index].modules;
  if (contains(modules, module)) return;
  modules.push_back(module);
  warnings_[index].message =
      fmt::format("{} {}: {}", caveat.effect, first_few_modules(modules), caveat.reason);
}

}  // namespace pmuprof
