#include "core/stretch/stretch_file.hpp"

namespace pmuprof {

StretchFile::StretchFile(const OutputOptions& output, const RecordingInfo& info,
                         const History& before)
    : path_(output.path),
      info_(&info),
      writer_(output),
      bases_(before.running_totals),
      totals_before_(before.totals) {
  bases_.resize(info.events.size());
  writer_.begin(info);
  ByteBuffer tasks;
  before.tasks.describe(info.events.front().attr, info.events.front().ids.front(), tasks);
  writer_.write(tasks);
  writer_.flush();
}

void StretchFile::write(Bytes records) {
  rebased_.clear();
  Sample sample;
  for_each_record(records, [&](Record record) {
    if (record.is_sample()) ++samples_;
    if (const RecordedEvent* const event = parse_reading_sample(*info_, record, sample)) {
      rebase(event->attr, sample);
    } else {
      append(rebased_, record.bytes());
    }
  });
  writer_.write(rebased_);
}

void StretchFile::rebase(const perf_event_attr& attr, Sample& sample) {
  values_.clear();
  for (std::size_t member = 0; member < sample.read.size(); ++member) {
    ReadValue& read = values_.emplace_back(sample.read[member]);
    read.value -= bases_.at(raw(read.id) - 1);
  }
  sample.read = ReadBlock::build(sample.read.format(), sample.read.enabled(), sample.read.running(),
                                 values_, storage_);
  encode_sample(attr, sample, rebased_);
}

WrittenFile StretchFile::finish(const RecordingTotals& totals) {
  const RecordingTotals own = totals_since(totals_before_, totals);
  writer_.finish(own);
  return {.path = path_, .samples = samples_, .elapsed = own.elapsed, .bytes = bytes()};
}

}  // namespace pmuprof
