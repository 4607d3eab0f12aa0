// Each filter selects the same samples in every view.
#include <cmath>

#include <protozero/pbf_reader.hpp>

#include "core/base/text.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// Every fault of `overloads`, so that each sample weighs 1.
class FilteredViews {
 public:
  FilteredViews() {
    REQUIRE(
        shell(dir_.path(), "pmuprof record -g -d -m 32M -e page-faults:u -c 1 overloads").code ==
        0);
  }

  void filter_by(std::string flags) { filter_ = std::move(flags); }

  [[nodiscard]] std::string out(const std::string& command, const std::string& then = "") const {
    const Outcome outcome =
        shell(dir_.path(), "set -o pipefail; pmuprof " + command + " " + filter_ + then);
    INFO(command << outcome.err);
    REQUIRE(outcome.code == 0);
    return outcome.out;
  }

  [[nodiscard]] double number(const std::string& command, const std::string& pipeline) const {
    return parse_double(trim(out(command, " | " + pipeline))).value();
  }

  [[nodiscard]] double row_sum(const std::string& command, const std::string& field) const {
    double sum = 0;
    for (const JsonValue& row : parse_json(out(command + " --format json"))["rows"].items()) {
      if (!row.has("unattributed")) sum += row[field].number();
    }
    return sum;
  }

  [[nodiscard]] double pprof_samples() const {
    constexpr protozero::pbf_tag_type kSample = 2;
    constexpr protozero::pbf_tag_type kValues = 2;
    const std::string bytes = out("report --format pprof", " | zcat");
    double sum = 0;
    for (protozero::pbf_reader top(bytes); top.next(kSample);) {
      protozero::pbf_reader sample = top.get_message();
      if (sample.next(kValues)) sum += static_cast<double>(*sample.get_packed_int64().begin());
    }
    return sum;
  }

  [[nodiscard]] double firefox_samples() const {
    double sum = 0;
    for (const JsonValue& thread : parse_json(out("report --format firefox"))["threads"].items())
      sum += thread["samples"]["length"].number();
    return sum;
  }

  /// The page's data has a list of sample counts, one for each stack and slice of time.
  [[nodiscard]] double html_samples() const {
    return number(
        "report --format html",
        R"(grep -o '"samples":"[0-9,]*' | awk 'NR == 1' | grep -o '[0-9]*' | awk '{n += $1} END {print n}')");
  }

 private:
  ScratchDir dir_;
  std::string filter_;
};

}  // namespace

TEST_CASE("every filter selects the same samples in every view", "[filters]") {
  SKIP_WITHOUT_PROFILING();
  FilteredViews views;
  const JsonValue helper =
      parse_json(views.out("report --format json -s comm,pid,tid,cpu"))["rows"].find("comm",
                                                                                     "helper");
  const double all = views.row_sum("report", "samples");
  const auto id = [&](const std::string& key) { return helper[key].dump(); };
  // By sample, since how the run's time is shared out is up to the scheduler.
  const auto time_of = [&](int nth_in_f) {
    return std::string(trim(views.out("script -G -F time --ns -S f",
                                      " | tr -d : | sed -n " + std::to_string(nth_in_f) + "p")));
  };
  // The counts that the program's source fixes; 0 where it does not.
  const std::vector<std::pair<std::string, double>> filters = {
      {"-S 'f(int)'", 70},
      {"-S 'f(double),f(int)'", 130},
      {"-S f", 130},
      {"-S touch_pages", 130},
      {"-S f -c helper", 30},
      {"-S f --tid " + id("tid"), 30},
      {"-S f --pid " + id("pid"), 100},
      {"-S f -C " + id("cpu"), 0},
      {"-d /any/path/overloads", 0},
      {"--focus '^righ'", 0},
      {"-S f --focus left", 90},
      {"--focus touch_pages --ignore left -d overloads", 40},
      {"--time " + time_of(1) + ",", 0},
      {"-S f --time " + time_of(6) + "," + time_of(25), 20}};
  for (const auto& [flags, known] : filters) {
    INFO(flags);
    views.filter_by(flags);
    const double kept = views.row_sum("report", "samples");
    CHECK(kept < all);
    CHECK((known > 0 ? kept == known : kept > 0));
    CHECK(views.number("script -F event -G", "wc -l") == kept);
    CHECK(views.row_sum("report --mem", "samples") == kept);
    CHECK(parse_json(views.out("diff perf.data perf.data --format json"))["total"]["after"]
              .number() == kept);
    CHECK(views.number("report --format csv -s comm", "awk -F, '{n += $2} END {print n}'") == kept);
    CHECK(views.number("report --format folded", "awk '{n += $NF} END {print n}'") == kept);
    CHECK_CONTAINS(views.out("report --format svg"),
                   "%, " + std::to_string(std::lround(kept)) + "</title>");
    CHECK(views.pprof_samples() == kept);
    CHECK(views.firefox_samples() == kept);
    CHECK(views.html_samples() == kept);

    double in_overload = 0;
    for (const JsonValue& row :
         parse_json(views.out("report --format json"))["rows"].where("symbol", "f")) {
      if (row["label"].text() == "f(int)") in_overload += row["samples"].number();
    }
    CHECK(parse_json(views.out("annotate --format json 'f(int)'"))["samples"].number() ==
          in_overload);
  }
}

TEST_CASE("a range in percent is that part of the time from first sample to last", "[filters]") {
  SKIP_WITHOUT_PROFILING();
  FilteredViews views;
  const double late = views.number("script -G -F time --ns", R"(tr -d : | awk '{t[NR] = $1} END {
      for (i in t) n += t[i] - t[1] >= 0.3 * (t[NR] - t[1]); print n }')");
  views.filter_by("--time 30%-100%");
  CHECK(views.row_sum("report", "samples") == late);
}

TEST_CASE("a pattern that is none is refused with a cure", "[filters]") {
  const Outcome outcome = pmuprof({"report", "--focus", "f("});
  CHECK(outcome.code == 2);
  CHECK_CONTAINS(outcome.err, "backslash");
}

}  // namespace pmuprof::test
