#include "report/script/place_text.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "report/profile/frame_names.hpp"
#include "report/render/terminal_text.hpp"
#include "report/script/columns.hpp"

namespace pmuprof {
namespace {

/// Stray addresses and short-lived processes never end, so the cache starts afresh at this size.
constexpr std::size_t kMostPlaceBytes = std::size_t{48} << 20U;
constexpr std::size_t kPlaceOverhead = 128;

FileOffset named_offset(const ScriptPlace& place) {
  return place.location.offset - (place.is_return ? 1 : 0);
}

std::string source_line_text(SourceLine line) {
  return fmt::format("\n  {}:{}", harmless(line.file.substr(line.file.rfind('/') + 1)),
                     line.number);
}

}  // namespace

void PlaceText::append_names(std::string& out, const ScriptPlace& place, FieldSet fields) {
  out += text_of(place, fields, Shape::kNames);
}

void PlaceText::append_frame(std::string& out, const ScriptPlace& place, FieldSet fields) {
  out += text_of(place, fields, Shape::kFrame);
}

void PlaceText::append_dso(std::string& out, const ScriptPlace& place) const {
  const Module& module = module_of(place);
  if (module.kind == ModuleKind::kUnknown) {
    out += "([unknown])";
  } else if (module.kind == ModuleKind::kAnonymous && !module.path.starts_with('[')) {
    // Tools know generated code by the name of the file in which runtimes list it.
    out += fmt::format("(/tmp/perf-{}.map)", raw(module.pid));
  } else {
    out += '(' + harmless(module.path) + ')';
  }
}

bool PlaceText::passes(const ScriptPlace& place, const Filter& filter) {
  if (!filter.dsos.empty()) {
    const std::string dso = short_module_name(module_of(place));
    const auto names_it = [&](std::string_view path) {
      return path.substr(path.rfind('/') + 1) == dso;
    };
    if (std::ranges::none_of(filter.dsos, names_it)) return false;
  }
  if (filter.symbols.empty()) return true;
  const std::optional<FunctionId> function = function_of(place);
  const auto is_named = [&](std::string_view name) {
    return std::ranges::count(filter.symbols, name) > 0;
  };
  if (!function) return false;
  if (is_named(symbolizer_->name(*function))) return true;
  if (!inlined_) return false;
  if (inlined_verdicts_.size() * kPlaceOverhead > kMostPlaceBytes) inlined_verdicts_.clear();
  const auto [verdict, is_new] =
      inlined_verdicts_.try_emplace({place.location.module, place.location.offset});
  if (is_new) {
    verdict->second =
        std::ranges::any_of(symbolizer_->inlined_at(known_module(place), named_offset(place)),
                            is_named, &InlinedCall::callee);
  }
  return verdict->second;
}

const std::string& PlaceText::text_of(const ScriptPlace& place, FieldSet fields, Shape shape) {
  if (cached_bytes_ > kMostPlaceBytes) {
    places_ = {};
    texts_.clear();
    cached_bytes_ = 0;
  }
  const std::uint64_t manner =
      fields.bits << 2U | unsigned{raw(shape)} << 1U | (place.is_return ? 1U : 0U);
  // Generated code at one address may be one function now and another later.
  const bool is_generated = module_of(place).kind == ModuleKind::kAnonymous;
  const std::optional<FunctionId> generated = is_generated ? function_of(place) : std::nullopt;
  const auto [index, is_new] =
      places_.intern({manner << 32U | raw(place.location.module), raw(place.location.offset),
                      generated ? raw(*generated) : ~0U});
  if (is_new) {
    texts_.push_back(shape == Shape::kFrame ? frame_text(place, fields)
                                            : names_text(place, fields, line_of(place, fields)));
    cached_bytes_ += texts_.back().size() + kPlaceOverhead;
  }
  return texts_[index];
}

std::string PlaceText::frame_text(const ScriptPlace& place, FieldSet fields) {
  std::string address = "\t";
  append_hex(address, raw(place.location.offset), kAddressWidth);
  std::string text;
  SourceLine line = line_of(place, fields);
  if (inlined_ && fields.has(ScriptField::kSym)) {
    for (const InlinedCall& call :
         symbolizer_->inlined_at(known_module(place), named_offset(place))) {
      text += address + ' ' + (call.callee.empty() ? "[unknown]" : harmless(call.callee)) +
              " (inlined)";
      if (line) text += source_line_text(line);
      text += '\n';
      if (fields.has(ScriptField::kSrcline)) line = call.called_from;
    }
  }
  return text + address + names_text(place, fields, line) + '\n';
}

std::string PlaceText::names_text(const ScriptPlace& place, FieldSet fields, SourceLine line) {
  std::string text;
  if (fields.has(ScriptField::kSym)) text += ' ' + symbol_text(place, fields);
  if (fields.has(ScriptField::kDso)) append_dso(text += ' ', place);
  if (line) {
    text += source_line_text(line);
  } else if (fields.has(ScriptField::kSrcline) && place.location.module != kUnknownModule) {
    text += fmt::format("\n  {}[{:x}]", harmless(short_module_name(module_of(place))),
                        raw(place.location.offset));
  }
  return text;
}

std::string PlaceText::symbol_text(const ScriptPlace& place, FieldSet fields) {
  const std::optional<FunctionId> function = function_of(place);
  if (!function || symbolizer_->name(*function).empty()) return "[unknown]";
  std::string name = harmless(symbolizer_->name(*function));
  if (!fields.has(ScriptField::kSymoff)) return name;

  std::uint64_t address = raw(named_offset(place));
  const Module& module = module_of(place);
  if (!module.is_kernel() && module.kind != ModuleKind::kAnonymous) {
    const std::optional<Code> code = symbolizer_->code_at(known_module(place), named_offset(place));
    if (!code) return name;
    address = raw(code->address);
  }
  return fmt::format("{}+{:#x}", name,
                     address + (place.is_return ? 1 : 0) - symbolizer_->function(*function).start);
}

SourceLine PlaceText::line_of(const ScriptPlace& place, FieldSet fields) {
  if (!fields.has(ScriptField::kSrcline)) return {};
  return symbolizer_->line_at(known_module(place), named_offset(place));
}

std::optional<FunctionId> PlaceText::function_of(const ScriptPlace& place) {
  const ModuleId module = known_module(place);
  const FileOffset offset = named_offset(place);
  if (module_of(place).is_kernel()) return symbolizer_->function_at(module, Address{raw(offset)});
  return symbolizer_->function_at(module, offset, place.time);
}

ModuleId PlaceText::known_module(const ScriptPlace& place) {
  // Modules without samples count too: they tell of runtimes that generate code.
  while (modules_.size() < processes_->module_count()) {
    modules_.push_back(
        symbolizer_->add_module(processes_->module(static_cast<ModuleId>(modules_.size()))));
  }
  return modules_[raw(place.location.module)];
}

}  // namespace pmuprof
