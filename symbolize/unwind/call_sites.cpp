#include "symbolize/unwind/call_sites.hpp"

#include <algorithm>

#include "arch/call_frames.hpp"
#include "arch/decode.hpp"
#include "symbolize/elf/frame_ranges.hpp"

namespace pmuprof {

CallSites::CallSites(const ElfFile& file, CodeReader& code, Architecture architecture)
    : file_(&file),
      code_(&code),
      architecture_(architecture),
      functions_(read_frame_ranges(file)) {}

std::optional<Symbol> CallSites::function_at(FileOffset offset) const {
  const std::optional<ElfAddress> address = file_->address_of(offset);
  return address ? functions_.find(raw(*address)) : std::nullopt;
}

std::optional<FileOffset> CallSites::start_of_function(FileOffset offset) const {
  const std::optional<Symbol> function = function_at(offset);
  return function ? file_->offset_of(ElfAddress{function->start}) : std::nullopt;
}

std::optional<FileOffset> CallSites::callee_at(std::optional<std::uint64_t> address) const {
  const auto holds_stub = [&](const ElfSection& section) {
    return is_stub_section(section.name) && section.covers(*address);
  };
  if (!address || std::ranges::any_of(file_->sections(), holds_stub)) return std::nullopt;
  return file_->offset_of(ElfAddress{*address});
}

std::uint64_t CallSites::frame_size(FileOffset offset) {
  const std::optional<Symbol> function = function_at(offset);
  if (!function || architecture_ != Architecture::kX86) return 0;
  std::uint64_t size = 0;
  for (std::uint64_t at = function->start;;) {
    const Bytes code = code_->from(ElfAddress{at});
    const auto instruction = decode_instruction(architecture_, code, at);
    // The first push is that of the frame pointer.
    if (!instruction || instruction->flow != Flow::kNext)
      return size - std::min<std::uint64_t>(size, 8);
    size += x86_stack_growth(code.first(instruction->length));
    at += instruction->length;
  }
}

std::span<const CallSites::Call> CallSites::calls_around(FileOffset offset) {
  const std::optional<Symbol> function = function_at(offset);
  if (!function) return {};
  const auto [entry, is_new] = calls_.try_emplace(function->start);
  for (std::uint64_t at = function->start; is_new && function->covers(at);) {
    const auto instruction = decode_instruction(architecture_, code_->from(ElfAddress{at}), at);
    if (!instruction) break;
    const FileOffset end = file_->offset_of(ElfAddress{at}).value_or(offset) + instruction->length;
    if (instruction->flow == Flow::kCall || instruction->flow == Flow::kIndirectCall)
      entry->second.push_back({end, callee_at(instruction->target)});
    at += instruction->length;
  }
  return entry->second;
}

}  // namespace pmuprof
