#pragma once

#include <initializer_list>
#include <vector>

#include "core/stream/stage.hpp"

namespace pmuprof {

/// Makes each call of Stage on several stages, in order. It does not own them.
class StageChain {
 public:
  StageChain() = default;
  StageChain(std::initializer_list<Stage*> stages) : stages_(stages) {}

  void begin(const RecordPlan& plan) const;
  /// For each map of code among `records`.
  void on_early_mmaps(Bytes records) const;
  /// The record that is to follow `record`, encoded under `attr` as that is; nearly always none.
  [[nodiscard]] ByteBuffer correction_of(const perf_event_attr& attr, Record record) const;
  void on_record(Record record) const;
  bool on_sample(const perf_event_attr& attr, Sample& sample, ByteBuffer& out) const;
  void on_batch_end(ByteBuffer& out) const;
  void on_cut(ByteBuffer& out) const;
  Warnings finish(ByteBuffer& out) const;

  /// Runs `records`, which are in time order and encoded under `attr`, through `on_record` and
  /// `on_sample`, and appends what comes out.
  void process(const perf_event_attr& attr, Bytes records, ByteBuffer& out) const;

 private:
  std::vector<Stage*> stages_;
};

}  // namespace pmuprof
