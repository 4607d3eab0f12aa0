#include "report/branches/code_map.hpp"

#include <fmt/core.h>

#include "arch/decode.hpp"
#include "report/profile/build/frame_names.hpp"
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
  const Location location = is_kernel_half(address) ? processes_->resolve_kernel(address)
                                                    : processes_->resolve(pid, address);
  const auto [number, is_new] =
      site_numbers_.intern({raw(address), raw(location.module), raw(location.offset)});
  if (is_new)
    describe(sites_.emplace_back(CodeSite{.index = number, .address = address}), location);
  return sites_[number];
}

void CodeMap::describe(CodeSite& site, Location location) {
  const Module& module = processes_->module(location.module);
  const ModuleId id = symbolizer_->add_module(module);
  const std::optional<FunctionId> function = module.is_kernel()
                                                 ? symbolizer_->function_at(id, site.address)
                                                 : symbolizer_->function_at(id, location.offset);
  site.routine = &routine_of(id, function);

  std::uint64_t position = module.is_kernel() ? raw(site.address) : raw(location.offset);
  if (const std::optional<Code> code = symbolizer_->code_at(id, location.offset)) {
    position = raw(code->address);
    if (const auto instruction = decode_instruction(code->architecture, code->bytes, position)) {
      site.type = branch_type_of_flow(instruction->flow);
      site.length = instruction->length;
    }
  }
  site.position = position;
  site.source = source_label(*symbolizer_, id, location.offset);
  if (function) site.offset = position - symbolizer_->function(*function).start;

  const Routine& routine = *site.routine;
  if (!routine.symbol.empty()) {
    site.label = site.is_entry() ? routine.label
                                 : fmt::format("{}+{:#x}", routine.label, site.offset.value_or(0));
  } else if (module.kind == ModuleKind::kFile || module.kind == ModuleKind::kVdso) {
    site.label = fmt::format("{}+{:#x}", escape_controls(routine.dso), position);
  } else {
    site.label = routine.label;
  }
}

const Routine& CodeMap::routine_of(ModuleId module, std::optional<FunctionId> function) {
  const auto [entry, is_new] = routines_.try_emplace({module, function});
  Routine& routine = entry->second;
  if (!is_new) return routine;

  routine.index = static_cast<std::uint32_t>(routines_.size() - 1);
  routine.dso = short_module_name(symbolizer_->module(module));
  std::optional<std::uint64_t> start;
  if (function) {
    start = symbolizer_->function(*function).start;
    routine.symbol = symbolizer_->name(*function);
    routine.is_function = true;
    routine.is_stub = routine.symbol.ends_with(kPltSuffix);
    routine.is_cold_part = symbolizer_->signature(*function).find(".cold") != std::string::npos;
  }
  routine.label =
      escape_controls(routine.symbol.empty() ? unnamed_label(routine.dso, start) : routine.symbol);
  return routine;
}

}  // namespace pmuprof
