#include "report/script/place_text.hpp"

#include <fmt/core.h>

#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

/// Stray addresses and short-lived processes never end, so the cache starts afresh at this size.
constexpr std::size_t kMostPlaceBytes = std::size_t{48} << 20U;
constexpr std::size_t kRoomForLastPlace = std::size_t{1} << 20U;

std::string source_line_text(SourceLine line, bool whole_path) {
  return fmt::format("\n  {}:{}",
                     escape_controls(line.file.substr(whole_path ? 0 : line.file.rfind('/') + 1)),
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

void PlaceText::append_symbol(TextBuffer& out, const ScriptPlace& place) {
  out += text_of(place, FieldSet::of({ScriptField::kSym, ScriptField::kSymoff}), Shape::kNames)
             .substr(1);
}

void PlaceText::append_dso(TextBuffer& out, const ScriptPlace& place) {
  while (dso_texts_.size() <= raw(place.location.module)) {
    dso_texts_.push_back(dso_text(resolver_->module(static_cast<ModuleId>(dso_texts_.size()))));
  }
  out += dso_texts_[raw(place.location.module)];
}

std::string_view PlaceText::text_of(const ScriptPlace& place, FieldSet fields, Shape shape) {
  if (texts_.size() > kMostPlaceBytes) {
    places_ = {};
    texts_.clear();
  }
  // Generated code at one address may be one function now and another later.
  const bool is_generated = module_of(place).kind == ModuleKind::kAnonymous;
  const std::optional<FunctionId> generated =
      is_generated ? resolver_->function_at(place.named(), place.time) : std::nullopt;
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
    for (const InlinedCall& call : resolver_->inlined_at(place.named())) {
      write_address();
      out +=
          ' ' + (call.callee.empty() ? "[unknown]" : escape_controls(call.callee)) + " (inlined)";
      if (line) out += source_line_text(line, whole_paths_);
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
    out += source_line_text(line, whole_paths_);
  } else if (fields.has(ScriptField::kSrcline) && place.location.module != kUnknownModule) {
    out += fmt::format("\n  {}[{:x}]", escape_controls(short_module_name(module_of(place))),
                       raw(place.location.offset));
  }
}

void PlaceText::write_symbol(TextBuffer& out, const ScriptPlace& place, FieldSet fields) {
  const std::optional<FunctionId> function = resolver_->function_at(place.named(), place.time);
  if (!function || name_of(*function).empty()) {
    out += "[unknown]";
    return;
  }
  out += name_of(*function);
  if (!fields.has(ScriptField::kSymoff)) return;

  std::uint64_t address = raw(place.named().offset);
  const Module& module = module_of(place);
  if (!module.is_kernel() && module.kind != ModuleKind::kAnonymous) {
    const std::optional<Code> code = resolver_->code_at(place.named());
    if (!code) return;
    address = raw(code->address);
  }
  append_hex(out += "+0x", address + (place.is_return ? 1 : 0) -
                               resolver_->symbolizer().function(*function).start);
}

const std::string& PlaceText::name_of(FunctionId function) {
  if (function_names_.size() <= raw(function)) function_names_.resize(raw(function) + 1);
  std::optional<std::string>& name = function_names_[raw(function)];
  if (!name) name = escape_controls(resolver_->symbolizer().name(function));
  return *name;
}

SourceLine PlaceText::line_of(const ScriptPlace& place, FieldSet fields) {
  if (!fields.has(ScriptField::kSrcline)) return {};
  return resolver_->line_at(place.named());
}

}  // namespace pmuprof
