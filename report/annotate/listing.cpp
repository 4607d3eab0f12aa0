#include "report/annotate/listing.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "arch/decode.hpp"
#include "core/base/text.hpp"
#include "report/profile/query/record_advice.hpp"
#include "report/text/terminal_text.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {
namespace {

struct SampledPlace {
  Location location;
  EventTally tally;
};

std::vector<SampledPlace> sampled_places(const View& view, const ChosenFunction& function,
                                         Symbolizer& symbolizer) {
  const Profile& profile = *view.profile;
  std::map<SiteId, EventTally> sites;
  for (const CellId cell : view.selection.cells()) {
    const Site& site = profile[profile[profile[cell].stack].site];
    if (site.frame == function.frame)
      sites[profile[profile[cell].stack].site] += view.weight.of(profile.tallies[raw(cell)]);
  }
  std::vector<SampledPlace> places;
  for (const auto& [site, tally] : sites) {
    const Location place = profile[site].location;
    if (function.inlined.empty() ||
        std::ranges::count(inlined_calls_at(profile, place, symbolizer), function.inlined,
                           &InlinedCall::callee) > 0) {
      places.push_back({place, tally});
    }
  }
  return places;
}

class ListingMaker : NonMovable {
 public:
  ListingMaker(Symbolizer& symbolizer, const Module& module, Listing& listing)
      : symbolizer_(&symbolizer), module_(symbolizer.add_module(module)), listing_(&listing) {}

  /// Lists the function that holds `inside`.
  void disassemble(FileOffset inside) {
    const Code code = function_code(inside);
    const std::unique_ptr<Disassembler> disassembler = disassembler_for(code.architecture);
    std::uint64_t unknown = 0;
    for (std::size_t at = 0; at < code.bytes.size();) {
      const Bytes rest = code.bytes.subspan(at);
      const ElfAddress address = code.address + at;
      InstructionText text = disassembler->read(rest, raw(address));
      ListedInstruction& instruction = listing_->instructions.emplace_back();
      instruction.address = address;
      instruction.text = std::move(text.text);
      add_branch(instruction, decode_instruction(code.architecture, rest, raw(address)));
      add_source(instruction);
      if (!text.is_known) ++unknown;
      at += text.length;
    }
    if (unknown == 0) return;
    listing_->warnings.push_back({WarningCode::kUnknownInstructions,
                                  "the disassembler does not know the bytes in " +
                                      count_of(unknown, "place") + ", which are shown as data"});
  }

  void charge(const SampledPlace& place) {
    const ElfAddress address{raw(place.location.offset) - offset_bias_};
    ListedInstruction& instruction = listing_->instructions[listing_->index_of(address)];
    instruction.tally += place.tally;
    if (instruction.line) listing_->lines[*instruction.line].tally += place.tally;
    listing_->tally += place.tally;
  }

 private:
  Code function_code(FileOffset inside) {
    const std::optional<Code> there = symbolizer_->code_at(module_, inside);
    const std::optional<FunctionId> id = symbolizer_->function_at(module_, inside);
    if (!there || !id) refuse_binary();
    const Function function = symbolizer_->function(*id);
    offset_bias_ = raw(inside) - raw(there->address);
    std::optional<Code> code = symbolizer_->code_at(module_, offset_of(ElfAddress{function.start}));
    if (!code || function.size == 0 || code->bytes.size() < function.size) refuse_binary();
    code->bytes = code->bytes.first(function.size);
    return *code;
  }

  [[noreturn]] void refuse_binary() const {
    throw Error(
        fmt::format("{} is missing or is no longer the binary that was recorded",
                    escape_controls(listing_->binary)),
        "Record again, or put the recorded build under a directory and name that with --symfs.");
  }

  [[nodiscard]] std::unique_ptr<Disassembler> disassembler_for(Architecture architecture) const {
    std::unique_ptr<Disassembler> disassembler = make_disassembler(architecture);
    if (disassembler) return disassembler;
    if (architecture == Architecture::kArm64) {
      throw Error("arm64 code is disassembled by Capstone, which is not installed",
                  "Install libcapstone.");
    }
    throw Error(escape_controls(listing_->binary) + " is neither x86-64 nor arm64 code",
                "`pmuprof report --sort srcline` shows its lines.");
  }

  [[nodiscard]] FileOffset offset_of(ElfAddress address) const {
    return FileOffset{raw(address) + offset_bias_};
  }

  void add_branch(ListedInstruction& instruction, const std::optional<Instruction>& decoded) {
    if (!decoded || !decoded->target) return;
    const ElfAddress target{*decoded->target};
    instruction.target = target;
    instruction.is_call = decoded->flow == Flow::kCall;
    const std::optional<FunctionId> id = symbolizer_->function_at(module_, offset_of(target));
    if (!id || symbolizer_->name(*id).empty()) return;
    const Function function = symbolizer_->function(*id);
    // In another segment, offsets and addresses may differ by another amount.
    const std::uint64_t distance = raw(target) - function.start;
    if (distance >= function.size) return;
    instruction.target_name = symbolizer_->name(*id);
    if (distance > 0) instruction.target_name += fmt::format("+{:#x}", distance);
  }

  void add_source(ListedInstruction& instruction) {
    const FileOffset offset = offset_of(instruction.address);
    const InlinedCalls calls = symbolizer_->inlined_at(module_, offset);
    if (!calls.empty()) instruction.inlined = calls.front().callee;
    const SourceLine line = symbolizer_->line_at(module_, offset);
    if (!line) return;
    const auto [known, is_new] =
        line_indexes_.try_emplace({line.file, line.number}, listing_->lines.size());
    if (is_new) listing_->lines.push_back({{std::string(line.file), line.number}, text_of(line)});
    instruction.line = known->second;
  }

  std::optional<std::string> text_of(SourceLine line) {
    const auto [known, is_new] = sources_.try_emplace(line.file);
    SourceText& source = known->second;
    if (is_new) source = symbolizer_->source_text(module_, line.file);
    if (is_new && source.warning) add_warnings(listing_->warnings, {*source.warning});
    if (line.number > source.lines.size()) return std::nullopt;
    return source.lines[line.number - 1];
  }

  Symbolizer* symbolizer_;
  ModuleId module_;
  Listing* listing_;
  std::uint64_t offset_bias_ = 0;  ///< A file offset less its address, modulo 2^64.
  std::map<std::pair<std::string_view, std::uint32_t>, std::size_t> line_indexes_;
  std::map<std::string_view, SourceText> sources_;
};

}  // namespace

std::size_t Listing::index_of(ElfAddress address) const {
  const auto after =
      std::ranges::upper_bound(instructions, address, {}, &ListedInstruction::address);
  return static_cast<std::size_t>(std::max<std::ptrdiff_t>(after - instructions.begin() - 1, 0));
}

View make_instruction_view(const Profile& profile, ViewOptions options) {
  options.rows = {.keys = {SortKey::kSrcline}, .children = false};
  View view = make_view(profile, options);
  remove_warnings(view.warnings, WarningCode::kWeightsMissing);
  std::vector<std::string> read;
  read.reserve(view.hidden.size());
  for (const Metric& metric : view.hidden) read.push_back(metric.name);
  if (!read.empty() &&
      std::ranges::count(view.warnings, WarningCode::kWeightNotPerLine, &Warning::code) == 0) {
    warn(view.warnings, WarningCode::kWeightNotPerLine,
         "{} not shown: a counter that is only read at samples describes functions and not "
         "instructions{}",
         join(read, ", "), way_to_sample(options.machine, profile, read));
  }
  return view;
}

Listing make_listing(const View& view, const ChosenFunction& function, Symbolizer& symbolizer) {
  const Profile& profile = *view.profile;
  const std::vector<SampledPlace> places = sampled_places(view, function, symbolizer);
  const Location inside = places.at(0).location;
  const Module& module = profile.modules[raw(inside.module)];
  Listing listing{
      .function = profile[function.frame].label, .binary = module.path, .warnings = view.warnings};
  if (!function.inlined.empty())
    listing.inlined_into = std::exchange(listing.function, function.inlined);
  add_warnings(listing.warnings, function.warnings);
  if (module.is_kernel() || module.kind == ModuleKind::kAnonymous) {
    throw Error(
        fmt::format("{} is {} code, which a recording does not hold",
                    escape_controls(listing.function), module.is_kernel() ? "kernel" : "generated"),
        "Name a function of a program or a library.");
  }
  ListingMaker maker(symbolizer, module, listing);
  maker.disassemble(inside.offset);
  for (const SampledPlace& place : places) maker.charge(place);
  if (listing.lines.empty()) {
    warn(listing.warnings, WarningCode::kNoSourceLines,
         "no source lines for this function; build it with -g");
  }
  return listing;
}

}  // namespace pmuprof
