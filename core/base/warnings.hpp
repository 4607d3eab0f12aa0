#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

// Every kind of warning, with its name in JSON and in recordings. Programs rely on those names.
// clang-format off
// NOLINTBEGIN(cppcoreguidelines-macro-usage)
#define PMUPROF_WARNING_CODES(X) \
  X(k32BitVdso, "32-bit-vdso") X(kAliased, "aliased") X(kAuxTruncated, "aux-truncated") \
  X(kBranchAxis, "branch-axis") X(kBranchesUseBts, "branches-use-bts") \
  X(kBtsThroughCounter, "bts-through-counter") X(kBuildIdMismatch, "build-id-mismatch") \
  X(kCannotFoldKernel, "cannot-fold-kernel") X(kChildrenNotWatched, "children-not-watched") \
  X(kChildrenStillRunning, "children-still-running") X(kCommandCutOff, "command-cut-off") \
  X(kCommandEnded, "command-ended") X(kCommandInterrupted, "command-interrupted") \
  X(kCommandKilled, "command-killed") \
  X(kComparedByShare, "compared-by-share") X(kCounterJumped, "counter-jumped") \
  X(kCounterWentBack, "counter-went-back") \
  X(kCpusDiffer, "cpus-differ") X(kCrudeTrace, "crude-trace") X(kEndedFull, "ended-full") \
  X(kEndedInDelay, "ended-in-delay") X(kEventMissing, "event-missing") \
  X(kEventsOverlap, "events-overlap") X(kFaultStacksShort, "fault-stacks-short") \
  X(kFellBehind, "fell-behind") X(kFilteredBranches, "filtered-branches") \
  X(kForeignFile, "foreign-file") X(kForeignStacks, "foreign-stacks") \
  X(kFramePointersOnly, "frame-pointers-only") X(kFrequencyLowered, "frequency-lowered") \
  X(kFunctionNotCalled, "function-not-called") X(kFunctionUnwatched, "function-unwatched") \
  X(kGroupSplit, "group-split") X(kGuestSamples, "guest-samples") \
  X(kGuestsExcluded, "guests-excluded") \
  X(kInlinedElsewhere, "inlined-elsewhere") X(kJitCodeReused, "jit-code-reused") \
  X(kJitLinesUnread, "jit-lines-unread") X(kJitMapDistrusted, "jit-map-distrusted") \
  X(kJitUnnamed, "jit-unnamed") X(kKernelAddressesHidden, "kernel-addresses-hidden") \
  X(kKernelCodeNotLoaded, "kernel-code-not-loaded") \
  X(kKernelPositionUnknown, "kernel-position-unknown") X(kLevelsDiffer, "levels-differ") \
  X(kLostRecords, "lost-records") X(kMapsUnreadable, "maps-unreadable") \
  X(kMaxBranches, "max-branches") X(kMemoryPartly, "memory-partly") \
  X(kMissingFile, "missing-file") X(kMissingUserFrames, "missing-user-frames") \
  X(kMultiplexed, "multiplexed") X(kMultiplexingUnknown, "multiplexing-unknown") \
  X(kNamesComeLate, "names-come-late") X(kNamesNotStored, "names-not-stored") \
  X(kFieldMissing, "field-missing") \
  X(kNeverRan, "never-ran") X(kNoBreakdown, "no-breakdown") X(kNoBreakpoints, "no-breakpoints") \
  X(kNoComparison, "no-comparison") X(kNoCpu, "no-cpu") X(kNoInterrupt, "no-interrupt") \
  X(kNoLatency, "no-latency") X(kNoMatch, "no-match") X(kNoSamples, "no-samples") \
  X(kNoSourceInfo, "no-source-info") X(kNoSourceLines, "no-source-lines") \
  X(kNoStacks, "no-stacks") X(kNoSuchFunction, "no-such-function") \
  X(kNoUnwindTable, "no-unwind-table") X(kNoWeight, "no-weight") X(kNotPrecise, "not-precise") \
  X(kNotScaled, "not-scaled") X(kOtherKernel, "other-kernel") X(kOtherVdso, "other-vdso") \
  X(kOutOfOrder, "out-of-order") X(kPartialFile, "partial-file") \
  X(kPassesDiffer, "passes-differ") X(kPathLost, "path-lost") X(kPeriodRaised, "period-raised") \
  X(kPeriodRounded, "period-rounded") X(kPrivilegeNotFiltered, "privilege-not-filtered") \
  X(kProgramNotStepped, "program-not-stepped") X(kRecordingStopped, "recording-stopped") \
  X(kRecursionFolded, "recursion-folded") \
  X(kRingsShrunk, "rings-shrunk") X(kRowsFolded, "rows-folded") X(kRunsStopped, "runs-stopped") \
  X(kSkippedRecords, "skipped-records") X(kSkippedTicks, "skipped-ticks") \
  X(kSlowSource, "slow-source") X(kSmeared, "smeared") X(kSocketWide, "socket-wide") \
  X(kSomeRunsNotCounted, "some-runs-not-counted") X(kSourceChanged, "source-changed") \
  X(kSourceMissing, "source-missing") X(kSourcePassedOver, "source-passed-over") \
  X(kSpeCollisions, "spe-collisions") X(kSpeDamaged, "spe-damaged") X(kSpeThreads, "spe-threads") \
  X(kSplitDwarfMissing, "split-dwarf-missing") X(kStackCopyLowered, "stack-copy-lowered") \
  X(kStackCopyShort, "stack-copy-short") X(kStdinNotRepeated, "stdin-not-repeated") \
  X(kSteppingIsSlow, "stepping-is-slow") X(kStrippedFile, "stripped-file") \
  X(kStuckAtZero, "stuck-at-zero") \
  X(kThreadsNotFollowed, "threads-not-followed") X(kThreadsRacedAttach, "threads-raced-attach") \
  X(kThresholdShared, "threshold-shared") X(kThrottled, "throttled") \
  X(kTimesIncludeDelay, "times-include-delay") X(kTraceSpansExec, "trace-spans-exec") \
  X(kTraceTruncated, "trace-truncated") X(kTruncatedStacks, "truncated-stacks") \
  X(kUnattributed, "unattributed") X(kUncheckedFile, "unchecked-file") \
  X(kUndecodedTrace, "undecoded-trace") X(kUndecodedTracepoints, "undecoded-tracepoints") \
  X(kUnevenPeriods, "uneven-periods") X(kUnknownInstructions, "unknown-instructions") \
  X(kUnknownKinds, "unknown-kinds") X(kUnreadableMetadata, "unreadable-metadata") \
  X(kUnseenKernelTime, "unseen-kernel-time") X(kUnseenTime, "unseen-time") \
  X(kUntraceableFile, "untraceable-file") X(kUnwaitedChild, "unwaited-child") \
  X(kUserOnly, "user-only") X(kWeightAdded, "weight-added") \
  X(kWeightNotPerLine, "weight-not-per-line") X(kWeightsMissing, "weights-missing") \
  X(kWallEvidence, "wall-evidence") X(kWaitsUnreadable, "waits-unreadable") \
  X(kIdleThreads, "idle-threads") X(kWeightsTakeTurns, "weights-take-turns") \
  X(kFilesLeftOut, "files-left-out") X(kJobsMixed, "jobs-mixed") \
  X(kRanksMissing, "ranks-missing") X(kControlIgnored, "control-ignored") \
  X(kBaselineArgumentsHidden, "baseline-arguments-hidden") \
  X(kBaselineOneRun, "baseline-one-run") \
  X(kBaselineOtherMachine, "baseline-other-machine") \
  X(kLinesMayHaveMoved, "lines-may-have-moved") \
  X(kRecordingRepeated, "recording-repeated") \
  X(kSimulated, "simulated") \
  X(kNotEmulated, "not-emulated") \
  X(kMainNotReached, "main-not-reached") \
  X(kWholeSystem, "whole-system") \
  X(kExitsDiffer, "exits-differ") \
  X(kOther, "other")
#define PMUPROF_ENUMERATOR(enumerator, name) enumerator,
// NOLINTEND(cppcoreguidelines-macro-usage)
// clang-format on

namespace pmuprof {

enum class WarningCode : std::uint8_t { PMUPROF_WARNING_CODES(PMUPROF_ENUMERATOR) };

std::string_view name_of(WarningCode code);
/// kOther for a name that only a later version knows.
WarningCode warning_code_named(std::string_view name);

/// A fallback, a loss or an estimate, in one line.
struct Warning {
  WarningCode code = WarningCode::kOther;
  std::string message;

  bool operator==(const Warning&) const = default;
};

using Warnings = std::vector<Warning>;

template <typename... Values>
void warn(Warnings& warnings, WarningCode code, fmt::format_string<const Values&...> format,
          const Values&... values) {
  warnings.push_back({code, fmt::format(format, values...)});
}

bool has_warning(const Warnings& warnings, WarningCode code);
void remove_warnings(Warnings& warnings, WarningCode code);
/// Leaves out those that `all` has already.
void add_warnings(Warnings& all, const Warnings& more);
/// Leaves out what `all` has already said in other words, as a recorder may have.
void add_new_kinds(Warnings& all, const Warnings& more);

}  // namespace pmuprof
