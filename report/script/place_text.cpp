#include "report/script/place_text.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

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

void PlaceText::append_other_frame(ScriptText& out, const ScriptPlace& place, FieldSet fields) {
  const ModuleId module = place.location.module;
  // Walking code without frame pointers yields endless stray addresses, which are not worth
  // keeping.
  if (module == kUnknownModule) {
    append_hex<kAddressWidth>(out += '\t', raw(place.location.offset));
    if (fields.has(ScriptField::kSym)) out += " [unknown]";
    if (fields.has(ScriptField::kDso)) out += " ([unknown])";
    out += '\n';
    return;
  }
  has_fixed_code_.resize(std::max<std::size_t>(has_fixed_code_.size(), raw(module) + 1));
  has_fixed_code_[raw(module)] = module_of(place).kind == ModuleKind::kAnonymous ? 0 : 1;
  out += text_of(place, fields, Shape::kFrame);
}

void PlaceText::settle(ScriptText& out) {
  for (const WaitingFrame& frame : waiting_) places_.prefetch(frame.key);
  for (const WaitingFrame& frame : waiting_) places_.prefetch_key(frame.key);
  for (auto& [key, insert, place] : waiting_) {
    const auto [number, is_new] = places_.intern(key);
    if (is_new) {
      add_text({.location = {key.module, key.offset}, .is_return = (key.manner & 1U) != 0},
               {key.manner >> 2U}, Shape::kFrame);
    }
    place = number;
    __builtin_prefetch(&texts_[place]);
  }
  for (const auto& [key, insert, place] : waiting_) {
    out.inserts[insert].text = texts_[place];
    out.inserted_bytes += texts_[place].size();
    recent_frame(key.offset) = {key.offset, key.module, key.manner, texts_[place]};
  }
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

void PlaceText::forget() {
  std::ranges::fill(recent_frames_, RecentFrame{});
  places_ = {};
  texts_.clear();
  kept_.release();
  kept_bytes_ = 0;
}

std::string_view PlaceText::text_of(const ScriptPlace& place, FieldSet fields, Shape shape) {
  Key key{place.location.offset, place.location.module, manner_of(place, fields, shape)};
  // Generated code at one address may be one function now and another later.
  if (module_of(place).kind == ModuleKind::kAnonymous) {
    if (const std::optional<FunctionId> function =
            resolver_->function_at(place.named(), place.time))
      key.generated = std::uint64_t{raw(*function)} + 1;
  }
  const auto [number, is_new] = places_.intern(key);
  if (is_new) add_text(place, fields, shape);
  return texts_[number];
}

void PlaceText::add_text(const ScriptPlace& place, FieldSet fields, Shape shape) {
  draft_.clear();
  if (shape == Shape::kFrame) {
    write_frame(draft_, place, fields);
  } else {
    write_names(draft_, place, fields, line_of(place, fields));
  }
  auto* const copy = static_cast<char*>(kept_.allocate(draft_.size() + 1, 1));
  reserve_amply(texts_, texts_.size() + 1);
  texts_.emplace_back(copy, draft_.view().copy(copy, draft_.size()));
  kept_bytes_ += draft_.size() + sizeof(Key) + sizeof(std::string_view);
}

void PlaceText::write_frame(TextBuffer& out, const ScriptPlace& place, FieldSet fields) {
  const auto write_address = [&] {
    append_hex<kAddressWidth>(out += '\t', raw(place.location.offset));
  };
  SourceLine line = line_of(place, fields);
  if (inlined_ && fields.has(ScriptField::kSym)) {
    for (const InlinedCall& call : resolver_->inlined_at(place.named())) {
      write_address();
      (out += ' ') += call.callee.empty() ? "[unknown]" : escape_controls(call.callee);
      out += " (inlined)";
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
