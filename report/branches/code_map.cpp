#include "report/branches/code_map.hpp"

#include <fmt/core.h>

#include "arch/decode.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "report/text/terminal_text.hpp"
#include "symbolize/base/demangle.hpp"

namespace pmuprof {

std::string CodeSite::full_label() const {
  return label != routine->label || is_entry() ? label
                                               : fmt::format("{} {:#x}", label, raw(address));
}

BranchType type_between(const CodeSite& from, const CodeSite& to) {
  // An interrupt strikes at any instruction, which it leaves undone.
  if (from.in_kernel() != to.in_kernel() && from.type != BranchType::kSystemCall)
    return BranchType::kUnknown;
  return from.type;
}

const CodeSite& CodeMap::site(Pid pid, Address address) {
  const Location location = resolver_->locate(pid, address, kind_of_address(address));
  const auto [number, is_new] =
      site_numbers_.intern({raw(address), raw(location.module), raw(location.offset)});
  if (is_new)
    describe(sites_.emplace_back(CodeSite{.index = number, .address = address}), location);
  return sites_[number];
}

void CodeMap::require_binary(const std::string& dso) const {
  std::vector<std::string> known;
  known.reserve(routines_.size());
  for (const auto& [frame, routine] : routines_) known.push_back(routine.dso);
  sort_unique(known);
  if (contains(known, dso)) return;
  std::erase(known, "");
  throw Error("the trace has no code of " + dso, "It has " + join(known, ", ") + ".");
}

void CodeMap::describe(CodeSite& site, Location location) {
  InstructionFacts facts = resolver_->describe(location);
  site.routine = &routine_of(facts.frame, location.module);
  site.position = facts.address;
  site.offset = facts.offset;
  site.source = std::move(facts.source);
  if (const std::optional<Code>& code = facts.code) {
    if (const auto instruction =
            decode_instruction(code->architecture, code->bytes, facts.address)) {
      site.type = branch_type_of_flow(instruction->flow);
      site.length = instruction->length;
    }
  }

  const Module& module = resolver_->module(location.module);
  const Routine& routine = *site.routine;
  if (!routine.symbol.empty()) {
    site.label = site.is_entry() ? routine.label
                                 : fmt::format("{}+{:#x}", routine.label, site.offset.value_or(0));
  } else if (module.kind == ModuleKind::kFile || module.kind == ModuleKind::kVdso) {
    site.label = fmt::format("{}+{:#x}", escape_controls(routine.dso), site.position);
  } else {
    site.label = routine.label;
  }
}

const Routine& CodeMap::routine_of(FrameId id, ModuleId module) {
  if (const auto known = routines_.find(id); known != routines_.end()) return known->second;
  const Frame& frame = resolver_->names()[id];
  Routine routine{.index = static_cast<std::uint32_t>(routines_.size()),
                  .symbol = frame.symbol,
                  .signature = resolver_->signature(id),
                  .dso = resolver_->names()[frame.dso],
                  .path = resolver_->module(module).path,
                  .label = escape_controls(frame.label),
                  .is_function = frame.start.has_value(),
                  .is_stub = frame.symbol.ends_with(kPltSuffix),
                  .is_cold_part = resolver_->signature(id).find(".cold") != std::string::npos};
  return routines_.emplace(id, std::move(routine)).first->second;
}

}  // namespace pmuprof
