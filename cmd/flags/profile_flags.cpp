#include "cmd/flags/profile_flags.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <limits>

#include <fmt/core.h>

#include "cmd/flags/target_flags.hpp"
#include "core/base/text.hpp"
#include "core/perfdata/records/file_format.hpp"
#include "symbolize/base/regular_file.hpp"

namespace pmuprof {
namespace {

/// As in perf, "file://PATH" stands for the lines of that file.
void add_names(std::string_view flag, std::string_view name, std::vector<std::string>& names) {
  constexpr std::string_view kScheme = "file://";
  if (!name.starts_with(kScheme)) {
    names.emplace_back(name);
    return;
  }
  const std::optional<RegularFile> file =
      RegularFile::open(std::string(name.substr(kScheme.size())));
  std::string text = file ? file->read_from(0) : "";
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  const std::vector<std::string_view> lines = split(text, '\n');
  if (lines.empty())
    throw UsageError(fmt::format("{} cannot read a name from {}", flag, name),
                     "Give a file with one name on each line.");
  names.insert(names.end(), lines.begin(), lines.end());
}

/// Splits at commas, but not at those inside the brackets of a C++ name.
Flags::Setter name_filter_setter(std::string_view flag, std::vector<std::string>& names) {
  return [flag, &names](const std::string& value) {
    // An unset shell variable must not pass for "everything".
    if (split(value, ',').empty()) throw UsageError(fmt::format("{} was given no name", flag));
    std::string name;
    int depth = 0;
    for (const char letter : value) {
      if ((letter == '<' && !name.ends_with("operator") && !name.ends_with("operator<")) ||
          letter == '(') {
        ++depth;
      }
      if ((letter == '>' || letter == ')') && depth > 0) --depth;
      name += letter == ',' && depth == 0 ? '\0' : letter;
    }
    for (const std::string_view part : split(name, '\0')) add_names(flag, part, names);
  };
}

Flags::Setter pattern_setter(std::string_view flag, std::vector<NamePattern>& patterns) {
  return [flag, &patterns](const std::string& value) {
    if (trim(value).empty()) throw UsageError(fmt::format("{} was given no pattern", flag));
    patterns.emplace_back(std::string(trim(value)));
  };
}

template <typename Id>
Flags::Setter id_filter_setter(std::string_view flag, std::vector<Id>& ids) {
  return [flag, &ids](const std::string& value) {
    const std::vector<std::string> words = id_words(flag, value);
    for (const std::string& word : words) {
      const auto number = parse_unsigned(word, 10);
      if (!number || *number > std::numeric_limits<std::int32_t>::max()) {
        throw UsageError(fmt::format("{} takes numbers, not '{}'", flag, word));
      }
      ids.push_back(Id{static_cast<std::int32_t>(*number)});
    }
  };
}

}  // namespace

void declare_weight_flags(Flags& flags, ProfileQuery& query) {
  flags.text("--weight", "EVENT", query.view.weight,
             "Rank by this event (default: time, or wall if it was recorded)");
  flags.choice("--attribution", query.attribution,
               {{"auto", AttributionMode::kAuto},
                {"delta", AttributionMode::kDelta},
                {"window", AttributionMode::kWindow}},
               "How a timer's readings are charged to functions (default: auto)");
  flags.toggle("--show-arguments", query.input.keeps_arguments,
               "Keep the command's arguments in files and in formats other than text");
  flags.toggle("--idle", query.keeps_idle_threads,
               "In wall-clock time, count every thread of an idle pool");
  flags.action("--fold-kernel", "Charge kernel work to the user function that caused it",
               [&query] { query.view.fold_kernel = true; });
}

void declare_symfs_flag(Flags& flags, std::string& symfs) {
  flags.option(
      "--symfs", "DIR", "Look for binaries under this directory",
      [&symfs](const std::string& path) {
        struct stat status{};
        if (!path.empty() && (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))) {
          throw UsageError(fmt::format("--symfs takes a directory, and '{}' is none", path));
        }
        symfs = path;
      });
}

void declare_naming_flags(Flags& flags, ReplayOptions& input) {
  declare_symfs_flag(flags, input.symfs);
  declare_kernel_names_flag(flags, input);
  declare_force_flag(flags);
}

void declare_kernel_names_flag(Flags& flags, ReplayOptions& input) {
  const auto set_kernel = [&input](const std::string& path) {
    if (!RegularFile::open(path))
      throw UsageError(fmt::format("cannot read the kernel's names from '{}'", path),
                       "Name a vmlinux, or a copy of /proc/kallsyms.");
    input.kernel_symbols = path;
  };
  flags.option("-k,--vmlinux,--kallsyms", "FILE",
               "Name the kernel's code from this vmlinux or copy of kallsyms", set_kernel);
}

void declare_source_flag(Flags& flags, ReplayOptions& input) {
  flags.option(
      "--source-map", "OLD=NEW", "Source that was compiled under OLD is now under NEW",
      [&input](const std::string& text) {
        const std::size_t equals = std::min(text.find('='), text.size());
        SourceMap map{std::string(trim(text.substr(0, equals))),
                      std::string(trim(text.substr(std::min(equals + 1, text.size()))))};
        if (map.from.empty() || map.to.empty())
          throw UsageError(fmt::format("--source-map takes two folders, not '{}'", text),
                           "As in: --source-map /build/app=$HOME/app");
        // A shell expands no tilde in the middle of a word.
        const char* const home =
            std::getenv("HOME");  // NOLINT(concurrency-mt-unsafe): nothing sets any
        if ((map.to == "~" || map.to.starts_with("~/")) && home != nullptr)
          map.to.replace(0, 1, home);
        if (access(map.to.c_str(), F_OK) != 0)
          throw UsageError(fmt::format("--source-map leads to '{}', which does not exist", map.to));
        input.source_maps.push_back(std::move(map));
      });
}

void declare_force_flag(Flags& flags) {
  flags.action("-f,--force", "Do nothing; perf needs it to read another user's file", [] {});
}

void declare_inline_flags(Flags& flags, Filter& filter, const std::string& stacks) {
  flags.action("--inline", "Show inlined calls in " + stacks + " (the default)",
               [&filter] { filter.matches_inlined = true; });
  flags.action("--no-inline", "Show only real functions",
               [&filter] { filter.matches_inlined = false; });
}

void declare_name_filter_flags(Flags& flags, Filter& filter, bool has_short_names) {
  flags.option(has_short_names ? "-c,--comms" : "--comms", "NAMES", "Only these commands",
               name_filter_setter("--comms", filter.comms));
  flags.option(has_short_names ? "-d,--dsos" : "--dsos", "NAMES", "Only these binaries",
               name_filter_setter("--dsos", filter.dsos));
  flags.option(has_short_names ? "-S,--symbols" : "--symbols", "NAMES", "Only these functions",
               name_filter_setter("--symbols", filter.symbols));
  flags.option("--focus", "PATTERN", "Only stacks with a function that matches",
               pattern_setter("--focus", filter.focus));
  flags.option("--ignore", "PATTERN", "No stacks with a function that matches",
               pattern_setter("--ignore", filter.ignore));
}

void declare_filter_flags(Flags& flags, ReplayOptions& input, Filter& filter) {
  declare_name_filter_flags(flags, filter, true);
  flags.option("--pid", "PIDS", "Only these processes", id_filter_setter("--pid", filter.pids));
  flags.option("--tid", "TIDS", "Only these threads", id_filter_setter("--tid", filter.tids));
  flags.option("-C,--cpu", "CPUS", "Only these CPUs, such as 0-3,8",
               [&filter](const std::string& list) { add_cpus(list, filter.cpus); });
  flags.option("--time", "RANGE", "Only START,STOP in seconds, or a part like 10%-30%",
               [&input](const std::string& range) {
                 if (trim(range).empty()) throw UsageError("--time was given no range");
                 input.time = range;
               });
}

void refuse_recording_as_operand(std::string_view subcommand, const std::string& operand) {
  const std::optional<RegularFile> file = RegularFile::open(operand);
  std::uint64_t magic = 0;
  if (!file || pread(file->descriptor(), &magic, sizeof magic, 0) < 0 || magic != kFileMagic)
    return;
  throw UsageError(operand + " is a recording",
                   fmt::format("Run: pmuprof {} -i {}", subcommand, operand));
}

double parse_percent_limit(std::string_view text) {
  const auto limit = parse_double(text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
  if (!limit || *limit < 0 || *limit > 100) {
    throw UsageError(fmt::format("--percent-limit takes a number from 0 to 100, not '{}'", text));
  }
  return *limit;
}

}  // namespace pmuprof
