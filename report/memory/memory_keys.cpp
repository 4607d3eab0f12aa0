#include "report/memory/memory_keys.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "report/profile/render/row_keys.hpp"
#include "report/resolve/labels.hpp"

namespace pmuprof {
namespace {

std::string data_address_text(const AccessPlace& place, std::uint64_t unit) {
  return place.has_address != 0 ? fmt::format("{:#x}", raw(place.address) / unit * unit) : "";
}

/// Empty if it is unknown.
std::string access_key_word(const AccessNames& names, const AccessPlace& place, AccessKey key) {
  switch (key) {
    case AccessKey::kComm:
      return names.comms[raw(place.comm)];
    case AccessKey::kDso:
      return names.code[place.dso];
    case AccessKey::kSymbol:
      return names.code[place.function].symbol;
    case AccessKey::kInstruction:
      return fmt::format("{:#x}", raw(names.instructions[raw(place.instruction)].address));
    case AccessKey::kSourceLine:
      return names.lines[raw(place.source_line)];
    case AccessKey::kOperation:
      return std::string(name_of(place.outcome.operation));
    case AccessKey::kLevel:
      return std::string(name_of(place.outcome.level));
    case AccessKey::kTlb:
      return std::string(name_of(place.outcome.tlb));
    case AccessKey::kSnoop:
      return std::string(name_of(place.outcome.snoop));
    case AccessKey::kMapping:
      return names.mappings[raw(place.mapping)];
    case AccessKey::kData:
      return names.data[raw(place.data)].label;
    case AccessKey::kPage:
      return data_address_text(place, kSmallPageBytes);
    case AccessKey::kLine:
      return data_address_text(place, kCacheLineBytes);
    case AccessKey::kAddress:
      return data_address_text(place, 1);
    case AccessKey::kPid:
    case AccessKey::kTid:
    case AccessKey::kCpu:
      break;
  }
  const std::optional<std::int32_t> number = access_key_number(place, key);
  return number ? std::to_string(*number) : "";
}

std::string instruction_label(const AccessNames& names, const AccessPlace& place) {
  const InstructionName& instruction = names.instructions[raw(place.instruction)];
  const Frame& function = names.code[instruction.function];
  if (!function.symbol.empty() && instruction.offset) {
    return fmt::format("{}+{:#x}", function.label, *instruction.offset);
  }
  const std::string& dso = names.code[function.dso];
  if (dso.empty() || function.in_kernel) return fmt::format("{:#x}", raw(instruction.address));
  return unnamed_label(dso, raw(instruction.address));
}

}  // namespace

std::optional<std::int32_t> access_key_number(const AccessPlace& place, AccessKey key) {
  std::int32_t number = -1;
  if (key == AccessKey::kPid) number = raw(place.pid);
  if (key == AccessKey::kTid) number = raw(place.tid);
  if (key == AccessKey::kCpu) number = raw(place.cpu);
  return number < 0 ? std::nullopt : std::optional(number);
}

std::optional<std::string> access_key_text(const AccessNames& names, const AccessPlace& place,
                                           AccessKey key) {
  std::string word = access_key_word(names, place, key);
  return word.empty() ? std::nullopt : std::optional(std::move(word));
}

std::string access_key_label(const AccessNames& names, const AccessPlace& place, AccessKey key) {
  if (key == AccessKey::kSymbol) return names.code[place.function].label;
  if (key == AccessKey::kInstruction) return instruction_label(names, place);
  return access_key_text(names, place, key).value_or(std::string(kUnknownLabel));
}

bool sorts_by_address(const AccessKeys& keys) {
  return std::ranges::any_of(keys, [](AccessKey key) {
    return key == AccessKey::kPage || key == AccessKey::kLine || key == AccessKey::kAddress;
  });
}

}  // namespace pmuprof
