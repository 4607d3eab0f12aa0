#include "report/script/place_text.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "report/resolve/labels.hpp"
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

std::span<const std::string_view> PlaceText::texts_of(std::span<const ScriptText::Insert> inserts) {
  constexpr std::size_t kAtOnce = 64;
  // Short-lived processes never end, so the texts must at times be forgotten.
  constexpr std::size_t kMostKeptBytes = std::size_t{32} << 20U;
  if (kept_bytes_ > kMostKeptBytes) forget();
  answers_.resize(inserts.size());
  for (std::size_t i = 0; i < inserts.size(); ++i) {
    const ScriptPlace& place = inserts[i].place;
    if (const Recent& recent = recent_at(place.offset); recent.place == place) {
      answers_[i] = recent.text;
      continue;
    }
    // In place, since the CPU is slow to copy whole what it has just written in parts.
    Waiting& waiting = waiting_.emplace_back();
    waiting.key.place = place;
    waiting.insert = i;
    // Generated code at one address may be one function now and another later.
    if (known(place.module).is_generated) {
      if (const std::optional<FunctionId> function = function_at(place, inserts[i].time))
        waiting.key.generated = std::uint64_t{raw(*function)} + 1;
    }
    if (waiting_.size() == kAtOnce) look_up_waiting(inserts);
  }
  look_up_waiting(inserts);
  return answers_;
}

void PlaceText::look_up_waiting(std::span<const ScriptText::Insert> inserts) {
  for (const Waiting& waiting : waiting_) places_.prefetch(waiting.key);
  for (const Waiting& waiting : waiting_) places_.prefetch_key(waiting.key);
  for (auto& [key, insert, number] : waiting_) {
    const auto [id, is_new] = places_.intern(key);
    if (is_new) add_text(key.place, inserts[insert].time);
    number = id;
    __builtin_prefetch(&texts_[number]);
  }
  for (const auto& [key, insert, number] : waiting_) {
    answers_[insert] = texts_[number];
    if (!known(key.place.module).is_generated)
      recent_at(key.place.offset) = {key.place, texts_[number]};
  }
  waiting_.clear();
}

inline const PlaceText::KnownModule& PlaceText::known(ModuleId id) {
  while (modules_.size() <= raw(id)) {
    const Module& module = symbolizer_->module(static_cast<ModuleId>(modules_.size()));
    modules_.push_back({&module, dso_text(module), module.kind == ModuleKind::kAnonymous});
  }
  return modules_[raw(id)];
}

void PlaceText::forget() {
  std::ranges::fill(recent_, Recent{});
  places_ = {};
  texts_.clear();
  kept_.release();
  kept_bytes_ = 0;
}

void PlaceText::add_text(const ScriptPlace& place, Nanos time) {
  draft_.clear();
  switch (place.form.shape()) {
    case PlaceForm::Shape::kNames:
      write_names(draft_, place, time, line_of(place));
      break;
    case PlaceForm::Shape::kFrame:
      write_frame(draft_, place, time);
      break;
    case PlaceForm::Shape::kSymbol:
      write_symbol(draft_, place, time);
      break;
    case PlaceForm::Shape::kDso:
      draft_ += known(place.module).text;
      break;
  }
  auto* const copy = static_cast<char*>(kept_.allocate(draft_.size() + 1, 1));
  reserve_amply(texts_, texts_.size() + 1);
  texts_.emplace_back(copy, draft_.view().copy(copy, draft_.size()));
  kept_bytes_ += draft_.size() + sizeof(Key) + sizeof(std::string_view);
}

void PlaceText::write_frame(TextBuffer& out, const ScriptPlace& place, Nanos time) {
  const auto write_address = [&] { append_hex<kAddressWidth>(out += '\t', raw(place.offset)); };
  SourceLine line = line_of(place);
  if (inlined_ && place.form.has(ScriptField::kSym)) {
    for (const InlinedCall& call : symbolizer_->inlined_at(place.module, place.named())) {
      write_address();
      (out += ' ') += call.callee.empty() ? "[unknown]" : escape_controls(call.callee);
      out += " (inlined)";
      if (line) out += source_line_text(line, whole_paths_);
      out += '\n';
      if (place.form.has(ScriptField::kSrcline)) line = call.called_from;
    }
  }
  write_address();
  write_names(out, place, time, line);
  out += '\n';
}

void PlaceText::write_names(TextBuffer& out, const ScriptPlace& place, Nanos time,
                            SourceLine line) {
  if (place.form.has(ScriptField::kSym)) write_symbol(out += ' ', place, time);
  if (place.form.has(ScriptField::kDso)) (out += ' ') += known(place.module).text;
  if (line) {
    out += source_line_text(line, whole_paths_);
  } else if (place.form.has(ScriptField::kSrcline) && place.module != kUnknownModule) {
    out +=
        fmt::format("\n  {}[{:x}]", escape_controls(short_module_name(*known(place.module).module)),
                    raw(place.offset));
  }
}

void PlaceText::write_symbol(TextBuffer& out, const ScriptPlace& place, Nanos time) {
  const std::optional<FunctionId> function = function_at(place, time);
  if (!function || name_of(*function).empty()) {
    out += "[unknown]";
    return;
  }
  out += name_of(*function);
  if (!place.form.has(ScriptField::kSymoff)) return;

  std::uint64_t address = raw(place.named());
  if (const KnownModule& in = known(place.module); !in.module->is_kernel() && !in.is_generated) {
    const std::optional<Code> code = symbolizer_->code_at(place.module, place.named());
    if (!code) return;
    address = raw(code->address);
  }
  append_hex(out += "+0x",
             address + (place.offset - place.named()) - symbolizer_->function(*function).start);
}

std::optional<FunctionId> PlaceText::function_at(const ScriptPlace& place, Nanos time) {
  return known(place.module).module->is_kernel()
             ? symbolizer_->function_at(place.module, Address{raw(place.named())})
             : symbolizer_->function_at(place.module, place.named(), time);
}

const std::string& PlaceText::name_of(FunctionId function) {
  if (function_names_.size() <= raw(function)) function_names_.resize(raw(function) + 1);
  std::optional<std::string>& name = function_names_[raw(function)];
  if (!name) name = escape_controls(symbolizer_->name(function));
  return *name;
}

SourceLine PlaceText::line_of(const ScriptPlace& place) {
  if (!place.form.has(ScriptField::kSrcline)) return {};
  return symbolizer_->line_at(place.module, place.named());
}

}  // namespace pmuprof
