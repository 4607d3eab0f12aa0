#pragma once

#include <array>
#include <atomic>
#include <iosfwd>

#include "core/base/batch_worker.hpp"
#include "report/script/place_text.hpp"
#include "report/script/script_text.hpp"

namespace pmuprof {

/// Names the places in texts and writes them, on a second thread.
class ScriptOutput : NonMovable {
 public:
  /// From hand_over() until wait() or flush(), nothing else may use the symbolizer of `places`.
  ScriptOutput(std::ostream& out, PlaceText& places) : out_(&out), places_(&places) {}

  /// The one to add to.
  ScriptText& text() { return texts_[worker_.filling()]; }
  /// Opens the binaries that these places need, and keeps their names. Only after wait().
  void name_now(std::span<const ScriptText::Insert> inserts) { places_->texts_of(inserts); }
  /// Starts a new text().
  void hand_over() { worker_.hand_over(); }
  /// Returns when what was handed over has been given to the stream.
  void wait() { worker_.wait(); }
  /// The same, and text() too.
  void flush() { worker_.flush(); }
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  void write(ScriptText& text);

  std::array<ScriptText, BatchWorker::kBatches> texts_;
  std::ostream* out_;
  PlaceText* places_;
  TextBuffer joined_;
  alignas(kFalseSharingRange) std::atomic<bool> has_failed_ = false;
  BatchWorker worker_{[this](std::size_t batch) { write(texts_[batch]); }};
};

}  // namespace pmuprof
