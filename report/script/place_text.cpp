#include "report/script/place_text.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "report/profile/build/frame_names.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

/// Stray addresses and short-lived processes never end, so the cache starts afresh at this size.
constexpr std::size_t kMostPlaceBytes = std::size_t{48} << 20U;
constexpr std::size_t kRoomForLastPlace = std::size_t{1} << 20U;
constexpr std::size_t kPlaceOverhead = 64;

FileOffset named_offset(const ScriptPlace& place) {
  return place.location.offset - (place.is_return ? 1 : 0);
}

std::string source_line_text(SourceLine line) {
  return fmt::format("\n  {}:{}", escape_controls(line.file.substr(line.file.rfind('/') + 1)),
                     line.number);
}

std::string dso_text(const Module& module) {
  if (module.kind == ModuleKind::kUnknown) return "([unknown])";
  // Tools know generated code by the name of the file in which runtimes list it.
  if (module.kind == ModuleKind::kAnonymous && !module.path.starts_with('['))
    return fmt::format("(/tmp/perf-{}.map)", raw(module.pid));
  return '(' + escape_controls(module.path) + ')';
}

}  // namespace

void PlaceText::append_names(TextBuffer& out, const ScriptPlace& place, FieldSet fields) {
  out += text_of(place, fields, Shape::kNames);
}

void PlaceText::append_frame(TextBuffer& out, const ScriptPlace& place, FieldSet fields) {
  // Walking code without frame pointers yields endless stray addresses, which are not worth
  // keeping.
  if (place.location.module == kUnknownModule) {
    append_hex<kAddressWidth>(out += '\t', raw(place.location.offset));
    if (fields.has(ScriptField::kSym)) out += " [unknown]";
    if (fields.has(ScriptField::kDso)) out += " ([unknown])";
    out += '\n';
  } else {
    out += text_of(place, fields, Shape::kFrame);
  }
}

void PlaceText::append_dso(TextBuffer& out, const ScriptPlace& place) {
  while (dso_texts_.size() <= raw(place.location.module)) {
    dso_texts_.push_back(dso_text(processes_->module(static_cast<ModuleId>(dso_texts_.size()))));
  }
  out += dso_texts_[raw(place.location.module)];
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
  const std::string_view name = symbolizer_->name(*function);
  if (is_named(name)) return true;
  if (name.empty() && is_named(unnamed_label(short_module_name(module_of(place)),
                                             symbolizer_->function(*function).start)))
    return true;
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

std::string_view PlaceText::text_of(const ScriptPlace& place, FieldSet fields, Shape shape) {
  if (texts_.size() > kMostPlaceBytes) {
    places_ = {};
    texts_.clear();
  }
  // Generated code at one address may be one function now and another later.
  const bool is_generated = module_of(place).kind == ModuleKind::kAnonymous;
  const std::optional<FunctionId> generated = is_generated ? function_of(place) : std::nullopt;
  const Key key{
      .offset = place.location.offset,
      .module = place.location.module,
      .manner = fields.bits << 2U | unsigned{raw(shape)} << 1U | (place.is_return ? 1U : 0U),
      .generated = generated ? raw(*generated) : ~0U};
  const auto heading_at = [this](std::uint32_t start) {
    return load<Heading>(std::as_bytes(texts_.chars().subspan(start)).data());
  };
  const std::uint64_t hash = mix_hash(mix_hash(key.generated, raw(key.offset)),
                                      std::uint64_t{key.manner} << 32U | raw(key.module));
  const auto [start, is_new] = places_.find_or_add(
      hash, [&](std::uint32_t other) { return heading_at(other).key == key; }, texts_.size());
  if (is_new) add_text(key, place, fields, shape);
  return texts_.view().substr(start + sizeof(Heading), heading_at(start).length);
}

void PlaceText::add_text(Key key, const ScriptPlace& place, FieldSet fields, Shape shape) {
  texts_.reserve(kMostPlaceBytes + kRoomForLastPlace);
  const std::size_t start = texts_.size();
  texts_.extend(sizeof(Heading));
  if (shape == Shape::kFrame) {
    write_frame(texts_, place, fields);
  } else {
    write_names(texts_, place, fields, line_of(place, fields));
  }
  const Heading heading{key, texts_.size() - start - sizeof(Heading)};
  std::memcpy(&texts_.chars()[start], &heading, sizeof heading);
}

void PlaceText::write_frame(TextBuffer& out, const ScriptPlace& place, FieldSet fields) {
  const auto write_address = [&] {
    append_hex<kAddressWidth>(out += '\t', raw(place.location.offset));
  };
  SourceLine line = line_of(place, fields);
  if (inlined_ && fields.has(ScriptField::kSym)) {
    for (const InlinedCall& call :
         symbolizer_->inlined_at(known_module(place), named_offset(place))) {
      write_address();
      out +=
          ' ' + (call.callee.empty() ? "[unknown]" : escape_controls(call.callee)) + " (inlined)";
      if (line) out += source_line_text(line);
      out += '\n';
      if (fields.has(ScriptField::kSrcline)) line = call.called_from;
    }
  }
  write_address();
  write_names(out, place, fields, line);
  out += '\n';
}

void PlaceText::write_names(TextBuffer& out, const ScriptPlace& place, FieldSet fields,
                            SourceLine line) {
  if (fields.has(ScriptField::kSym)) write_symbol(out += ' ', place, fields);
  if (fields.has(ScriptField::kDso)) append_dso(out += ' ', place);
  if (line) {
    out += source_line_text(line);
  } else if (fields.has(ScriptField::kSrcline) && place.location.module != kUnknownModule) {
    out += fmt::format("\n  {}[{:x}]", escape_controls(short_module_name(module_of(place))),
                       raw(place.location.offset));
  }
}

void PlaceText::write_symbol(TextBuffer& out, const ScriptPlace& place, FieldSet fields) {
  const std::optional<FunctionId> function = function_of(place);
  if (!function || name_of(*function).empty()) {
    out += "[unknown]";
    return;
  }
  out += name_of(*function);
  if (!fields.has(ScriptField::kSymoff)) return;

  std::uint64_t address = raw(named_offset(place));
  const Module& module = module_of(place);
  if (!module.is_kernel() && module.kind != ModuleKind::kAnonymous) {
    const std::optional<Code> code = symbolizer_->code_at(known_module(place), named_offset(place));
    if (!code) return;
    address = raw(code->address);
  }
  append_hex(out += "+0x",
             address + (place.is_return ? 1 : 0) - symbolizer_->function(*function).start);
}

const std::string& PlaceText::name_of(FunctionId function) {
  if (function_names_.size() <= raw(function)) function_names_.resize(raw(function) + 1);
  std::optional<std::string>& name = function_names_[raw(function)];
  if (!name) name = escape_controls(symbolizer_->name(function));
  return *name;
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
