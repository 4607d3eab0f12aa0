#include "core/base/warnings.hpp"

#include <algorithm>
#include <array>

#include "core/base/ranges.hpp"

namespace pmuprof {
namespace {

#define PMUPROF_NAME(enumerator, name) name,  // NOLINT(cppcoreguidelines-macro-usage)
constexpr auto kWarningNames =
    std::to_array<std::string_view>({PMUPROF_WARNING_CODES(PMUPROF_NAME)});

}  // namespace

std::string_view name_of(WarningCode code) {
  return kWarningNames.at(static_cast<std::size_t>(code));
}

WarningCode warning_code_named(std::string_view name) {
  const auto index = std::ranges::find(kWarningNames, name) - kWarningNames.begin();
  return index < std::ssize(kWarningNames) ? static_cast<WarningCode>(index) : WarningCode::kOther;
}

bool has_warning(const Warnings& warnings, WarningCode code) {
  return contains(warnings, code, &Warning::code);
}

void remove_warnings(Warnings& warnings, WarningCode code) {
  std::erase_if(warnings, [code](const Warning& warning) { return warning.code == code; });
}

void add_warnings(Warnings& all, const Warnings& more) {
  for (const Warning& warning : more) {
    if (!contains(all, warning)) all.push_back(warning);
  }
}

void add_new_kinds(Warnings& all, const Warnings& more) {
  const Warnings said = all;
  for (const Warning& warning : more) {
    if (!has_warning(said, warning.code)) all.push_back(warning);
  }
}

}  // namespace pmuprof
