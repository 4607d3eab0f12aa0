#include "core/perfdata/read/other_formats.hpp"

#include <algorithm>
#include <array>

#include "core/base/error.hpp"

namespace pmuprof {
namespace {

struct OtherFormat {
  std::string_view signature;
  std::string_view description;
  std::string_view cure = "Name a file from `pmuprof record` or `perf record` with -i.";
  std::size_t offset = 0;
};

constexpr std::string_view kUnpackFirst = "Unpack it first.";
constexpr std::string_view kNameItsSource = "Name the recording that it was made from.";

constexpr std::array<OtherFormat, 17> kOtherFormats{{
    {"\177ELF", "an ELF program, library or core dump"},
    {"\x1f\x8b", "gzip data", "Unpack it first; if it is a pprof profile, read it with pprof."},
    {"\x28\xb5\x2f\xfd", "zstd data", kUnpackFirst},
    {"\3757zXZ", "xz data", kUnpackFirst},
    {"BZh", "bzip2 data", kUnpackFirst},
    {"PK\3\4", "a zip archive", kUnpackFirst},
    {"ustar", "a tar archive", kUnpackFirst, 257},
    {"DTiJ", "a jitdump file"},
    {"JiTD", "a jitdump file"},
    {"gmon", "a gprof profile", "Read it with gprof."},
    {"\x17\x08\x44tracing", "a trace-cmd trace", "Read it with `trace-cmd report`."},
    {"SIMPLEPERF", "the output of `simpleperf report-sample`", kNameItsSource},
    {"version https://git-lfs", "a Git LFS pointer", "Fetch the file with `git lfs pull`."},
    {"# ========", "the text of a perf report", kNameItsSource},
    {"{", "JSON"},
    {"<", "HTML or XML"},
    {"PERFILE", "a later version of perf.data, or one cut short", "Read it with perf."},
}};

OtherFormat guess_other_format(std::string_view start) {
  for (const OtherFormat& known : kOtherFormats) {
    if (start.substr(std::min(known.offset, start.size())).starts_with(known.signature))
      return known;
  }
  if (start.find("PERFILE2") != std::string_view::npos) {
    return {.description = "a recording with other output ahead of it",
            .cure = "Keep the command's output and messages out of the stream."};
  }
  if (start.find_first_not_of('\0') == std::string_view::npos) {
    return {.description = "zeros", .cure = "Its recorder never wrote a header; record it again."};
  }
  const bool is_text = std::ranges::all_of(
      start, [](unsigned char c) { return c >= ' ' || (c >= '\t' && c <= '\r'); });
  return {.description = is_text ? "text" : "some other binary data"};
}

}  // namespace

void reject_other_format(const std::string& name, Bytes start) {
  constexpr std::size_t kBytesLookedAt = 512;
  if (start.empty()) throw Error(name + " is empty", std::string(OtherFormat().cure));
  const OtherFormat format = guess_other_format(
      {reinterpret_cast<const char*>(start.data()), std::min(start.size(), kBytesLookedAt)});
  throw Error(name + " is not a recording that pmuprof reads: it looks like " +
                  std::string(format.description),
              std::string(format.cure));
}

}  // namespace pmuprof
