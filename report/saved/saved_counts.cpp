#include "report/saved/saved_counts.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/unique_fd.hpp"
#include "core/base/warnings.hpp"

namespace pmuprof {
namespace {

using SavedJson = nlohmann::json;

[[noreturn]] void refuse_saved(const std::string& path, std::string_view why) {
  throw Error(fmt::format("the baseline {} {}", path, why),
              "Save one with: pmuprof stat -r 20 --format json -o FILE COMMAND");
}

std::string saved_bytes(const std::string& path) {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) refuse_saved(path, "cannot be read: " + errno_text(errno));
  std::string bytes;
  std::string block(std::size_t{1} << 16, '\0');
  while (const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()))) {
    if (size < 0) refuse_saved(path, "cannot be read: " + errno_text(errno));
    bytes.append(block, 0, static_cast<std::size_t>(size));
    if (bytes.starts_with("PERFILE2")) refuse_saved(path, "is a recording, not JSON");
    if (bytes.size() > kMostBytes) refuse_saved(path, "is larger than 64 MiB");
  }
  return bytes;
}

/// PowerShell's `>` writes UTF-16. JSON's escapes are UTF-16 too, so the parser joins surrogates.
std::string without_wide_letters(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return std::string(bytes.substr(3));
  if (bytes.size() < 2) return std::string(bytes);
  const bool marked = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  if (!marked && (bytes[0] == 0) == (bytes[1] == 0)) return std::string(bytes);
  const std::size_t high = bytes[0] == '\xFE' || bytes[0] == 0 ? 0 : 1;
  const auto byte = [&](std::size_t at) -> unsigned {
    return static_cast<std::uint8_t>(bytes[at]);
  };
  std::string text;
  for (std::size_t at = marked ? 2 : 0; at + 1 < bytes.size(); at += 2) {
    const unsigned unit = (byte(at + high) << 8) | byte(at + 1 - high);
    text += unit < 0x80 ? std::string(1, static_cast<char>(unit)) : fmt::format("\\u{:04x}", unit);
  }
  return text;
}

SavedJson saved_document(const std::string& path) {
  const std::string text = without_wide_letters(saved_bytes(path));
  if (trim(text).empty()) refuse_saved(path, "is empty");
  if (text.find("\"counter-value\"") != std::string::npos)
    refuse_saved(path, "holds the lines of -j, which have no single runs");
  try {
    return SavedJson::parse(text);
  } catch (const SavedJson::parse_error& error) {
    // The parser's own message quotes the file, which may hold secrets.
    if (error.byte > text.size() && trim(text).starts_with('{')) refuse_saved(path, "is cut short");
    refuse_saved(path, fmt::format("is not one JSON document (at byte {})", error.byte));
  }
}

/// The list of each run's value, or else the value of the only run.
std::vector<double> saved_runs(const SavedJson& owner, const char* list, const char* single) {
  constexpr double kTooLarge = 0x1p64;
  std::vector<double> values;
  if (owner.contains(list)) {
    owner.at(list).get_to(values);
  } else if (owner.contains(single) && !owner.at(single).is_null()) {
    values.push_back(owner.at(single).get<double>());
  }
  for (const double value : values) {
    if (value < 0 || value >= kTooLarge) throw std::range_error(single);
  }
  return values;
}

SavedCounts saved_fields(const SavedJson& json) {
  SavedCounts saved{.command = json.at("command").get<std::vector<std::string>>(),
                    .setting = {.inherits = json.value("inherit", true),
                                .whole_run = json.value("whole_run", true),
                                .exit_code = json.value("exit_code", 0)},
                    .elapsed = saved_runs(json, "run_elapsed_ns", "elapsed_ns"),
                    .user = saved_runs(json, "run_user_ns", "user_ns"),
                    .system = saved_runs(json, "run_system_ns", "system_ns"),
                    .peak_rss = saved_runs(json, "run_peak_rss_bytes", "peak_rss_bytes"),
                    .peak_rss_is_bound = json.value("peak_rss_is_upper_bound", false)};
  saved.cache_model = json.value("cache_model", "");
  for (const SavedJson& warning : json.value("warnings", SavedJson::array()))
    saved.has_gap =
        saved.has_gap || warning.value("code", "") == name_of(WarningCode::kNotEmulated);
  if (saved.elapsed.empty()) throw std::range_error("elapsed_ns");
  if (json.contains("machine") && !json.at("machine").is_null())
    json.at("machine").get_to(saved.setting.machine);
  for (const SavedJson& event : json.at("events")) {
    saved.events.push_back({.name = event.at("name").get<std::string>(),
                            .levels = event.value("levels", ""),
                            .supported = event.at("status").get<std::string>() != "not-supported",
                            .values = saved_runs(event, "run_values", "value")});
  }
  return saved;
}

}  // namespace

SavedCounts read_saved_counts(const std::string& path) {
  try {
    const SavedJson json = saved_document(path);
    if (!json.contains("schema") || !json.contains("elapsed_ns") || !json.contains("runs"))
      refuse_saved(path, "is JSON, but not from `pmuprof stat --format json`");
    if (json.at("schema").get<double>() != 1)
      refuse_saved(path, "is from another version of pmuprof");
    if (json.contains("comparison")) refuse_saved(path, "is a comparison, not one command's runs");
    return saved_fields(json);
  } catch (const SavedJson::exception&) {
    refuse_saved(path, "is damaged: a field is missing or of the wrong type");
  } catch (const std::range_error& error) {
    refuse_saved(path, fmt::format("is damaged: \"{}\" is out of range", error.what()));
  }
}

}  // namespace pmuprof
