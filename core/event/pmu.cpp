#include "core/event/pmu.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/event/syntax.hpp"

namespace pmuprof {
namespace {

constexpr std::string_view kPmuRoot = "/sys/bus/event_source/devices";

std::string pmu_path(std::string_view pmu, std::string_view file) {
  return std::string(kPmuRoot).append("/").append(pmu).append("/").append(file);
}

bool is_instance_of(std::string_view pmu, std::string_view family) {
  if (!pmu.starts_with(family)) return false;
  pmu.remove_prefix(family.size());
  if (pmu.starts_with('_')) return parse_unsigned(pmu.substr(1), 16).has_value();
  return pmu.empty() || parse_unsigned(pmu, 10).has_value();
}

}  // namespace

std::vector<std::string> PmuDirectory::names() const {
  return files_->list_directory(std::string(kPmuRoot));
}

std::optional<std::string> PmuDirectory::attribute(std::string_view pmu,
                                                   std::string_view file) const {
  const auto text = files_->read_file(pmu_path(pmu, file));
  if (!text) return std::nullopt;
  return std::string(trim(*text));
}

std::optional<Pmu> PmuDirectory::find(std::string_view name) const {
  const auto type = parse_unsigned(attribute(name, "type").value_or(""));
  if (!type) return std::nullopt;
  Pmu pmu{.name = std::string(name), .type = static_cast<std::uint32_t>(*type)};
  if (const auto cpus = attribute(name, "cpus")) {
    pmu.cpus = parse_cpu_list(*cpus).value_or(std::vector<Cpu>{});
    if (pmu.cpus.empty()) return std::nullopt;  // Every core of this type is offline.
    pmu.is_core = true;
  } else if (const auto mask = attribute(name, "cpumask")) {
    pmu.cpus = parse_cpu_list(*mask).value_or(std::vector<Cpu>{});
    // SPE's mask only says which cores have it.
    pmu.system_wide_only = !name.starts_with("arm_spe");
  } else {
    pmu.is_core = name == "cpu" || name == "cpum_cf";
  }
  return pmu;
}

std::vector<Pmu> PmuDirectory::matching(std::string_view name) const {
  if (auto exact = find(name)) return {std::move(*exact)};
  const std::string plain(name);
  std::vector<Pmu> found;
  for (const std::string& candidate : names()) {
    const auto fits = [&](const std::string& pattern) {
      return is_instance_of(candidate, pattern) ||
             fnmatch(pattern.c_str(), candidate.c_str(), 0) == 0;
    };
    if (!fits(plain) && !fits("uncore_" + plain)) continue;
    if (auto pmu = find(candidate)) found.push_back(std::move(*pmu));
  }
  return found;
}

std::vector<Pmu> PmuDirectory::cores() const {
  if (auto only = find("cpu")) return {std::move(*only)};
  std::vector<Pmu> found;
  for (const std::string& name : names()) {
    if (name.starts_with("uncore_")) continue;  // Servers have hundreds.
    if (auto pmu = find(name); pmu && pmu->is_core) found.push_back(std::move(*pmu));
  }
  std::ranges::stable_partition(found, [](const Pmu& pmu) { return pmu.name == "cpu_core"; });
  return found;
}

std::vector<std::string> PmuDirectory::alias_names(std::string_view pmu) const {
  std::vector<std::string> aliases = files_->list_directory(pmu_path(pmu, "events"));
  std::erase_if(aliases, [](const std::string& name) {
    return name.ends_with(".unit") || name.ends_with(".scale") || name.ends_with(".per-pkg") ||
           name.ends_with(".snapshot");
  });
  return aliases;
}

std::optional<PmuAlias> PmuDirectory::alias(std::string_view pmu, std::string_view name) const {
  for (const std::string& candidate : alias_names(pmu)) {
    if (!same_ignoring_case(candidate, name)) continue;
    const std::string file = "events/" + candidate;
    auto terms = attribute(pmu, file);
    if (!terms) return std::nullopt;
    return PmuAlias{
        .name = candidate,
        .terms = std::move(*terms),
        .unit = attribute(pmu, file + ".unit").value_or(""),
        .scale = parse_double(attribute(pmu, file + ".scale").value_or("")).value_or(1)};
  }
  return std::nullopt;
}

std::vector<std::string> PmuDirectory::term_names(std::string_view pmu) const {
  return files_->list_directory(pmu_path(pmu, "format"));
}

std::optional<std::string> PmuDirectory::term_format(std::string_view pmu,
                                                     std::string_view term) const {
  return attribute(pmu, std::string("format/").append(term));
}

}  // namespace pmuprof
