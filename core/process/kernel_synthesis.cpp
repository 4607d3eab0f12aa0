#include <algorithm>
#include <limits>
#include <vector>

#include "core/base/text.hpp"
#include "core/process/synthesis.hpp"
#include "core/procfs/procfs.hpp"
#include "core/sys/read_build_id.hpp"

namespace pmuprof {
namespace {

constexpr Address kLowestKernelAddress{std::uint64_t{1} << 63};
constexpr Address kHighestAddress{std::numeric_limits<std::uint64_t>::max()};

struct KernelPart {
  std::string path;
  Address start{};
  std::uint64_t size = 0;
  BuildId build_id;
};

BuildId read_notes_file(const SystemFiles& files, const std::string& path) {
  const std::string notes = files.read_file(path).value_or("");
  return find_build_id_note(std::as_bytes(std::span(notes)));
}

/// The kernel formats /proc/kallsyms as it is read, which takes long; the text starts near the top.
KernelPart find_kernel_text(const SystemFiles& files) {
  const std::string image(kKernelImageName);
  for (std::size_t size = 4096;; size *= 8) {
    const std::string symbols = files.read_prefix("/proc/kallsyms", size).value_or("");
    for (const std::string name : {"_text", "_stext"}) {
      const std::size_t found = symbols.find(" " + name + "\n");
      if (found == std::string::npos) continue;
      const std::string_view line =
          std::string_view(symbols).substr(symbols.rfind('\n', found) + 1);
      return {.path = image + name,
              .start = Address{parse_unsigned(line.substr(0, line.find(' ')), 16).value_or(0)}};
    }
    if (symbols.size() < size) return {.path = image + "_text"};
  }
}

std::vector<KernelPart> list_kernel_modules(const SystemFiles& files) {
  std::vector<KernelPart> modules;
  for (const auto& [name, size, start] : loaded_modules(files)) {
    if (start == Address{}) continue;
    modules.push_back(
        {.path = "[" + name + "]",
         .start = start,
         .size = size,
         .build_id = read_notes_file(files, "/sys/module/" + name + "/notes/.note.gnu.build-id")});
  }
  std::ranges::sort(modules, {}, &KernelPart::start);
  // A module's size includes its data, which newer kernels put elsewhere.
  for (std::size_t i = 1; i < modules.size(); ++i) {
    modules[i - 1].size = std::min(modules[i - 1].size, modules[i].start - modules[i - 1].start);
  }
  return modules;
}

}  // namespace

bool Synthesizer::add_kernel(ByteBuffer& out) const {
  const auto add = [&](const KernelPart& part, FileOffset offset) {
    const MmapRecord map{.tid = Tid{0},
                         .start = part.start,
                         .length = part.size,
                         .offset = offset,
                         .path = part.path,
                         .build_id = part.build_id,
                         .cpu_mode = PERF_RECORD_MISC_KERNEL};
    encode_record(attr_, map, trailer(map.pid, map.tid), out);
  };
  const std::vector<KernelPart> modules = list_kernel_modules(*files_);
  KernelPart image = find_kernel_text(*files_);
  const FileOffset anchor{raw(image.start)};
  const bool is_visible = raw(anchor) != 0;
  if (!is_visible) image.start = kLowestKernelAddress;
  // Where the text ends is at the far end of the symbol list, so the map runs to the next module.
  const auto next = std::ranges::upper_bound(modules, image.start, {}, &KernelPart::start);
  image.size = (next != modules.end() ? next->start : kHighestAddress) - image.start;
  image.build_id = read_notes_file(*files_, "/sys/kernel/notes");

  add(image, anchor);
  for (const KernelPart& module : modules) add(module, FileOffset{0});
  return is_visible;
}

}  // namespace pmuprof
