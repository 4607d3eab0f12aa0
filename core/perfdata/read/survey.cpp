#include "core/perfdata/read/survey.hpp"

#include <algorithm>

#include "core/perfdata/read/amounts.hpp"
#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {

Survey survey_recording(const std::string& path, ReadProgress* progress) {
  Reader reader(path, progress);
  AmountTracker tracker(reader.info().events);
  Survey survey{.path = path, .events = std::vector<EventSurvey>(reader.info().events.size())};
  while (const DecodedRecord* item = reader.next()) {
    if (const auto task = parse_task(item->record); task && task->is_exit)
      tracker.end_thread(task->tid);
    if (!item->record.is_sample()) continue;
    for (const auto& [event, value] : tracker.take(item->event, item->sample).amounts) {
      ++survey.events[event].samples;
      survey.events[event].total += value;
    }
    if (survey.first_time == 0 || (item->time != 0 && item->time < survey.first_time))
      survey.first_time = item->time;
    survey.last_time = std::max(survey.last_time, item->time);
  }
  survey.info = reader.info();
  survey.storage = reader.storage();
  survey.summary = reader.summary();
  if (survey.info.plan) add_warnings(survey.warnings, survey.info.plan->warnings);
  if (survey.info.totals) add_warnings(survey.warnings, survey.info.totals->warnings);
  add_warnings(survey.warnings, reader.warnings());
  add_warnings(survey.warnings, tracker.warnings());
  return survey;
}

}  // namespace pmuprof
