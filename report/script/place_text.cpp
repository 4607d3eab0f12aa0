#include "report/script/place_text.hpp"

#include <fmt/core.h>

#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

/// Stray addresses and short-lived processes never end, so the cache starts afresh at this size.
constexpr std::size_t kMostPlaceBytes = std::size_t{32} << 20U;
constexpr std::size_t kCacheLineBytes = 64;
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
    const Key key = key_of(place, fields, Shape::kFrame);
    places_.prefetch(hash_of(key));
    waiting_.push_back({out.size(), place, fields, key});
  }
}

void PlaceText::settle(TextBuffer& out) {
  if (waiting_.empty()) return;
  limit_size();
  for (const WaitingFrame& frame : waiting_) {
    const char* const heading = texts_.view().data() + places_.likely_number(hash_of(frame.key));
    __builtin_prefetch(heading);
    __builtin_prefetch(heading + kCacheLineBytes);
  }
  const std::size_t first = waiting_.front().position;
  between_.clear();
  between_ += out.view().substr(first);
  out.truncate(first);
  std::size_t copied = 0;
  for (const WaitingFrame& frame : waiting_) {
    if (const std::size_t end = frame.position - first; end > copied)
      out += between_.view().substr(copied, end - copied);
    copied = frame.position - first;
    out += text_at(find_text(frame.key, frame.place, frame.fields, Shape::kFrame));
  }
  out += between_.view().substr(copied);
  waiting_.clear();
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

void PlaceText::limit_size() {
  if (texts_.size() <= kMostPlaceBytes) return;
  places_ = {};
  texts_.clear();
}

inline PlaceText::Key PlaceText::key_of(const ScriptPlace& place, FieldSet fields, Shape shape) {
  // Generated code at one address may be one function now and another later.
  const bool is_generated = module_of(place).kind == ModuleKind::kAnonymous;
  const std::optional<FunctionId> generated =
      is_generated ? resolver_->function_at(place.named(), place.time) : std::nullopt;
  return {.offset = place.location.offset,
          .module = place.location.module,
          .manner = fields.bits << 2U | unsigned{raw(shape)} << 1U | (place.is_return ? 1U : 0U),
          .generated = generated ? raw(*generated) : ~0U};
}

inline std::uint64_t PlaceText::hash_of(const Key& key) {
  return mix_hash(mix_hash(key.generated, raw(key.offset)),
                  std::uint64_t{key.manner} << 32U | raw(key.module));
}

inline PlaceText::Heading PlaceText::heading_at(std::uint32_t start) const {
  return load<Heading>(std::as_bytes(std::span(texts_.view())).subspan(start).data());
}

inline std::string_view PlaceText::text_at(std::uint32_t start) const {
  return texts_.view().substr(start + sizeof(Heading), heading_at(start).length);
}

inline std::uint32_t PlaceText::find_text(const Key& key, const ScriptPlace& place, FieldSet fields,
                                          Shape shape) {
  const auto [start, is_new] = places_.find_or_add(
      hash_of(key), [&](std::uint32_t other) { return heading_at(other).key == key; },
      texts_.size());
  if (is_new) add_text(key, place, fields, shape);
  return start;
}

std::string_view PlaceText::text_of(const ScriptPlace& place, FieldSet fields, Shape shape) {
  limit_size();
  return text_at(find_text(key_of(place, fields, shape), place, fields, shape));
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
