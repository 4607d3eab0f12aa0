// Profiles from a replay that is still going, and on one thread or two.
#include "report/profile/build/profile_builder.hpp"
#include "report/profile/render/report_formats.hpp"
#include "tests/report/weighed_run.hpp"

namespace pmuprof::test {
namespace {

std::string folded(const Profile& profile) {
  return render_folded(make_view(profile, {.weight = "cache-misses"}));
}

}  // namespace

TEST_CASE("a snapshot has the samples so far, and changes nothing", "[builder]") {
  const WeighedRun run(skylake_server(), cache_and_branch_program(5 * kMillisecond, kSecond / 2, 2),
                       GENERATE(Words{"-g"}, Words{"-g", "--weight=cache-misses"}));
  Replay replay({.path = run.path()});
  Resolver resolver(replay, run.kernel());
  ProfileBuilder builder(resolver, {});
  std::uint64_t ticks = 0;
  while (const DecodedRecord* record = replay.next()) {
    builder.add(*record);
    if (!record->record.is_sample() || record->event != 0 || ++ticks % 999 != 0) continue;
    const Profile so_far = builder.snapshot();
    const View view = make_view(so_far, {});
    CHECK(view.weight.attributed.samples == ticks);
    CHECK_CONTAINS(folded(so_far), "main;miss_cache ");
  }
  CHECK(ticks > 999);
  CHECK(folded(std::move(builder).finish()) ==
        folded(load_profile({.path = run.path()}, {}, run.kernel())));
}

TEST_CASE("a second thread changes nothing in a profile", "[builder]") {
  const WeighedRun run(skylake_server(), cache_and_branch_program(5 * kMillisecond, 3 * kSecond, 3),
                       {"-g"});
  Replay replay({.path = run.path()});
  Resolver resolver(replay, run.kernel());
  ProfileBuilder builder(resolver, {.sample_times = true});
  for (std::size_t count = 0; const DecodedRecord* record = replay.next(); ++count) {
    builder.add(*record);
    // This sums on our own thread, so no batch ever fills.
    if (count % 100 == 0) builder.fade(1);
  }
  const Profile alone = std::move(builder).finish();
  const Profile shared = load_profile({.path = run.path()}, {.sample_times = true}, run.kernel());
  CHECK(shared.samples > 20'000);
  CHECK(folded(shared) == folded(alone));
  CHECK(shared.cells == alone.cells);
  CHECK(shared.stacks == alone.stacks);
  CHECK(shared.timed_samples.size() == shared.samples);
  CHECK(std::ranges::is_sorted(shared.timed_samples, {}, &TimedSample::time));
}

}  // namespace pmuprof::test
