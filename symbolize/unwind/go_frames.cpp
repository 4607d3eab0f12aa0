#include "symbolize/unwind/go_frames.hpp"

#include <algorithm>

namespace pmuprof {
namespace {

struct GoFramesHeader {
  std::uint32_t magic;
  std::uint16_t zero;
  std::uint8_t instruction_size;
  std::uint8_t pointer_size;
  std::uint64_t function_count;
  std::uint64_t file_count;
  std::uint64_t text;
  std::uint64_t names;
  std::uint64_t units;
  std::uint64_t files;
  std::uint64_t steps;
  std::uint64_t functions;
};

struct GoFramesEntry {
  std::uint32_t start;
  std::uint32_t function;
};

/// Takes one from the front of `bytes`. 0 at their end.
std::uint32_t take_go_varint(Bytes& bytes) {
  std::uint32_t value = 0;
  for (unsigned shift = 0; shift < 32 && !bytes.empty(); shift += 7) {
    const auto byte = std::to_integer<std::uint32_t>(bytes.front());
    bytes = bytes.subspan(1);
    value |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return value;
  }
  return 0;
}

GoFrame::Kind kind_of_go_function(std::string_view name, unsigned flags) {
  using Kind = GoFrame::Kind;
  constexpr unsigned kTopFrame = 1;
  constexpr unsigned kWritesStackPointer = 2;
  if (name == "runtime.asyncPreempt") return Kind::kInjected;
  // Go's own tracebacks end at its signal handler, but the kernel's frame lies above.
  if (name == "runtime.sigtramp") return Kind::kPlain;
  // The scheduler starts afresh from mcall, which never returns.
  if ((flags & kTopFrame) != 0 || name == "runtime.mcall") return Kind::kOutermost;
  if (name == "runtime.morestack" || name == "runtime.clone" || name == "gogo") {
    return Kind::kLeavesStack;
  }
  return (flags & kWritesStackPointer) != 0 ? Kind::kSwitchesStack : Kind::kPlain;
}

}  // namespace

bool GoFrames::may_be_in(std::string_view section) {
  return section.ends_with(".gopclntab") || section == ".data.rel.ro";
}

std::optional<GoFrames> GoFrames::of(const ElfFile& file) {
  if (file.section(".go.buildinfo") == nullptr) return std::nullopt;
  for (const ElfSection& section : file.sections()) {
    if (!may_be_in(section.name)) continue;
    // An external linker merges the table with other data.
    const Bytes bytes = file.contents(section);
    for (std::size_t at = 0; at + sizeof(GoFramesHeader) <= bytes.size(); at += 8) {
      if (std::optional<GoFrames> frames = parse(bytes.subspan(at), file)) return frames;
    }
  }
  return std::nullopt;
}

std::optional<GoFrames> GoFrames::parse(Bytes table, const ElfFile& file) {
  constexpr std::uint32_t kSince118 = 0xfffffff0;
  constexpr std::uint32_t kSince120 = 0xfffffff1;
  const auto header = load<GoFramesHeader>(table.data());
  if ((header.magic != kSince118 && header.magic != kSince120) || header.zero != 0 ||
      header.pointer_size != 8 ||
      std::max({header.names, header.steps, header.functions}) > table.size() ||
      header.function_count >= (table.size() - header.functions) / sizeof(GoFramesEntry)) {
    return std::nullopt;
  }
  GoFrames frames;
  frames.text_ = header.text;
  // Where the header leaves it out, Go's code comes first only if there is no C.
  if (const ElfSection* const text = file.section(".text");
      header.text == 0 && text != nullptr && file.section(".eh_frame") == nullptr) {
    frames.text_ = text->address;
  }
  if (frames.text_ == 0) return std::nullopt;
  frames.names_ = table.subspan(header.names);
  frames.steps_ = table.subspan(header.steps);
  frames.functions_ = table.subspan(header.functions);
  frames.count_ = header.function_count;
  frames.flags_offset_ = header.magic == kSince118 ? 37 : 41;
  frames.instruction_size_ = header.instruction_size;
  return frames;
}

std::optional<GoFrame> GoFrames::at(ElfAddress address) const {
  constexpr std::size_t kNameOffset = 4;
  constexpr std::size_t kSizesOffset = 16;
  const auto entry = [this](std::uint64_t index) {
    return load<GoFramesEntry>(functions_.data() + index * sizeof(GoFramesEntry));
  };
  const std::uint64_t offset = raw(address) - text_;
  // One more entry marks the end of the last function.
  if (offset < entry(0).start || offset >= entry(count_).start) return std::nullopt;
  std::uint64_t low = 0;
  for (std::uint64_t high = count_; high - low > 1;) {
    const std::uint64_t middle = low + (high - low) / 2;
    (entry(middle).start <= offset ? low : high) = middle;
  }
  const GoFramesEntry found = entry(low);
  if (found.function + flags_offset_ >= functions_.size()) return std::nullopt;
  const Bytes function = functions_.subspan(found.function);
  const auto size =
      size_at(load<std::uint32_t>(function.data() + kSizesOffset), offset - found.start);
  const auto name_offset = load<std::uint32_t>(function.data() + kNameOffset);
  if (!size || name_offset >= names_.size()) return std::nullopt;
  const std::string_view names(reinterpret_cast<const char*>(names_.data()) + name_offset,
                               names_.size() - name_offset);
  const auto flags = std::to_integer<unsigned>(function[flags_offset_]);
  return GoFrame{kind_of_go_function(names.substr(0, names.find('\0')), flags), *size};
}

/// Each step is a change of the value, zigzag-encoded, and the length of code that it holds for.
std::optional<std::int32_t> GoFrames::size_at(std::uint32_t steps, std::uint64_t distance) const {
  if (steps == 0 || steps >= steps_.size()) return std::nullopt;
  Bytes rest = steps_.subspan(steps);
  std::uint32_t value = ~0U;
  for (std::uint64_t end = 0; end <= distance;) {
    const std::uint32_t change = take_go_varint(rest);
    if (change == 0) return std::nullopt;
    value += (change & 1U) != 0 ? ~(change >> 1) : change >> 1;
    end += std::uint64_t{take_go_varint(rest)} * instruction_size_;
  }
  constexpr std::uint32_t kLargestFrame = 1U << 30;
  return value <= kLargestFrame ? std::optional(static_cast<std::int32_t>(value)) : std::nullopt;
}

}  // namespace pmuprof
