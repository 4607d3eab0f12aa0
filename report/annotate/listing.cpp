#include "report/annotate/listing.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "arch/decode.hpp"
#include "core/base/text.hpp"
#include "report/annotate/function_code.hpp"
#include "report/annotate/inclusive_weights.hpp"
#include "report/annotate/site_lines.hpp"
#include "report/annotate/source_files.hpp"
#include "report/profile/model/source_names.hpp"
#include "report/profile/query/record_advice.hpp"
#include "report/text/terminal_text.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {
namespace {

/// A runtime compiles one function several times, and each copy has its own code.
std::vector<SiteId> sites_of_heaviest_copy(const View& view, const ChosenFunction& function,
                                           Symbolizer& symbolizer, Warnings& warnings) {
  const Profile& profile = *view.profile;
  const std::vector<EventTally> totals = inclusive_by_site(view);
  std::map<std::optional<FunctionId>, std::pair<double, std::vector<SiteId>>> copies;
  for (std::uint32_t i = 0; i < totals.size(); ++i) {
    const SiteId id{i};
    const double weight = totals[i].weight;
    if (totals[i].samples == 0 || profile[id].frame != function.frame) continue;
    const Site& site = profile[id];
    const Module& module = profile.modules[raw(site.location.module)];
    auto& [sum, sites] = copies[module.kind == ModuleKind::kAnonymous
                                    ? function_holding(symbolizer, symbolizer.add_module(module),
                                                       site.location.offset, site.loaded)
                                    : std::nullopt];
    sum += weight;
    sites.push_back(id);
  }
  if (copies.empty())
    throw Error(escape_controls(profile[function.frame].label) + " has no samples here");
  if (copies.size() > 1)
    warn(warnings, WarningCode::kInlinedElsewhere,
         "it was compiled {} times, and this is the heaviest copy", copies.size());
  return std::ranges::max_element(copies, {}, [](const auto& copy) { return copy.second.first; })
      ->second.second;
}

class ListingMaker : NonMovable {
 public:
  ListingMaker(Symbolizer& symbolizer, FunctionCode code, std::string_view inlined,
               Listing& listing)
      : symbolizer_(&symbolizer),
        code_(std::move(code)),
        inlined_(inlined),
        listing_(&listing),
        files_(symbolizer) {}

  void disassemble() {
    const std::unique_ptr<Disassembler> disassembler = disassembler_for(code_.architecture);
    std::uint64_t unknown = 0;
    for (std::size_t at = 0; at < code_.bytes.size();) {
      const Bytes rest = std::as_bytes(std::span(code_.bytes)).subspan(at);
      const ElfAddress address = code_.start + at;
      InstructionText text = disassembler->read(rest, raw(address));
      // A kernel symbol has no size, so it takes in the padding after its function.
      if (!text.is_known && std::ranges::all_of(rest, [](std::byte b) { return b == std::byte{}; }))
        break;
      ListedInstruction& instruction = listing_->instructions.emplace_back();
      instruction.address = address;
      instruction.text = std::move(text.text);
      add_branch(instruction, decode_instruction(code_.architecture, rest, raw(address)));
      add_source(instruction);
      if (!text.is_known) ++unknown;
      at += text.length;
    }
    if (unknown > 0)
      warn(listing_->warnings, WarningCode::kUnknownInstructions,
           "the disassembler does not know the bytes in {}, which are shown as data",
           count_of(unknown, "place"));
  }

  /// `sites` are in order.
  void charge(const View& view, std::span<const SiteId> sites) {
    const Profile& profile = *view.profile;
    std::vector<double*> totals;
    for (const CellId cell : cells_through(view)) {
      const EventTally tally = view.weight.of(profile.tallies[raw(cell)]);
      totals.clear();
      for (StackId stack = profile[cell].stack; stack != kNoStack; stack = profile[stack].caller) {
        if (!std::ranges::binary_search(sites, profile[stack].site)) continue;
        const std::size_t index =
            listing_->index_of(code_.address_of(profile[profile[stack].site]));
        if (!origins_[index].counts) continue;
        if (totals.empty()) charge_innermost(index, tally, stack == profile[cell].stack);
        totals.push_back(&listing_->cost.total);
        totals.push_back(&listing_->instructions[index].cost.total);
        for (ListedLine* const line : origins_[index].lines) totals.push_back(&line->cost.total);
      }
      // Recursion counts once.
      std::ranges::sort(totals);
      totals.erase(std::ranges::unique(totals).begin(), totals.end());
      for (double* const total : totals) *total += tally.weight;
    }
  }

  void finish() {
    constexpr std::uint32_t kNeighbours = 3;
    for (const auto& [place, line] : std::map(own_lines_)) {
      const auto& [file, number] = place;
      for (std::uint32_t near = number - std::min(number - 1, kNeighbours);
           near <= number + kNeighbours; ++near) {
        if (auto text = files_.line(code_.module, std::string(file), near))
          own_line({file, near}).text = std::move(text);
      }
    }
    for (auto& [place, line] : own_lines_) listing_->source.push_back(std::move(line));
    std::ranges::stable_partition(
        listing_->source, [&](const ListedLine& line) { return line.place.file == main_file_; });
    name_files();
    add_warnings(listing_->warnings, files_.warnings());
  }

 private:
  using LineKey = std::pair<std::string_view, std::uint32_t>;

  /// Where an instruction comes from.
  struct Origin {
    bool counts = true;              ///< It is part of the inlined function, if one was chosen.
    std::vector<ListedLine*> lines;  ///< Those of the source, the innermost first.
  };

  void charge_innermost(std::size_t index, const EventTally& tally, bool is_self) {
    const EventTally self = is_self ? tally : EventTally{};
    listing_->cost.self += self;
    listing_->instructions[index].cost.self += self;
    if (origins_[index].lines.empty()) return;
    origins_[index].lines.front()->cost.self += self;
    origins_[index].lines.front()->with_calls += tally.weight;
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

  void add_branch(ListedInstruction& instruction, const std::optional<Instruction>& decoded) {
    if (!decoded || !decoded->target) return;
    const ElfAddress target{*decoded->target};
    instruction.target = target;
    instruction.is_call = decoded->flow == Flow::kCall;
    const std::optional<FunctionId> id =
        function_holding(*symbolizer_, code_.module, code_.offset_of(target), 0);
    if (!id || symbolizer_->name(*id).empty()) return;
    const Function function = symbolizer_->function(*id);
    // In another segment, offsets and addresses may differ by another amount.
    const std::uint64_t distance = raw(target) - function.start;
    if (distance >= function.size) return;
    instruction.target_name = symbolizer_->name(*id);
    if (distance > 0) instruction.target_name += fmt::format("+{:#x}", distance);
  }

  void add_source(ListedInstruction& instruction) {
    const std::vector<SourceStep> steps =
        source_steps_at(*symbolizer_, code_.module, code_.offset_of(instruction.address));
    instruction.inlined = steps.front().inlined;
    const auto chosen = std::ranges::find(steps, inlined_, &SourceStep::inlined);
    Origin& origin = origins_.emplace_back(Origin{.counts = chosen != steps.end()});
    for (auto step = steps.begin(); origin.counts && step <= chosen; ++step) {
      if (!step->line || !(step->is_own || step == chosen)) continue;
      origin.lines.push_back(&own_line(step->line));
      origin.lines.back()->has_code = true;
      if (step == chosen && main_file_.empty()) main_file_ = step->line.file;
    }
    // Compilers give no line to the jumps and spills that they add, so those go with the code
    // before.
    if (origin.counts && origin.lines.empty() && origins_.size() > 1)
      origin.lines = origins_.rbegin()[1].lines;
    const SourceLine line = steps.front().line;
    if (!line) return;
    const auto [known, is_new] =
        line_indexes_.try_emplace({line.file, line.number}, listing_->lines.size());
    const std::string file(line.file);
    if (is_new)
      listing_->lines.push_back(
          {{file, line.number}, files_.line(code_.module, file, line.number)});
    instruction.line = known->second;
  }

  ListedLine& own_line(SourceLine line) {
    const auto [known, is_new] = own_lines_.try_emplace({line.file, line.number});
    if (is_new) known->second.place = {std::string(line.file), line.number};
    return known->second;
  }

  void name_files() {
    std::vector<ProfileLine> places;
    for (const auto* lines : {&listing_->lines, &listing_->source}) {
      for (const ListedLine& line : *lines) places.push_back(line.place);
    }
    tell_files_apart(places);
    auto place = places.begin();
    for (auto* lines : {&listing_->lines, &listing_->source}) {
      for (ListedLine& line : *lines) line.place = *place++;
    }
  }

  Symbolizer* symbolizer_;
  FunctionCode code_;
  std::string_view inlined_;
  Listing* listing_;
  SourceFiles files_;
  std::vector<Origin> origins_;  ///< By instruction.
  std::map<LineKey, std::size_t> line_indexes_;
  std::map<LineKey, ListedLine> own_lines_;
  std::string_view main_file_;
};

}  // namespace

std::vector<const ListedLine*> Listing::hottest_lines() const {
  std::vector<const ListedLine*> hottest;
  for (const ListedLine& line : source) {
    if (line.has_code) hottest.push_back(&line);
  }
  std::ranges::stable_sort(hottest, std::greater(), [](const ListedLine* line) {
    return std::pair(line->with_calls, line->cost.total);
  });
  return hottest;
}

std::size_t Listing::index_of(ElfAddress address) const {
  const auto after =
      std::ranges::upper_bound(instructions, address, {}, &ListedInstruction::address);
  return static_cast<std::size_t>(std::max<std::ptrdiff_t>(after - instructions.begin() - 1, 0));
}

View make_instruction_view(const Profile& profile, ViewOptions options) {
  options.rows = {.keys = {SortKey::kSrcline}, .children = false};
  View view = make_view(profile, options);
  for (const WarningCode code : {WarningCode::kWeightsMissing, WarningCode::kTruncatedStacks,
                                 WarningCode::kFaultStacksShort})
    remove_warnings(view.warnings, code);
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
  Listing listing{.function = profile[function.frame].label, .warnings = view.warnings};
  if (!profile[function.frame].symbol.empty())
    remove_warnings(listing.warnings, WarningCode::kStrippedFile);
  const std::vector<SiteId> sites =
      sites_of_heaviest_copy(view, function, symbolizer, listing.warnings);
  const Module& module = profile.modules[raw(profile[sites.front()].location.module)];
  listing.binary = module.path;
  if (!function.inlined.empty())
    listing.inlined_into = std::exchange(listing.function, function.inlined);
  add_warnings(listing.warnings, function.warnings);
  ListingMaker maker(symbolizer, code_around(profile, profile[sites.front()], symbolizer),
                     function.inlined, listing);
  maker.disassemble();
  maker.charge(view, sites);
  maker.finish();
  if (listing.lines.empty() && module.kind == ModuleKind::kFile) {
    warn(listing.warnings, WarningCode::kNoSourceLines,
         "no source lines for this function; build it with -g");
  }
  return listing;
}

}  // namespace pmuprof
