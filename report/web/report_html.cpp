// The data of the page, whose shape report/web/data.js describes.
#include "report/web/report_html.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "report/profile/query/caveats.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/row_keys.hpp"
#include "report/profile/render/text_heading.hpp"
#include "report/text/json.hpp"
#include "report/web/number_column.hpp"
#include "report/web/page.hpp"
#include "report/web/page_lines.hpp"
#include "report/web/page_paths.hpp"

namespace pmuprof {
namespace {

/// What was charged to one path, at the same lines, of one thread in one slice.
struct PagePiece {
  std::uint32_t path = 0;
  std::uint32_t step = 0;
  std::int32_t thread = -1;  ///< This and `slice` are -1 for what belongs to none.
  std::int32_t slice = -1;

  bool operator==(const PagePiece&) const = default;
};

struct PagePieces {
  Interner<PagePiece, std::uint32_t> keys;
  TallyTable tallies;

  void add(const PagePiece& piece, std::span<const EventTally> more) {
    add_tallies(tallies.row(keys.intern(piece).id), more);
  }
};

PagePieces gather_pieces(const View& view, const TimeSlices& slices, PagePaths& paths,
                         PageLines& lines) {
  const Profile& profile = *view.profile;
  PagePieces pieces{.tallies = TallyTable(profile.events.size())};
  std::vector<PagePiece> of_cell(profile.cells.size());
  for (const CellId cell : view.selection.cells()) {
    of_cell[raw(cell)] = {paths.path_of(profile[cell]), lines.step_of(profile[cell]),
                          static_cast<std::int32_t>(profile[cell].thread), 0};
    if (slices.count() == 0) pieces.add(of_cell[raw(cell)], profile.tallies[raw(cell)]);
  }
  for (std::size_t i = 0; i < slices.pieces().size(); ++i) {
    PagePiece piece = of_cell[raw(slices.pieces()[i].cell)];
    piece.slice = static_cast<std::int32_t>(slices.pieces()[i].slice);
    if (piece.thread >= 0) pieces.add(piece, slices.tallies()[i]);
  }
  for (const Row& row : view.rows) {
    if (row.unattributed) pieces.add({.path = paths.add_unattributed()}, row.tallies);
  }
  return pieces;
}

Json page_pieces_json(const PagePieces& pieces) {
  NumberColumn paths;
  NumberColumn steps;
  NumberColumn threads;
  NumberColumn slices;
  for (const PagePiece& piece : pieces.keys.keys()) {
    paths.add(piece.path);
    steps.add(piece.step);
    threads.add(piece.thread);
    slices.add(piece.slice);
  }
  return Json::object({{"path", paths.json()},
                       {"step", steps.json()},
                       {"thread", threads.json()},
                       {"slice", slices.json()}});
}

Json page_measure_json(const View& view, const Measure& measure, const PagePieces& pieces) {
  NumberColumn samples;
  NumberColumn weights;
  NumberColumn squares;
  NumberColumn standard_errors;
  for (std::size_t i = 0; i < pieces.keys.keys().size(); ++i) {
    const EventTally tally = measure.of(pieces.tallies[i]);
    samples.add(static_cast<double>(tally.samples));
    weights.add(tally.weight, 8);
    squares.add(tally.squares, 5);
    standard_errors.add(tally.standard_error, 4);
  }
  return Json::object({{"name", escape_controls(measure_title(view, measure))},
                       {"isClock", measure.is_duration()},
                       {"unit", escape_controls(measure.unit)},
                       {"scale", measure.scale},
                       {"summary", escape_controls(weight_summary(view, measure))},
                       {"neverRan", measure.never_ran},
                       {"isPerLine", measure.evidence != Evidence::kTimer},
                       {"total", measure.total()},
                       {"attributed", measure.attributed.weight},
                       {"allSquares", measure.attributed.squares},
                       {"samples", samples.json()},
                       {"weight", weights.json()},
                       {"squares", squares.json()},
                       {"standardError", standard_errors.json()}});
}

std::ptrdiff_t place_among_measures(const View& view, const Measure& measure) {
  return std::ranges::find(view.measures, measure.terms, &Measure::terms) - view.measures.begin();
}

/// The page can switch to any weight, so it needs what a view by time says of them all.
Warnings notes_on_every_weight(const View& view) {
  Warnings notes = view.warnings;
  if (!view.time || is_weight_of(view, *view.time)) return notes;
  View by_time = view;
  by_time.weight = *view.time;
  const auto is_smear = [](const Warning& note) {
    return note.code == WarningCode::kSmeared || note.code == WarningCode::kAliased;
  };
  std::erase_if(notes, is_smear);
  std::ranges::copy_if(caveats_of(by_time, {}), std::back_inserter(notes), is_smear);
  return notes;
}

Json page_heading_json(const View& view) {
  Json facts = Json::array();
  for (const auto& [label, text] : heading_facts(view)) {
    // The page tells of the weight itself, since it changes.
    if (label != "Weight")
      facts.push(Json::object({{"label", label}, {"text", escape_controls(text)}}));
  }
  Json notes = Json::array();
  for (const Warning& note : notes_on_every_weight(view)) notes.push(escape_controls(note.message));
  return Json::object(
      {{"title", command_summary(view.profile->info, {})}, {"facts", facts}, {"notes", notes}});
}

Json page_json(const View& view, const TimeSlices& slices, const PageOptions& options) {
  const Profile& profile = *view.profile;
  PagePaths paths(profile, options.shows_inlined);
  PageLines lines(profile, paths);
  const PagePieces pieces = gather_pieces(view, slices, paths, lines);
  Json measures = Json::array();
  for (const Measure& measure : view.measures) {
    measures.push(page_measure_json(view, measure, pieces));
  }
  Json ratios = Json::array();
  for (const Ratio& ratio : view.ratios) {
    ratios.push(Json::object({{"name", ratio.name},
                              {"numerator", place_among_measures(view, ratio.numerator)},
                              {"denominator", place_among_measures(view, ratio.denominator)},
                              {"factor", ratio.factor}}));
  }
  Json threads = Json::array();
  for (const ProfileThread& thread : profile.threads) {
    threads.push(Json::object({{"name", escape_controls(profile[thread.comm])},
                               {"tid", raw(thread.tid)},
                               {"state", name_of(thread.state)}}));
  }
  Json page = page_heading_json(view);
  page.set("weight", place_among_measures(view, view.weight))
      .set("measures", std::move(measures))
      .set("ratios", std::move(ratios))
      .set("threads", std::move(threads))
      .set("sliceCount", slices.count())
      .set("startSeconds", slices.start() / kSecond)
      .set("startNanos", slices.start() % kSecond)
      .set("sliceLength", slices.length())
      .set("pieces", page_pieces_json(pieces));
  paths.write_to(page);
  lines.write_to(page, options.source);
  return page;
}

}  // namespace

std::string render_html(const View& view, const TimeSlices& slices, const PageOptions& options) {
  constexpr std::string_view kMark = "@data@";
  const std::string_view page = web_page_template();
  const std::size_t mark = page.find(kMark);
  std::string text(page.substr(0, mark));
  // Without a "<", no name can end the element that holds it.
  for (const char letter : page_json(view, slices, options).dump_compact()) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text.append(page.substr(mark + kMark.size()));
}

}  // namespace pmuprof
