// What `cmake --install` and the Debian package deliver.
#include <algorithm>
#include <cctype>
#include <filesystem>

#include <fmt/core.h>

#include "cmd/subcommand.hpp"
#include "core/base/text.hpp"
#include "tests/install/prefix.hpp"
#include "tests/support/host.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

constexpr std::string_view kNoManual = "the manual was not built, for lack of lowdown";

bool has_manual() { return std::filesystem::exists(build_path("man/man1/pmuprof.1")); }

/// The words of a page in roff, without its changes of font.
std::vector<std::string> words_of_page(const std::string& path) {
  const std::string roff = read_whole_file(path);
  std::string text;
  for (std::size_t i = 0; i < roff.size(); ++i) {
    const bool in_word =
        std::isalnum(static_cast<unsigned char>(roff[i])) != 0 || roff[i] == '-' || roff[i] == '_';
    if (roff.compare(i, 2, "\\-") == 0) continue;
    text += in_word ? roff[i] : ' ';
    if (roff.compare(i, 2, "\\f") == 0) i += roff[i + 2] == '(' ? 4 : 2;
  }
  const auto words = split(text, ' ');
  return {words.begin(), words.end()};
}

}  // namespace

TEST_CASE("the installed program records and reports away from the checkout", "[install]") {
  SKIP_WITHOUT_PROFILING();
  const InstalledPrefix prefix;
  const Outcome outcome = prefix.shell("set -e; cp '" + workload("lifecycle") +
                                       "' bin; type -P pmuprof\n"
                                       "pmuprof record -g lifecycle threads 100; pmuprof report; "
                                       "pmuprof report --format html -o a.html");
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  CHECK(outcome.out.starts_with(prefix / "bin/pmuprof\n"));
  CHECK_CONTAINS(outcome.out, "second_spin");
  CHECK(contains(read_whole_file(prefix / "a.html"), "</html>"));
  CHECK(read_whole_file(prefix / "share/doc/pmuprof/LICENSE") ==
        read_whole_file(source_path("LICENSE")));
}

TEST_CASE("each subcommand has an installed page that names each of its flags", "[install]") {
  SKIP_UNLESS(has_manual(), kNoManual);
  const InstalledPrefix prefix;
  const auto overview = words_of_page(prefix / "share/man/man1/pmuprof.1");
  for (const SubcommandEntry& entry : all_subcommands()) {
    const std::string page =
        fmt::format("pmuprof-{}", entry.is_for_perf_recipes ? "perf" : entry.name);
    const auto words = words_of_page(
        prefix / fmt::format("share/man/man{0}/{1}.{0}", entry.is_for_perf_recipes ? 7 : 1, page));
    std::vector<std::string> missing;
    const auto subcommand = entry.make();
    const Flags flags = flags_of(*subcommand);
    for (const Flags::Flag& flag : flags.all()) {
      const auto& place = flag.names == "-v,--verbose" ? overview : words;
      for (const std::string_view name : split(flag.names, ',')) {
        if (std::ranges::count(place, name) == 0) missing.emplace_back(name);
      }
    }
    INFO(page << " lacks " << join(missing, " "));
    CHECK(missing.empty());
    CHECK(std::ranges::count(overview, page) > 0);
  }
}

TEST_CASE("the Debian package holds everything and names its libraries", "[install]") {
  SKIP_UNLESS(has_manual(), kNoManual);
  SKIP_UNLESS(has_program("dpkg-shlibdeps") && has_program("file"), "it needs dpkg-dev and file");
  const ScratchDir scratch;
  const Outcome packed =
      shell(scratch.path(),
            "cpack --config '" + build_path("CPackConfig.cmake") +
                "' -B \"$PWD\" -D CPACK_DEBIAN_COMPRESSION_TYPE=gzip && dpkg-deb -x *.deb .");
  INFO(packed.out << packed.err);
  REQUIRE(packed.code == 0);

  std::vector<std::string> expected = {"doc/pmuprof/copyright", "zsh/vendor-completions/_pmuprof",
                                       "bash-completion/completions/pmuprof",
                                       "fish/vendor_completions.d/pmuprof.fish"};
  for (const auto& source : std::filesystem::directory_iterator(source_path("man"))) {
    const std::string page = source.path().stem();
    if (source.is_regular_file())
      expected.push_back(fmt::format("man/man{}/{}.gz", page.back(), page));
  }
  for (const std::string& file : expected) {
    INFO(file);
    CHECK(std::filesystem::exists(scratch / ("usr/share/" + file)));
  }
  CHECK_CONTAINS(shell(scratch.path(), "file usr/bin/pmuprof").out, ", stripped");
  CHECK(shell(scratch.path(), "usr/bin/pmuprof --version").out == pmuprof({"--version"}).out);
  const std::string needs = shell(scratch.path(), "dpkg-deb -f *.deb Depends Recommends").out;
  for (const char* library : {"libc6", "libdw1", "libpfm4", "libcapstone", "libdebuginfod1"}) {
    CHECK_CONTAINS(needs, library);
  }
}

}  // namespace pmuprof::test
